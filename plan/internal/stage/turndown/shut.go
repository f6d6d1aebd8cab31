package turndown

import (
	"cmp"
	"slices"
	"time"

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

// shut closes every node that goes, deletes the pods that are to wait, and has the nodes drained and ended.
func (n *night) shut(l *lodging, waiting []*app) {
	going := slices.DeleteFunc(slices.Clone(n.machines), func(m *snapshot.Machine) bool { return l.stay[m] || !alive(m) })
	closed := n.gate == nil
	for _, m := range n.machines {
		n.fenced[m] = n.fenced[m] || (m.Class == snapshot.Foreign && !l.stay[m] && n.gate == nil)
		if m.Node != nil && alive(m) && (n.fenced[m] || !l.stay[m]) {
			closed = closed && (m.Node.Cordoned || m.Node.HasTaint(snapshot.HostTaint))
		}
	}
	var hold *report.Outcome
	if paused := n.paused(); paused != nil {
		hold = paused
	} else if !closed || !n.deleteWaiting(waiting, l) {
		hold = new(n.awaitTurn("every sleeping node to be closed, and its workloads stopped"))
	}
	karpenter, karpenterEnds := n.awaitKarpenter(l)
	for _, m := range going {
		wish := n.wish(m, going, l)
		wish.Moving = l.moving
		if m.Class != snapshot.Foreign && len(n.spec.KarpenterNodePools) > 0 {
			wish.Hold, wish.NotBefore = cmp.Or(wish.Hold, hold, karpenter), later(wish.NotBefore, karpenterEnds)
		}
		wish.Hold = cmp.Or(wish.Hold, hold, n.afterTheOthers(&wish, going))
		if wish.Hold == nil && wish.Veto == nil {
			n.deleteStranded(m, l)
		}
		if m.Class == snapshot.Foreign {
			n.release(wish)
		} else {
			n.wants.Retire = append(n.wants.Retire, wish)
		}
	}
	last := len(going) == 0 && n.gate == nil && karpenter == nil && n.endsHost(l)
	for _, pool := range n.pools {
		n.bound(pool, l, last)
	}
	if len(going) == 0 && n.gate == nil && hold == nil {
		n.record.Down = true
	}
}

func (n *night) wish(m *snapshot.Machine, going []*snapshot.Machine, l *lodging) intent.Retire {
	wish := intent.Retire{
		Machine: m, Stage: report.Turndown, Reason: "sleep", Cause: n.change("", "", report.Object{}, "").Cause, Why: n.times.why,
		Manner: intent.Shrink, Irrevocable: true, Sleep: true, Veto: n.gate,
	}
	// A node that is already closed stays so while a step is done over, as when the wake time moves.
	if n.gate != nil && n.closedForTheNight(m) {
		wish.Veto, wish.Hold = nil, n.gate
	}
	// A Job needs its own node, and also the DNS that would end with this one.
	carries := slices.ContainsFunc(m.Pods, func(pod *world.Pod) bool { return l.stranded[pod.UID] })
	for _, pod := range n.index.bare {
		if pod.Owner.Kind != "Job" || (pod.On != m && (!carries || !slices.Contains(going, pod.On))) {
			continue
		}
		if wish.NotBefore = n.record.Since.Add(n.spec.JobGrace.Std()); !n.Reached(wish.NotBefore) {
			wish.Hold = new(report.Await(report.Progress, "Job "+pod.Namespace+"/"+pod.Owner.Name+" to finish", wish.NotBefore, "its pod is evicted"))
		}
	}
	return wish
}

// closedForTheNight reports whether the machine is being drained, and not for some other purpose.
func (n *night) closedForTheNight(m *snapshot.Machine) bool {
	return !m.Marks.DrainSince.IsZero() && (!n.Claimed(m) || n.Record.Retirements[m.Instance.ID].Reason == "sleep")
}

// afterTheOthers holds the daemon's own node for a while, so that it does not move house with terminations under way.
func (n *night) afterTheOthers(wish *intent.Retire, going []*snapshot.Machine) *report.Outcome {
	m := wish.Machine
	if m.Name() != n.World.Self.Node || m.Marks.DrainSince.IsZero() {
		return nil
	}
	until := m.Marks.DrainSince.Add(othersTime)
	if wish.NotBefore = later(wish.NotBefore, until); len(going) == 1 || n.Reached(until) {
		return nil
	}
	return new(report.Await(report.Progress, "the other nodes, since nodetide runs on this one", until, "it is drained anyway"))
}

// endsHost asks, under strategy zero, for the daemon's own node to go too, and reports whether it did.
func (n *night) endsHost(l *lodging) bool {
	margin := min(lastMargin, n.times.wakeAt.Sub(n.times.startAt)/2)
	if n.strategy() != spec.TurndownZero || l.host == nil || n.Reached(n.times.startAt.Add(-margin)) || l.held[l.host] {
		return false
	}
	// Whatever else is under way would be left half done until the morning.
	for id, claim := range n.Record.Retirements {
		if id != l.host.Instance.ID && claim.Halt == nil {
			return false
		}
	}
	wish := n.wish(l.host, nil, l)
	wish.Riders = map[string]bool{}
	for _, a := range n.index.apps {
		for _, pod := range a.pods {
			if pod.On == l.host && (n.needed(a) || a.critical()) {
				wish.Riders[pod.UID] = true
			}
		}
	}
	n.wants.Retire = append(n.wants.Retire, wish)
	return true
}

// bound lowers the group's limits behind its size, which is what keeps an autoscaler from raising it again.
func (n *night) bound(pool *snapshot.Pool, l *lodging, last bool) {
	if n.gate != nil && !n.record.Down {
		return
	}
	staying := l.weight(pool)
	if last && l.host.Pool == pool {
		staying -= l.host.Instance.Weight
	}
	bounds := intent.Bounds{Max: staying, Stage: report.Turndown, Cause: report.BySchedule, Why: n.times.why, Chosen: true}
	if l.grows == pool {
		bounds.Max, bounds.Desired = staying+1, new(staying+1)
		n.wants.Bound(pool, bounds)
		return
	}
	n.wants.Bound(pool, bounds)
	if pool.Unlaunched() > 0 && pool.Group.Size.Desired > staying && pool.Group.LaunchError == "" {
		wait := n.ExpectWithin("the machines that group "+pool.Name+" is launching, in order to end them", stepTime, "check its scaling activities")
		n.wants.Add(n.change("launching", report.Update, pool.Object(), n.times.why).With(wait))
	}
}
