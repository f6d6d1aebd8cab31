package simulation

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/invariant"
)

// wait is how a change stood in the last pass.
type wait struct {
	detail string
	at     time.Time
	left   time.Duration
	// slid counts the passes in a row in which the deadline was just as far off as before.
	slid int
}

// checkDeadlines is for the plans that are acted on, since no wait begins before that.
func (s *Sim) checkDeadlines(plan report.Report) {
	const mostSlides = 3
	if plan.At.Equal(s.judge.plannedAt) {
		return
	}
	s.judge.plannedAt = plan.At
	waits := map[string]wait{}
	for _, change := range plan.Changes {
		if change.Outcome.Until.IsZero() {
			continue
		}
		now := wait{detail: change.Outcome.Detail, at: plan.At, left: change.Outcome.Until.Sub(plan.At)}
		if last := s.judge.waits[change.ID]; last.detail == now.detail && last.left == now.left && now.at.After(last.at) {
			now.slid = last.slid + 1
		}
		waits[change.ID] = now
		if now.slid >= mostSlides {
			s.violate(invariant.Deadlines, "a deadline moves with the clock: %s", describe(change))
		}
	}
	s.judge.waits = waits
}

func faultOf(outcome report.Outcome) string {
	switch {
	case outcome.State == "" || outcome.Detail == "":
		return "a change has no reason"
	case outcome.State != report.Waiting:
	case outcome.Until.IsZero() && outcome.Awaits != report.Resume:
		return "a wait has no deadline"
	}
	return ""
}
