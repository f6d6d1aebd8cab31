// Package apply carries out tasks, concurrently where they are independent, and tracks what is in
// flight. It decides nothing and never waits for the world. It is not for other modules to call.
package apply

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
)

const (
	maxInFlight = 64
	opTimeout   = 30 * time.Second
	// stopGrace lets a write that has started finish when work stops. It is well inside the
	// margin between losing the Lease and another writer gaining it.
	stopGrace = time.Second
)

var errNotWriter = op.Defer(errors.New("this process no longer holds the Lease"))

// Config is what an Executor works with.
type Config struct {
	Do func(context.Context, op.Op) error
	// Announce records the event of a task that is done.
	Announce func(context.Context, op.Event)
	// MayWrite is asked before every write.
	MayWrite func() bool
	Now      func() time.Time
	// Spawn runs a function concurrently.
	Spawn func(func())
	// Finished is called when there is a Result to collect.
	Finished func()
}

// Result is how a task ended.
type Result struct {
	Task op.Task
	// Err is nil if every op was done.
	Err error
	// Failed is the op that Err is about.
	Failed op.Op
}

// Executor runs tasks. Its methods are for one goroutine.
type Executor struct {
	config Config
	// busy holds the targets of the tasks whose results have not been collected.
	busy map[string]bool
	// doubted holds the targets of writes with an unknown outcome, until a read would show them.
	doubted  map[string]time.Time
	attempts map[string]*attempt
	running  sync.WaitGroup
	// inherited holds the targets that are doubted for what the writer before us may have sent.
	inherited      map[string]bool
	inheritedUntil time.Time
	// shrinking holds those of them that a termination may have been sent to.
	shrinking map[string]bool

	mu       sync.Mutex
	finished []Result
}

// New returns an idle Executor.
func New(config Config) *Executor {
	return &Executor{config: config, busy: map[string]bool{}, doubted: map[string]time.Time{}, attempts: map[string]*attempt{}}
}

// Start begins a task, unless its target is taken or it is too soon to try it again. It then
// returns when to ask again, which is zero if Finished will tell.
func (e *Executor) Start(ctx context.Context, task op.Task) (started bool, retry time.Time) {
	target, now := task.Write().Target(), e.config.Now()
	if e.busy[target] || len(e.busy) >= maxInFlight {
		return false, time.Time{}
	}
	if until := e.doubted[target]; now.Before(until) && !e.harmless(target) {
		return false, until
	}
	if last := e.attempts[task.String()]; last != nil && now.Before(last.retry) {
		return false, last.retry
	}
	e.busy[target] = true
	e.running.Add(1)
	e.config.Spawn(func() {
		defer e.running.Done()
		e.run(ctx, task)
	})
	return true, time.Time{}
}

func (e *Executor) run(work context.Context, task op.Task) {
	timeout := opTimeout
	if slow, ok := task.Write().(op.Slow); ok {
		timeout = slow.Timeout()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(work), timeout)
	defer cancel()
	defer context.AfterFunc(work, func() { time.AfterFunc(stopGrace, cancel) })()

	result := Result{Task: task}
	for _, o := range task.Ops {
		result.Err = errNotWriter
		if e.config.MayWrite() {
			result.Err = e.config.Do(ctx, o)
		}
		if result.Err != nil {
			result.Failed = o
			break
		}
	}
	e.mu.Lock()
	e.finished = append(e.finished, result)
	e.mu.Unlock()
	e.config.Finished()
	if result.Err == nil && task.Event.Reason != "" && e.config.MayWrite() {
		e.config.Announce(ctx, task.Event)
	}
}

// Collect returns the results since the last call, and frees their targets. Call it before
// observing: a plan is then never made from facts that predate a finished write.
func (e *Executor) Collect() []Result {
	e.mu.Lock()
	results := e.finished
	e.finished = nil
	e.mu.Unlock()

	now := e.config.Now()
	e.forget(now)
	for _, result := range results {
		delete(e.busy, result.Task.Write().Target())
		e.note(result, now)
	}
	return results
}

// Unsettled returns the targets that are being written, or may have been without our knowing.
// The time is when the first of those doubts ends, or zero.
func (e *Executor) Unsettled() (map[string]bool, time.Time) {
	targets := make(map[string]bool, len(e.busy)+len(e.doubted))
	for target := range e.busy {
		targets[target] = true
	}
	var first time.Time
	for target, until := range e.doubted {
		targets[target] = true
		if first.IsZero() || until.Before(first) {
			first = until
		}
	}
	return targets, first
}

// Wait returns once no task is running.
func (e *Executor) Wait() { e.running.Wait() }
