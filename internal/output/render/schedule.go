package render

import (
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const (
	cellsPerDay = 48
	ruler       = "0     3     6     9     12    15    18    21    24"
)

// Schedule draws a day-by-day chart of when each Turndown sleeps and when disruption may start.
func (p *Printer) Schedule(source *spec.Source, s *report.Schedule) {
	c := newClock(source.Cluster.Spec.TimeZone, time.Time{})
	for _, turndown := range source.Turndowns {
		p.line("%s (%s); █ is asleep", p.strong.Render("Turndown "+turndown.Metadata.Name), c.zone)
		schedule := turndown.Spec.Schedule()
		p.chart(s, c, schedule.Contains)
		for _, transition := range s.Transitions {
			if transition.Turndown == turndown.Metadata.Name {
				p.line("  %-5s  %s", transition.Event, c.show(transition.Time))
			}
		}
		p.line("")
	}
	if len(source.Turndowns) == 0 {
		p.line("No Turndown: the cluster never sleeps.\n")
	}
	disruption := source.Cluster.Spec.Disruption
	cluster := disruption.Schedule()
	if len(disruption.Allow)+len(disruption.Deny) == 0 {
		p.line("No disruption windows: the cluster's nodes may be replaced at any time.")
	} else {
		p.line("%s (%s); █ is open", p.strong.Render("Disruption windows"), c.zone)
		p.chart(s, c, cluster.Contains)
		if next, ever := cluster.Next(s.From); !cluster.Contains(s.From) && !ever {
			p.line("  They never open again; check allow and deny.")
		} else if !cluster.Contains(s.From) && !next.Before(s.Until) {
			p.line("  They next open on %s.", c.show(next))
		}
	}
	for _, group := range source.NodeGroups {
		if own := group.Spec.Disruption; own != nil && len(own.Allow)+len(own.Deny) > 0 {
			p.line("\n%s (%s); █ is open", p.strong.Render("Disruption windows of group "+group.Metadata.Name), c.zone)
			schedule := own.Schedule()
			p.chart(s, c, func(t time.Time) bool { return cluster.Contains(t) && schedule.Contains(t) })
		}
	}
}

func (p *Printer) chart(s *report.Schedule, c clock, on func(time.Time) bool) {
	p.line("  %10s  %s", "", p.faint.Render(ruler))
	year, month, day := s.From.In(c.zone).Date()
	for wall := time.Date(year, month, day, 0, 0, 0, 0, time.UTC); calendar.Resolve(wall, c.zone).Before(s.Until); wall = wall.AddDate(0, 0, 1) {
		var row strings.Builder
		for cell := range cellsPerDay {
			row.WriteString(shade(s, c, wall.Add(time.Duration(cell)*24*time.Hour/cellsPerDay), on))
		}
		p.line("  %s  %s", wall.Format("Mon 02 Jan"), row.String())
	}
}

// shade looks at each minute of a cell, so that a short window still shows.
func shade(s *report.Schedule, c clock, wall time.Time, on func(time.Time) bool) string {
	const minutes = 24 * 60 / cellsPerDay
	shown, hits := 0, 0
	for minute := range minutes {
		if t := calendar.Resolve(wall.Add(time.Duration(minute)*time.Minute), c.zone); !t.Before(s.From) && t.Before(s.Until) {
			shown++
			if on(t) {
				hits++
			}
		}
	}
	switch {
	case shown == 0:
		return " "
	case hits == 0:
		return "·"
	case hits < shown:
		return "▒"
	}
	return "█"
}
