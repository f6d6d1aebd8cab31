// Package fleet is the arbiter. It takes every stage's wish to retire machines, and owns the one
// budget, the groups' surge and the one drain. It never asks which stage a wish came from.
package disruption

import (
	"cmp"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// standing is how far a wish has come.
type standing int

const (
	// barred jobs cannot start for the time being, and need no replacement.
	barred standing = iota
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
	standing standing
	claim    *state.Retirement
	change   intent.Change
	// repays marks the removal of a machine that only our surge added.
	repays bool
	// obstructed is set when something on the node keeps the drain from starting.
	obstructed bool
	room       room
}

func (j *job) hold(as standing, outcome report.Outcome) {
	j.standing, j.change.Outcome = as, outcome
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
	return j.Manner == intent.Shrink && !j.repays && !j.Sleep && j.Reason != intent.ResizeReason
}

// mayRepay reports whether the job's machine may go for good, giving surge back. One that never joined is not worth launching again.
func (j *job) mayRepay() bool {
	return j.Manner == intent.Replace || (j.Manner == intent.Relaunch && j.Lost && j.Machine.Joining())
}

type arbiter struct {
	*snapshot.Snapshot
	wants  *intent.Wants
	jobs   []*job
	jobOf  map[*snapshot.Machine]*job
	groups map[*snapshot.Pool]*group
	budget *budget
	evicts *evictions
	// space is nil until it is first needed.
	space *capacity
	// leaving holds the Ready pods that this pass evicts or releases.
	leaving map[*world.Pod]bool
	windows map[*snapshot.Pool]*report.Outcome
}

// Decide settles which drains go on, and adds their changes to wants.
func Decide(s *snapshot.Snapshot, wants *intent.Wants) Decision {
	a := &arbiter{
		Snapshot: s, wants: wants, jobOf: map[*snapshot.Machine]*job{}, groups: map[*snapshot.Pool]*group{}, evicts: newEvictions(s), leaving: map[*world.Pod]bool{}, windows: map[*snapshot.Pool]*report.Outcome{},
	}
	a.account()
	a.finishClaims()
	a.eachGroup(a.shed)
	a.chooseJobs()
	for _, j := range a.jobs {
		a.review(j)
	}
	a.eachGroup(a.lookForRoom)
	a.eachGroup(a.returnToZones)
	a.eachGroup(a.evenOut)
	a.orderJobs()
	a.budget = a.tally()
	a.eachGroup(a.returnSurplus)
	a.withdrawUnwanted()
	a.admit()
	a.handOver()
	a.eachGroup(a.size)
	for _, j := range a.jobs {
		if j.standing == active {
			a.drain(j)
		}
	}
	for _, j := range a.jobs {
		j.change.Trouble = j.trouble()
		// Once a node is emptied, the change is its stage's to show.
		if !j.inPlace() || j.change.Outcome.State != "" {
			wants.Add(j.change)
		}
	}
	a.showMoves()
	a.dateTurns()
	a.restore()
	a.eachGroup(a.guardHealthChecks)
	a.eachGroup((*group).seeSuspensions)
	a.readopt()
	a.steer()
	decision := Decision{Budget: a.budget.report(), Courses: map[*snapshot.Pool]*Course{}}
	a.eachGroup(func(g *group) { decision.Courses[g.Pool] = a.chart(g) })
	return decision
}

func (a *arbiter) eachGroup(do func(*group)) {
	for _, pool := range a.Pools {
		if g := a.groups[pool]; g != nil {
			do(g)
		}
	}
}

// dateTurns gives each wait for a turn the time by which the work ahead of it will have moved on.
// With nothing under way, it waits for whatever the others do.
func (a *arbiter) dateTurns() {
	var until time.Time
	var clock *report.Outcome
	for _, j := range a.jobs {
		if j.standing == active && !j.claim.Paused {
			until = later(until, j.claim.Since.Add(a.DrainTimeout(j.Machine.Pool)))
		} else if o := &j.change.Outcome; o.Awaits == report.Window || o.Awaits == report.Resume {
			clock = cmp.Or(clock, o)
		}
	}
	for _, claim := range a.Record.Retirements {
		if claim.Ending != nil {
			until = later(until, claim.Ending.At.Add(terminationTime))
		}
	}
	for i := range a.wants.Changes {
		if change := &a.wants.Changes[i]; change.Outcome.Awaits == report.Progress && change.Object.Group != "" {
			until = later(until, change.Outcome.Until)
		}
	}
	for i := range a.wants.Changes {
		switch outcome := &a.wants.Changes[i].Outcome; {
		case outcome.Awaits != report.Turn || !outcome.Until.IsZero():
		case !until.IsZero():
			outcome.Until = until
		case clock != nil:
			*outcome = report.Await(clock.Awaits, outcome.Detail+", after "+clock.Detail, clock.Until, clock.Then)
		default:
			*outcome = report.Block("%s, which is held up", outcome.Detail)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
