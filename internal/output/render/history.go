package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// History draws what was done and what happened, oldest first, under a heading for each day.
func (p *Printer) History(entries []report.Entry, timeZone string) {
	if len(entries) == 0 {
		p.line("nodetide has done nothing on this cluster yet.")
	}
	zone, heading := newClock(timeZone, time.Time{}).zone, ""
	for _, entry := range entries {
		at := entry.At.In(zone)
		if day := at.Format("Mon 2 Jan 2006 MST"); day != heading {
			heading = day
			p.line("%s", p.strong.Render(day))
		}
		p.line("  %s  %s  %s", at.Format(time.TimeOnly), p.faint.Render(fmt.Sprintf("%-12s", report.Revision{ID: entry.Revision}.Short())), p.entry(entry))
	}
}

func (p *Printer) entry(entry report.Entry) styled {
	what := entry.What
	if entry.More > 0 {
		what += fmt.Sprintf(" and %d more", entry.More)
	}
	if !strings.Contains(what, entry.Object.Name) {
		what = entry.Object.String() + ": " + what
	}
	text := compose("%s", what)
	switch {
	case entry.Warning:
		text = compose("%s %s", p.states[report.Blocked].Render(entry.Event), what)
	case entry.Event != "":
		text = p.strong.Render(what)
	}
	if entry.Why != "" {
		text += p.faint.Render(" (" + entry.Why + ")")
	}
	return text
}
