package disruption

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

// fillLanes gives their room to the jobs that are under way and then, in order, to those that nothing but the clock or a turn holds.
func (a *admission) fillLanes() {
	take := func(j *job) {
		for _, lane := range j.Lanes {
			lane.Room--
		}
	}
	var next []*job
	for _, j := range a.jobs {
		switch {
		case len(j.Lanes) == 0:
		case j.status == active:
			take(j)
		case j.status == eligible || j.change.Outcome.Awaits == report.Window:
			next = append(next, j)
		}
	}
	for _, j := range next {
		if full := slices.IndexFunc(j.Lanes, func(lane *intent.Lane) bool { return lane.Room <= 0 }); full >= 0 {
			if j.status == eligible {
				j.hold(parked, j.Lanes[full].Wait)
			}
			continue
		}
		if a.hopeless(j) {
			continue
		}
		take(j)
		if j.Prepare != nil {
			j.status, j.change = parked, j.Prepare(j.change)
		}
	}
}

// hopeless reports whether someone must act before the job can start, and if so holds it.
func (a *admission) hopeless(j *job) bool {
	if a.placer.judgeRoom(j); j.obstructed {
		a.restorer.withdraw(j.Machine)
		return true
	}
	for _, wait := range []*report.Outcome{a.budget.shortage(j), a.oneControlNode(j)} {
		if wait != nil && wait.Stuck() {
			j.hold(parked, *wait)
			return true
		}
	}
	return false
}

// leaveToStage ends a drain in place, once its pods are Ready on other nodes. Some may be able to run only here, and are given the time.
func (d *drainer) leaveToStage(j *job) bool {
	m := j.Machine
	unplaced := func(pod *world.Pod) bool {
		return d.losesVolume(m, pod) || d.Reached(pod.CreatedAt.Add(schedulingTime))
	}
	for _, move := range d.Moves {
		// If they fail on a node that has had the work, this one is still as it was.
		if move.Owes(m.ID()) && !j.Lost && !slices.ContainsFunc(move.Unscheduled, unplaced) {
			return d.deadlines.awaitOrHalt(j, move.Describe()+" to be Ready again", move.Record.Deadline)
		}
	}
	for _, move := range d.Moves {
		if move.Owes(m.ID()) {
			move.Record.Deadline = move.Record.Deadline.Add(j.Lasts)
		}
	}
	j.claim.Emptied = true
	return j.wait(report.Do("begin the work on the empty node"))
}
