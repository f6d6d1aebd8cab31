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
func parseTime(flag, text string, source *spec.Source) (time.Time, error) {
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
			zone, err := calendar.Zone(source.Cluster.Spec.TimeZone)
			if err != nil {
				return time.Time{}, err
			}
			return calendar.Resolve(wall, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("--%s %q is not a time; write it like 2027-03-06, 2027-03-06T08:00 or 2027-03-06T08:00:00Z", flag, text)
}
