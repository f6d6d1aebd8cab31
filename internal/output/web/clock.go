package web

import (
	"fmt"
	"regexp"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
)

var timestamp = regexp.MustCompile(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// clock shows times in the cluster's zone. It shows no seconds of the present, so that a quiet page changes once a minute.
type clock struct{ now, exact time.Time }

func newClock(zoneName string, now time.Time) clock {
	zone, err := calendar.Zone(zoneName)
	if err != nil {
		zone = time.UTC
	}
	return clock{now.In(zone).Truncate(time.Minute), now}
}

// Now is the present, with its zone.
func (c clock) Now() string { return c.now.Format("Mon 2 Jan, 15:04 MST") }

// Zone names the cluster's time zone.
func (c clock) Zone() string { return c.now.Location().String() }

// Show gives a time to the minute, with the date unless it is today's.
func (c clock) Show(t time.Time) string { return c.format(t, "15:04") }

// Exact is Show to the second.
func (c clock) Exact(t time.Time) string { return c.format(t, time.TimeOnly) }

func (c clock) format(t time.Time, layout string) string {
	t = t.In(c.now.Location())
	switch {
	case t.Year() != c.now.Year():
		layout = "Mon 2 Jan 2006 " + layout
	case t.YearDay() != c.now.YearDay():
		layout = "Mon 2 Jan " + layout
	}
	return t.Format(layout)
}

// Ahead says roughly how far off a time is.
func (c clock) Ahead(t time.Time) string {
	const day = 24 * time.Hour
	switch left := t.Truncate(time.Minute).Sub(c.now); {
	case left < 0:
		return "passed"
	case left < time.Minute:
		return "within a minute"
	case left < 90*time.Minute:
		return fmt.Sprintf("in %.0f min", left.Minutes())
	case left < 2*day:
		return fmt.Sprintf("in %.0f h", left.Hours())
	default:
		return fmt.Sprintf("in %.0f days", left.Hours()/day.Hours())
	}
}

// Localize rewrites the RFC 3339 times in a sentence.
func (c clock) Localize(sentence string) string {
	return timestamp.ReplaceAllStringFunc(sentence, func(text string) string {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return c.Show(t)
		}
		return text
	})
}
