package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/spec"
)

// choice is a flag with a fixed set of values.
type choice struct {
	value string
	among []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }
func (c *choice) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(c.among, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.among, ", "))
	}
	c.value = text
	return nil
}

// span is a flag for a positive duration, written as in manifests.
type span time.Duration

func (s *span) Type() string       { return "duration" }
func (s *span) std() time.Duration { return time.Duration(*s) }

func (s *span) String() string {
	if *s == 0 {
		return "0"
	}
	return spec.Duration(*s).String()
}

func (s *span) Set(text string) error {
	var parsed spec.Duration
	if err := parsed.UnmarshalText([]byte(text)); err != nil {
		return err
	}
	if parsed <= 0 {
		return errors.New("it must be more than zero")
	}
	*s = span(parsed)
	return nil
}

// parseTime reads a time from a flag. One with no offset is on the cluster's wall clock.
func parseTime(flag, text, timeZone string) (time.Time, error) {
	if text == "" || text == "now" {
		return time.Now(), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			zone, err := calendar.Zone(timeZone)
			if err != nil {
				return time.Time{}, err
			}
			return calendar.Resolve(wall, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("--%s %q is not a time; write it like 2027-03-06, 2027-03-06T08:00 or 2027-03-06T08:00:00Z", flag, text)
}

// parsePast also reads a duration, as so long ago. No text is the zero time.
func parsePast(flag, text, timeZone string) (time.Time, error) {
	var ago span
	switch {
	case text == "":
		return time.Time{}, nil
	case ago.Set(text) == nil:
		return time.Now().Add(-ago.std()), nil
	}
	return parseTime(flag, text, timeZone)
}

// parseFuture also reads a time of day, as the next time that the cluster's clock shows it.
func parseFuture(flag, text, timeZone string, now time.Time) (time.Time, error) {
	zone, err := calendar.Zone(timeZone)
	if err != nil {
		return time.Time{}, err
	}
	var t time.Time
	if clock, notClock := time.Parse("15:04", text); notClock != nil {
		t, err = parseTime(flag, text, timeZone)
	} else {
		for year, month, day := now.In(zone).Date(); !t.After(now); day++ {
			t = calendar.Resolve(time.Date(year, month, day, clock.Hour(), clock.Minute(), 0, 0, time.UTC), zone)
		}
	}
	if err == nil && !t.After(now) {
		err = fmt.Errorf("--%s %s has passed; give a time to come", flag, text)
	}
	return t.UTC(), err
}
