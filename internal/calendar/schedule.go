// Package calendar answers whether an instant lies in a set of recurring
// windows, and when that next changes.
//
// Windows are on the wall clock of their zone. A time that the clock skips means
// the end of the gap, and one that it repeats means its first occurrence.
package calendar

import (
	"slices"
	"time"
)

// maxSteps bounds the window edges that Next visits in one stretch of searching.
const maxSteps = 20_000

// A Schedule is a union of windows minus a union of exceptions. It is immutable.
// The zero Schedule contains no instant.
type Schedule struct {
	windows, exceptions []Window
}

// A Transition is an instant at which a Schedule opens or closes.
type Transition struct {
	Time  time.Time
	Opens bool
}

// New returns the Schedule that holds inside any window and outside every exception.
func New(windows, exceptions []Window) Schedule {
	return Schedule{windows: slices.Clone(windows), exceptions: slices.Clone(exceptions)}
}

// Contains reports whether t is in the schedule. A window includes its start and not its end.
func (s Schedule) Contains(t time.Time) bool {
	return s.at(t.Unix()).open
}

// Next returns, in UTC, the first instant after t at which Contains changes, or
// false if it never does.
//
// Recurring windows repeat themselves, so Next follows them for one full cycle
// (and at most maxSteps edges) after t and after each fixed date, and no further.
func (s Schedule) Next(t time.Time) (time.Time, bool) {
	dates, cycle := s.outline()
	now := t.Unix()
	current := s.at(now)
	open, since, steps := current.open, now, 0
	for current.open == open {
		now = current.until
		steps++
		if steps > maxSteps || now-since > cycle {
			now = s.skipCycles(now, open, dates, since)
		}
		if now == never {
			return time.Time{}, false
		}
		for len(dates) > 0 && dates[0] <= now {
			since, steps, dates = max(since, dates[0]), 0, dates[1:]
		}
		current = s.at(now)
	}
	return time.Unix(now, 0).UTC(), true
}

// skipCycles returns where to look once a whole cycle has shown no change: at
// now if something happens there, and otherwise at the next fixed date.
func (s Schedule) skipCycles(now int64, open bool, dates []int64, since int64) int64 {
	if now == never || s.at(now).open != open {
		return now
	}
	for _, date := range dates {
		if date > since {
			return max(now, date)
		}
	}
	return never
}

// Transitions lists, in UTC and in order, the changes after from and up to and including until.
func (s Schedule) Transitions(from, until time.Time) []Transition {
	var found []Transition
	for current := s.at(from.Unix()); current.until <= until.Unix(); {
		next := s.at(current.until)
		if next.open != current.open {
			found = append(found, Transition{Time: time.Unix(current.until, 0).UTC(), Opens: next.open})
		}
		current = next
	}
	return found
}

func (s Schedule) at(t int64) state {
	window, exception := union(s.windows, t), union(s.exceptions, t)
	switch {
	case !window.open && exception.open:
		return state{until: max(window.until, exception.until)}
	case !window.open:
		return window
	case exception.open:
		return state{until: exception.until}
	default:
		return state{open: true, until: min(window.until, exception.until)}
	}
}

func union(windows []Window, t int64) state {
	all := state{until: never}
	for _, window := range windows {
		switch one := window.at(t); {
		case one.open && (!all.open || one.until > all.until):
			all = one
		case !one.open && !all.open:
			all.until = min(all.until, one.until)
		}
	}
	return all
}

// outline returns the sorted fixed dates of all windows, and their longest cycle.
func (s Schedule) outline() (dates []int64, cycle int64) {
	for _, window := range slices.Concat(s.windows, s.exceptions) {
		ownDates, ownCycle := window.outline()
		dates, cycle = append(dates, ownDates...), max(cycle, ownCycle)
	}
	slices.Sort(dates)
	return dates, cycle
}
