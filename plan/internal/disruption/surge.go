package disruption

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

// resizer raises a group for its replacements, puts it back, and sets its limits.
type resizer struct {
	*pass
	pacer      *pacer
	rebalancer *rebalancer
}

// size raises a group for its replacements, and afterwards puts back what that changed.
func (r *resizer) size(g *group) {
	if !g.awaited && (g.unsure == nil || g.Group.Sizing != world.OnDemand) {
		g.record.Asked = time.Time{}
	}
	if len(g.jobs) == 0 {
		g.record.Withdrawn = time.Time{}
	}
	if step := g.Group.Finishing; step != "" {
		finish := intent.NewChange(g.stage(), report.TopicSweep, report.Update, g.Object(), report.ByPolicy, "exactly the chosen machine is to go, with no successor")
		r.wants.Add(finish.Do("go on shrinking the group", op.Event{}, op.FinishRemoval{Group: g.Group.Name, Step: step}))
	}
	if g.unsure != nil {
		r.wants.Add(g.sizeChange("someone else may be resizing the group").With(*g.unsure))
		return
	}
	if r.wants.RolledBy(g.Pool) != "" {
		if r.onlyWeWake(g) {
			r.bound(g)
		}
		return
	}
	if !r.bound(g) {
		r.adjust(g)
	}
	r.rebalancer.guardRebalance(g)
}

func (r *resizer) adjust(g *group) {
	r.decideRaise(g)
	surge, size := &g.record.Surge, g.Group.Size
	switch {
	case surge.Raise != state.Raise{}:
		r.raise(g)
	case surge.Ceiling != state.Ceiling{} && size.Max > max(size.Desired, surge.Ceiling.Original):
		to := size
		to.Max = max(size.Desired, surge.Ceiling.Original)
		r.resize(g, "the room made for replacements is not needed any more", to)
	case surge.Extra <= 0 && g.Group.Tags[state.ReceiptAnnotation] != "":
		r.wants.Add(g.sizeChange("its surge is over").Write("take our note off it", op.Event{}, g.Provider.Mark(g.Group, state.ReceiptAnnotation, "")))
	case r.repaid(g):
		*surge = state.Surge{}
	}
}

func (r *resizer) decideRaise(g *group) {
	surge := &g.record.Surge
	if surge.Raise != (state.Raise{}) || r.resizing(g) || g.shrinking() > 0 || r.cannotLaunch(g) != nil {
		return
	}
	// Only jobs yet to start ask for more; those that are terminating will be replaced by the group itself.
	if more := r.pacer.raiseLimit(g, r.need(g, eligible, nil)-surge.Extra); more > 0 && (surge.Extra < 0 || g.hasEligible()) {
		r.noteRaise(g, more)
	} else {
		r.raiseInZone(g)
	}
}

func (r *resizer) noteRaise(g *group, more int) {
	surge, size := &g.record.Surge, g.Group.Size
	if surge.Began.IsZero() {
		surge.Began = r.Now
	}
	if g.Group.Sizing == world.OnDemand || g.Can.SizedByZone {
		more = 1
	}
	if surge.Extra <= 0 {
		g.record.ZoneSizes = maps.Clone(g.Group.ZoneSizes)
	}
	surge.Desired, surge.Checked = size.Desired, r.Now
	surge.Raise = state.Raise{From: size.Desired, To: size.Desired + more, At: r.Now}
	if g.Can.SizedByZone {
		surge.Raise.Zone = r.zoneToRaise(g)
	}
	if g.awaited {
		g.record.Asked = r.Now
	}
}

// waitingToSurge returns the group's jobs that could start once they have a replacement, in the order of admission.
func (r *resizer) waitingToSurge(g *group) []*job {
	waiting := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return j.Machine.Pool != g.Pool || !j.surges() || j.status != eligible })
	place := func(j *job) []int {
		return []int{rank(j.Machine.Name() != r.World.Self.Node), rank(r.wants.Pace(g.Pool).Trial == nil || j.Machine.Loaded())}
	}
	slices.SortStableFunc(waiting, func(x, y *job) int { return slices.Compare(place(x), place(y)) })
	return waiting
}

func (g *group) hasEligible() bool {
	return slices.ContainsFunc(g.jobs, func(j *job) bool { return j.status == eligible && j.surges() })
}

func (r *resizer) raise(g *group) {
	surge := &g.record.Surge
	drop := surge.Raise.From - surge.Raise.To
	if drop > g.forgone || (drop < 0 && r.need(g, eligible, nil) <= surge.Extra) {
		// Not wanted any more, but an earlier attempt may yet show.
		if given := surge.Raise.At.Add(g.Can.ReadLag); r.resizing(g) || !r.Reached(given) {
			r.wants.Add(g.sizeChange("a raise was called off").With(report.Await(report.Progress, "whether it took effect", given, "it is dropped")))
		} else {
			surge.Raise = state.Raise{}
			r.adjust(g)
		}
		return
	}
	to := g.Group.Size
	to.Desired = surge.Raise.To
	if drop > 0 {
		r.resize(g, surplusWhy, to)
		return
	}
	if g.Group.Sizing == world.OnDemand {
		r.launchOnDemand(g, to)
		return
	}
	r.rebalancer.warnOfZones(g)
	if to.Desired > to.Max && !g.Can.ExceedsMax {
		if surge.Ceiling == (state.Ceiling{}) {
			surge.Ceiling.Original = to.Max
		}
		to.Max, surge.Ceiling.Raised = to.Desired, max(to.Desired, surge.Ceiling.Raised)
	}
	if surge.Raise.Zone != "" && (g.Can.SizedByZone || !r.Reached(surge.Raise.At.Add(zonedLaunchTime))) {
		r.launchInZone(g, to)
		return
	}
	r.resize(g, surgeWhy, to)
}

const surgeWhy = "new nodes come up before old ones go; the size is put back afterwards"

// token is the same for every attempt at one raise.
func token(raise state.Raise) string { return fmt.Sprint("nodetide-", raise.At.UnixNano()) }

func (g *group) sizeChange(why string) intent.Change {
	return intent.NewChange(g.stage(), report.TopicSurge, report.Update, g.Object(), report.ByPolicy, why)
}

func (r *resizer) resize(g *group, why string, to world.Size) {
	from, receipt := g.Group.Size, ""
	if g.Can.KeepsReceipts && to.Desired > from.Desired {
		receipt = token(g.record.Surge.Raise)
	}
	change := g.sizeChange(why)
	change.Fields = sizeFields(from, to)
	r.wants.Add(change.Write("resize the group", op.Event{Reason: "GroupResized"}, g.Provider.Resize(g.Group, to, receipt), r.guard(g, to)...))
}
