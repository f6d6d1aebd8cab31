package rollout

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const staleReason = "stale"

// goal is what a group's nodes are to be.
type goal struct {
	target string
	cause  report.Cause
	// behind says how a machine falls short, if it does.
	behind func(*snapshot.Machine) string
	// problem is why that cannot be told now.
	problem string
	// pending is set until what the group launches is the target.
	pending *report.Outcome
	// proven targets need no canary. A rollback is one, and waits for no window either.
	proven, rollback bool
	// build and owned are set where we keep the template.
	build *state.Build
	owned *state.Owned
}

// asLaunched is the goal where another tool keeps the template. A group that no manifest names is rolled only on request.
func (r *stage) asLaunched(pool *snapshot.Pool) goal {
	g := goal{target: pool.Group.Revision, cause: report.ByDrift, behind: func(*snapshot.Machine) string { return "" }}
	if pool.Spec != nil {
		g.behind, g.problem = func(m *snapshot.Machine) string { return m.Instance.Behind }, pool.Group.RevisionProblem
	}
	return g
}

// roll replaces the machines of a pool that fall short of its goal.
func (r *stage) roll(pool *snapshot.Pool, g goal) {
	record := r.Record.Group(pool.Group.Name)
	if pool.Resting() {
		// A trial's timers would run through the night; it starts afresh in the morning.
		if record.Rollout != nil && record.Rollout.Failed == nil {
			record.Rollout = nil
		}
		return
	}
	if g.problem != "" {
		wait := report.Block("%s", g.problem)
		r.wants.Add(groupChange(pool, "read", report.Update, report.ByDrift, "what it launches must be known").With(wait))
		r.freeze(pool, wait)
		return
	}
	stale, fresh := r.sort(pool, &g)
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
	if pool.Spec == nil && len(stale) == 0 && (record.Rollout == nil || record.Rollout.Target != g.target || g.target == pool.Group.Revision) {
		r.tryUnasked(pool)
		return
	}
	r.dropOutdated(pool, g.target)
	if record.Rollout == nil {
		if len(stale) == 0 && (g.build == nil || g.proven) {
			return
		}
		record.Rollout = &state.Rollout{Target: g.target, Proven: g.proven}
	}
	t := &trial{stage: r, pool: pool, goal: g, record: record.Rollout, stale: len(stale), fresh: fresh}
	if g.pending != nil {
		r.wants.Pace(pool).Freeze = g.pending
	} else {
		t.judge()
	}
	if record.Rollout == nil || record.Rollout.Failed == nil {
		r.wants.Retire = append(r.wants.Retire, stale...)
	}
}

// dropOutdated forgets a rollout whose target has changed, or whose failure is forgiven.
func (r *stage) dropOutdated(pool *snapshot.Pool, target string) {
	record := r.Record.Group(pool.Group.Name)
	if record.Rollout == nil || (record.Rollout.Target == target && !r.forgiven(pool, record.Rollout.Failed)) {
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

// sort returns the wishes for the stale machines, and the others that are live. A `nodetide roll` becomes part of the target.
func (r *stage) sort(pool *snapshot.Pool, g *goal) (stale []intent.Retire, fresh []*snapshot.Machine) {
	request := r.request(pool, false)
	machines := slices.Clone(pool.Machines)
	slices.SortStableFunc(machines, func(x, y *snapshot.Machine) int { return x.Born().Compare(y.Born()) })
	for _, m := range machines {
		if !m.Live() {
			continue
		}
		wish := staleWish(m, g.cause, g.behind(m))
		if wish.Why == "" && g.build != nil && !slices.Contains(pool.Group.Zones, m.Instance.Zone) {
			wish.Why = "in a zone that the group has left"
		}
		if g.rollback && wish.Why != "" {
			wish.Why, wish.Cause, wish.Windowed, wish.Lost = "launched from a template that failed", report.ByPolicy, false, !m.Ready()
			wish.Undo = true
		}
		if request.Covers(m.Born()) {
			if wish.Windowed = wish.Windowed && !request.IgnoreWindows; wish.Why == "" {
				wish.Why, wish.Cause = "roll "+request.Describe(), report.ByRequest
			}
		}
		if wish.Why != "" {
			stale = append(stale, wish)
		} else if !m.Vanished {
			fresh = append(fresh, m)
		}
	}
	if !request.At.IsZero() {
		g.target += " requested " + request.At.Format(time.RFC3339)
		// The template may be known, but what its machines install at boot is not.
		g.proven = g.proven && (g.rollback || len(stale) == 0)
	}
	return stale, fresh
}

func staleWish(m *snapshot.Machine, cause report.Cause, why string) intent.Retire {
	return intent.Retire{Machine: m, Stage: report.Rollout, Reason: staleReason, Cause: cause, Why: why, Manner: intent.Replace, Windowed: true}
}

// freeze keeps a pool as it is while we cannot tell what it should be: drains go on, and nothing else starts or is undone.
func (r *stage) freeze(pool *snapshot.Pool, wait report.Outcome) {
	if pool.Group == nil {
		return
	}
	pace, rolling := r.wants.Pace(pool), r.Record.Group(pool.Group.Name).Rollout
	if pace.Freeze = &wait; rolling != nil && rolling.Failed != nil {
		pace.Veto = &wait
	}
	for _, m := range pool.Machines {
		if !m.Live() {
			continue
		}
		if claim := r.Record.Retirements[m.Instance.ID]; claim != nil && claim.Halt == nil && claim.Stage == string(report.Rollout) && !claim.Free {
			wish := staleWish(m, report.ByCommit, claim.Why)
			wish.Reason, wish.Manner = claim.Reason, intent.Manner(claim.Manner)
			if claim.Reason == staleReason || claim.Reason == intent.ResizeReason {
				r.wants.Retire = append(r.wants.Retire, wish)
			}
		}
	}
}

func impactOf(machines []*snapshot.Machine) report.Impact {
	impact := report.Impact{Nodes: len(machines)}
	for _, m := range machines {
		impact.Pods += m.WorkloadCount()
	}
	return impact
}
