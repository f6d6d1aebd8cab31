package render

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// History draws what was done and what happened, oldest first, under a heading for each day. They are among so many that are kept.
func (p *Printer) History(entries []report.Entry, timeZone string, kept int) {
	if kept == 0 {
		p.line("nodetide has done nothing on this cluster yet.")
	} else if len(entries) == 0 {
		p.line("None of the %d entries matches.", kept)
	}
	c := newClock(timeZone, time.Time{})
	heading := ""
	for _, entry := range entries {
		at := entry.At.In(c.zone)
		entry.What = c.localize(entry.What)
		if day := at.Format("Mon 2 Jan 2006 MST"); day != heading {
			heading = day
			p.line("%s", p.strong.Render(day))
		}
		p.line("  %s  %s  %s", at.Format(time.TimeOnly), p.faint.Render(fmt.Sprintf("%-12s", entry.Under())), p.entry(entry))
	}
}

func (p *Printer) entry(entry report.Entry) styled {
	what := entry.Sentence()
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
