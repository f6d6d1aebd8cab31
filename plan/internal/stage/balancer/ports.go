package balancer

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// openPort admits the VPC to the control nodes' API port, before clients that came through a balancer turn to one of them.
func (m *move) openPort() *procedure.Gap {
	detaching := slices.ContainsFunc(m.oldFronts(), func(front state.Front) bool { return front.Balancer != "" })
	if m.Source.Cluster.Spec.AWS == nil || m.to.Balancer != "" || (!detaching && len(m.endpoint.OpenedPorts) == 0) {
		return nil
	}
	network := &m.World.Cloud.Network
	if !m.NetworkCurrent() {
		return procedure.Hold(*m.unread("the control nodes' network", network.Read))
	}
	a := admission{network: network, missing: map[string][]world.Rule{}}
	for _, place := range m.controlInterfaces() {
		for _, cidr := range network.VPCs[place.VPC] {
			a.require(place, portRule(spec.ProtocolTCP, m.to.Address.Port, cidr))
		}
	}
	gap := m.setNodeRules(a.missing, true)
	if gap == nil {
		return nil
	}
	return gap.Then(func() { m.noteOpened(a.missing) })
}

// controlInterfaces is empty unless all the control nodes are instances in one VPC, since a machine elsewhere may share an instance's address.
func (m *move) controlInterfaces() (places []world.Interface) {
	for _, node := range m.Machines {
		if !node.ControlPlane() || node.Leaving() {
			continue
		}
		place, found := m.World.Cloud.Network.Interfaces[node.IP()]
		if !found || (len(places) > 0 && places[0].VPC != place.VPC) {
			return nil
		}
		places = append(places, place)
	}
	return places
}

func (m *move) noteOpened(rules map[string][]world.Rule) {
	for _, group := range slices.Sorted(maps.Keys(rules)) {
		for _, rule := range rules[group] {
			if opened := (state.PortRule{Group: group, Port: rule.From, CIDR: rule.Source}); !slices.Contains(m.endpoint.OpenedPorts, opened) {
				m.endpoint.OpenedPorts = append(m.endpoint.OpenedPorts, opened)
			}
		}
	}
}

// closePort takes back what openPort added, once an NLB has the endpoint. nginx needs the port itself.
func (m *move) closePort() *procedure.Gap {
	e, network := m.endpoint, &m.World.Cloud.Network
	if len(e.OpenedPorts) == 0 || m.Source.Cluster.Spec.AWS == nil || m.balancer == nil {
		return nil
	}
	if !m.NetworkCurrent() {
		return procedure.Hold(*m.unread("the control nodes' network", network.Read))
	}
	spare := map[string][]world.Rule{}
	e.OpenedPorts = slices.DeleteFunc(e.OpenedPorts, func(opened state.PortRule) bool {
		rule, f := portRule(spec.ProtocolTCP, opened.Port, opened.CIDR), network.Firewalls[opened.Group]
		if rule.Owner = m.owner(); f == nil || !slices.Contains(f.Rules, rule) {
			return !m.World.Unsettled[op.FirewallTarget(opened.Group)]
		}
		if !m.stillUsed(opened.Port) {
			spare[opened.Group] = append(spare[opened.Group], rule)
		}
		return false
	})
	gap := m.setNodeRules(spare, false)
	if gap != nil && m.balancer.differs {
		// It may have yet to get a rule of its own.
		return gap.Unless(m.awaitBalancer(m.balancer, "balancer "+m.balancer.Name+" to settle"))
	}
	return gap
}

// stillUsed reports whether nginx, or a client that names a control node, reaches the port without an NLB.
func (m *move) stillUsed(port int) bool {
	direct := func(server world.Address) bool { return server.Port == port && m.controlNodeAt(server.Host) != nil }
	for _, client := range m.kubeadm.Clients {
		if slices.ContainsFunc(client.Servers, direct) {
			return true
		}
	}
	return direct(m.World.Cluster.Server) || (m.balancer.Provider == spec.BalancerNginx && m.to.Role.TargetPort == port)
}
