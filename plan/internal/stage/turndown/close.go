package turndown

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// lastMargin is how long before waking starts the daemon no longer ends its own node, lest the
// scheduled action run before the termination rather than after.
const lastMargin = 2 * time.Minute

// othersTime is how long the daemon's own node waits for the others to go first.
const othersTime = 5 * time.Minute

// closer cordons the nodes that sleep, and has them drained and ended.
type closer struct {
	*night
	nodePools *nodePools
	scaler    *scaler
}

// drainNodes closes every node that goes, deletes the pods that are to wait, and has the nodes drained and ended.
func (c *closer) drainNodes(l *overnight, waiting []*app) {
	going := slices.DeleteFunc(slices.Clone(c.machines), func(m *snapshot.Machine) bool { return l.stay[m] || !alive(m) })
	closed := c.steps.Held() == nil
	for _, m := range c.machines {
		c.tainted[m] = c.tainted[m] || (m.Class == snapshot.Foreign && !l.stay[m] && c.steps.Held() == nil)
		if m.Node != nil && alive(m) && (c.tainted[m] || !l.stay[m]) {
			closed = closed && (m.Node.Cordoned || m.Node.HasTaint(snapshot.NightTaint))
		}
	}
	var hold *report.Outcome
	if paused := c.paused(); paused != nil {
		hold = paused
	} else if !closed || !c.scaler.deleteWaiting(waiting, l) {
		hold = new(c.awaitTurn("every sleeping node to be closed, and its workloads stopped"))
	}
	karpenter, karpenterEnds := c.nodePools.awaitKarpenter(l)
	for _, m := range going {
		request := c.request(m, going, l)
		request.Moving = l.moving
		if m.Class != snapshot.Foreign && len(c.bareNodePools()) > 0 {
			request.Hold, request.NotBefore = cmp.Or(request.Hold, hold, karpenter), later(request.NotBefore, karpenterEnds)
		}
		request.Hold = cmp.Or(request.Hold, hold, c.afterTheOthers(&request, going))
		if request.Hold == nil && request.Veto == nil {
			c.deleteStranded(m, l)
		}
		if m.Class == snapshot.Foreign {
			c.nodePools.release(request)
		} else {
			c.wants.Retire = append(c.wants.Retire, request)
		}
	}
	last := len(going) == 0 && c.steps.Held() == nil && karpenter == nil && c.endsNightNode(l)
	for _, pool := range c.pools {
		c.bound(pool, l, last)
	}
	if len(going) == 0 && c.steps.Held() == nil && hold == nil && !c.record.Down {
		c.record.Down = true
		c.trimSurges()
	}
}

// trimSurges forgets what has gone of each surge, lest an autoscaler's raise in the morning be taken for it.
func (c *closer) trimSurges() {
	for _, pool := range c.pools {
		saved, ok := c.saved(pool)
		if !ok {
			continue
		}
		staying := 0
		for _, m := range pool.Machines {
			if alive(m) {
				staying += m.Instance.Weight
			}
		}
		saved.Surge.Extra = max(0, min(saved.Surge.Extra, staying-saved.Desired))
	}
}

func (c *closer) request(m *snapshot.Machine, going []*snapshot.Machine, l *overnight) intent.Retire {
	request := intent.Retire{
		Machine: m, Stage: report.Turndown, Reason: report.TopicSleep, Cause: c.change("", "", report.Object{}, "").Cause, Why: c.times.why,
		Manner: intent.Shrink, Irrevocable: true, Sleep: true, Veto: c.steps.Held(),
	}
	// A node that is already closed stays so while a step is done over, as when the wake time moves.
	if c.steps.Held() != nil && c.closedForTheNight(m) {
		request.Veto, request.Hold = nil, c.steps.Held()
	}
	// A Job needs its own node, and also the DNS that would end with this one.
	carries := len(l.stranded) > 0 && slices.ContainsFunc(m.Pods, func(pod *world.Pod) bool { return l.stranded[pod.UID] })
	for _, pod := range c.index.bare {
		if pod.Owner.Kind != "Job" || (pod.On != m && (!carries || !slices.Contains(going, pod.On))) {
			continue
		}
		request.NotBefore = c.record.Since.Add(c.spec.JobGrace.Std())
		if !c.Reached(request.NotBefore) {
			request.Hold = new(report.Await(report.Progress, "Job "+pod.Namespace+"/"+pod.Owner.Name+" to finish", request.NotBefore, "its pod is evicted"))
		}
	}
	return request
}

// closedForTheNight reports whether the machine is being drained, and not for some other purpose. Its cordon may still be on its way.
func (c *closer) closedForTheNight(m *snapshot.Machine) bool {
	if !c.Claimed(m) {
		return !m.Marks.DrainSince.IsZero()
	}
	return c.ClaimOn(m).Reason == report.TopicSleep && c.Closed(m)
}

// afterTheOthers holds the daemon's own node for a while, so that it does not move house with terminations under way.
func (c *closer) afterTheOthers(request *intent.Retire, going []*snapshot.Machine) *report.Outcome {
	m := request.Machine
	if m.Name() != c.World.Self.Node || m.Marks.DrainSince.IsZero() {
		return nil
	}
	until := m.Marks.DrainSince.Add(othersTime)
	request.NotBefore = later(request.NotBefore, until)
	if len(going) == 1 || c.Reached(until) {
		return nil
	}
	return new(report.Await(report.Progress, "the other nodes, since nodetide runs on this one", until, "it is drained anyway"))
}

// endsNightNode asks, under strategy zero, for the daemon's own node to go too, and reports whether it did.
func (c *closer) endsNightNode(l *overnight) bool {
	margin := min(lastMargin, c.times.wakeAt.Sub(c.times.startAt)/2)
	if c.strategy() != spec.TurndownZero || l.nightNode == nil || c.Reached(c.times.startAt.Add(-margin)) || l.held[l.nightNode] || !l.down(l.nightNode.Pool) {
		return false
	}
	// Whatever else is under way would be left half done until the morning.
	for id, claim := range c.Record.Retirements {
		if id != l.nightNode.Instance.ID && claim.Halt == nil {
			return false
		}
	}
	request := c.request(l.nightNode, nil, l)
	request.KeepRunning = map[string]bool{}
	for _, a := range c.index.apps {
		for _, pod := range a.pods {
			if pod.On == l.nightNode && (c.needed(a) || a.critical()) {
				request.KeepRunning[pod.UID] = true
			}
		}
	}
	c.wants.Retire = append(c.wants.Retire, request)
	return true
}

// bound lowers the group's limits behind its size, which is what keeps an autoscaler from raising it again.
func (c *closer) bound(pool *snapshot.Pool, l *overnight, last bool) {
	if c.steps.Held() != nil && !c.record.Down {
		return
	}
	staying := l.weight(pool)
	if last && l.nightNode.Pool == pool {
		staying -= l.nightNode.Instance.Weight
	}
	bounds := intent.Bounds{Max: staying, Stage: report.Turndown, Cause: report.BySchedule, Why: c.times.why, Chosen: true}
	if l.grows == pool {
		bounds.Max, bounds.Desired = staying+1, new(staying+1)
		c.wants.Bound(pool, bounds)
		return
	}
	c.wants.Bound(pool, bounds)
	if pool.Unlaunched() > 0 && pool.Group.Size.Desired > staying && pool.Group.LaunchError == "" {
		wait := c.ExpectWithin("the machines that group "+pool.Name+" is launching, in order to end them", stepTime, "check its scaling activities")
		c.wants.Add(c.change("launching", report.Update, pool.Object(), c.times.why).With(wait))
	}
}

// deleteStranded stops the last pods of a closed node. With no replacement to come, their budgets would never let them be evicted.
func (c *closer) deleteStranded(m *snapshot.Machine, l *overnight) {
	change := c.change(report.TopicStop, report.Update, m.Object(), c.times.why+"; no node stays for its last pods, which wait Pending")
	for _, pod := range m.Workloads() {
		switch {
		case !l.stranded[pod.UID] && !pod.Critical && pod.PodRef != c.World.Self.Pod:
			return
		case l.stranded[pod.UID] && !pod.IgnoresCordon && c.budgeted(pod):
			change = change.Do("delete them", op.Event{}, op.DeletePod{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
		}
	}
	change.Impact.Pods = len(change.Tasks)
	if len(change.Tasks) > 0 {
		c.add(change)
	}
}

func (c *closer) budgeted(pod *world.Pod) bool {
	return slices.ContainsFunc(c.World.Cluster.PDBs[pod.Namespace], func(b *world.PDB) bool { return b.Selects(pod.Labels) })
}
