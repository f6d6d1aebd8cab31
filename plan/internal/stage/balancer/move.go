package balancer

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// move is the endpoint's way from where it has settled to where it should be, in this pass.
type move struct {
	*endpoints
	kubeadm  *world.Kubeadm
	endpoint *state.Endpoint
	to       state.Front
	// balancer is the one behind to, or nil.
	balancer *traffic.Balancer
	// nodes holds those that were read, and stragglers the ones that are down and could not be.
	nodes      []procedure.Member
	stragglers []*snapshot.Machine
}

// plan adds the endpoint's change, if it has one, and returns its outcome.
func (m *move) plan() *report.Outcome {
	m.Record.Endpoint = m.endpoint
	if m.endpoint.Move == nil && !m.needed() {
		if m.balancer == nil || m.balancer.Lacks == "" {
			m.endpoint.Settled = m.to
		}
		m.tidy()
		return nil
	}
	if move := m.endpoint.Move; move != nil {
		if !move.To.Same(m.to) {
			move.Abandoned, move.Quiet = append(slices.DeleteFunc(move.Abandoned, m.to.Same), move.To), never
		}
		move.To = m.to
	}
	change := endpointChange("move", m.cause(), m.describe())
	// The new is added, then the clients move, and only then is the old let go.
	gap := procedure.Survey(
		m.serving, m.openPort, m.readable, m.healthy, m.reachable(world.Open), m.begin,
		m.listNames, m.certify, m.reachable(world.Verified),
		m.publish, m.announce, m.pointClients, m.pointControlNodes, m.pointWorkers, m.reconnect,
		m.unused, m.clientsRolled, m.soak, m.letGo,
	)
	if gap.Writes() {
		m.restartSoak()
	}
	change = procedure.Advance(m.Snapshot, change, gap.Unless(m.Paused(nil)), &m.endpoint.Waiting)
	m.Wants.Add(change)
	return &change.Outcome
}

// needed reports whether anything in sight of an idle pass stands elsewhere than it should. Workers are read only during a move.
func (m *move) needed() bool {
	from := m.endpoint.Settled
	if m.to.Address != from.Address || (from.Balancer != "" && !m.to.Same(from)) {
		return true
	}
	if !ours(m.endpoint) {
		return false
	}
	for _, unseen := range m.read(world.HostAsk{}, (*snapshot.Machine).ControlPlane) {
		if unseen.Host != nil {
			m.Wants.Note("the certificate and kubeconfigs of %s were not checked: %s", unseen.Name(), unseen.Host.Read.Problem)
		}
	}
	stale := func(node procedure.Member) bool { return len(m.missingNames(node))+len(m.staleKubeconfigs(node)) > 0 }
	return m.publish() != nil || m.elsewhere(m.kubeadm.Discovery) || slices.ContainsFunc(m.kubeadm.Clients, m.misdirected) || slices.ContainsFunc(m.nodes, stale)
}

// begin stores the move. From then on it is not held to the windows, and a revert must move back.
func (m *move) begin() *procedure.Gap {
	if m.endpoint.Move != nil {
		return nil
	}
	for _, node := range m.Machines {
		if node.ControlPlane() && m.Claimed(node) {
			return procedure.Await("control node "+node.Name()+" to be retired", "see its change").Within(longWait)
		}
	}
	if upgrading := m.Upgrading(); upgrading != nil {
		return procedure.Hold(*upgrading)
	}
	gap := procedure.Hold(report.Do("begin the move")).Then(func() { m.endpoint.Move = &state.Move{To: m.to, Began: m.Now} })
	if from := m.controlNodeAt(m.endpoint.Settled.Address.Host); from != nil && !from.Ready() {
		// That is a repair.
		return gap
	}
	return gap.Unless(m.NextWindow(nil))
}

// oldFronts returns what clients may still use, but for the goal.
func (m *move) oldFronts() []state.Front {
	fronts := []state.Front{m.endpoint.Settled}
	if move := m.endpoint.Move; move != nil {
		fronts = append(append(fronts, move.To), move.Abandoned...)
	}
	return slices.DeleteFunc(fronts, func(front state.Front) bool { return front.Same(m.to) || front.Address.IsZero() })
}

// old reports whether an address is one that the endpoint is leaving.
func (m *move) old(address world.Address) bool {
	return m.elsewhere(address) && slices.ContainsFunc(m.oldFronts(), func(front state.Front) bool { return front.Address == address })
}

func (m *move) elsewhere(address world.Address) bool {
	return !address.IsZero() && address != m.to.Address
}

// pace is that of the balancer moved to or, failing that, of one moved from.
func (m *move) pace() spec.EndpointMove {
	for _, front := range append([]state.Front{m.to}, m.oldFronts()...) {
		if front.Balancer != "" {
			return front.Pace
		}
	}
	return spec.EndpointMove{BatchSize: spec.Amount{Value: 25, Percent: true}, Soak: spec.Duration(defaultSoak)}
}

func (m *move) letGo() *procedure.Gap {
	if len(m.oldFronts()) == 0 {
		return procedure.Hold(report.Do("end the move")).Then(m.finish)
	}
	return procedure.Hold(report.Do("let the old endpoint go")).Then(m.finish)
}

func (m *move) finish() {
	e := m.endpoint
	for _, front := range m.oldFronts() {
		if front.Balancer != "" {
			e.FormerNames = traffic.SortedSet(append(e.FormerNames, front.Address.Host))
		}
	}
	if e.Settled.Address != m.to.Address {
		e.Moved = m.Now
	}
	e.Settled, e.Move, e.Waiting = m.to, nil, state.Waiting{}
}
