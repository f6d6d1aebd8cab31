package reconcile

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

var errStandBy = errors.New("asked to stand by")

// Daemon follows a source and reconciles whenever it holds the Lease.
type Daemon struct {
	// Config's MayWrite is set anew for each term.
	Config Config
	Signal Signal
	// Refetch is raised when the source must be read again.
	Refetch Signal
	// Lead runs work while holding the Lease. When it is nil, the daemon only reports.
	Lead func(ctx context.Context, work func(ctx context.Context, holding func() bool) error) error
	// OnTerm, if set, is told when the loop starts and when it has ended. It must not block.
	OnTerm func(running bool)

	watchers []func(Result)
	holding  atomic.Pointer[func() bool]

	mu      sync.Mutex
	latest  *Candidate
	current *Reconciler
	elected time.Time
}

// Watch has every pass shown to a function, which must not block. Call it before Run.
func (d *Daemon) Watch(watcher func(Result)) { d.watchers = append(d.watchers, watcher) }

// Leading reports whether this daemon holds the Lease, and has renewed it in time.
func (d *Daemon) Leading() bool {
	holding := d.holding.Load()
	return holding != nil && (*holding)()
}

// Offer hands over the latest reading of the source.
func (d *Daemon) Offer(candidate Candidate) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = &candidate
	d.passOn()
}

// passOn holds back a source that was read before this term: the leader before us may have had a later commit in force.
func (d *Daemon) passOn() {
	if d.current != nil && d.latest != nil && (d.latest.Source == nil || !d.latest.Asked.Before(d.elected)) {
		d.current.Offer(*d.latest)
	}
}

// Run returns nil when ctx ends, and an error only if going on would be pointless.
func (d *Daemon) Run(ctx context.Context) error {
	if d.Lead == nil {
		return unlessStopped(ctx, d.term(ctx, nil))
	}
	for ctx.Err() == nil {
		d.awaitStandBy(ctx, false)
		campaign, stop := context.WithCancelCause(ctx)
		go func() {
			d.awaitStandBy(campaign, true)
			stop(errStandBy)
		}()
		err := d.Lead(campaign, d.term)
		stop(nil)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errStandBy):
			d.Config.Log.Info("standing by until `nodetide resume`")
		case errors.Is(err, state.ErrDeposed):
			d.Config.Log.Warn("lost the Lease; waiting to take it again")
		default:
			return err
		}
	}
	return nil
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// awaitStandBy returns once a request to stand by is there, or is not. It reads a cache, and costs no request.
func (d *Daemon) awaitStandBy(ctx context.Context, wanted bool) {
	for ctx.Err() == nil {
		if overrides, _ := d.Config.Cluster.Overrides(); (overrides.StandBy != nil) == wanted {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// term starts from nothing but what the cluster stores, since another writer may have come between.
func (d *Daemon) term(ctx context.Context, holding func() bool) error {
	config := d.Config
	config.MayWrite = holding
	if holding != nil {
		config.Log.Info("holding the Lease", "identity", config.Writer)
		d.holding.Store(&holding)
		defer d.holding.Store(nil)
	}
	if d.OnTerm != nil {
		d.OnTerm(true)
		defer d.OnTerm(false)
	}
	r := New(config)
	d.mu.Lock()
	d.current, d.elected = r, time.Now()
	d.passOn()
	d.mu.Unlock()
	d.Refetch.Raise()
	return r.Run(ctx, d.Signal, func(result Result) {
		d.log(result)
		for _, watcher := range d.watchers {
			watcher(result)
		}
	})
}

func (d *Daemon) log(result Result) {
	log := d.Config.Log
	for _, finished := range result.Finished {
		if finished.Err == nil {
			log.Info("done", "write", finished.Task.String())
		} else {
			log.Debug("not done", "write", finished.Failed.String(), "error", finished.Err)
		}
	}
	for _, change := range result.News {
		outcome := change.Outcome
		if outcome.State == report.Ready && d.Lead != nil {
			continue
		}
		fields := []any{"change", change.ID, "why", change.Why, "detail", outcome.Detail}
		if !outcome.Until.IsZero() {
			fields = append(fields, "until", outcome.Until.Format(time.RFC3339))
		}
		if outcome.Stuck() {
			log.Warn(string(outcome.State), fields...)
		} else {
			log.Info(string(outcome.State), fields...)
		}
	}
}
