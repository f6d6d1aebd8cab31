package later

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const week = 7 * 24 * time.Hour

func changedWeeks(before, after *spec.Source, now time.Time) (weeks []report.Week) {
	from := now.Truncate(time.Minute)
	was, is := weeksOf(before, from), weeksOf(after, from)
	for _, object := range union(was, is, byName) {
		one := report.Week{Object: object, From: from, Until: from.Add(week)}
		one.Before, one.After = append([]report.Span{}, was[object]...), append([]report.Span{}, is[object]...)
		if !slices.Equal(one.Before, one.After) {
			weeks = append(weeks, one)
		}
	}
	return weeks
}

func weeksOf(source *spec.Source, from time.Time) map[report.Object][]report.Span {
	all := map[report.Object][]report.Span{objectOf(source.Cluster.Header): spans(source.Cluster.Spec.Disruption.Schedule(), from)}
	for _, group := range source.NodeGroups {
		all[objectOf(group.Header)] = spans(group.Spec.Disruption.Schedule(), from)
	}
	for _, turndown := range source.Turndowns {
		all[objectOf(turndown.Header)] = spans(turndown.Spec.Schedule(), from)
	}
	return all
}

func spans(schedule calendar.Schedule, from time.Time) (found []report.Span) {
	until := from.Add(week)
	since, open := from, schedule.Contains(from)
	for _, edge := range append(schedule.Transitions(from, until), calendar.Transition{Time: until}) {
		if open && edge.Time.After(since) {
			found = append(found, report.Span{From: since, Until: edge.Time})
		}
		since, open = edge.Time, edge.Opens
	}
	return found
}
