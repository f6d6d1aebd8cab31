package disruption

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	surplusReason = "surplus"
	surplusWhy    = "the group was enlarged for a replacement that is not going ahead"
)

// returnSurplus removes machines from a group whose surge nothing needs any more, as after a revert.
func (a *arbiter) returnSurplus(g *group) {
	if g.record.Surge.Extra <= 0 || a.wants.Pace(g.Pool).Freeze != nil {
		return
	}
	surplus := a.owed(g) - a.need(g, parked, nil)
	var spare []*snapshot.Machine
	for _, m := range g.Machines {
		j := a.jobOf[m]
		if j != nil && j.Lost && j.mayRepay() && m.Live() && j.standing != barred && (j.claim == nil || j.claim.Ending == nil) {
			// It needs no replacement first, and will give the surge back itself.
			surplus -= j.weight()
		}
		if !m.Live() || (j != nil && j.standing != barred) {
			continue
		}
		if claim := a.Record.Retirements[m.Instance.ID]; claim != nil && claim.Ending != nil {
			if claim.Reason == surplusReason {
				a.removeSurplus(g, m)
			}
			continue
		}
		spare = append(spare, m)
	}
	surplus -= a.forgoLaunches(g, surplus)
	if surplus <= 0 {
		return
	}
	zones := g.Zones(func(m *snapshot.Machine) bool { return slices.Contains(spare, m) })
	for m := range a.cheapestFirst(g, surplusReason, spare, zones) {
		zones[m.Instance.Zone]--
		a.removeSurplus(g, m)
		if surplus -= m.Instance.Weight; surplus <= 0 {
			return
		}
	}
}

// unlaunchable is the part of the group's size that it cannot fill.
func (g *group) unlaunchable() int {
	if g.Group.LaunchError == "" && !g.Suspends(g.Can.Processes.Launch) {
		return 0
	}
	return g.Unfilled()
}

// forgoLaunches gives back the surplus that has no machine to drain, and returns how much that is. It waits first, since
// lowering the size just as a launch succeeds, as after a rollback, would let the cloud pick a node to terminate.
func (a *arbiter) forgoLaunches(g *group, surplus int) int {
	surge, desired := &g.record.Surge, g.Group.Size.Desired
	if g.forgone = max(0, min(surplus, g.unlaunchable())); g.forgone == 0 || surge.Raise != (state.Raise{}) || g.unsure != nil || a.wants.RolledBy(g.Pool) != "" {
		return g.forgone
	}
	if due := a.asked(g).Add(g.JoinTimeout()); !a.Reached(due) {
		change := intent.NewChange(g.stage(), surplusReason, report.Update, g.Object(), report.ByPolicy, surplusWhy)
		a.wants.Add(change.With(report.Await(report.Progress, "whether the group can launch after all", due, "its size is put back")))
	} else if !a.resizing(g) && g.shrinking() == 0 {
		surge.Desired, surge.Checked, surge.Raise = desired, a.Now, state.Raise{From: desired, To: desired - g.forgone, At: a.Now}
	}
	return g.forgone
}

func (a *arbiter) removeSurplus(g *group, m *snapshot.Machine) {
	j := a.addJob(intent.Retire{
		Machine: m, Stage: g.stage(), Reason: surplusReason, Cause: report.ByPolicy, Manner: intent.Shrink,
		Why: surplusWhy, Windowed: !m.Empty() && m.Ready() && (!g.suspect(m) || g.record.Rollout.Failed == nil), Undo: true,
	})
	j.repays = true
	a.review(j)
	if j.standing == active {
		a.budget.take(m)
	}
}
