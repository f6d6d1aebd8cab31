package apply

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
)

var (
	errFault  = errors.New("a fault")
	evict     = op.Task{Ops: []op.Op{op.Evict{}}}
	terminate = op.Task{Ops: []op.Op{op.Terminate{Group: "workers", Instance: "i-1"}}}
)

// bench runs each task at once, on a clock of its own.
type bench struct {
	*Executor
	now    time.Time
	reply  error
	writes int
	// lease is how many more writes may start.
	lease int
}

func newBench(reply error) *bench {
	b := &bench{now: time.Unix(0, 0), reply: reply, lease: 1000}
	b.Executor = New(Config{
		Do:       func(context.Context, op.Op) error { b.writes++; return b.reply },
		MayWrite: func() bool { return b.writes < b.lease },
		Now:      func() time.Time { return b.now },
		Spawn:    func(run func()) { run() },
		Finished: func() {},
	})
	return b
}

// try asks for a task until it is run, a moment before each time that it is given too, and returns how long that took.
func (b *bench) try(t *testing.T, task op.Task) time.Duration {
	t.Helper()
	began := b.now
	for started, due := b.Start(t.Context(), task); !started; started, due = b.Start(t.Context(), task) {
		require.True(t, due.After(b.now))
		b.now = due.Add(-time.Nanosecond)
		early, _ := b.Start(t.Context(), task)
		require.False(t, early)
		b.now = due
	}
	require.Len(t, b.Collect(), 1)
	return b.now.Sub(began)
}

func TestErrorsBackOffByClass(t *testing.T) {
	const never = 100
	for name, c := range map[string]struct {
		task        op.Task
		reply       error
		first, most time.Duration
		// toldAt and lastingAt count the tries until there is a setback, and until it is a lasting one.
		toldAt, lastingAt int
	}{
		"done":                   {evict, nil, 10 * time.Millisecond, 10 * time.Second, never, never},
		"stale":                  {evict, op.Stale("moved"), 25 * time.Millisecond, 5 * time.Second, 15, 15},
		"deferred":               {terminate, op.Defer(errFault), 500 * time.Millisecond, 30 * time.Second, 1, 5},
		"rejected":               {terminate, op.Reject(errFault), 5 * time.Second, 5 * time.Minute, 1, 1},
		"unknown in the cluster": {evict, errFault, 2 * time.Second, time.Minute, 1, 5},
		"unknown in the cloud":   {terminate, errFault, 15 * time.Second, time.Minute, 1, 5},
	} {
		t.Run(name, func(t *testing.T) {
			b, want := newBench(c.reply), time.Duration(0)
			for try := 1; try < never; try++ {
				require.Equal(t, want, b.try(t, c.task), "the wait before try %d", try)
				setback, told := b.Setback(c.task)
				require.Equal(t, try >= c.toldAt, told, "told after try %d", try)
				require.Equal(t, try >= c.lastingAt, setback.Lasting, "lasting after try %d", try)
				want = min(max(2*want, c.first), c.most)
			}
		})
	}
}

func TestTheBackOffStartsAfresh(t *testing.T) {
	for name, between := range map[string]func(*bench){
		"after a success": func(b *bench) { b.reply = nil },
		"after a lull":    func(b *bench) { b.now = b.now.Add(6 * time.Minute); b.Collect() },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(op.Reject(errFault))
			for range 10 {
				b.try(t, terminate)
			}
			between(b)
			b.try(t, terminate)
			assert.LessOrEqual(t, b.try(t, terminate), 5*time.Second)
		})
	}
}

func TestOnlyAnUnknownOutcomeHoldsUpOtherWritesToItsTarget(t *testing.T) {
	other := op.Task{Ops: []op.Op{op.Terminate{Group: "workers", Instance: "i-2"}}}
	for reply, writes := range map[error]int{errFault: 1, op.Stale("moved"): 2, op.Defer(errFault): 2, op.Reject(errFault): 2} {
		b := newBench(reply)
		b.Start(t.Context(), terminate)
		b.Collect()
		b.Start(t.Context(), other)
		assert.Equal(t, writes, b.writes, "class %d", op.Classify(reply))
	}
}

func TestATaskStopsWhereTheLeaseEnds(t *testing.T) {
	b := newBench(nil)
	b.lease = 1
	b.Start(t.Context(), op.Task{Ops: []op.Op{op.ConfirmDrained{Node: "a"}, terminate.Write()}})
	results := b.Collect()
	require.Len(t, results, 1)
	assert.Equal(t, 1, b.writes)
	assert.Equal(t, terminate.Write(), results[0].Failed)
	assert.Equal(t, op.Deferred, op.Classify(results[0].Err))
}

func TestANewRevisionEndsOnlyTheWaitsThatAreNotForSafety(t *testing.T) {
	for reply, waits := range map[error]bool{nil: false, op.Reject(errFault): false, op.Defer(errFault): true, errFault: true} {
		b := newBench(reply)
		for range 10 {
			b.try(t, terminate)
		}
		b.Renew()
		assert.Equal(t, waits, b.try(t, terminate) > 0, "after %v", reply)
	}
}
