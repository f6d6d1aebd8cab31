package network

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

func (b *Planner) OpenPort(endpoint *state.Endpoint, port int) *procedure.Gap {
	if b.Source.Cluster.Spec.AWS == nil {
		return nil
	}
	network := b.network
	if !b.current() {
		return procedure.Hold(*b.unread("the control nodes' network", network.Read))
	}
	a := admission{network: network, missing: map[string][]awsworld.Rule{}}
	for _, place := range b.controlInterfaces() {
		for _, cidr := range network.VPCs[place.VPC] {
			a.require(place, portRule(spec.ProtocolTCP, port, cidr))
		}
	}
	gap := b.setNodeRules(a.missing, true)
	if gap == nil {
		return nil
	}
	return gap.Then(func() { noteOpened(endpoint, a.missing) })
}

// controlInterfaces is empty unless all the control nodes are instances in one VPC, since a machine elsewhere may share an instance's address.
func (b *Planner) controlInterfaces() (places []awsworld.Interface) {
	for _, node := range b.Machines {
		if !node.ControlPlane() || node.Leaving() {
			continue
		}
		place, found := b.network.Interfaces[node.IP()]
		if !found || (len(places) > 0 && places[0].VPC != place.VPC) {
			return nil
		}
		places = append(places, place)
	}
	return places
}

func noteOpened(endpoint *state.Endpoint, rules map[string][]awsworld.Rule) {
	for _, group := range slices.Sorted(maps.Keys(rules)) {
		for _, rule := range rules[group] {
			if opened := (state.PortRule{Group: group, Port: rule.From, CIDR: rule.Source}); !slices.Contains(endpoint.OpenedPorts, opened) {
				endpoint.OpenedPorts = append(endpoint.OpenedPorts, opened)
			}
		}
	}
}

func (b *Planner) ClosePorts(e *state.Endpoint, lb *traffic.Balancer, used func(port int) bool) *procedure.Gap {
	network := b.network
	if b.Source.Cluster.Spec.AWS == nil {
		return nil
	}
	if !b.current() {
		return procedure.Hold(*b.unread("the control nodes' network", network.Read))
	}
	spare := map[string][]awsworld.Rule{}
	e.OpenedPorts = slices.DeleteFunc(e.OpenedPorts, func(opened state.PortRule) bool {
		rule, f := portRule(spec.ProtocolTCP, opened.Port, opened.CIDR), network.Firewalls[opened.Group]
		rule.Owner = b.owner()
		if f == nil || !slices.Contains(f.Rules, rule) {
			return !b.World.Unsettled[awsop.FirewallTarget(opened.Group)]
		}
		if !used(opened.Port) {
			spare[opened.Group] = append(spare[opened.Group], rule)
		}
		return false
	})
	gap := b.setNodeRules(spare, false)
	if gap != nil && lb.Differs {
		// It may have yet to get a rule of its own.
		return gap.Unless(b.AwaitBalancer(lb, "balancer "+lb.Name+" to settle"))
	}
	return gap
}
