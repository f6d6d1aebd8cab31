package web

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
)

// mostEdges bounds the work on a schedule that changes every minute.
const mostEdges = 2000

// timeline is the times that lie in all of some schedules, as far as no one has overridden them.
type timeline struct {
	schedules []calendar.Schedule
	// forced is oldest first, and the latest has its way.
	forced []report.Override
}

func (t timeline) on(at time.Time) bool {
	for _, force := range slices.Backward(t.forced) {
		if !at.Before(force.From) && at.Before(force.Until) {
			return force.Asleep
		}
	}
	return !slices.ContainsFunc(t.schedules, func(s calendar.Schedule) bool { return !s.Contains(at) })
}

// next returns the first change after a time, however far off.
func (t timeline) next(after time.Time) (time.Time, bool) {
	was := t.on(after)
	for range mostEdges {
		var edges []time.Time
		for _, schedule := range t.schedules {
			if edge, changes := schedule.Next(after); changes {
				edges = append(edges, edge)
			}
		}
		for _, force := range t.forced {
			edges = append(edges, force.From, force.Until)
		}
		edges = slices.DeleteFunc(edges, func(edge time.Time) bool { return !edge.After(after) })
		if len(edges) == 0 {
			break
		}
		after = slices.MinFunc(edges, time.Time.Compare)
		if t.on(after) != was {
			return after, true
		}
	}
	return time.Time{}, false
}
