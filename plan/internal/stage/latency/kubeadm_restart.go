package latency

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func serves(node procedure.Member) bool { return node.Host.Kubeadm.APIServer.Ready }

// restartNext edits one replica, while every other API server is well. It returns nil when none has an edit.
func (k *kubeadm) restartNext(component op.Component, replicas []procedure.Member) *procedure.Gap {
	// One that is unwell goes first: the edit may be its cure, and no other can be spared.
	at := slices.IndexFunc(replicas, func(node procedure.Member) bool { return node.Edit != nil && !serves(node) })
	if at < 0 {
		at = slices.IndexFunc(replicas, func(node procedure.Member) bool { return node.Edit != nil })
	}
	if at < 0 {
		return nil
	}
	if held := procedure.Sweep(k.Snapshot, replicas, 1, time.Time{}, ""); !held.Writes() {
		return held
	}
	node := replicas[at]
	for _, other := range replicas {
		if serves(node) && !serves(other) {
			return procedure.Await("the API server of "+other.Name()+" to be ready", "check its etcd and API server pods").Then(func() { k.AwaitHost(other.HostRef()) })
		}
	}
	gap := procedure.Edit(k.Snapshot, node.Host, node.Edit, node.Event("Reconfigured", "done: "+node.Edit.String()))
	if component != op.APIServer || !k.api.Balanced {
		return gap
	}
	switch withdrawn := k.record.Withdrawn; {
	case withdrawn != "" && withdrawn != node.Name():
		return k.rejoin()
	case k.api.Unsteady != "" && (withdrawn != "" || serves(node)):
		gap = procedure.Await(k.api.Unsteady, "see the balancer's change").Within(time.Hour)
	case withdrawn == "":
		gap = procedure.Hold(report.Do("take " + node.Name() + " out of the balancers")).Then(func() {
			k.record.Withdrawn, k.record.Waiting = node.Name(), state.Waiting{}
		})
	}
	return gap.Then(func() { k.restarting = node.Name() })
}

func (k *kubeadm) rejoin() *procedure.Gap {
	if k.record.Withdrawn == "" {
		return nil
	}
	return procedure.Hold(report.Do("put " + k.record.Withdrawn + " back in the balancers")).Then(func() { k.record.Withdrawn = "" })
}

// release puts a node back in the balancers once it serves and no restart of it is at hand, whatever else the hop waits for.
func (k *kubeadm) release() {
	reading := slices.ContainsFunc(k.unseen, func(node procedure.Member) bool { return node.Host == nil })
	for _, node := range k.control {
		if node.Name() == k.record.Withdrawn && node.Name() != k.restarting && !node.Host.Busy && serves(node) && !reading {
			k.record.Withdrawn = ""
		}
	}
}

// showOutage says which clients lose the API while a control node's server restarts.
func (k *kubeadm) showOutage(gap *procedure.Gap) {
	control := slices.DeleteFunc(slices.Clone(k.Machines), func(m *snapshot.Machine) bool { return !m.ControlPlane() })
	nodeAt := func(endpoint world.Address) int {
		return slices.IndexFunc(control, func(m *snapshot.Machine) bool { return m.At(endpoint.Host) && endpoint.Port == k.apiPort(m) })
	}
	// A move goes first, unless it cannot begin yet.
	at := nodeAt(k.api.Goal)
	if at < 0 {
		at = nodeAt(k.stored.Endpoint)
	}
	switch {
	case len(control) == 1:
		gap.Showing("API", "up", "down while the only API server restarts")
	case at >= 0:
		gap.Showing("API", "up", "down at the endpoint while "+control[at].Name()+" restarts its API server")
	case !k.api.Balanced:
		gap.Showing("API", "up", "each server restarts in turn, without being taken out of what fronts it")
	}
}

// apiPort is where a control node's own server listens. Another port there is a balancer's.
func (k *kubeadm) apiPort(m *snapshot.Machine) int {
	const usual = 6443
	if at := slices.IndexFunc(k.control, func(node procedure.Member) bool { return node.Machine == m }); at >= 0 {
		return k.control[at].Host.Kubeadm.APIServer.Address.Port
	}
	return usual
}
