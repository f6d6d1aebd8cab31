package render

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

func (p *Printer) later(l *report.Later, c clock) {
	if l == nil {
		return
	}
	p.line("\n%s", p.strong.Render("Later"))
	var object report.Object
	for _, setting := range l.Settings {
		if setting.Object != object {
			object = setting.Object
			p.line("  ~ %s", p.strong.Render(object.String()))
		}
		p.line("      %s: %s -> %s", setting.Name, value(setting.Before), value(setting.After))
	}
	if b := l.Budget; b != nil {
		p.line("  Nodes that may be out at once: %d -> %d", b.Before, b.After)
	}
	for i := range l.Weeks {
		p.week(&l.Weeks[i], c)
	}
	p.part("Will sleep, and did not", objectLines(l.Sleeps), c)
	p.part("Will no longer sleep", objectLines(l.Wakes), c)
	var expiries []string
	for _, expiry := range l.Expiries {
		expiries = append(expiries, fmt.Sprintf("%s: %s -> %s", expiry.Node, c.expiry(expiry.Before), c.expiry(expiry.After)))
	}
	p.part("Will expire", expiries, c)
	if s := l.Saving; s != nil {
		p.line("  Saved by sleeping, at most, each month: %s -> %s", dollars(s.Before), dollars(s.After))
	}
}

func objectLines(objects []report.Object) (lines []string) {
	for _, object := range objects {
		lines = append(lines, object.String())
	}
	return lines
}

func (c clock) expiry(t time.Time) string {
	switch {
	case t.IsZero():
		return "never"
	case !t.After(c.now):
		return "now"
	}
	return c.show(t)
}

// week draws the old hours of each day beside the new.
func (p *Printer) week(w *report.Week, c clock) {
	what := "may disrupt nodes"
	if w.Object.Kind == string(spec.KindTurndown) {
		what = "sleeps"
	}
	p.line("  In the next seven days, %s %s for %s -> %s (%s)", w.Object, what, hours(w.Before), hours(w.After), c.zone)
	year, month, day := w.From.In(c.zone).Date()
	midnight := func(day int) time.Time {
		return calendar.Resolve(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), c.zone)
	}
	for ; midnight(day).Before(w.Until); day++ {
		before, after := c.within(w.Before, midnight(day), midnight(day+1)), c.within(w.After, midnight(day), midnight(day+1))
		if before != after {
			after = before + " -> " + after
		}
		p.line("      %s  %s", midnight(day).Format("Mon 02 Jan"), after)
	}
}

func hours(spans []report.Span) string {
	var total time.Duration
	for _, span := range spans {
		total += span.Until.Sub(span.From)
	}
	return fmt.Sprintf("%g hours", math.Round(10*total.Hours())/10)
}

// within lists the parts of the spans that lie in one day.
func (c clock) within(spans []report.Span, from, until time.Time) string {
	var parts []string
	for _, span := range spans {
		start, end := "00:00", "24:00"
		if span.From.After(from) {
			start = span.From.In(c.zone).Format("15:04")
		}
		if span.Until.Before(until) {
			end = span.Until.In(c.zone).Format("15:04")
		}
		if span.From.Before(until) && span.Until.After(from) {
			parts = append(parts, start+"-"+end)
		}
	}
	return cmp.Or(report.Some(parts), "not at all")
}
