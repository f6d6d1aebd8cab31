package network

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

func portRule(protocol spec.Protocol, port int, source string) awsworld.Rule {
	return awsworld.Rule{Protocol: string(protocol), From: port, To: port, Source: source}
}

func (n *nlb) ownFirewall() *awsworld.Firewall { return n.network.Firewalls[n.live.Firewall] }

func (n *nlb) firewall() *procedure.Gap {
	switch f := n.ownFirewall(); {
	case f == nil:
		return write(awsop.CreateFirewall{Part: n.ref(awsop.FirewallPart, awsworld.Part{Name: n.name}), VPC: n.vpc, Tags: n.tags()})
	case f.VPC != n.vpc:
		return procedure.Survey(n.leaveAllNodes, n.dropFirewall)
	}
	return nil
}

func (n *nlb) clients() []string {
	if allowed := n.lb.Spec.NLB.AllowedCIDRs; len(allowed) > 0 {
		return traffic.SortedSet(slices.Clone(allowed))
	}
	return n.network.VPCs[n.vpc]
}

func (n *nlb) clientRules() (rules []awsworld.Rule) {
	for _, r := range n.routes {
		for _, network := range n.clients() {
			rules = append(rules, portRule(r.role.Protocol, r.role.Port, network))
			if r.former != nil && r.former.Protocol != r.role.Protocol {
				rules = append(rules, portRule(r.former.Protocol, r.role.Port, network))
			}
		}
	}
	return rules
}

func rulesWithout(rules, others []awsworld.Rule) []awsworld.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule awsworld.Rule) bool { return slices.ContainsFunc(others, rule.Same) })
}

func (b *Planner) setRules(firewall, label string, rules []awsworld.Rule, present bool) *procedure.Gap {
	if len(rules) == 0 {
		return nil
	}
	gap := write(awsop.SetRules{Firewall: firewall, Owner: b.owner(), Rules: rules, Present: present})
	if present {
		return gap.Showing(label+" admits", "", awsop.DescribeRules(rules))
	}
	return gap.Showing(label+" admits", awsop.DescribeRules(rules), "")
}

func (n *nlb) admitClients() *procedure.Gap {
	f := cmp.Or(n.ownFirewall(), &awsworld.Firewall{})
	return n.setRules(f.ID, "its security group", rulesWithout(n.clientRules(), f.Rules), true)
}

// dismissClients removes whatever else its own security group admits, once the new rules are in.
func (n *nlb) dismissClients() *procedure.Gap {
	f := n.ownFirewall()
	if f == nil || n.admitClients() != nil {
		return nil
	}
	return n.setRules(f.ID, "its security group", rulesWithout(f.Rules, n.clientRules()), false)
}

// admission gathers the rules that nodes' security groups lack.
type admission struct {
	network *awsworld.Network
	missing map[string][]awsworld.Rule
	// passing, if set, is the owner whose rules do not count unless they are for source: those that open the API port are closed again.
	passing, source string
}

func (a admission) admits(place awsworld.Interface, rule awsworld.Rule) bool {
	covers := func(have awsworld.Rule) bool {
		return have.Covers(rule) && (a.passing == "" || have.Owner != a.passing || have.Source == a.source)
	}
	return slices.ContainsFunc(place.Firewalls, func(id string) bool {
		f := a.network.Firewalls[id]
		return f != nil && (slices.ContainsFunc(f.Rules, covers) || slices.ContainsFunc(a.missing[id], covers))
	})
}

// require adds the rule to the first of a machine's security groups, unless one of them has it. It fails if none was read.
func (a admission) require(place awsworld.Interface, rule awsworld.Rule) bool {
	at := slices.IndexFunc(place.Firewalls, func(id string) bool { return a.network.Firewalls[id] != nil })
	if at >= 0 && !a.admits(place, rule) {
		a.missing[place.Firewalls[at]] = append(a.missing[place.Firewalls[at]], rule)
	}
	return at >= 0
}

// setNodeRules edits one security group after another.
func (b *Planner) setNodeRules(rules map[string][]awsworld.Rule, present bool) *procedure.Gap {
	var steps []procedure.Step
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		steps = append(steps, func() *procedure.Gap { return b.setRules(id, id, rules[id], present) })
	}
	return procedure.Survey(steps...)
}

// reachNodes lets the balancer's security group through to each target's port and health check.
func (n *nlb) reachNodes() *procedure.Gap {
	source := cmp.Or(n.live.Firewall, "its security group")
	a := admission{network: n.network, missing: map[string][]awsworld.Rule{}, passing: n.owner(), source: source}
	var unseen []string
	for _, r := range n.routes {
		senders := n.network.VPCs[n.vpc]
		if r.wantedSettings().KeepsClientIP {
			senders = n.clients()
		}
		for _, m := range r.role.Targets {
			place := n.network.Interfaces[m.IP()]
			pass := func(protocol spec.Protocol, port int, networks []string) bool {
				shut := func(network string) bool { return !a.admits(place, portRule(protocol, port, network)) }
				return !slices.ContainsFunc(networks, shut) || a.require(place, portRule(protocol, port, source))
			}
			if place.VPC != n.vpc || !pass(r.kind.Protocol, r.kind.Port, senders) || !pass(spec.ProtocolTCP, r.role.HealthCheck.Port, n.network.VPCs[n.vpc]) {
				unseen = append(unseen, m.Name())
			}
		}
	}
	if len(unseen) > 0 && n.current() {
		n.NoteOnce("no security group of %s was found in %s; see to it that LoadBalancer %s can reach its ports there", report.Some(traffic.SortedSet(unseen)), n.vpc, n.lb.Name)
	}
	gap := n.setNodeRules(a.missing, true)
	if gap != nil && n.live.Firewall == "" {
		return gap.Unless(n.AwaitBalancer(n.lb, "its security group to be created"))
	}
	return gap
}

// leaveNodes goes by ports and not by nodes, so that the rules outlast a night.
func (n *nlb) leaveNodes() *procedure.Gap {
	var needed []awsworld.Rule
	need := func(kind awsworld.TargetKind, check awsworld.Check) {
		needed = append(needed, portRule(kind.Protocol, kind.Port, n.live.Firewall), portRule(spec.ProtocolTCP, check.Port, n.live.Firewall))
	}
	for _, r := range n.routes {
		need(r.kind, r.wantedCheck())
	}
	for _, g := range n.live.TargetGroups {
		need(g.TargetKind, g.Check)
	}
	return n.keepOnNodes(needed)
}

func (n *nlb) leaveAllNodes() *procedure.Gap { return n.keepOnNodes(nil) }

// keepOnNodes removes the other rules that we added for the balancer.
func (n *nlb) keepOnNodes(needed []awsworld.Rule) *procedure.Gap {
	spare := map[string][]awsworld.Rule{}
	for id, f := range n.network.Firewalls {
		for _, rule := range f.Rules {
			if rule.Source == n.live.Firewall && rule.Owner == n.owner() && !slices.ContainsFunc(needed, rule.Same) {
				spare[id] = append(spare[id], rule)
			}
		}
	}
	return n.setNodeRules(spare, false)
}
