package web

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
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
	On      bool
}

type stretch struct {
	Left, Width float64
	Label       string
	// Endless means that it goes on where the chart stops.
	Endless bool
}

func newWeek(source *spec.Source, forced []report.Override, c clock) week {
	year, month, today := c.now.Date()
	wall := func(day int) time.Time { return time.Date(year, month, today+day, 0, 0, 0, 0, time.UTC) }
	midnight := func(day int) time.Time { return calendar.Resolve(wall(day), c.now.Location()) }
	w := week{clock: c, from: midnight(0), until: midnight(daysShown)}
	w.Now = w.place(c.now)
	for day := range daysShown {
		w.Days = append(w.Days, w.stretch(midnight(day), midnight(day+1), wall(day).Format("Mon 2")))
	}
	for _, turndown := range source.Turndowns {
		name := turndown.Metadata.Name
		own := slices.DeleteFunc(slices.Clone(forced), func(o report.Override) bool { return o.Turndown != "" && o.Turndown != name })
		w.addLane(lane{Sleep: true, Name: name}, timeline{[]calendar.Schedule{turndown.Spec.Schedule()}, own})
	}
	cluster := source.Cluster.Spec.Disruption
	if len(cluster.Allow)+len(cluster.Deny) > 0 {
		w.addLane(lane{Name: "all nodes"}, timeline{schedules: []calendar.Schedule{cluster.Schedule()}})
	}
	for _, group := range source.NodeGroups {
		if own := group.Spec.Disruption; own != nil && len(own.Allow)+len(own.Deny) > 0 {
			w.addLane(lane{Name: "group " + group.Metadata.Name}, timeline{schedules: []calendar.Schedule{cluster.Schedule(), own.Schedule()}})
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

func (w *week) addLane(l lane, t timeline) {
	for since, drawn := w.from, 0; since.Before(w.until) && drawn < mostEdges; drawn++ {
		edge, changes := t.next(since)
		if t.on(since) {
			w.addStretch(&l, since, edge, changes)
		}
		if !changes {
			break
		}
		since = edge
	}
	l.On = t.on(w.clock.exact)
	l.Outlook = l.word(l.On) + " with no end in sight"
	if edge, changes := t.next(w.clock.exact); changes {
		l.Outlook = l.word(l.On) + " until " + w.clock.Show(edge)
	}
	w.Lanes = append(w.Lanes, l)
}

func (w *week) addStretch(l *lane, since, end time.Time, ends bool) {
	label := w.clock.Show(since) + " onwards"
	if ends {
		label = w.clock.Show(since) + " to " + w.clock.Show(end)
	}
	endless := !ends || end.After(w.until)
	if endless {
		end = w.until
	}
	drawn := w.stretch(since, end, label)
	drawn.Endless = endless
	l.Stretches = append(l.Stretches, drawn)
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
