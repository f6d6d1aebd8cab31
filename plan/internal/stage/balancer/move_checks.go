package balancer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

const (
	// probeTime lets a new name outlast a resolver's memory of its absence.
	probeTime = 2 * time.Minute
	longWait  = time.Hour
	probers   = 3
)

func (m *move) serving() *procedure.Gap {
	if m.balancer == nil || m.balancer.Lacks == "" {
		return nil
	}
	return procedure.Hold(*m.AwaitBalancer(m.balancer, m.balancer.Lacks))
}

// read fills in the nodes and the stragglers, and returns the other nodes whose facts are missing.
func (m *move) read(ask world.HostAsk, among func(*snapshot.Machine) bool) (unseen []procedure.Member) {
	m.nodes, m.stragglers, ask.Kubeadm = nil, nil, true
	for _, node := range m.Machines {
		if node.Node == nil || node.Virtual || node.Class == snapshot.Orphaned || !among(node) {
			continue
		}
		ask.Host = node.HostRef()
		switch member := (procedure.Member{Machine: node, Host: m.Host(ask)}); {
		case member.Host != nil && member.Host.Read.Known():
			m.nodes = append(m.nodes, member)
		case member.Host != nil && m.mayStraggle(node):
			m.stragglers = append(m.stragglers, node)
		default:
			unseen = append(unseen, member)
		}
	}
	return unseen
}

// mayStraggle reports whether the others may move without a node. A control node may not, since it
// would come back behind the new address with the old certificate, unless it is what the endpoint is leaving.
func (m *move) mayStraggle(node *snapshot.Machine) bool {
	if node.ControlPlane() {
		return !node.Ready() && m.to.Balancer == "" && !node.At(m.to.Address.Host)
	}
	return !node.Ready() || node.Leaving()
}

// readable requires every input before the first change, so that a move never stops for want of one.
func (m *move) readable() *procedure.Gap {
	ask := world.HostAsk{HostWant: world.HostWant{Probes: []world.Address{m.to.Address}}}
	// What was read while the move waited for its turn may be minutes old.
	if move := m.endpoint.Move; move != nil {
		ask.After = move.Began
	}
	if end := m.soakEnd(); !end.IsZero() && m.Reached(end) {
		ask.After = end
	}
	unseen := m.read(ask, func(*snapshot.Machine) bool { return true })
	if len(unseen) == 0 {
		return nil
	}
	var names []string
	for _, node := range unseen {
		names = append(names, node.Name())
	}
	first := unseen[max(0, slices.IndexFunc(unseen, func(node procedure.Member) bool { return node.Host == nil }))]
	gap := procedure.Unseen(m.Snapshot, first.HostRef(), first.Host)
	if first.Host != nil {
		gap.Showing("certificates and kubeconfigs of "+report.Some(names), "(not seen)", m.to.Address.String())
	}
	return gap
}

func (m *move) healthy() *procedure.Gap {
	for _, node := range m.nodes {
		facts := &node.Host.Kubeadm
		switch server := facts.APIServer; {
		case node.Host.Busy:
		case facts.Kubeconfigs[world.KubeletConf].IsZero():
			return procedure.Block("%s has no %s that names a server; is it a kubeadm node?", node.Name(), world.KubeletConf)
		case !node.ControlPlane():
		case server == nil:
			return procedure.Block("control node %s has no static pod for an API server", node.Name())
		case !server.CanIssue && len(m.missingNames(node)) > 0:
			return procedure.Block("%s cannot issue certificates, as with an external CA; give its API server one that also has %s", node.Name(), traffic.List(m.missingNames(node)))
		case !server.Ready && !m.mayStraggle(node.Machine):
			return procedure.Await("the API server of "+node.Name()+" to be ready", "check its etcd and API server pods").Then(func() { m.AwaitHost(node.HostRef()) })
		default:
			m.noteIssuers(server)
		}
	}
	return nil
}

func (m *move) noteIssuers(server *world.APIServer) {
	for _, front := range m.oldFronts() {
		for _, issuer := range server.TokenIssuers {
			if m.old(front.Address) && mentions(issuer, front.Address.Host) {
				m.NoteOnce("the service account issuer %s names the old endpoint, and is left as it is; its discovery documents go with that address", issuer)
			}
		}
	}
}

// reachable has every node try the new path before anything depends on it.
func (m *move) reachable(need world.Reach) procedure.Step {
	return func() *procedure.Gap {
		to, worst := m.to.Address, need
		var failing []procedure.Member
		var names []string
		var passed time.Time
		for _, node := range m.nodes {
			if reach := node.Host.Probes[to]; reach < need && !node.Host.Busy {
				failing, names, worst = append(failing, node), append(names, node.Name()), min(worst, reach)
			} else if reach >= need && node.Host.ReadAt.After(passed) {
				passed = node.Host.ReadAt
			}
		}
		if len(failing) == 0 {
			return nil
		}
		what, cure := "a certificate valid for "+to.Host, "check that "+to.String()+" leads only to this cluster's API servers"
		switch worst {
		case world.Unresolved:
			what, cure = "the name "+to.Host+" to resolve", "add its DNS record"
		case world.Closed:
			what, cure = fmt.Sprintf("port %d of %s, which is closed, to answer", to.Port, to.Host), "open that port to the nodes"
		case world.Stranger:
			what = "this cluster's certificate at " + to.String()
		}
		return procedure.Await(what, cure).From(names).Within(probeTime).Then(func() {
			// A few nodes keep trying for all, lest a closed port have every machine read every few seconds.
			for i, node := range failing {
				if i < probers || m.ReadAt(node.Host).Before(passed) {
					m.AwaitHost(node.HostRef())
				}
			}
		})
	}
}

// mentions reports whether text has the host as a whole word, so that api.example is not found in new-api.example.
func mentions(text, host string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-' && (r != ':' || !strings.Contains(host, ":"))
	})
	return slices.Contains(words, host)
}
