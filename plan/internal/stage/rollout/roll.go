package rollout

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// roll replaces the machines of a pool that fall short of its goal.
func (r *stage) roll(pool *snapshot.Pool, g *provider.Target) {
	record := r.Record.Group(pool.Group.Name)
	if r.Resting(pool) {
		// A trial's timers would run through the night; it starts afresh in the morning.
		if record.Rollout != nil && record.Rollout.Failed == nil {
			record.Rollout = nil
		}
		return
	}
	if g.Problem != "" {
		wait := report.Block("%s", g.Problem)
		r.wants.Add(intent.GroupChange(pool, "read", report.Update, report.ByDrift, "what it launches must be known").With(wait))
		r.freeze(pool, wait)
		return
	}
	abort := r.abortOf(pool, g.ID)
	// A group that is on its way back already need only stop waiting for the windows.
	g.Rollback = g.Rollback || (abort != nil && g.Proven)
	stale, fresh := r.sort(pool, g)
	if pool.Rollout().Strategy == spec.RolloutCustomResource {
		record.Rollout = nil
		r.handOver(pool, g, stale)
		return
	}
	if pool.RolledBy != "" {
		if len(stale) > 0 {
			r.wants.Note("group %s has %s behind, which are left to %s", pool.Name, report.Plural(len(stale), "node"), pool.RolledBy)
		}
		return
	}
	if pool.Spec == nil && len(stale) == 0 && (record.Rollout == nil || record.Rollout.Target != g.ID || g.ID == pool.Group.Revision) {
		r.tryUnasked(pool)
		return
	}
	r.dropOutdated(pool, g.ID)
	if record.Rollout == nil {
		if len(stale) == 0 && (g.Build == nil || g.Proven) {
			return
		}
		record.Rollout = &state.Rollout{Target: g.ID, Proven: g.Proven}
	}
	t := &trial{stage: r, pool: pool, goal: g, record: record.Rollout, stale: len(stale), fresh: fresh}
	t.identify(abort, stale)
	switch {
	case t.aborted():
		t.fail()
	case g.Pending != nil:
		r.wants.Pace(pool).Freeze = g.Pending
	default:
		t.judge()
	}
	t.showProgress()
	if record.Rollout == nil || record.Rollout.Failed == nil {
		r.wants.Retire = append(r.wants.Retire, stale...)
	}
}

// dropOutdated forgets a rollout whose target has changed, or whose failure is forgiven.
func (r *stage) dropOutdated(pool *snapshot.Pool, target string) {
	record := r.Record.Group(pool.Group.Name)
	if record.Rollout == nil || (record.Rollout.Target == target && !r.Forgiven(pool, record.Rollout.Failed)) {
		return
	}
	record.Rollout = nil
	// What is still down from the last attempt must not fail the next.
	for _, move := range r.Moves {
		for i, origin := range move.Record.From {
			if origin.Group == pool.Group.Name {
				move.Record.From[i].Target = ""
			}
		}
	}
}

// sort returns the requests for the stale machines, and the others that are live. A `nodetide roll` becomes part of the target.
func (r *stage) sort(pool *snapshot.Pool, g *provider.Target) (stale []intent.Retire, fresh []*snapshot.Machine) {
	roll := r.RollRequest(pool, false)
	machines := slices.Clone(pool.Machines)
	slices.SortStableFunc(machines, func(x, y *snapshot.Machine) int { return x.Born().Compare(y.Born()) })
	for _, m := range machines {
		if !m.Live() {
			continue
		}
		request := intent.Stale(m, g.Cause, g.Behind(m))
		if g.Rollback && request.Why != "" {
			request.Why, request.Cause, request.Windowed, request.Lost = "launched from a template that failed", report.ByPolicy, false, !m.Ready()
			request.Undo = true
		}
		if request.Why == "" && g.Build != nil && !slices.Contains(pool.Group.Zones, m.Instance.Zone) {
			request.Why = "in a zone that the group has left"
		}
		// Going back to the last good template, or to what an older machine runs, is a rollback too.
		back := g.Proven || (len(fresh) > 0 && !fresh[0].Born().IsZero() && fresh[0].Born().Before(m.Born()))
		request.Ungated = (back && g.Behind(m) != "") || (roll.IgnoreGates && roll.Covers(m.Born()))
		if roll.Covers(m.Born()) {
			request.Windowed = request.Windowed && !roll.IgnoreWindows
			if request.Why == "" {
				request.Why, request.Cause = "roll "+roll.Describe(), report.ByRequest
			}
		}
		if request.Why != "" {
			stale = append(stale, request)
		} else if !m.Vanished {
			fresh = append(fresh, m)
		}
	}
	// The nodes that nothing is wrong with go last.
	stale = slices.Concat(slices.DeleteFunc(slices.Clone(stale), onlyRequested), slices.DeleteFunc(stale, func(r intent.Retire) bool { return !onlyRequested(r) }))
	if !roll.At.IsZero() {
		g.ID += requestedAt + roll.At.Format(time.RFC3339)
		// The template may be known, but what its machines install at boot is not.
		g.Proven = g.Proven && (g.Rollback || len(stale) == 0)
	}
	return stale, fresh
}

func onlyRequested(request intent.Retire) bool { return request.Cause == report.ByRequest }

// freeze keeps a pool as it is while we cannot tell what it should be: drains go on, and nothing else starts or is undone.
func (r *stage) freeze(pool *snapshot.Pool, wait report.Outcome) {
	if pool.Group == nil {
		return
	}
	pace, rolling := r.wants.Pace(pool), r.Record.Group(pool.Group.Name).Rollout
	pace.Freeze = &wait
	if rolling != nil && rolling.Failed != nil {
		pace.Veto = &wait
	}
	for _, m := range pool.Machines {
		if !m.Live() {
			continue
		}
		if claim := r.Record.Retirements[m.Instance.ID]; claim != nil && claim.Halt == nil && claim.Stage == string(report.Rollout) && (!claim.Free || !m.Ready()) {
			request := intent.Stale(m, report.ByCommit, claim.Why)
			request.Reason, request.Manner, request.Ungated = claim.Reason, intent.Manner(claim.Manner), !claim.Gated
			if claim.Free {
				// It serves nothing, so it waits as it is.
				request.Lost, request.Hold = true, &wait
			}
			if claim.Reason == report.TopicStale || claim.Reason == report.TopicResize {
				r.wants.Retire = append(r.wants.Retire, request)
			}
		}
	}
}
