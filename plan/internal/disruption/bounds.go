package disruption

import (
	"fmt"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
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

// onlyWeWake reports whether a group is to grow back after a night, and has no schedule of its own to do that.
func (r *resizer) onlyWeWake(g *group) bool {
	bounds, ok := r.wants.Bounds[g.Pool]
	return ok && bounds.Stage == report.Turndown && g.Can.Processes.Schedule == "" && g.excess(bounds) <= 0 && bounds.Max >= g.Group.Size.Max
}

// bound sets a group's limits and raises its size. It reports whether it wrote.
func (r *resizer) bound(g *group) bool {
	bounds, ok := r.wants.Bounds[g.Pool]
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
	if g.Can.ExceedsMax {
		to.Max = bounds.Max
	}
	if surge.Ceiling != (state.Ceiling{}) {
		// The maximum is ours for now, and goes back to the one in the source.
		surge.Ceiling.Original = max(surge.Ceiling.Original, bounds.Max)
		to.Max = max(to.Max, from.Max)
	}
	if g.Group.Sizing == world.Fixed {
		to.Min, to.Max = from.Min, from.Max
	}
	if to == from {
		return false
	}
	change := intent.NewChange(bounds.Stage, report.TopicSize, report.Update, g.Object(), bounds.Cause, bounds.Why)
	change.Fields = sizeFields(from, to)
	write := g.Provider.Resize(g.Group, to, "")
	event := op.Event{Reason: "GroupResized", Message: fmt.Sprint(write.Op)}
	if bounds.Declared {
		write = g.Provider.Declare(g.Group, to, world.OwnerValue(r.World.Cluster.UID))
	}
	r.wants.Add(change.Write("resize the group", event, write, r.guard(g, to)...))
	return true
}

func sizeFields(from, to world.Size) []report.Field {
	fields := report.Differ(nil, "min", strconv.Itoa(from.Min), strconv.Itoa(to.Min))
	fields = report.Differ(fields, "max", strconv.Itoa(from.Max), strconv.Itoa(to.Max))
	return report.Differ(fields, "desired", strconv.Itoa(from.Desired), strconv.Itoa(to.Desired))
}
