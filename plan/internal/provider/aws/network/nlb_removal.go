package network

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func (n *nlb) remove(kind awsop.PartKind, part awsworld.Part) *procedure.Gap {
	return write(awsop.DeletePart{Part: n.ref(kind, part)}).Showing(string(kind), part.Name, "")
}

// dropListeners keeps someone else's, and the one on which a new target group is being tried.
func (n *nlb) dropListeners() *procedure.Gap {
	var steps []procedure.Step
	for _, l := range n.live.Listeners {
		tried := func(r *route) bool { return r.former != nil && r.group != nil && r.group.ID == l.TargetGroup }
		if n.owns(l.Part) && n.routeOn(l.Port) == nil && !slices.ContainsFunc(n.routes, tried) {
			steps = append(steps, func() *procedure.Gap { return n.remove(awsop.ListenerPart, l.Part) })
		}
	}
	return procedure.Survey(steps...)
}

// dropTargetGroups lets the connections of those that nothing forwards to drain first.
func (n *nlb) dropTargetGroups() *procedure.Gap {
	var steps []procedure.Step
	for _, g := range n.live.TargetGroups {
		if slices.ContainsFunc(n.routes, func(r *route) bool { return r.group == g }) ||
			slices.ContainsFunc(n.live.Listeners, func(l *awsworld.Listener) bool { return l.TargetGroup == g.ID }) {
			continue
		}
		switch leaving, _ := n.surplus(g, func(awsworld.Member, *snapshot.Machine) (stays, forNow bool) { return false, false }); {
		case len(leaving) > 0:
			return n.setMembers(g, leaving, false).Showing(string(awsop.TargetGroupPart), g.Name, "")
		case len(g.Members) == 0:
			return n.remove(awsop.TargetGroupPart, g.Part)
		}
		steps = append(steps, func() *procedure.Gap {
			return procedure.Await("connections to drain from "+g.Name, "check its targets").Within(g.Settings.DeregistrationDelay + firstCheckTime)
		})
	}
	return procedure.Survey(steps...)
}

func (n *nlb) takeApart() {
	lb := n.lb
	if lb.Cloud.DeletingSince.IsZero() {
		lb.Cloud.DeletingSince = n.Now
	}
	if stop := n.unusable(); stop != nil {
		n.Add(lb, lb.Deletion().With(*stop))
		return
	}
	steps := []procedure.Step{n.unnamed}
	if live := n.live.NLB; live != nil {
		steps = append(steps, func() *procedure.Gap { return n.remove(awsop.NLBPart, live.Part) })
	}
	for _, g := range n.live.TargetGroups {
		steps = append(steps, func() *procedure.Gap { return n.remove(awsop.TargetGroupPart, g.Part) })
	}
	if gap := procedure.Survey(append(steps, n.leaveAllNodes, n.dropFirewall, n.gone)...); gap != nil {
		n.pursue(lb.Deletion(), "delete", gap)
		return
	}
	n.Forget(lb, "it is deleted")
}

// unnamed leaves no record pointing at what is gone.
func (n *nlb) unnamed() *procedure.Gap {
	for _, key := range slices.Sorted(maps.Keys(n.Record.Names)) {
		if name := n.Record.Names[key]; name.Balancer == n.lb.Key() {
			return procedure.Await("the DNS record "+name.Name+" to be deleted", "see its change")
		}
	}
	return nil
}

func (n *nlb) dropFirewall() *procedure.Gap {
	own := n.ownFirewall()
	if own == nil {
		return nil
	}
	if n.live.Lingering {
		return procedure.Await("AWS to release its network interfaces", "check what still uses security group "+own.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(n.network.Firewalls)) {
		if id != own.ID && slices.ContainsFunc(n.network.Firewalls[id].Rules, func(rule awsworld.Rule) bool { return rule.Source == own.ID }) {
			return procedure.Block("security group %s has a rule for %s that nodetide did not add; remove it", id, own.ID)
		}
	}
	return n.remove(awsop.FirewallPart, own.Part)
}

func (n *nlb) gone() *procedure.Gap {
	if !n.unsettled() && n.shows(n.lb.Cloud.DeletingSince) {
		return nil
	}
	return n.awaitAbsence()
}

// shows reports whether the cloud's facts are late enough to show what was written until then.
func (b *Planner) shows(written time.Time) bool {
	return b.ReadAfter(written.Add(b.readLag))
}

func (b *Planner) awaitAbsence() *procedure.Gap {
	return procedure.Hold(b.ExpectWithin("AWS to show that nothing of it is left", 30*time.Minute, "see the log for why it cannot be read"))
}
