package web

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/spec"
)

const daysShown = 7

// week is the chart of seven days from the last midnight. Places on it are percentages of its width.
type week struct {
	Days  []stretch
	Lanes []lane
	Now   float64

	clock       clock
	from, until time.Time
}

// lane shows when one Turndown sleeps, or when some nodes may be disrupted.
type lane struct {
	Sleep     bool
	Name      string
	Stretches []stretch
	// Outlook says how it stands now, and until when.
	Outlook string
}

type stretch struct {
	Left, Width float64
	Label       string
}

func newWeek(source *spec.Source, c clock) week {
	year, month, today := c.now.Date()
	wall := func(day int) time.Time { return time.Date(year, month, today+day, 0, 0, 0, 0, time.UTC) }
	midnight := func(day int) time.Time { return calendar.Resolve(wall(day), c.now.Location()) }
	w := week{clock: c, from: midnight(0), until: midnight(daysShown)}
	w.Now = w.place(c.now)
	for day := range daysShown {
		w.Days = append(w.Days, w.stretch(midnight(day), midnight(day+1), wall(day).Format("Mon 2")))
	}
	for _, turndown := range source.Turndowns {
		w.addLane(lane{Sleep: true, Name: turndown.Metadata.Name}, turndown.Spec.Schedule())
	}
	cluster := source.Cluster.Spec.Disruption
	if len(cluster.Allow)+len(cluster.Deny) > 0 {
		w.addLane(lane{Name: "all nodes"}, cluster.Schedule())
	}
	for _, group := range source.NodeGroups {
		if own := group.Spec.Disruption; own != nil && len(own.Allow)+len(own.Deny) > 0 {
			w.addLane(lane{Name: "group " + group.Metadata.Name}, cluster.Schedule(), own.Schedule())
		}
	}
	return w
}

func (w *week) place(t time.Time) float64 {
	return 100 * t.Sub(w.from).Seconds() / w.until.Sub(w.from).Seconds()
}

func (w *week) stretch(from, until time.Time, label string) stretch {
	return stretch{Left: w.place(from), Width: w.place(until) - w.place(from), Label: label}
}

// addLane draws the times that lie in all of the schedules.
func (w *week) addLane(l lane, schedules ...calendar.Schedule) {
	on := func(t time.Time) bool {
		return !slices.ContainsFunc(schedules, func(s calendar.Schedule) bool { return !s.Contains(t) })
	}
	edges := []time.Time{w.until}
	for _, schedule := range schedules {
		for _, transition := range schedule.Transitions(w.from, w.until) {
			edges = append(edges, transition.Time)
		}
	}
	slices.SortFunc(edges, time.Time.Compare)
	since, open := w.from, on(w.from)
	for _, edge := range slices.CompactFunc(edges, time.Time.Equal) {
		last := edge.Equal(w.until)
		if !last && on(edge) == open {
			continue
		}
		if open {
			l.Stretches = append(l.Stretches, w.stretch(since, edge, w.clock.Show(since)+" to "+w.clock.Show(edge)))
		}
		if l.Outlook == "" && edge.After(w.clock.now) {
			l.Outlook = l.word(open) + " until " + w.clock.Show(edge)
			if on(edge) == open {
				l.Outlook = l.word(open) + " for the rest of these days"
			}
		}
		since, open = edge, !open
	}
	w.Lanes = append(w.Lanes, l)
}

func (l lane) word(on bool) string {
	switch {
	case l.Sleep && on:
		return "Asleep"
	case l.Sleep:
		return "Awake"
	case on:
		return "Open"
	}
	return "Shut"
}
