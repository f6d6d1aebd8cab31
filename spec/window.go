package spec

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
)

// A Window is a set of times, in one of three forms: days, from and to; cron
// and duration; or start, end and repeat.
type Window struct {
	// The days on which the window opens; every day if omitted.
	Days []Day `json:"days,omitzero" min:"1"`
	// The time of day at which it opens. Without from and to it covers its days whole.
	From TimeOfDay `json:"from,omitzero"`
	// The time of day at which it closes: on the next day, if at or before from.
	To TimeOfDay `json:"to,omitzero"`
	// A five-field cron expression for the times at which it opens.
	Cron string `json:"cron,omitzero" format:"line"`
	// How long it stays open after cron fires, in elapsed time.
	Duration Duration `json:"duration,omitzero" min:"1s" max:"366d"`
	// The date, or date and time, at which it opens.
	Start Moment `json:"start,omitzero"`
	// The date and time at which it closes. A date alone includes that day.
	End Moment `json:"end,omitzero"`
	// How start and end recur; not at all if omitted.
	Repeat Repeat `json:"repeat,omitzero"`
	// The IANA time zone of its wall clock; the Cluster's if omitted.
	TimeZone string `json:"timeZone,omitzero" format:"timeZone"`
}

// A Day is a day of the week.
type Day string

// The days of the week.
const (
	Monday    Day = "Mon"
	Tuesday   Day = "Tue"
	Wednesday Day = "Wed"
	Thursday  Day = "Thu"
	Friday    Day = "Fri"
	Saturday  Day = "Sat"
	Sunday    Day = "Sun"
)

func (Day) values() []string {
	return texts(Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday)
}

func (d Day) sinceMonday() int { return slices.Index(d.values(), string(d)) }

func (d Day) weekday() time.Weekday { return time.Weekday((d.sinceMonday() + 1) % 7) }

// Repeat is the period of a window that has a start and an end.
type Repeat string

// The periods of windows.
const (
	RepeatDaily  Repeat = "daily"
	RepeatWeekly Repeat = "weekly"
	RepeatYearly Repeat = "yearly"
)

func (Repeat) values() []string { return texts(RepeatDaily, RepeatWeekly, RepeatYearly) }

// after returns the same reading of the clock, one period later.
func (r Repeat) after(wall time.Time) time.Time {
	switch r {
	case RepeatYearly:
		return wall.AddDate(1, 0, 0)
	case RepeatWeekly:
		return wall.AddDate(0, 0, 7)
	default:
		return wall.AddDate(0, 0, 1)
	}
}

func permitted(allow, deny []Window) calendar.Schedule {
	if len(allow) == 0 {
		return calendar.New([]calendar.Window{calendar.Always()}, compile(deny))
	}
	return calendar.New(compile(allow), compile(deny))
}

// compile leaves out windows that are not valid, of which Load returns none.
func compile(windows []Window) []calendar.Window {
	compiled := make([]calendar.Window, 0, len(windows))
	for i := range windows {
		if window, err := windows[i].compile(); err == nil {
			compiled = append(compiled, window)
		}
	}
	return compiled
}

func (w *Window) compile() (calendar.Window, error) {
	zone, err := calendar.Zone(w.TimeZone)
	switch {
	case err != nil:
		return nil, err
	case w.Cron != "":
		return calendar.Cron(w.Cron, w.Duration.Std(), zone)
	case w.Start != "":
		return w.compileDated(zone)
	default:
		return w.compileWeekly(zone)
	}
}

func (w *Window) compileWeekly(zone *time.Location) (calendar.Window, error) {
	from, fromErr := cmp.Or(w.From, midnight).sinceMidnight()
	to, toErr := cmp.Or(w.To, midnight).sinceMidnight()
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	days := make([]time.Weekday, len(w.Days))
	for i, day := range w.Days {
		days[i] = day.weekday()
	}
	return calendar.Weekly(days, from, to, zone), nil
}

func (w *Window) compileDated(zone *time.Location) (calendar.Window, error) {
	start, startErr := w.Start.parse()
	end, endErr := w.End.parse()
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	}
	if end.layout == time.DateOnly {
		end.time = end.time.AddDate(0, 0, 1)
	}
	if w.Repeat == "" {
		if !end.instant(zone).After(start.instant(zone)) {
			return nil, fmt.Errorf("%s is not after the start, %s; write a later end", w.End, w.Start)
		}
		return calendar.Between(start.instant(zone), end.instant(zone)), nil
	}
	from, until := start.wall(zone), end.wall(zone)
	switch {
	case !until.After(from):
		return nil, fmt.Errorf("%s is not after the start, %s; write a later end", w.End, w.Start)
	case until.After(w.Repeat.after(from)):
		return nil, fmt.Errorf("%s makes the window longer than its %s period, so it would never close; write the end of its first occurrence", w.End, w.Repeat)
	case w.Repeat == RepeatYearly:
		return calendar.Yearly(from, until, zone), nil
	}
	return calendar.Repeating(from, until, int(w.Repeat.after(from).Sub(from)/oneDay), zone), nil
}
