package disruption

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// excess is how far the group's size without our surge is above what its bounds ask for. It is negative if below.
func (g *group) excess(bounds intent.Bounds) int {
	base := g.Group.Size.Desired - g.record.Surge.Extra
	goal := base
	if bounds.Desired != nil {
		goal = *bounds.Desired
	}
	return base - min(max(goal, bounds.Min), bounds.Max)
}

// minimum is the size below which a group may not shrink. A lower one that is about to be set already counts.
func (a *arbiter) minimum(g *group) int {
	if bounds, ok := a.wants.Bounds[g.Pool]; ok {
		return bounds.Min
	}
	return g.Group.Size.Min
}

// shed asks for the machines that a group has too many of. Lowering its desired size instead would let the cloud pick them, undrained.
func (a *arbiter) shed(g *group) {
	bounds, ok := a.wants.Bounds[g.Pool]
	if !ok || bounds.Chosen || g.excess(bounds) <= 0 {
		return
	}
	left := slices.DeleteFunc(slices.Clone(g.Machines), func(m *snapshot.Machine) bool { return !m.Live() })
	zones := g.Zones(func(*snapshot.Machine) bool { return true })
	var wishes []intent.Retire
	excess := g.excess(bounds)
	for m := range a.cheapestFirst(g, intent.ResizeReason, left, zones) {
		if m.Instance.Weight <= excess {
			excess -= m.Instance.Weight
			zones[m.Instance.Zone]--
			wishes = append(wishes, intent.Retire{
				Machine: m, Stage: bounds.Stage, Reason: intent.ResizeReason, Cause: bounds.Cause, Why: bounds.Why, Manner: intent.Shrink,
				Windowed: !m.Empty() && !bounds.AnyTime,
			})
		}
	}
	// Ahead of the rest, since a machine that is to go for good needs no replacement.
	a.wants.Retire = append(wishes, a.wants.Retire...)
}

// bound sets a group's limits and raises its size. It reports whether it wrote.
func (a *arbiter) bound(g *group) bool {
	bounds, ok := a.wants.Bounds[g.Pool]
	surge, from := &g.record.Surge, g.Group.Size
	if !ok || surge.Raise != (state.Raise{}) {
		return false
	}
	to, excess := from, g.excess(bounds)
	switch {
	case excess < 0:
		to.Desired -= excess
	case excess > 0 && (!bounds.Declared || !g.Can.DeclaringEndsMachines):
		// Machines that cannot be launched are not there to drain.
		to.Desired -= min(excess, g.unlaunchable())
	}
	to.Min, to.Max = bounds.Min, max(bounds.Max, to.Desired)
	if surge.Ceiling != (state.Ceiling{}) {
		// The maximum is ours for now, and goes back to the one in the source.
		surge.Ceiling.Original = max(surge.Ceiling.Original, bounds.Max)
		to.Max = max(to.Max, from.Max)
	}
	if to == from {
		return false
	}
	change := intent.NewChange(bounds.Stage, "size", report.Update, g.Object(), bounds.Cause, bounds.Why)
	change.Fields = sizeFields(from, to)
	write := g.Provider.Resize(g.Group, to)
	event := op.Event{Reason: "GroupResized", Message: fmt.Sprint(write.Op)}
	if bounds.Declared {
		write = g.Provider.Declare(g.Group, to, world.OwnerValue(a.World.Cluster.UID))
	}
	a.wants.Add(change.Write("resize the group", event, write))
	return true
}

func sizeFields(from, to world.Size) []report.Field {
	fields := report.Differ(nil, "min", strconv.Itoa(from.Min), strconv.Itoa(to.Min))
	fields = report.Differ(fields, "max", strconv.Itoa(from.Max), strconv.Itoa(to.Max))
	return report.Differ(fields, "desired", strconv.Itoa(from.Desired), strconv.Itoa(to.Desired))
}
