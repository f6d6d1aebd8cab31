package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// requestedAt joins a template's ID and the time of a `nodetide roll` in the ID of a target.
const requestedAt = " requested "

// abortOf returns the abort of the pool's rollout, unless the template has changed since.
func (r *stage) abortOf(pool *snapshot.Pool, template string) *state.Abort {
	rollout := r.Record.Group(pool.Group.Name).Rollout
	if rollout == nil || r.Forgiven(pool, rollout.Failed) {
		return nil
	}
	if rolled, _, _ := strings.Cut(rollout.Target, requestedAt); rolled != template {
		return nil
	}
	return r.Aborted(pool, rollout.ID)
}

// identify gives a new rollout its ID and its cause. One that is aborted keeps its ID when the request to roll goes with the abort.
func (t *trial) identify(abort *state.Abort, stale []intent.Retire) {
	t.abort = abort
	if t.record.ID != "" {
		return
	}
	t.record.ID, t.record.Cause = state.Digest(t.goal.ID+t.Now.Format(time.RFC3339Nano)), cmp.Or(t.goal.Origin, t.goal.Cause)
	switch {
	case abort != nil:
		t.record.ID = abort.Rollout
	case t.goal.Rollback:
		t.record.Cause = report.ByPolicy
	case len(stale) > 0 && onlyRequested(stale[0]):
		t.record.Cause = report.ByRequest
	}
}

// aborted fails the rollout if someone has said to, and there is anything to give up.
func (t *trial) aborted() bool {
	if t.abort == nil || t.goal.Proven {
		return false
	}
	t.record.Failed = cmp.Or(t.record.Failed, t.abort.Failure(t.goal.ID, t.Now))
	return true
}

func (t *trial) canReturn() bool {
	owned := t.goal.Owned
	return owned != nil && owned.Good != nil && owned.Good.Fingerprint != t.goal.Build.Fingerprint
}

func (t *trial) showProgress() {
	if t.Record.Group(t.pool.Group.Name).Rollout == nil {
		return
	}
	progress := t.progress(t.pool, t.stale)
	progress.ID, progress.Cause, progress.Returning, progress.CanReturn = t.record.ID, t.record.Cause, t.goal.Proven, t.canReturn()
	if t.goal.Build == nil {
		progress.Target = t.pool.Group.Revision
	} else if t.goal.Owned.Good == nil && t.stale == 0 {
		// A new group's first nodes replace none.
		return
	}
	t.wants.Rollouts[t.pool] = progress
}

// showHandover is showProgress for a roll that is another controller's to do.
func (r *stage) showHandover(pool *snapshot.Pool) {
	stale := slices.DeleteFunc(slices.Clone(r.wants.Delegated), func(request intent.Retire) bool { return request.Machine.Pool != pool })
	h := r.Record.Group(pool.Group.Name).Handover
	if h == nil || len(stale) == 0 {
		return
	}
	progress := r.progress(pool, len(stale))
	progress.ID, progress.Cause, progress.By = h.ID(), stale[0].Cause, r.wants.RolledBy(pool)
	if !h.Started.IsZero() {
		progress.By = cmp.Or(progress.By, "another controller")
	}
	r.wants.Rollouts[pool] = progress
}

// progress counts a node as done once the one that it replaces has gone.
func (r *stage) progress(pool *snapshot.Pool, stale int) *report.RolloutProgress {
	total := max(stale, pool.BaseNodes(r.Record))
	return &report.RolloutProgress{Done: total - stale, Total: total}
}
