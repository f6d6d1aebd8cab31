package disruption

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// admit starts the eligible jobs for which there is room, in order.
func (a *arbiter) admit() {
	var own *job
	for _, j := range a.jobs {
		switch {
		case j.standing != eligible:
		case j.Machine.Name() == a.World.Self.Node && !j.Lost && !j.Sleep:
			own = j
		default:
			a.tryToStart(j)
		}
	}
	if own != nil {
		ahead := func(j *job) bool {
			return j != own && (j.standing == active || (j.standing == eligible && j.change.Outcome.State != report.Blocked))
		}
		if slices.ContainsFunc(a.jobs, ahead) {
			own.hold(eligible, intent.AwaitTurn("the other nodes, since nodetide runs on this one"))
		} else {
			a.tryToStart(own)
		}
	}
	for _, j := range a.jobs {
		if j.standing == eligible || j.standing == parked {
			a.withdraw(j.Machine)
		}
	}
}

func (a *arbiter) tryToStart(j *job) {
	m := j.Machine
	g := a.groups[m.Pool]
	var shortage *report.Outcome
	if !j.Lost && !j.Sleep {
		shortage = a.budget.shortage(m)
	}
	if shortage != nil && shortage.Awaits != report.Turn {
		j.hold(parked, *shortage)
		g.forgetStock()
		return
	}
	if wait := cmp.Or(a.oneControlNode(j), a.groupHolds(g, j), shortage); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if wait := a.awaitArrivals(g, j); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	// The drains that this pass has started may have taken its room.
	if a.judgeRoom(j); j.standing == barred {
		g.forgetStock()
		a.withdraw(m)
		return
	}
	if wait := a.awaitRoom(g, j); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if !j.Lost {
		a.budget.take(m)
	}
	a.takeRoom(j)
	a.claim(j)
	g.forgetStock()
	if j.surges() {
		a.loadCanary(g, j)
		// With each replacement the room is another.
		clear(g.record.Tried)
	}
}

func (a *arbiter) claim(j *job) {
	m := j.Machine
	claim := &state.Retirement{Group: m.GroupName(), Since: a.Now, Manner: string(j.Manner), Free: j.Lost}
	if !j.inPlace() {
		claim.Weight = j.weight()
	}
	claim.NeedsAutoscaler, claim.NeedsRelaunch = j.room.needsAutoscaler, j.room.needsRelaunch
	if m.Node != nil {
		claim.Node, claim.NodeUID = m.Node.Name, m.Node.UID
	}
	if earlier := j.claim; earlier != nil {
		claim.Halts, claim.Discards = earlier.Halts, earlier.Discards
		if earlier.Halt == nil {
			claim.Since = earlier.Since
		}
	}
	a.Record.Retirements[m.ID()] = claim
	j.claim, j.standing = claim, active
}

// oneControlNode lets a control-plane node start only while all the others are well.
func (a *arbiter) oneControlNode(j *job) *report.Outcome {
	if !j.Machine.ControlPlane() || j.Machine.Node.NeverReady() || j.Doomed {
		return nil
	}
	for _, other := range a.Machines {
		switch {
		case other == j.Machine || !other.ControlPlane() || other.Node.NeverReady():
		case a.takenOut(other):
			return new(intent.AwaitTurn("control-plane node " + other.Name() + " to go first"))
		case !j.Lost && !other.ControlPlaneHealthy():
			return new(a.Expect("control-plane node "+other.Name()+" to be healthy", other.Node.ReadySince.Add(deadAfter), "check its etcd and API server pods"))
		}
	}
	return nil
}

// groupHolds returns what the job waits for in its group, or nil.
func (a *arbiter) groupHolds(g *group, j *job) *report.Outcome {
	if j.inPlace() {
		return nil
	}
	return cmp.Or(a.paced(g, j), a.lacksCapacity(g, j))
}

// lacksCapacity returns why the job's group cannot spare its machine yet, or nil.
func (a *arbiter) lacksCapacity(g *group, j *job) *report.Outcome {
	stock := a.stockOf(g)
	switch {
	case j.Manner == intent.Relaunch:
		return nil
	case g.unsure != nil:
		return g.unsure
	case j.Manner == intent.Shrink && g.Group.Size.Desired-stock.shrinking-j.weight() < a.minimum(g):
		return new(report.Block("group %s is at its minimum of %d", g.Name, a.minimum(g)))
	case j.Sleep:
		return nil
	case j.Lost:
		// Many nodes that seem dead at once are more likely cut off, so they go no faster than live ones.
		if stock.departing >= max(1, g.maxSurge+g.maxUnavailable) {
			return new(intent.AwaitTurn("the nodes of group " + g.Name + " that are leaving"))
		}
		return nil
	case j.optional():
		return a.awaitFullerZone(g, j)
	}
	unavailable := g.maxUnavailable
	if j.repays {
		unavailable = 0
	}
	if !a.carries(g, j.Machine) || stock.carried-j.weight() >= a.required(g, j)-unavailable*j.weight() {
		return nil
	}
	return stock.replacement()
}

// required is the capacity that must stay when the job's machine goes. A size that the source is about to set already counts.
func (a *arbiter) required(g *group, j *job) int {
	bounds, ok := a.wants.Bounds[g.Pool]
	if !ok {
		return a.stockOf(g).base
	}
	goal := g.Group.Size.Desired - g.record.Surge.Extra - g.excess(bounds)
	if j.Reason == intent.ResizeReason || g.excess(bounds) < 0 {
		return goal
	}
	return a.stockOf(g).base
}

// carries reports whether a machine counts as capacity that stays. One that had joined before us counts
// even if it is unwell: that is the budget's business. A replacement counts only while it serves.
func (a *arbiter) carries(g *group, m *snapshot.Machine) bool {
	if !m.Live() || m.Vanished || a.takenOut(m) || m.NeverJoined(g.JoinTimeout()) || (m.Node != nil && m.Node.Deleting()) {
		return false
	}
	if began := g.record.Surge.Began; !began.IsZero() && !m.Born().IsZero() && m.Born().Before(began.Add(-clockSlack)) && !m.Joining() {
		return true
	}
	if j := a.jobOf[m]; j != nil && j.surges() {
		return true
	}
	if g.record.Surge.Began.IsZero() {
		return !m.Joining() && g.PassesGates(m)
	}
	return m.Serving() && g.PassesGates(m)
}

func (a *arbiter) awaitReplacement(g *group) *report.Outcome {
	var coming []string
	for _, m := range g.Machines {
		if m.Live() && !a.takenOut(m) && !a.carries(g, m) {
			coming = append(coming, m.Name())
		}
	}
	if len(coming) == 0 && a.departing(g) > 0 {
		return new(intent.AwaitTurn("a replacement, after the nodes ahead of it"))
	}
	what, cure := "a replacement to be launched", "check the group's scaling activities"
	if len(coming) > 0 {
		what, cure = "replacement "+report.Some(coming)+" to be ready", "check why it does not join, or does not pass the readiness gates"
	} else if g.Group.LaunchError != "" {
		what = fmt.Sprintf("%s (%s)", what, g.Group.LaunchError)
	}
	return new(a.Expect(what, a.asked(g).Add(g.JoinTimeout()), cure))
}

// asked notes that the group is awaited, and returns since when.
func (a *arbiter) asked(g *group) time.Time {
	if g.awaited = true; g.record.Asked.IsZero() {
		g.record.Asked = a.Now
	}
	return g.record.Asked
}

// departing counts the group's machines that we have claimed and that are still there.
func (a *arbiter) departing(g *group) int {
	count := 0
	for _, claim := range a.Record.Retirements {
		if claim.Group == g.Group.Name && claim.Halt == nil && claim.Ending != nil {
			count++
		}
	}
	for _, j := range g.jobs {
		if j.standing == active && j.claim.Ending == nil {
			count++
		}
	}
	return count
}
