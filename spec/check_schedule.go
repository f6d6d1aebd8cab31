package spec

import "github.com/nodetide/nodetide/internal/calendar"

// endless says why a window that names its times never closes, or returns "".
func (w *Window) endless() string {
	// A clock change leaves a hole in such a window once a year, which nobody means either.
	steady := *w
	steady.TimeZone = "UTC"
	switch {
	case w.Cron != "" && !calendar.New(compile([]Window{steady}), nil).Survey(0).Closes:
		return "lasts until its cron fires again"
	case w.From != "" && w.From == w.To && len(w.Days)%7 == 0:
		return "has the same from and to, which is 24 hours of every day"
	}
	return ""
}

// warnOfLongWindows reports whether any window never closes.
func warnOfLongWindows(m *manifest, path string, windows []Window) (found bool) {
	for i, w := range windows {
		if cause := w.endless(); cause != "" {
			m.warn(item(path, i), "%s, so it never closes; shorten it, or write from 00:00 and to 24:00 if that is meant", cause)
			found = true
		} else if w.From != "" && w.From == w.To {
			m.warn(item(path, i), "has the same from and to, so it lasts 24 hours; change one unless that is meant")
		}
	}
	return found
}

func completeDisruptionWindows(m *manifest, allow, deny []Window, c *surroundings) {
	const allowPath, denyPath = "spec.disruption.allow", "spec.disruption.deny"
	completeWindows(m, allowPath, allow, c)
	completeWindows(m, denyPath, deny, c)
	if len(m.faults) > 0 || len(allow)+len(deny) == 0 {
		return
	}
	warnOfLongWindows(m, allowPath, allow)
	if !warnOfLongWindows(m, denyPath, deny) && !permitted(allow, deny).Survey(0).Opens {
		m.warn(denyPath, "leaves no time at all, so no node is ever replaced by choice; shorten it unless that is meant")
	}
}

// checkSchedule tells of a Turndown that would never sleep or never wake.
func (s *TurndownSpec) checkSchedule(m *manifest) {
	if len(m.faults) > 0 {
		return
	}
	for i := range s.Sleep {
		if cause := s.Sleep[i].endless(); cause != "" && len(s.Except) == 0 {
			m.fault(item("spec.sleep", i), "%s, so the groups would never wake; shorten it, or write from 00:00 and to 24:00 if that is meant", cause)
			return
		}
	}
	said := warnOfLongWindows(m, "spec.sleep", s.Sleep)
	said = warnOfLongWindows(m, "spec.except", s.Except) || said
	ahead := s.WakeAhead.Std()
	switch survey := s.Schedule().Survey(ahead); {
	case survey.Longest > 0 && survey.Longest <= ahead:
		m.fault("spec.wakeAhead", "%s is as long as the longest sleep, %s, or longer, so the groups would never sleep; shorten it", s.WakeAhead, Duration(survey.Longest))
	case survey.Shortest > 0 && survey.Shortest <= ahead:
		m.warn("spec.wakeAhead", "%s leaves nothing of the shortest sleep, %s, which is skipped; shorten it unless that is meant", s.WakeAhead, Duration(survey.Shortest))
	case said:
	case !survey.Opens:
		m.warn("spec.except", "covers all of sleep, so the groups never sleep; shorten it unless that is meant")
	case !survey.Closes:
		m.warn("spec.sleep", "covers all times, so the groups wake only for `nodetide wake`; shorten it unless that is meant")
	}
}
