package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// checks are what keeps a drain from starting or going on, apart from room in the budget and in its group.
type checks struct {
	*pass
	// windows holds the answers of NextWindow, which are costly.
	windows map[*snapshot.Pool]*report.Outcome
}

// review sets a job's standing from everything except room in the budget and in its group.
func (c *checks) review(j *job) {
	if j.inPlace() && c.EmptiedFor(j.Machine, j.Reason) {
		// Its stage may be half way through work that no pod should meet.
		j.status = active
		return
	}
	if stop, as := c.stopped(j); stop != nil {
		j.hold(as, *stop)
		return
	}
	if stop, as := c.unsafe(j); stop != nil {
		j.obstructed = as == barred
		j.hold(as, *stop)
		return
	}
	if c.continues(j) {
		j.status = active
		return
	}
	if wait := c.obstructed(j); wait != nil {
		j.obstructed = true
		j.hold(barred, *wait)
		return
	}
	j.status = eligible
	// A job that could not start must not undo a drain that another request is about to carry on.
	for _, gate := range []func(*job) (*report.Outcome, status){c.outsideWindows, c.onOtherTerms, c.halted, c.unsteady, c.workloadDown, c.noReplacement, c.gateShut} {
		if wait, as := gate(j); wait != nil {
			j.hold(as, *wait)
			return
		}
	}
}

// stopped returns what stops a job even once it is under way.
func (c *checks) stopped(j *job) (*report.Outcome, status) {
	m := j.Machine
	if j.Veto != nil {
		return j.Veto, barred
	}
	if j.Involuntary {
		return nil, barred
	}
	if paused := c.Paused(m.Pool); paused != nil && (!j.Irrevocable || !c.continues(j)) {
		return paused, parked
	}
	if other := c.wants.RolledBy(m.Pool); other != "" {
		return new(report.Block("standing aside while %s rolls the group", other)), parked
	}
	if other := m.Remover(); other != "" {
		return new(report.Block("standing aside while %s removes the node", other)), barred
	}
	if j.relaunches() && m.Pool.Suspends(m.Pool.Can.Processes.Launch) {
		return new(report.Block("group %s launches no replacement while its %s process is suspended", m.Pool.Name, m.Pool.Can.Processes.Launch)), barred
	}
	return c.endangersControlPlane(j)
}

// unsafe returns what could be lost if the machine went, whether or not its drain has begun.
func (c *checks) unsafe(j *job) (*report.Outcome, status) {
	m := j.Machine
	if j.Involuntary {
		return nil, barred
	}
	if lost := c.LostNode(m); lost != nil {
		return lost, barred
	}
	if m.Node == nil {
		return nil, barred
	}
	if data := c.holdsData(j); data != nil {
		return data, barred
	}
	// A drain that can be undone heeds its pods as it comes to them, but a silent node's has no time for that.
	if j.Lost || (!j.Irrevocable && m.Undisturbed() != "") {
		if protected := c.Protected(m); protected != nil {
			return protected, barred
		}
	}
	// The silence of a node that never worked, or whose template has failed, has a known cause.
	explained := c.FailedToJoin(m) || (j.Undo && !m.Ready() && (!j.repays || c.groups[m.Pool].suspect(m)))
	if silence := c.Silence(m); silence != nil && !explained {
		return silence, parked
	}
	if unread := c.WorkloadsUnread(); unread != nil && !c.continues(j) {
		return unread, parked
	}
	return nil, barred
}

func (c *checks) holdsData(j *job) *report.Outcome {
	if j.inPlace() {
		return c.HoldsBarePods(j.Machine)
	}
	return c.HoldsData(j.Machine)
}

// obstructed finds what would certainly halt the drain, so that nothing is launched or cordoned in vain.
func (c *checks) obstructed(j *job) *report.Outcome {
	if j.Lost || j.Irrevocable {
		return nil
	}
	if protected := c.Protected(j.Machine); protected != nil {
		return protected
	}
	if c.ForcesDrain(j.Machine.Pool) {
		return nil
	}
	for _, pod := range j.Machine.Pods {
		if !pod.Workload() {
			continue
		}
		if never := c.evicts.obstructs(pod); never != "" {
			return new(report.Block("%s", never))
		}
	}
	return nil
}

func (c *checks) outsideWindows(j *job) (*report.Outcome, status) {
	if !j.Windowed {
		return nil, barred
	}
	pool := j.Machine.Pool
	if _, known := c.windows[pool]; !known {
		c.windows[pool] = c.NextWindow(pool)
	}
	return c.windows[pool], barred
}

// onOtherTerms has a drain that was admitted for another purpose undone, before the job is judged afresh.
func (c *checks) onOtherTerms(j *job) (*report.Outcome, status) {
	if j.claim == nil || !c.started(j) {
		return nil, parked
	}
	return new(report.Await(report.Progress, "an earlier drain to be undone", j.claim.Since.Add(c.DrainTimeout(j.Machine.Pool)), "it starts again")), parked
}

// halted keeps a drain that ran out of time from being tried again at once.
func (c *checks) halted(j *job) (*report.Outcome, status) {
	const firstRetry, mostDoublings = 30 * time.Minute, 4
	claim := j.claim
	if claim == nil || claim.Halt == nil || claim.Halt.Blocker == "" || j.Lost || j.Irrevocable {
		return nil, parked
	}
	retry := claim.Halt.At.Add(firstRetry << min(max(claim.Halts-1, 0), mostDoublings))
	if c.ResumedAfter(j.Machine.Pool, claim.Halt.At) || c.Reached(retry) {
		return nil, parked
	}
	return new(haltOutcome(claim.Halt.Blocker, retry)), parked
}

func haltOutcome(blocker string, retry time.Time) report.Outcome {
	outcome := report.Block("the drain halted: %s", blocker)
	outcome.Until, outcome.Then = retry, "it is tried again (sooner after `nodetide resume`)"
	return outcome
}

// unsteady waits out what is still in motion on the machine.
func (c *checks) unsteady(j *job) (*report.Outcome, status) {
	m := j.Machine
	if j.Involuntary {
		return nil, parked
	}
	if !m.Marks.DrainSince.IsZero() || (j.claim != nil && j.claim.Halt != nil && len(j.claim.Left) > 0) {
		since := m.Marks.DrainSince
		if j.claim != nil && j.claim.Halt != nil {
			since = j.claim.Halt.At
		}
		return new(c.Expect("an earlier drain to be undone", since.Add(c.DrainTimeout(m.Pool)), "see the change that restores the node")), parked
	}
	if j.inPlace() && !j.Lost && !m.Ready() {
		return new(report.Block("the node is NotReady, so it cannot be drained")), parked
	}
	if !j.Lost && !m.Ready() {
		return new(report.Await(report.Progress, "the node to be Ready again", m.Node.ReadySince.Add(deadAfter), "it counts as dead")), parked
	}
	return nil, parked
}

// endangersControlPlane guards the API endpoint and etcd's quorum.
func (c *checks) endangersControlPlane(j *job) (*report.Outcome, status) {
	m := j.Machine
	if j.StaysUp {
		return nil, barred
	}
	if keep := c.wants.Keep[m]; keep != nil && !c.continues(j) {
		return keep, barred
	}
	if !m.ControlPlane() {
		return nil, barred
	}
	if server := c.World.Cluster.Server; m.At(server.Host) {
		return new(report.Block("nodetide reaches the API at %s, which is this node; use another address, or put a load balancer in front", server)), barred
	}
	if m.BindsEtcd() && !j.inPlace() && !c.KeepsEtcd() {
		return new(strandsMember), barred
	}
	if stop, as := c.losesQuorum(j); stop != nil || !c.KeepsEtcd() {
		return stop, as
	}
	return c.losesMember(j)
}

// losesQuorum counts Nodes, and their static pods.
func (c *checks) losesQuorum(j *job) (*report.Outcome, status) {
	m := j.Machine
	members, healthy, leaving := 0, 0, ""
	var recovering *snapshot.Machine
	for _, other := range c.Machines {
		if other.ControlPlane() && !other.Node.NeverReady() {
			members++
			if other != m && other.ControlPlaneHealthy() {
				healthy++
			} else if claim := c.ClaimOn(other); other != m && claim != nil && (claim.Halt == nil || claim.Emptied) && claim.Reason != report.TopicSurplus {
				// A surplus node does not count: waiting for it would make it a replacement again.
				leaving = other.Name()
			} else if other != m && other.Ready() && !c.awaitHealthy(other).Stuck() {
				recovering = other
			}
		}
	}
	switch {
	case m.Node.NeverReady():
	case members < snapshot.SmallestWithSpare:
		return new(report.Block("a control plane of %s cannot lose one and keep its quorum", report.Plural(members, "node"))), barred
	case healthy <= members/2 && leaving != "" && !c.continues(j):
		// Its replacement is kept, since the quorum is back once the other has gone.
		return new(intent.AwaitTurn("control-plane node " + leaving + " to go first")), parked
	case healthy <= members/2 && recovering != nil:
		// Probes fail for some seconds whenever etcd elects a leader, or a kubelet restarts.
		return new(c.awaitHealthy(recovering)), parked
	case healthy <= members/2:
		return new(report.Block("only %d of the other %d control-plane nodes are healthy, which is no quorum", healthy, members-1)), barred
	}
	return nil, barred
}

// workloadDown stops every drain once a workload has failed to come back from one.
func (c *checks) workloadDown(j *job) (*report.Outcome, status) {
	for _, move := range c.Moves {
		if move.Overdue && j.heedsMoves() {
			return new(awaitMove(move)), parked
		}
	}
	return nil, parked
}
