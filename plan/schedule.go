package plan

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// Schedule lists every sleep and wake after from, up to and including until.
func Schedule(desired *spec.Source, from, until time.Time) report.Schedule {
	schedule := report.Schedule{From: from, Until: until, Transitions: []report.Transition{}}
	for _, turndown := range desired.Turndowns {
		for _, edge := range turndown.Spec.Schedule().Transitions(from, until) {
			transition := report.Transition{Time: edge.Time, Event: "wake", Turndown: turndown.Metadata.Name}
			if edge.Opens {
				transition.Event = "sleep"
			}
			schedule.Transitions = append(schedule.Transitions, transition)
		}
	}
	slices.SortStableFunc(schedule.Transitions, func(a, b report.Transition) int { return a.Time.Compare(b.Time) })
	return schedule
}
