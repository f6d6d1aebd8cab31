package disruption

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// headroom is what the waiting jobs of a group all go by. It is taken once for all of them, and again when one starts or is parked.
type headroom struct {
	// carried is the capacity that stays.
	carried, base, shrinking, departing int
	// trialRoom means that a trial can get its canary only by taking a node out.
	trialRoom bool
	// These say that some job which could start has pods to try a canary with, or is of a template that was given up.
	loaded, abandoned bool
	// replacement notes that the group is awaited, so it is worked out only for a job that does.
	replacement func() *report.Outcome
}

// pacer says whether a group can spare a machine, and how many more it may launch.
type pacer struct{ *pass }

func (p *pacer) headroomOf(g *group) *headroom {
	if g.headroom != nil {
		return g.headroom
	}
	g.headroom = &headroom{base: g.base(), shrinking: g.shrinking(), departing: p.departing(g)}
	g.headroom.replacement = sync.OnceValue(func() *report.Outcome { return p.awaitReplacement(g) })
	trial := p.wants.Pace(g.Pool).Trial
	if trial != nil {
		g.headroom.trialRoom = p.need(g, eligible, nil) <= g.record.Surge.Extra && p.launchesLeft(g, trial) > 0
	}
	// The daemon's own node goes after all others, so they cannot wait for it.
	next := func(j *job) bool {
		return j.status == eligible && j.surges() && j.room.misfit == nil && j.Machine.Name() != p.World.Self.Node
	}
	g.headroom.abandoned = slices.ContainsFunc(g.jobs, func(j *job) bool { return next(j) && g.abandoned(j) })
	g.headroom.loaded = trial != nil && slices.ContainsFunc(g.jobs, func(j *job) bool {
		return next(j) && g.abandoned(j) == g.headroom.abandoned && j.Machine.Loaded()
	})
	for _, m := range g.Machines {
		if p.carries(g, m) {
			g.headroom.carried += m.Instance.Weight
		}
	}
	return g.headroom
}

// forgetHeadroom is for when a job starts or stops. The machine may have no group.
func (g *group) forgetHeadroom() {
	if g != nil {
		g.headroom = nil
	}
}

// carries reports whether a machine counts as capacity that stays. One that had joined before us counts
// even if it is unwell: that is the budget's business. A replacement counts only while it serves.
func (p *pacer) carries(g *group, m *snapshot.Machine) bool {
	if !m.Live() || m.Vanished || p.takenOut(m) || m.NeverJoined(g.JoinTimeout()) || (m.Node != nil && m.Node.Deleting()) {
		return false
	}
	if began := g.record.Surge.Began; !began.IsZero() && !m.Born().IsZero() && m.Born().Before(began.Add(-clockSlack)) && !m.Joining() {
		return true
	}
	if j := p.jobOf[m]; j != nil && j.surges() {
		return true
	}
	if g.record.Surge.Began.IsZero() {
		return !m.Joining() && g.PassesGates(m)
	}
	return m.Serving() && g.PassesGates(m)
}

func (p *pacer) awaitReplacement(g *group) *report.Outcome {
	var coming []string
	for _, m := range g.Machines {
		if m.Live() && !p.takenOut(m) && !p.carries(g, m) {
			coming = append(coming, m.Name())
		}
	}
	if len(coming) == 0 && p.departing(g) > 0 {
		return new(intent.AwaitTurn("a replacement, after the nodes ahead of it"))
	}
	what, cure := "a replacement to be launched", "check the group's scaling activities"
	if len(coming) > 0 {
		what, cure = "replacement "+report.Some(coming)+" to be ready", "check why it does not join, or does not pass the readiness gates"
	} else if g.Group.LaunchError != "" {
		what = fmt.Sprintf("%s (%s)", what, g.Group.LaunchError)
	}
	return new(p.Expect(what, p.asked(g).Add(g.JoinTimeout()), cure))
}

// lacksCapacity returns why the job's group cannot spare its machine yet, or nil.
func (p *pacer) lacksCapacity(g *group, j *job) *report.Outcome {
	headroom := p.headroomOf(g)
	switch {
	case j.Manner == intent.Relaunch:
		return nil
	case g.unsure != nil:
		return g.unsure
	case j.Manner == intent.Shrink && g.Group.Size.Desired-headroom.shrinking-j.weight() < p.minimum(g):
		return new(report.Block("group %s is at its minimum of %d", g.Name, p.minimum(g)))
	case j.Sleep:
		return nil
	case j.Lost:
		// Many nodes that seem dead at once are more likely cut off, so they go no faster than live ones.
		if headroom.departing >= max(1, g.maxSurge+g.maxUnavailable) {
			return new(intent.AwaitTurn("the nodes of group " + g.Name + " that are leaving"))
		}
		return nil
	case j.optional() && g.Group.ZoneMin > 0 && g.staysIn(j.Machine.Instance.Zone) <= g.Group.ZoneMin:
		return new(report.Block("group %s is at its minimum of %d in zone %s", g.Name, g.Group.ZoneMin, j.Machine.Instance.Zone))
	case j.optional():
		return p.awaitFullerZone(g, j)
	}
	unavailable := g.maxUnavailable
	if j.repays {
		unavailable = 0
	}
	if p.spares(g, j.Machine, p.required(g, j), unavailable) {
		return nil
	}
	return headroom.replacement()
}

// spares reports whether the group has the required capacity without the machine, or lacks no more than that many like it.
func (p *pacer) spares(g *group, m *snapshot.Machine, required, unavailable int) bool {
	return !p.carries(g, m) || p.headroomOf(g).carried-m.Instance.Weight >= required-unavailable*m.Instance.Weight
}

// required is the capacity that must stay when the job's machine goes. A size that the source is about to set already counts.
func (p *pacer) required(g *group, j *job) int {
	bounds, ok := p.wants.Bounds[g.Pool]
	if !ok {
		return p.headroomOf(g).base
	}
	goal := g.Group.Size.Desired - g.record.Surge.Extra - g.excess(bounds)
	if j.Reason == report.TopicResize || g.excess(bounds) < 0 {
		return goal
	}
	return p.headroomOf(g).base
}

// launchesLeft is how many more machines may be launched during a trial, counting those that are as good as asked for.
func (p *pacer) launchesLeft(g *group, trial *intent.Trial) int {
	raise := g.record.Surge.Raise
	left := trial.Launches - g.Unlaunched() - max(0, raise.To-raise.From)
	for _, j := range g.jobs {
		if j.status == active && j.Manner != intent.Shrink && j.Machine.Live() {
			left--
		}
	}
	return left
}

// paced returns what a stage's pace holds a replacement back for, or nil. During a trial a canary
// comes from a surge if there is room for one, and only otherwise from taking a node out.
func (p *pacer) paced(g *group, j *job) *report.Outcome {
	pace := p.wants.Pace(g.Pool)
	switch {
	case j.Manner != intent.Replace:
		return nil
	case pace.Freeze != nil:
		return pace.Freeze
	case j.Lost:
		return nil
	case !g.abandoned(j) && p.headroomOf(g).abandoned:
		return new(intent.AwaitTurn("the nodes of the abandoned template to go first"))
	case pace.Trial == nil:
		return nil
	case pace.Trial.Load != "" && (j.Machine.Loaded() || !p.headroomOf(g).loaded):
		return nil
	case pace.Trial.Load != "":
		return new(intent.AwaitTurn("a node with pods to try the canary first"))
	case p.headroomOf(g).trialRoom:
		return nil
	case pace.Trial.Wait != nil:
		return pace.Trial.Wait
	}
	return p.headroomOf(g).replacement()
}

// raiseLimit cuts a raise down to what the pace allows.
func (p *pacer) raiseLimit(g *group, more int) int {
	switch pace := p.wants.Pace(g.Pool); {
	case g.record.Surge.Extra < 0:
		return more
	case pace.Freeze != nil:
		return 0
	case pace.Trial == nil || len(g.jobs) == 0:
	case pace.Trial.Load != "" && g.record.Surge.Extra == 0:
		// Canaries that the group launched for its own size leave no node to spare for their load.
		return min(more, g.jobs[0].weight())
	default:
		return min(more, p.launchesLeft(g, pace.Trial)*g.jobs[0].weight())
	}
	return more
}

// launching reports whether the group has a machine on the way, or is about to be asked for one.
func (p *pacer) launching(g *group) bool {
	return g.Unfilled() > 0 || g.record.Surge.Raise != state.Raise{} || (g.hasEligible() && p.raiseLimit(g, p.need(g, eligible, nil)-g.record.Surge.Extra) > 0) ||
		slices.ContainsFunc(g.Machines, func(m *snapshot.Machine) bool {
			return m.Live() && m.Joining() && (m.Born().IsZero() || !p.Reached(m.Born().Add(g.JoinTimeout())))
		})
}

// groupHolds returns what the job waits for in its group, or nil.
func (p *pacer) groupHolds(g *group, j *job) *report.Outcome {
	if j.inPlace() {
		return p.countedOn(g, j.Machine)
	}
	return cmp.Or(p.paced(g, j), p.lacksCapacity(g, j))
}

// countedOn keeps a machine from work in place while its group's drains need it as their replacement.
func (p *pacer) countedOn(g *group, m *snapshot.Machine) *report.Outcome {
	draining := func(j *job) bool { return j.status == active && j.surges() && j.claim.Ending == nil }
	if g == nil || !m.Ready() || !slices.ContainsFunc(g.jobs, draining) || p.spares(g, m, p.headroomOf(g).base, g.maxUnavailable) {
		return nil
	}
	return new(intent.AwaitTurn("the nodes of group " + g.Name + " that are being replaced"))
}

// awaitFullerZone holds a removal that keeps the zones even only once others have started.
func (p *pacer) awaitFullerZone(g *group, j *job) *report.Outcome {
	if !p.unbalances(g, j, func(*job) bool { return true }) {
		return nil
	}
	const detail = "a node of a fuller zone to go first"
	for _, other := range g.jobs {
		if outcome := other.change.Outcome; other.status == barred && other.Manner == intent.Shrink && outcome.Awaits == report.Timer {
			return new(report.Await(report.Timer, detail, outcome.Until, "that one is due"))
		}
	}
	return new(intent.AwaitTurn(detail))
}

// unbalances reports whether shrinking the group by the job's machine, after the jobs that are ahead
// of it, would make the cloud even out the zones.
func (p *pacer) unbalances(g *group, j *job, ahead func(*job) bool) bool {
	zones := g.Zones(func(m *snapshot.Machine) bool {
		other := p.jobOf[m]
		return other != j && (other == nil || other.status != active || other.Manner != intent.Shrink || !ahead(other))
	})
	return g.Rebalances(p.Record) && zones.Short(j.Machine.Instance.Zone)
}

// outOfTurn reports whether the job may end its machine only after another that is still draining.
func (p *pacer) outOfTurn(g *group, j *job) bool {
	return p.unbalances(g, j, func(other *job) bool { return other.claim.Ending != nil })
}
