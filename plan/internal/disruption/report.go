package disruption

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Decision is what was settled, beyond the changes.
type Decision struct {
	Budget  report.Budget
	Courses map[*snapshot.Pool]*Course
	// InPlace holds the drains after which the machine comes back.
	InPlace []Going
	Inspector
}

// Course is what is to be done with one cloud group, in this pass and those to come.
type Course struct {
	// Going holds the one request that counts for each machine.
	Going []Going
	// Size is how many machines the group will have afterwards.
	Size int
	// Pace is how many may be replaced at a time, and Budget how many may be out.
	Pace, Budget int
}

// Going is a retirement, and where it stands.
type Going struct {
	intent.Retire
	Outcome report.Outcome
}

// reporter says in the plan what is waited for, and where the jobs lead.
type reporter struct{ *pass }

// course says where a group's jobs lead.
func (r *reporter) course(g *group) *Course {
	course := &Course{Pace: max(1, g.maxSurge+g.maxUnavailable), Budget: r.budget.cluster.allowed}
	if own := r.budget.pools[g.Pool]; own != nil {
		course.Budget = min(course.Budget, own.allowed)
	}
	size := g.Group.Size.Desired - g.record.Surge.Extra
	if bounds, ok := r.wants.Bounds[g.Pool]; ok {
		size += max(0, -g.excess(bounds))
	}
	course.Going = slices.Grow(course.Going, len(g.jobs))
	for _, j := range g.jobs {
		course.Going = append(course.Going, Going{Retire: j.Retire, Outcome: j.change.Outcome})
		if j.Manner == intent.Shrink && !j.repays && (j.Veto == nil || j.Sleep) {
			size -= j.weight()
		}
	}
	course.Size = g.InMachines(max(0, size))
	return course
}

// showMoves keeps each workload that we have moved in the plan until it is back.
func (r *reporter) showMoves() {
	for _, move := range r.Moves {
		// While released pods serve, their drain says what it waits for.
		if !move.Short() || slices.ContainsFunc(move.Pods, func(pod snapshot.Placed) bool { return pod.Released }) {
			continue
		}
		origin := move.Record.From[len(move.Record.From)-1]
		kind, name, _ := strings.Cut(move.Name, " ")
		change := intent.NewChange(report.Stage(origin.Stage), report.TopicMoved, report.Update, report.Object{Kind: kind, Name: name}, report.ByPolicy, "its pods were moved off node "+origin.Node)
		r.wants.Add(change.With(awaitMove(move)))
	}
}

// dateTurns gives each wait for a turn the time by which the work ahead of it will have moved on.
// With nothing under way, it waits for whatever the others do.
func (r *reporter) dateTurns() {
	var until time.Time
	var clock *report.Outcome
	for _, j := range r.jobs {
		if j.status == active && j.claim.Emptied && j.change.Outcome.State == "" {
			until = later(until, j.Until)
		} else if j.Prepare != nil && j.status == parked && j.change.Outcome.UnderWay() {
			until = later(until, cmp.Or(j.change.Outcome.Until, r.Since("nodes to be prepared").Add(j.Lasts)))
		} else if j.status == active && !j.claim.Paused {
			until = later(until, j.claim.Since.Add(r.DrainTimeout(j.Machine.Pool)))
		} else if o := &j.change.Outcome; o.Awaits == report.Window || o.Awaits == report.Resume {
			clock = cmp.Or(clock, o)
		}
	}
	for _, claim := range r.Record.Retirements {
		if claim.Ending != nil {
			until = later(until, claim.Ending.At.Add(terminationTime))
		} else if claim.Emptied && claim.Halt != nil {
			until = later(until, claim.Halt.At.Add(r.DrainTimeout(r.PoolOf(claim.Group))))
		}
	}
	for i := range r.wants.Changes {
		if change := &r.wants.Changes[i]; change.Outcome.Awaits == report.Progress && change.Object.Group != "" {
			until = later(until, change.Outcome.Until)
		}
	}
	for i := range r.wants.Changes {
		switch outcome := &r.wants.Changes[i].Outcome; {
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

func awaitMove(move *snapshot.Move) report.Outcome {
	if move.Overdue {
		return report.Block("%s has not come back from a drain, so no other starts; mend it, or go on with `nodetide resume`", move.Describe())
	}
	return report.Await(report.Progress, move.Describe()+" to be Ready again", move.Record.Deadline, "it counts as blocked")
}
