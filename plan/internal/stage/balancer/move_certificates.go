package balancer

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// bothNames returns the hosts that a certificate must have while clients move.
func (m *move) bothNames() []string {
	names := []string{m.to.Address.Host}
	for _, front := range m.oldFronts() {
		names = append(names, front.Address.Host)
	}
	return traffic.SortedSet(names)
}

// listNames makes a control node that joins meanwhile get both names. The old one was implied by being the endpoint.
func (m *move) listNames() *procedure.Gap {
	names := m.bothNames()
	missing := without(names, m.kubeadm.CertSANs)
	if len(missing) == 0 || len(names) == 1 {
		return nil
	}
	return procedure.Do(op.SetCertSANs{Add: missing}, op.Event{}).
		Showing("kubeadm-config certSANs", traffic.List(m.kubeadm.CertSANs), traffic.List(slices.Concat(m.kubeadm.CertSANs, missing))).
		Then(func() { m.endpoint.AddedNames = traffic.SortedSet(append(m.endpoint.AddedNames, missing...)) })
}

func (m *move) missingNames(node procedure.Member) []string {
	server := node.Host.Kubeadm.APIServer
	if !m.certifiable(node) {
		return nil
	}
	return without(traffic.SortedSet(slices.Concat(m.bothNames(), m.kubeadm.CertSANs)), server.Names)
}

// certifiable leaves out an API server that is down and behind no new address. An idle pass sees to it once it is back.
func (m *move) certifiable(node procedure.Member) bool {
	server := node.Host.Kubeadm.APIServer
	return server != nil && (server.Ready || node.Host.Busy || !m.mayStraggle(node.Machine))
}

func (m *move) certify() *procedure.Gap {
	return m.reissue(func(node procedure.Member) (add, remove []string) { return m.missingNames(node), nil })
}

// reissue edits the names in the API servers' certificates, one control node at a time.
func (m *move) reissue(edit func(procedure.Member) (add, remove []string)) *procedure.Gap {
	var control []procedure.Member
	var fields []report.Field
	for _, node := range m.nodes {
		if !m.certifiable(node) {
			continue
		}
		if add, remove := edit(node); len(add)+len(remove) > 0 {
			node.Edit = op.SetAPICertificate{OnHost: op.OnHost{Host: node.HostRef()}, Add: add, Remove: remove}
			fields = report.Differ(fields, "names in the certificate of "+node.Name(), traffic.List(remove), traffic.List(add))
		}
		control = append(control, node)
	}
	gap := procedure.Sweep(m.Snapshot, control, 1, never, "CertificateIssued")
	if gap != nil {
		gap.Fields = fields
	}
	return gap
}

// tidy takes away what only the old endpoint needed.
func (m *move) tidy() {
	e := m.endpoint
	e.AddedNames = slices.DeleteFunc(e.AddedNames, func(name string) bool { return !slices.Contains(m.kubeadm.CertSANs, name) })
	e.FormerNames = without(e.FormerNames, []string{m.to.Address.Host})
	if latency := m.Record.Latency; latency != nil && latency.Hop != nil && len(e.FormerNames) > 0 {
		// Both restart control nodes, of which only one can be spared.
		m.Wants.Note("the old endpoint's name stays in the API certificates until the latency profile is applied")
		return
	}
	if gap := procedure.Survey(m.closePort, m.unlistNames, m.dropNames); gap != nil {
		change := endpointChange("tidy", report.ByCommit, "the old endpoint is no longer used")
		m.Wants.Add(procedure.Advance(m.Snapshot, change, gap.Unless(m.Paused(nil)), &e.Waiting))
		return
	}
	e.Waiting = state.Waiting{}
	down := func(node procedure.Member) bool { return !m.certifiable(node) && len(m.formerNames(node)) > 0 }
	if len(e.FormerNames) > 0 && (len(m.stragglers) > 0 || slices.ContainsFunc(m.nodes, down)) {
		// A control node that is down loses the old names once it is back.
		return
	}
	e.FormerNames = nil
	if !ours(e) && len(e.OpenedPorts) == 0 {
		m.Record.Endpoint = nil
	}
}

func (m *move) unlistNames() *procedure.Gap {
	spare := m.endpoint.AddedNames
	if ours(m.endpoint) {
		spare = without(spare, []string{m.to.Address.Host})
	}
	if len(spare) == 0 {
		return nil
	}
	return procedure.Do(op.SetCertSANs{Remove: spare}, op.Event{}).Unless(m.oldFrontsGone()).
		Showing("kubeadm-config certSANs", traffic.List(m.kubeadm.CertSANs), traffic.List(without(m.kubeadm.CertSANs, spare)))
}

// oldFrontsGone is the wait of the old names, which go last.
func (m *move) oldFrontsGone() *report.Outcome {
	for _, lb := range m.Balancers {
		if lb.Differs && lb.Cause == report.ByCommit {
			return m.AwaitBalancer(lb, "the changes to balancer "+lb.Name)
		}
	}
	return nil
}

func (m *move) dropNames() *procedure.Gap {
	if len(m.endpoint.FormerNames) == 0 {
		return nil
	}
	if unseen := m.read(world.HostAsk{}, (*snapshot.Machine).ControlPlane); len(unseen) > 0 {
		return procedure.Unseen(m.Snapshot, unseen[0].HostRef(), unseen[0].Host)
	}
	gap := m.reissue(func(node procedure.Member) (_, remove []string) { return nil, m.formerNames(node) })
	if gap == nil {
		return nil
	}
	return gap.Unless(m.oldFrontsGone())
}

// formerNames returns the names of old endpoints that are to leave the node's certificate.
func (m *move) formerNames(node procedure.Member) []string {
	server := node.Host.Kubeadm.APIServer
	return slices.DeleteFunc(without(m.endpoint.FormerNames, without(m.kubeadm.CertSANs, m.endpoint.AddedNames)), func(name string) bool {
		return server == nil || !server.CanIssue || !slices.Contains(server.Names, name) || node.At(name)
	})
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
