package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// deadlines say how long a drain may take, and give it up after that.
type deadlines struct {
	*pass
	checks *checks
}

func (d *deadlines) drainDeadline(j *job) time.Time {
	timeout := d.DrainTimeout(j.Machine.Pool)
	// A hook gives time, and sets its own limit to it.
	if j.Lost && len(j.Hooks) == 0 {
		timeout = min(timeout, lostDrainTime)
	}
	deadline := later(later(j.since(), j.NotBefore), d.trafficEnds(j)).Add(timeout)
	// A canary's pods must have failed or arrived before its drain gives up, or a bad template would be tried for ever.
	for _, move := range d.Moves {
		if j.claim.Canary != "" && move.Owes(j.Machine.ID()) {
			deadline = later(deadline, move.Record.Deadline.Add(j.Machine.Pool.Can.ReadLag))
		}
	}
	return deadline
}

// trafficEnds is when a balancer can be trusted to send the machine no new connection.
func (d *deadlines) trafficEnds(j *job) time.Time {
	if j.Lost || j.claim.Deregistered.IsZero() {
		return time.Time{}
	}
	wait := 2 * time.Minute
	if set := d.Source.Cluster.Spec.Disruption.DeregistrationWait; set != nil {
		wait = set.Std()
	}
	return j.claim.Deregistered.Add(wait)
}

func (d *deadlines) awaitOrHalt(j *job, what string, deadline time.Time) bool {
	if d.Reached(deadline) {
		return d.halt(j, "still waiting for "+what)
	}
	return j.wait(report.Await(report.Progress, what, deadline, afterDeadline(j, false)))
}

// halt gives the drain up. Restoring the machine is left to restore.
func (d *deadlines) halt(j *job, blocker string) bool {
	if j.Irrevocable || !d.revocable(j.Machine, j.claim) {
		return j.wait(report.Block("%s", blocker))
	}
	j.claim.Halt, j.claim.Ending = &state.Halt{At: d.Now, Blocker: blocker}, nil
	j.claim.Halts++
	j.status = parked
	outcome, _ := d.checks.halted(j)
	if outcome == nil {
		outcome = new(report.Block("%s", blocker))
	}
	return j.wait(*outcome)
}
