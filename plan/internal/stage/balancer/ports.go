package balancer

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// stillUsed reports whether nginx, or a client that names a control node, reaches the port without the cloud's balancer.
func (m *move) stillUsed(port int) bool {
	direct := func(server world.Address) bool { return server.Port == port && m.controlNodeAt(server.Host) != nil }
	for _, client := range m.kubeadm.Clients {
		if slices.ContainsFunc(client.Servers, direct) {
			return true
		}
	}
	return direct(m.World.Cluster.Server) || (m.balancer.Provider == spec.BalancerNginx && m.to.Role.TargetPort == port)
}

// openPort lets the nodes reach the control nodes' API port, before clients that came through a balancer turn to one of them.
func (m *move) openPort() *procedure.Gap {
	detaching := slices.ContainsFunc(m.oldFronts(), func(front state.Front) bool { return front.Balancer != "" })
	if m.to.Balancer != "" || (!detaching && len(m.endpoint.OpenedPorts) == 0) {
		return nil
	}
	return m.network.OpenPort(m.endpoint, m.to.Address.Port)
}

// closePort takes back what openPort added, once a balancer has the endpoint.
func (m *move) closePort() *procedure.Gap {
	if len(m.endpoint.OpenedPorts) == 0 || m.balancer == nil {
		return nil
	}
	return m.network.ClosePorts(m.endpoint, m.balancer, m.stillUsed)
}
