package kube

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"

	"github.com/nodetide/nodetide/internal/model/state"
)

// releaseTimeout is short, since a Lease that is not released lapses.
const releaseTimeout = 5 * time.Second

// leaseAccess outlives a term. Reads and writes are apart, since either may be allowed without the other.
type leaseAccess struct{ reads, writes refusal }

// timedLock notes when each renewal began. A process that was frozen past its term can then
// tell so by itself, before the elector has had its turn to notice.
type timedLock struct {
	resourcelock.Interface
	renewed atomic.Pointer[time.Time]
	endTerm func(error)
	access  *leaseAccess
}

func (l *timedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	l.check(&l.access.reads, ignoreGone(err))
	// The elector would go on trying for a while, and would take a Lease that another has held and released for its own.
	if l.renewed.Load() != nil && (gone(err) || (err == nil && record.HolderIdentity != l.Identity())) {
		l.endTerm(state.ErrDeposed)
	}
	return record, raw, err
}

// release frees the Lease if it is ours. The elector's own release would not wait for work to end, and goes
// by the holder that it last saw, so that after an outage it would free a successor's Lease.
func (l *timedLock) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	return retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		record, _, err := l.Interface.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		now := metav1.Now()
		return l.Interface.Update(ctx, resourcelock.LeaderElectionRecord{
			LeaderTransitions: record.LeaderTransitions, LeaseDurationSeconds: 1, AcquireTime: now, RenewTime: now,
		})
	})
}

func (l *timedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	began := time.Now()
	return l.note(began, l.Interface.Create(ctx, record))
}

func (l *timedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	began := time.Now()
	return l.note(began, l.Interface.Update(ctx, record))
}

func (l *timedLock) note(began time.Time, err error) error {
	if err == nil {
		l.renewed.Store(&began)
	}
	l.check(&l.access.writes, err)
	return err
}

// check ends a campaign that cannot succeed, which the elector would retry in silence for ever.
func (l *timedLock) check(attempts *refusal, err error) {
	attempts.note(err, time.Now(), leaseGrace)
	if forbidden(err) && attempts.verdict() != nil {
		l.endTerm(fmt.Errorf("taking Lease %s/%s: %w", Namespace, leaseName, err))
	}
}

// within goes by both clocks, since the monotonic one stands still while a laptop sleeps.
func (l *timedLock) within(term time.Duration) bool {
	renewed := l.renewed.Load()
	return renewed != nil && time.Since(*renewed) < term && time.Since(renewed.Round(0)) < term
}

// Lead waits for the Lease, runs work while it holds it, and releases it once work has returned.
// Work's context ends when ctx does or the Lease is lost; holding tells whether a write may start.
func (c *Client) Lead(ctx context.Context, identity string, term time.Duration, work func(ctx context.Context, holding func() bool) error) error {
	workCtx, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	// The elector outlives ctx, to keep the Lease until the last write has ended.
	electorCtx, stopElector := context.WithCancel(context.WithoutCancel(ctx))
	defer stopElector()

	lock := &timedLock{endTerm: stopWork, access: &c.lease, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: Namespace, Name: leaseName},
		Client:     c.api.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		Labels:     ownMeta(leaseName, "").Labels,
	}}
	renewDeadline := term * 2 / 3
	elected, ended := make(chan struct{}), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: term,
		RenewDeadline: renewDeadline,
		RetryPeriod:   term / 8,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) {
				close(elected)
				<-leading.Done()
				stopWork(state.ErrDeposed)
			},
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("preparing leader election: %w", err)
	}
	go func() {
		defer close(ended)
		elector.Run(electorCtx)
	}()
	defer func() {
		stopElector()
		<-ended
		if err := ignoreGone(lock.release(context.WithoutCancel(ctx))); err != nil {
			c.log.Debug("the Lease was not released, and will lapse", "error", err)
		}
	}()

	select {
	case <-workCtx.Done():
		return context.Cause(workCtx)
	case <-elected:
	}
	err = work(workCtx, func() bool { return workCtx.Err() == nil && lock.within(renewDeadline) })
	if errors.Is(err, context.Canceled) && workCtx.Err() != nil {
		return context.Cause(workCtx)
	}
	return err
}
