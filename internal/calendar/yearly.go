package calendar

import "time"

// Yearly returns the window that is first open from start to end, and again between the same dates in each later
// year. Both are readings of zone's wall clock. In a common year, 29 February means 1 March.
func Yearly(start, end time.Time, zone *time.Location) Window {
	return yearly{start: time.Unix(wallSeconds(start), 0).UTC(), end: time.Unix(wallSeconds(end), 0).UTC(), clock: clock{zone}}
}

type yearly struct {
	start, end time.Time
	clock      clock
}

func (y yearly) at(t int64) state {
	wall := y.clock.reading(t)
	for years := max(0, time.Unix(wall, 0).UTC().Year()-y.end.Year()-1); ; years++ {
		// The last second is moved rather than the end, so that "through 28 February" stays that in a leap year.
		start, end := y.start.AddDate(years, 0, 0).Unix(), y.end.Add(-time.Second).AddDate(years, 0, 0).Unix()+1
		switch {
		case wall < start:
			return state{until: y.clock.instant(start)}
		case wall < end:
			return state{open: true, until: y.clock.instant(end)}
		}
	}
}

func (y yearly) outline() ([]int64, int64) {
	return []int64{y.clock.instant(y.start.Unix())}, leapCycle
}
