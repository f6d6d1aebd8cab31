package disruption

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// admission starts drains, and other controllers' rolls, as the budget allows.
type admission struct {
	*pass
	checks   *checks
	launcher *launcher
	pacer    *pacer
	placer   *placer
	restorer *restorer
	// unpaused is findUnpaused, asked once.
	unpaused func() *snapshot.Machine
	// sleeper is a job of a night that waits to start, or nil.
	sleeper *job
}

// admit starts the eligible jobs for which there is room, in order.
func (a *admission) admit() {
	a.fillLanes()
	// The others must reckon with these: a dead node counts as capacity until it is taken out, and a sleep heeds no budget.
	for _, j := range a.jobs {
		if j.status == eligible && (j.Lost || j.Sleep) {
			a.tryToStart(j)
		}
		if j.Sleep && j.status != active && j.change.Outcome.State == report.Waiting {
			a.sleeper = j
		}
		a.leaveOpen(j)
	}
	var own *job
	for _, j := range a.jobs {
		switch {
		case j.status != eligible, j.Lost, j.Sleep:
		case j.Machine.Name() == a.World.Self.Node:
			own = j
		default:
			a.tryToStart(j)
		}
	}
	if own != nil {
		ahead := func(j *job) bool {
			return j != own && (j.status == active || (j.status == eligible && j.change.Outcome.State != report.Blocked))
		}
		if slices.ContainsFunc(a.jobs, ahead) {
			own.hold(eligible, intent.AwaitTurn("the other nodes, since nodetide runs on this one"))
		} else {
			a.tryToStart(own)
		}
	}
	for _, j := range a.jobs {
		if j.status == eligible || j.status == parked {
			a.restorer.withdraw(j.Machine)
		}
	}
}

// leaveOpen calls off a drain whose node someone has uncordoned, if closing it again would exceed the budget.
func (a *admission) leaveOpen(j *job) {
	m := j.Machine
	if j.status != active || !j.MayWait() || j.Irrevocable || j.claim.Ending != nil || a.Record.Works[j.claim.NodeUID] != nil {
		return
	}
	if m.Ready() && !m.Node.Cordoned && !m.Marks.DrainSince.IsZero() && !a.Unsettled(m) {
		if wait := a.budget.room(m.Pool, 0); wait != nil {
			j.hold(parked, *wait)
		}
	}
}

func (a *admission) tryToStart(j *job) {
	m := j.Machine
	g := a.groups[m.Pool]
	shortage := a.budget.shortage(j)
	if shortage != nil && shortage.Awaits != report.Turn {
		j.hold(parked, *shortage)
		g.forgetHeadroom()
		return
	}
	if wait := cmp.Or(a.oneControlNode(j), a.pacer.groupHolds(g, j), shortage); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if a.sleeper != nil && j.MayWait() && !j.Irrevocable {
		j.hold(eligible, a.awaitSleep())
		return
	}
	if wait := a.awaitArrivals(g, j); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	// The drains that this pass has started may have taken its room.
	a.placer.judgeRoom(j)
	if j.status == barred {
		g.forgetHeadroom()
		a.restorer.withdraw(m)
		return
	}
	if wait := a.launcher.awaitRoom(g, j); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if wait := a.awaitVoters(j); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if wait := a.AwaitGates(a.gatesOf(j)); wait != nil {
		j.hold(eligible, *wait)
		return
	}
	if wait := a.awaitPause(j); wait != nil {
		j.awaitsPause = true
		j.hold(eligible, *wait)
		return
	}
	if !j.Lost {
		a.budget.take(m)
	}
	a.placer.takeRoom(j)
	a.claim(j)
	a.noteGates(j)
	g.forgetHeadroom()
	if j.surges() {
		a.loadCanary(g, j)
		// With each replacement the room is another.
		clear(g.record.Tried)
	}
}

func (a *admission) claim(j *job) {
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
		claim.Halts, claim.Discards, claim.LeftEtcd = earlier.Halts, earlier.Discards, earlier.LeftEtcd
		if earlier.Halt == nil {
			claim.Since = earlier.Since
		}
	}
	a.Record.Retirements[m.ID()] = claim
	j.claim, j.status = claim, active
}

// awaitSleep is the wait for nodes that are about to be closed, which would come on top of what starts now.
func (a *admission) awaitSleep() report.Outcome {
	return a.AwaitBehind("the nodes that are going to sleep", a.sleeper.change.Outcome)
}

// oneControlNode lets a control-plane node start only while all the others are well.
func (a *admission) oneControlNode(j *job) *report.Outcome {
	if !j.Machine.ControlPlane() || j.Machine.Node.NeverReady() || j.Involuntary {
		return nil
	}
	for _, other := range a.Machines {
		switch {
		case other == j.Machine || !other.ControlPlane() || other.Node.NeverReady():
		case a.takenOut(other):
			return new(intent.AwaitTurn("control-plane node " + other.Name() + " to go first"))
		case !j.Lost && !other.ControlPlaneHealthy():
			return new(a.awaitHealthy(other))
		}
	}
	return nil
}

func (p *pass) awaitHealthy(control *snapshot.Machine) report.Outcome {
	return p.Expect("control-plane node "+control.Name()+" to be healthy", control.UnwellSince().Add(deadAfter), "check its etcd and API server pods")
}

// awaitArrivals has each drain that is over keep its place, in the budget and in its group's pace, until its pods are Ready.
func (a *admission) awaitArrivals(g *group, j *job) *report.Outcome {
	if j.Lost || j.Irrevocable {
		return nil
	}
	var awaited *snapshot.Move
	lanes, slots := map[string]bool{}, map[string]*snapshot.Pool{}
	for _, move := range a.Moves {
		if j.Undo && !servesWell(j.Machine, move) {
			continue
		}
		for _, origin := range move.Owing {
			from := a.MachineOf(origin.Instance)
			if other := a.jobOf[from]; other != nil && other.status == active && other.claim.Ending == nil && !other.claim.Emptied {
				continue
			}
			if slices.ContainsFunc(move.Pods, func(pod snapshot.Placed) bool { return pod.On == j.Machine && pod.Ready }) {
				return new(awaitMove(move))
			}
			awaited = move
			if origin.Group == j.Machine.GroupName() {
				lanes[origin.Instance] = true
			}
			if !a.budget.counted[from] {
				slots[origin.Instance] = a.PoolOf(origin.Group)
			}
		}
	}
	if awaited != nil && ((!j.inPlace() && len(lanes) >= max(1, g.maxSurge+g.maxUnavailable)) || a.budget.fullWith(j.Machine, slots)) {
		return new(awaitMove(awaited))
	}
	return nil
}

// loadCanary makes a job that has just started the one whose pods try the canaries, if they have none yet.
func (a *admission) loadCanary(g *group, j *job) {
	if trial := a.wants.Pace(g.Pool).Trial; trial != nil && trial.Load != "" {
		j.claim.Canary = trial.Load
		trial.Load, trial.Launches, trial.Wait = "", 0, new(intent.AwaitTurn("the canary to take the pods of "+j.Machine.Name()))
	}
}

// servesWell reports whether the machine runs pods of the workload, and all are Ready. Then it is not what keeps the workload down.
func servesWell(m *snapshot.Machine, move *snapshot.Move) bool {
	here := slices.DeleteFunc(slices.Clone(move.Pods), func(pod snapshot.Placed) bool { return pod.On != m })
	return len(here) > 0 && !slices.ContainsFunc(here, func(pod snapshot.Placed) bool { return !pod.Ready })
}
