package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// Timers run on a clock that stops while a machine sleeps, so none is trusted for longer than this.
	longestSleep = time.Minute
	longestRetry = 30 * time.Second
	// oneShotTries is how many passes in a row may fail before a one-shot run gives up.
	oneShotTries = 6
)

// unapproved is an error, as from Config.Approve, which no further try would mend.
type unapproved struct{ error }

func (u unapproved) Unwrap() error { return u.error }

// Signal carries wake-ups to a loop. Any number of them between two passes make one.
type Signal chan struct{}

// NewSignal returns a Signal that nothing has raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise asks for a pass. It never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Run makes passes until ctx ends, showing each to watch.
func (r *Reconciler) Run(ctx context.Context, signal Signal, watch func(Result)) error {
	_, err := r.loop(ctx, signal, false, watch)
	return err
}

// Converge makes passes until only the clock or a person is awaited, and returns the last.
func (r *Reconciler) Converge(ctx context.Context, signal Signal, watch func(Result)) (Result, error) {
	r.sources.only = true
	return r.loop(ctx, signal, true, watch)
}

func (r *Reconciler) loop(ctx context.Context, signal Signal, oneShot bool, watch func(Result)) (last Result, err error) {
	if !r.readOnly() {
		if err := RefuseNewer(ctx, r.config.Cluster); err != nil {
			return last, err
		}
	}
	defer r.executor.Wait()
	failures := 0
	// unshown holds the writes that ended before a pass which then failed.
	var unshown []apply.Result
	for {
		began := time.Now()
		result, err := r.Pass(ctx)
		unshown = append(unshown, result.Finished...)
		result.Finished = unshown
		// Resting in proportion to a pass's cost lets bursts coalesce, and bounds the CPU that a busy cluster can take.
		rest, next := time.Since(began), time.Duration(0)
		if r.config.OnPass != nil && ctx.Err() == nil {
			r.config.OnPass(rest, err)
		}
		switch {
		case ctx.Err() != nil:
			return last, ctx.Err()
		case errors.As(err, &unapproved{}):
			return last, err
		case err != nil:
			failures++
			if errors.Is(err, state.ErrNewer) || (oneShot && failures == oneShotTries) {
				return last, err
			}
			r.config.Log.Warn("the pass failed, and will be repeated", "error", err)
			rest = min(100*time.Millisecond<<min(failures, 10), longestRetry)
		default:
			failures, last, unshown = 0, result, nil
			watch(result)
			if result.Settled && oneShot {
				return result, nil
			}
			rest = min(rest, 200*time.Millisecond)
			if result.Settled {
				rest *= 5
			}
			next = result.sleep()
		}
		due := time.After(next)
		select {
		case <-ctx.Done():
		case <-time.After(rest):
		}
		select {
		case <-ctx.Done():
			return last, ctx.Err()
		case <-signal:
		case <-due:
		}
	}
}

// sleep is how long the loop may wait for a signal. It counts from when the plan was made, which may be before this pass.
func (r Result) sleep() time.Duration {
	return min(longestSleep, time.Until(earliest(r.Next, r.Report.At.Add(longestSleep))))
}
