package apply

import (
	"maps"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// How long a write with an unknown outcome may take to show.
	clusterDoubt = 2 * time.Second
	cloudDoubt   = 15 * time.Second
	// memory is how long after it was due again an attempt still counts against the next.
	memory = 30 * time.Second
	// patience is how many failures in a row are taken for a passing fault.
	patience = 5
)

// attempt is the recent history of one write.
type attempt struct {
	target string
	count  int
	err    error
	retry  time.Time
}

// Setback is a failure that keeps a task from being tried for now.
type Setback struct {
	Err   error
	Retry time.Time
	// Lasting means that retrying is unlikely to help.
	Lasting bool
}

// Setback returns the task's last failure, if that is worth telling. Being out of date is not.
func (e *Executor) Setback(task op.Task) (Setback, bool) {
	last := e.attempts[task.String()]
	if last == nil || last.err == nil {
		return Setback{}, false
	}
	class := op.Classify(last.err)
	if class == op.Outdated && last.count < 3*patience {
		return Setback{}, false
	}
	return Setback{Err: last.err, Retry: last.retry, Lasting: class == op.Rejected || last.count >= patience}, true
}

// Rejected returns the targets to which a write has lately been refused for good.
func (e *Executor) Rejected() map[string]bool {
	targets := map[string]bool{}
	for _, last := range e.attempts {
		if last.err != nil && op.Classify(last.err) == op.Rejected {
			targets[last.target] = true
		}
	}
	return targets
}

// Inherit casts doubt on the terminations and sleeps that an earlier writer decided on and did not see through.
// It may have sent them just before it ended, and one that is repeated shrinks its group twice.
func (e *Executor) Inherit(record state.Record) {
	e.inheritedUntil = e.config.Now().Add(cloudDoubt)
	e.inherited = maybeResized(record)
	for target := range e.inherited {
		e.doubted[target] = e.inheritedUntil
	}
	e.shrinking = unseenShrinks(record)
}

// Acquit ends the inherited doubt about each group whose terminations have all been seen since.
func (e *Executor) Acquit(record state.Record) {
	unseen, shrinking := maybeResized(record), unseenShrinks(record)
	maps.DeleteFunc(e.shrinking, func(target string, _ bool) bool { return !shrinking[target] })
	for target := range e.inherited {
		if !unseen[target] && e.doubted[target].Equal(e.inheritedUntil) {
			delete(e.doubted, target)
		}
	}
}

// harmless reports whether a doubt only keeps reads from being trusted: no write that is unsafe to repeat is behind it.
func (e *Executor) harmless(target string) bool {
	return e.inherited[target] && !e.shrinking[target] && e.doubted[target].Equal(e.inheritedUntil)
}

func unseenShrinks(record state.Record) map[string]bool {
	targets := map[string]bool{}
	for _, claim := range record.Retirements {
		if ending := claim.Ending; ending != nil && ending.Shrink && !ending.Seen {
			targets[op.GroupTarget(claim.Group)] = true
		}
	}
	return targets
}

func maybeResized(record state.Record) map[string]bool {
	targets := unseenShrinks(record)
	// A lagging read of a group that was only just put to sleep looks like one that is back.
	for _, sleep := range record.Sleeps {
		for name, saved := range sleep.Groups {
			if !saved.Restored {
				targets[op.GroupTarget(name)] = true
			}
		}
	}
	return targets
}

// note spaces out the repeats of a write. Even one that was done is spaced out: being asked for
// again and again means that it has no effect, or that someone undoes it.
func (e *Executor) note(result Result, now time.Time) {
	key := result.Task.String()
	last := e.attempts[key]
	if last == nil || (last.err != nil && result.Err == nil) {
		last = &attempt{target: result.Task.Write().Target()}
		e.attempts[key] = last
	}
	first, most := 10*time.Millisecond, 10*time.Second
	if result.Err != nil {
		switch op.Classify(result.Err) {
		case op.Outdated:
			first, most = 25*time.Millisecond, 5*time.Second
		case op.Deferred:
			first, most = 500*time.Millisecond, 30*time.Second
		case op.Rejected:
			first, most = 5*time.Second, 5*time.Minute
		case op.Unknown:
			first, most = clusterDoubt, time.Minute
			if _, cloud := result.Failed.(op.CloudOp); cloud {
				first = cloudDoubt
			}
			e.doubted[result.Failed.Target()] = now.Add(first)
		}
	}
	const mostDoublings = 12
	last.err, last.retry = result.Err, now.Add(min(first<<min(last.count, mostDoublings), most))
	last.count++
}

// Renew is for a new revision. A write that it asks for again is no sign of a fight, and one that was refused deserves another try.
func (e *Executor) Renew() {
	maps.DeleteFunc(e.attempts, func(_ string, last *attempt) bool { return last.err == nil })
	for _, last := range e.attempts {
		if op.Classify(last.err) == op.Rejected {
			last.retry = e.config.Now()
		}
	}
}

func (e *Executor) forget(now time.Time) {
	maps.DeleteFunc(e.doubted, func(_ string, until time.Time) bool { return !now.Before(until) })
	maps.DeleteFunc(e.attempts, func(_ string, last *attempt) bool { return now.After(last.retry.Add(memory)) })
}
