package disruption

import "github.com/nodetide/nodetide/internal/model/report"

// trouble says what is wrong with a job's drain. A second attempt counts too, so that an alert lasts through it.
func (j *job) trouble() report.Trouble {
	blocked := j.change.Outcome.State == report.Blocked
	switch {
	case j.claim != nil && j.claim.Halt != nil && j.claim.Halt.Blocker != "":
		return report.DrainHalted
	case j.standing == active && (blocked || (j.claim.Halts > 0 && j.claim.Ending == nil)):
		return report.DrainOverdue
	case j.obstructed && blocked:
		return report.DrainObstructed
	}
	return ""
}
