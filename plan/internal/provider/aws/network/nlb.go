package network

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// nlb is a balancer of that provider, in this pass.
type nlb struct {
	*Planner
	lb *traffic.Balancer
	// name is its name in the cloud, and live what exists under that. It is nil while that is not known.
	name   string
	live   *awsworld.Balancer
	vpc    string
	routes []*route
	// waited holds the waits of the pass before.
	waited map[string]state.Waiting
}

func (b *Planner) nlbOf(lb *traffic.Balancer) *nlb {
	n := &nlb{Planner: b, lb: lb, name: nlbName(b.World.Cluster.UID, lb.Name), waited: lb.Cloud.Waits}
	unasked := func(subnet string) bool {
		return !slices.Contains(awsworld.Asked(b.World.Cloud.Query).Network.Subnets, subnet)
	}
	if n.network.Read.Known() && (lb.Spec == nil || !slices.ContainsFunc(lb.Spec.NLB.Subnets, unasked)) {
		n.live = n.network.Balancers[n.name]
	}
	return n
}

func (b *Planner) KeepBalancers() {
	for _, lb := range b.Balancers {
		if lb.Provider != spec.BalancerNLB || (lb.Spec == nil && !lb.Deleting) {
			continue
		}
		n := b.nlbOf(lb)
		if n.live != nil {
			lb.Cloud.Waits = nil
		}
		if lb.Deleting {
			n.takeApart()
		} else {
			n.keep()
		}
	}
}

func (n *nlb) keep() {
	lb := n.lb
	lb.Cloud.DeletingSince = time.Time{}
	n.markInBalancer()
	if n.live != nil && n.live.NLB != nil {
		if own := n.live.NLB.Alias.Name; lb.Address == "" {
			lb.Address = own
		} else if lb.Spec.DNS == nil && lb.Address != own {
			n.NoteOnce("LoadBalancer %s has no dns, so it is for you to make %s lead to %s", lb.Name, lb.Address, own)
		}
	}
	if stop := cmp.Or(n.unusable(), lb.Doubt); stop != nil {
		lb.Lacks, lb.Unsteady = "balancer "+lb.Name+" to be set up", n.live == nil || n.live.NLB != nil
		n.Add(lb, lb.Change("setup", report.Update, "it is left as it is").With(*stop))
		return
	}
	for _, r := range lb.Roles {
		n.routes = append(n.routes, n.newRoute(r))
	}
	if n.advance("setup", n.action(n.live.NLB != nil), "its own settings and security group", n.firewall, n.admitClients, n.create, n.configure, n.provisioned) {
		lb.Lacks = "balancer " + lb.Name + " to be set up"
	}
	n.checkScheme()
	n.advance("nodes", report.Update, "the nodes' security groups must admit it", n.reachNodes)
	for _, r := range n.routes {
		r.keep()
		lb.Unsteady = lb.Unsteady || (r.role.APIServer && r.unsteady())
	}
	n.advance("tidy", report.Update, "no role needs these any more", n.dropListeners, n.dismissClients, n.dropTargetGroups, n.leaveNodes)
	n.keepTags()
}

func (*nlb) action(exists bool) report.Action {
	if exists {
		return report.Update
	}
	return report.Create
}

// advance adds a change for the first of the steps that is not done, and reports whether there was one.
func (n *nlb) advance(topic report.Topic, action report.Action, why string, steps ...procedure.Step) bool {
	gap := procedure.Survey(steps...)
	if gap != nil {
		n.pursue(n.lb.Change(topic, action, why), topic, gap)
	}
	return gap != nil
}

func (n *nlb) pursue(change intent.Change, topic report.Topic, gap *procedure.Gap) {
	waiting := n.waited[string(topic)]
	change = procedure.Advance(n.Snapshot, change, gap, &waiting)
	if waiting.For != "" && !gap.Writes() {
		if n.lb.Cloud.Waits == nil {
			n.lb.Cloud.Waits = map[string]state.Waiting{}
		}
		n.lb.Cloud.Waits[string(topic)] = waiting
	}
	n.Add(n.lb, change)
}

// after is the gap of a step that needs what another change makes.
func (n *nlb) after(what string) *procedure.Gap { return procedure.Hold(*n.AwaitBalancer(n.lb, what)) }

func write(o op.Op) *procedure.Gap {
	return procedure.Do(o, op.Event{Reason: "BalancerChanged", Message: "done: " + o.String()})
}

// unread is the outcome of needing a part of the cloud that is not known.
func (b *Planner) unread(what string, read world.Read) *report.Outcome {
	switch problem := cmp.Or(read.Problem, b.World.Cloud.Read.Problem); {
	case b.Source.Cluster.Spec.AWS == nil:
		return new(report.Block("%s is in AWS, but the Cluster has no spec.aws; put it back", what))
	case problem != "":
		return new(report.Block("%s cannot be read: %s", what, problem))
	}
	return new(b.Reading(what))
}

// unusable returns why nothing may be done to the balancer, and otherwise finds its VPC.
func (n *nlb) unusable() *report.Outcome {
	if n.live == nil {
		return n.unread("the balancer", n.network.Read)
	}
	for _, part := range n.parts() {
		rolePort := func(r traffic.Role) bool { return part.Name == n.listenerName(r.Port) }
		if !n.owns(part.Part) && (part.kind != awsop.ListenerPart || slices.ContainsFunc(n.lb.Roles, rolePort)) {
			return new(report.Refuse("%s %s is not this cluster's, for its tag %s is %q; if it is meant to be, set that to %q, and otherwise delete it or rename the LoadBalancer",
				part.kind, part.Name, world.OwnerTag, part.Tags[world.OwnerTag], n.owner()))
		}
	}
	if n.lb.Spec == nil {
		return nil
	}
	for _, subnet := range n.lb.Spec.NLB.Subnets {
		vpc := n.network.Subnets[subnet]
		n.vpc = cmp.Or(n.vpc, vpc)
		switch {
		case vpc == "":
			return new(report.Block("there is no subnet %s in %s; check nlb.subnets", subnet, n.World.Cloud.Region))
		case vpc != n.vpc:
			return new(report.Block("its subnets are in both %s and %s; keep those of one VPC", n.vpc, vpc))
		case n.live.NLB != nil && n.live.NLB.VPC != vpc:
			return new(report.Refuse("AWS cannot move a balancer from %s to %s; %s", n.live.NLB.VPC, vpc, renameCure))
		}
	}
	return nil
}
