package disruption

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

// status is how far a request has come.
type status int

const (
	// barred jobs cannot start for the time being, and need no replacement.
	barred status = iota
	// parked jobs are expected to go on soon, so a replacement already launched is kept.
	parked
	// eligible jobs start once there is room.
	eligible
	// active jobs hold a claim.
	active
)

// job is one machine's retirement, in this pass.
type job struct {
	intent.Retire
	status status
	claim  *state.Retirement
	change intent.Change
	// repays marks the removal of a machine that only our surge added.
	repays bool
	// obstructed is set when something on the node keeps the drain from starting.
	obstructed bool
	// awaitsPause is set when all that it lacks is for the controllers to be paused.
	awaitsPause bool
	room        room
}

func (j *job) hold(as status, outcome report.Outcome) {
	j.status, j.change.Outcome = as, outcome
}

func (j *job) weight() int { return j.Machine.Instance.Weight }

func (j *job) claimed() bool { return j.claim != nil && j.claim.Halt == nil }

// inPlace reports whether the machine comes back. Such a job is none of its group's, which it may not have.
func (j *job) inPlace() bool { return j.Manner == intent.InPlace }

// relaunches reports whether the group must launch a machine for the job.
func (j *job) relaunches() bool { return j.Manner == intent.Replace || j.Manner == intent.Relaunch }

// surges reports whether the job wants a replacement in service before it starts.
func (j *job) surges() bool { return j.Manner == intent.Replace && !j.Lost }

// optional reports whether the job is a removal that the group's size does not call for, and so not worth a replacement elsewhere.
func (j *job) optional() bool {
	return j.Manner == intent.Shrink && !j.repays && !j.Sleep && j.Reason != report.TopicResize
}

// mayRepay reports whether the job's machine may go for good, giving surge back. One that never joined is not worth launching again.
func (j *job) mayRepay() bool {
	return j.Manner == intent.Replace || (j.Manner == intent.Relaunch && j.Lost && j.Machine.Joining())
}

// trouble says what is wrong with a job's drain. A second attempt counts too, so that an alert lasts through it.
func (j *job) trouble() report.Trouble {
	blocked := j.change.Outcome.State == report.Blocked
	switch {
	case j.claim != nil && j.claim.Halt != nil && j.claim.Halt.Blocker != "":
		return report.DrainHalted
	case j.status == active && (blocked || (j.claim.Halts > 0 && j.claim.Ending == nil)):
		return report.DrainOverdue
	case j.obstructed && blocked:
		return report.DrainObstructed
	}
	return ""
}

// heedsMoves reports whether the job waits for what earlier drains moved.
func (j *job) heedsMoves() bool { return !j.Lost && !j.Irrevocable && !j.Undo }
