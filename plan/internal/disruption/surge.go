package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

func (a *arbiter) setPace(g *group) {
	surge, unavailable := 1, 0
	if g.Spec != nil {
		nodes := max(1, g.BaseNodes(a.Record))
		surge, unavailable = g.Spec.Rollout.MaxSurge.Of(nodes), g.Spec.Rollout.MaxUnavailable.Of(nodes)
	}
	if g.ControlPlane() {
		surge, unavailable = min(surge, 1), min(unavailable, 1)
	}
	g.maxSurge, g.maxUnavailable = surge, unavailable
}

// need is the surge that the jobs of at least that standing call for, leaving one of them out.
func (a *arbiter) need(g *group, least standing, except *job) int {
	limit, total := g.maxSurge, g.refills
	if g.refills > 0 {
		limit--
	}
	for _, j := range g.jobs {
		claimed := j.standing == active && j.claim.Manner == string(intent.Replace) && !j.claim.Free
		if limit > 0 && j != except && j.room.zone == "" && (j.surges() || claimed) && j.standing >= least && (j.claim == nil || j.claim.Ending == nil) {
			limit, total = limit-1, total+j.weight()
		}
	}
	return total
}

// owed is the surge that no termination is giving back yet.
func (a *arbiter) owed(g *group) int {
	owed := g.record.Surge.Extra
	for _, claim := range a.Record.Retirements {
		if claim.Group == g.Group.Name && claim.Ending != nil && claim.Ending.Repays && !claim.Ending.Seen {
			owed -= claim.Weight
		}
	}
	return owed
}

// stage is the one under which the group's surge is shown: that of the first job which uses it.
func (g *group) stage() report.Stage {
	for _, j := range g.jobs {
		if j.surges() {
			return j.Stage
		}
	}
	return report.Lifecycle
}

// size raises a group for its replacements, and afterwards puts back what that changed.
func (a *arbiter) size(g *group) {
	if !g.awaited {
		g.record.Asked = time.Time{}
	}
	if g.unsure != nil {
		a.wants.Add(g.sizeChange("someone else may be resizing the group").With(*g.unsure))
		return
	}
	if a.wants.RolledBy(g.Pool) != "" {
		return
	}
	if !a.bound(g) {
		a.adjust(g)
	}
	a.guardRebalance(g)
}

func (a *arbiter) adjust(g *group) {
	a.decideRaise(g)
	surge, size := &g.record.Surge, g.Group.Size
	switch {
	case surge.Raise != state.Raise{}:
		a.raise(g)
	case surge.Ceiling != state.Ceiling{} && size.Max > max(size.Desired, surge.Ceiling.Original):
		to := size
		to.Max = max(size.Desired, surge.Ceiling.Original)
		a.resize(g, "the room made for replacements is not needed any more", to)
	case a.repaid(g):
		*surge = state.Surge{}
	}
}

// repaid reports whether nothing is left of the group's surge.
func (a *arbiter) repaid(g *group) bool {
	surge := g.record.Surge
	return surge.Extra == 0 && surge.Raise == state.Raise{} && surge.Ceiling == state.Ceiling{} && g.unsure == nil && a.departing(g) == 0
}

func (a *arbiter) decideRaise(g *group) {
	surge := &g.record.Surge
	if surge.Raise != (state.Raise{}) || a.resizing(g) || g.shrinking() > 0 {
		return
	}
	// Only jobs yet to start ask for more; those that are terminating will be replaced by the group itself.
	if more := a.raiseLimit(g, a.need(g, eligible, nil)-surge.Extra); more > 0 && (surge.Extra < 0 || g.hasEligible()) {
		a.noteRaise(g, more)
	} else {
		a.raiseInZone(g)
	}
}

func (a *arbiter) noteRaise(g *group, more int) {
	surge, size := &g.record.Surge, g.Group.Size
	if surge.Began.IsZero() {
		surge.Began = a.Now
	}
	surge.Desired, surge.Checked = size.Desired, a.Now
	surge.Raise = state.Raise{From: size.Desired, To: size.Desired + more, At: a.Now}
	if g.awaited {
		g.record.Asked = a.Now
	}
}

func (g *group) hasEligible() bool {
	return slices.ContainsFunc(g.jobs, func(j *job) bool { return j.standing == eligible && j.surges() })
}

func (a *arbiter) raise(g *group) {
	surge := &g.record.Surge
	drop := surge.Raise.From - surge.Raise.To
	if drop > g.forgone || (drop < 0 && a.need(g, eligible, nil) <= surge.Extra) {
		// Not wanted any more, but an earlier attempt may yet show.
		if given := surge.Raise.At.Add(g.Can.ReadLag); a.resizing(g) || !a.Reached(given) {
			a.wants.Add(g.sizeChange("a raise was called off").With(report.Await(report.Progress, "whether it took effect", given, "it is dropped")))
		} else {
			surge.Raise = state.Raise{}
			a.adjust(g)
		}
		return
	}
	to := g.Group.Size
	to.Desired = surge.Raise.To
	if drop > 0 {
		a.resize(g, surplusWhy, to)
		return
	}
	a.warnOfZones(g)
	if to.Desired > to.Max {
		if surge.Ceiling == (state.Ceiling{}) {
			surge.Ceiling.Original = to.Max
		}
		to.Max, surge.Ceiling.Raised = to.Desired, max(to.Desired, surge.Ceiling.Raised)
	}
	if surge.Raise.Zone != "" && !a.Reached(surge.Raise.At.Add(zonedLaunchTime)) {
		a.launchInZone(g, to)
		return
	}
	a.resize(g, "new nodes come up before old ones go; the size is put back afterwards", to)
}

func (g *group) sizeChange(why string) intent.Change {
	return intent.NewChange(g.stage(), "surge", report.Update, g.Object(), report.ByPolicy, why)
}

func (a *arbiter) resize(g *group, why string, to world.Size) {
	from := g.Group.Size
	change := g.sizeChange(why)
	change.Fields = sizeFields(from, to)
	a.wants.Add(change.Write("resize the group", op.Event{Reason: "GroupResized"}, g.Provider.Resize(g.Group, to)))
}
