package calendar

import (
	"cmp"
	"time"
)

// A Survey is what a schedule does over a whole cycle.
type Survey struct {
	// Opens and Closes say whether it ever holds, and ever does not. Both are true of a schedule too intricate to follow.
	Opens, Closes bool
	// Shortest and Longest are of the stretches in which it holds, of those that begin and end. Longest is zero if unknown.
	Shortest, Longest time.Duration
}

// Survey follows the schedule from a fixed date, so that the answer does not depend on the day of asking.
// It stops early once it has seen a good many stretches, one of them longer than enough.
func (s Schedule) Survey(enough time.Duration) Survey {
	const effort, goodMany = 6000, 8
	dates, cycle := s.outline()
	now := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	end := now + cycle
	if len(dates) > 0 {
		now, end = min(now, dates[0]-1), max(now, dates[len(dates)-1])+cycle
	}
	var found Survey
	began, stretches := int64(never), 0
	for steps := effort / (1 + len(s.windows) + len(s.exceptions)); now <= end && (stretches < goodMany || found.Longest <= enough); steps-- {
		if steps == 0 {
			return Survey{Opens: true, Closes: true, Shortest: found.Shortest}
		}
		current := s.at(now)
		switch {
		case current.open && found.Closes:
			began = min(began, now)
		case !current.open && began != never:
			length := time.Duration(min(now-began, leapCycle)) * time.Second
			found.Shortest, found.Longest = min(cmp.Or(found.Shortest, length), length), max(found.Longest, length)
			began, stretches = never, stretches+1
		}
		found.Opens, found.Closes, now = found.Opens || current.open, found.Closes || !current.open, current.until
	}
	if began != never {
		found.Longest = max(found.Longest, time.Duration(min(now-began, leapCycle))*time.Second)
	}
	return found
}
