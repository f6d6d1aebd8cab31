package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestUntilIsOnTheClustersClock(t *testing.T) {
	// In Berlin this is 21:00 on the evening before the clocks go forward.
	now := time.Date(2027, 3, 27, 20, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"22:30": "2027-03-27T21:30:00Z", "8:00": "2027-03-28T06:00:00Z", "21:00": "2027-03-28T19:00:00Z", "2027-04-01": "2027-03-31T22:00:00Z",
		"2027-03-27T20:59": "has passed", "soon": "is not a time",
	} {
		until, err := parseFuture("until", text, "Europe/Berlin", now)
		assert.Contains(t, fmt.Sprint(until.Format(time.RFC3339), err), want, text)
	}
}
