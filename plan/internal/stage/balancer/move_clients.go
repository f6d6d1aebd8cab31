package balancer

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

func (m *move) publish() *procedure.Gap {
	if m.kubeadm.Endpoint == m.to.Address {
		return nil
	}
	event := op.Event{Reason: "EndpointPublished", Message: "the API endpoint is now " + m.to.Address.String()}
	return procedure.Do(op.SetEndpoint{Server: m.to.Address}, event).Showing("controlPlaneEndpoint", m.kubeadm.Endpoint.String(), m.to.Address.String())
}

func (m *move) announce() *procedure.Gap {
	switch discovery := m.kubeadm.Discovery; {
	case m.elsewhere(discovery):
		return procedure.Do(op.SetDiscovery{Server: m.to.Address}, op.Event{}).Showing("cluster-info", discovery.String(), m.to.Address.String())
	case !discovery.IsZero() && !m.kubeadm.Signed:
		// The signer repeats a failed write only once cluster-info changes again.
		const askAgainAfter, askFor = 20 * time.Second, 5 * time.Minute
		if asked := m.kubeadm.Unsigned; !asked.IsZero() && m.Reached(asked.Add(askAgainAfter)) && m.Now.Sub(m.endpoint.Waiting.Since) < askFor {
			return procedure.Do(op.SetDiscovery{Server: m.to.Address}, op.Event{}).Again()
		}
		return procedure.Await("cluster-info to be signed", "check that the controller manager runs its bootstrapsigner")
	}
	return nil
}

// misdirected reports whether a client is ours to move, and is yet to be. Cilium may have an address of its own, which is left.
func (m *move) misdirected(client world.APIClient) bool {
	return client.Kind != world.OtherClient && slices.ContainsFunc(client.Servers, func(server world.Address) bool {
		return m.elsewhere(server) && !loopback(server) && (client.Kind == world.KubeProxy || m.old(server) || m.controlNodeAt(server.Host) != nil)
	})
}

func (m *move) pointClients() *procedure.Gap {
	var steps []procedure.Step
	for _, client := range m.kubeadm.Clients {
		steps = append(steps, func() *procedure.Gap { return m.pointClient(client) })
	}
	return procedure.Survey(steps...)
}

func (m *move) pointClient(client world.APIClient) *procedure.Gap {
	name, to := client.Ref.String(), m.to.Address
	note := func() { m.noteRestart(client) }
	if m.misdirected(client) {
		if client.Helm && client.Kind == world.Cilium {
			m.Wants.Note("%s is Helm's: set k8sServiceHost=%s and k8sServicePort=%d in its values, or an upgrade will put the old address back", name, to.Host, to.Port)
		}
		gap := procedure.Do(op.PointClient{Ref: client.Ref, Kind: client.Kind, Server: to}, op.Event{})
		if client.ManagedBy != "" {
			gap = procedure.Block("%s is managed by %s; give it the address %s there", name, client.ManagedBy, to)
		}
		return gap.Then(note).Showing(name, client.Servers[0].String(), to.String())
	}
	if m.endpoint.Move == nil || client.Kind == world.OtherClient {
		return nil
	}
	switch restart := m.endpoint.Move.Restarts[name]; {
	case restart.For != to && slices.Contains(client.Servers, to) && (to != m.endpoint.Settled.Address || !restart.For.IsZero()):
		// Someone else has given it the address, and may have left its pods as they were.
		return procedure.Hold(report.Do("see that the pods of " + name + " start afresh")).Then(note)
	case (client.Kind == world.KubeProxy || client.Ref.Kind == "ConfigMap") && client.RestartedAt.Before(restart.At):
		return procedure.Do(op.Restart{Ref: client.Ref, At: restart.At}, op.Event{})
	case slices.ContainsFunc(m.Machines, unready):
		// A kubelet that has lost the old endpoint replaces no pod until it is moved itself.
		return nil
	}
	return m.rolled(client)
}

func unready(node *snapshot.Machine) bool { return node.Node != nil && !node.Ready() }

func (m *move) clientsRolled() *procedure.Gap {
	for _, client := range m.kubeadm.Clients {
		if gap := m.rolled(client); gap != nil {
			return gap
		}
	}
	return nil
}

func (m *move) rolled(client world.APIClient) *procedure.Gap {
	name := client.Ref.String()
	if move := m.endpoint.Move; move == nil || move.Restarts[name].For.IsZero() || client.Rolled {
		return nil
	}
	cure := "check its pods, or revert the commit"
	if at := slices.IndexFunc(m.Machines, unready); at >= 0 {
		cure = "bring back " + m.Machines[at].Name() + ", or delete its Node"
	}
	return procedure.Await(name+" to roll out", cure).Within(longWait)
}

// noteRestart is stored before the address is changed, since nothing shows afterwards that the pods have the old one.
func (m *move) noteRestart(client world.APIClient) {
	move, name := m.endpoint.Move, client.Ref.String()
	if earlier := move.Restarts[name]; earlier.For == m.to.Address && client.RestartedAt.Before(earlier.At) {
		return
	}
	at := m.Now.Truncate(time.Second)
	if !at.After(client.RestartedAt) {
		at = client.RestartedAt.Add(time.Second)
	}
	if move.Restarts == nil {
		move.Restarts = map[string]state.Restart{}
	}
	move.Restarts[name] = state.Restart{For: m.to.Address, At: at}
}

// staleKubeconfigs names a node's files that are to move. One that goes through the node itself is right as it is.
func (m *move) staleKubeconfigs(node procedure.Member) (files []string) {
	facts := &node.Host.Kubeadm
	for _, file := range slices.Sorted(maps.Keys(facts.Kubeconfigs)) {
		server := facts.Kubeconfigs[file]
		local := facts.APIServer != nil && server == facts.APIServer.Address && file != world.AdminConf && file != world.SuperAdminConf
		if m.elsewhere(server) && !local && !loopback(server) {
			files = append(files, file)
		}
	}
	return files
}

func (m *move) pointControlNodes() *procedure.Gap { return m.pointNodes(true, "control node") }

func (m *move) pointWorkers() *procedure.Gap { return m.pointNodes(false, "worker") }

func (m *move) pointNodes(control bool, noun string) *procedure.Gap {
	var nodes []procedure.Member
	var servers []string
	for _, node := range m.nodes {
		if node.ControlPlane() != control {
			continue
		}
		if files := m.staleKubeconfigs(node); len(files) > 0 {
			node.Edit = op.SetKubeconfigs{OnHost: op.OnHost{Host: node.HostRef()}, Files: files, Server: m.to.Address}
			servers = append(servers, node.Host.Kubeadm.Kubeconfigs[files[0]].String())
		}
		nodes = append(nodes, node)
	}
	batch, began := 1, never
	if !control {
		// Nodes that are coming or going must not widen a percentage.
		serving := slices.DeleteFunc(slices.Clone(nodes), func(node procedure.Member) bool { return !node.Ready() || node.Leaving() })
		batch = m.pace().BatchSize.Of(max(1, len(serving)))
	}
	if move := m.endpoint.Move; move != nil {
		began = move.Began
	}
	gap := procedure.Sweep(m.Snapshot, nodes, batch, began, "EndpointMoved")
	if count := len(servers); gap != nil && count > 0 {
		gap.Showing("kubeconfigs of "+report.Plural(count, noun), report.Some(traffic.SortedSet(servers)), m.to.Address.String())
	}
	return gap
}

func (m *move) reconnect() *procedure.Gap {
	server := m.World.Cluster.Server
	if !m.old(server) {
		return nil
	}
	return procedure.Do(op.Reconnect{Server: m.to.Address}, op.Event{}).Showing("nodetide's own kubeconfig", server.String(), m.to.Address.String())
}

func loopback(address world.Address) bool {
	ip, err := netip.ParseAddr(address.Host)
	return address.Host == "localhost" || (err == nil && ip.IsLoopback())
}
