package hostmodel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const staticPodTime = 20 * time.Second

// Tune writes the settings, and restarts what reads them.
func (m *Machine) Tune(tuning state.Tuning) { m.Tuning.Written, m.Tuning.Running = tuning, tuning }

func (m *Machine) restartingAPI() bool {
	return (m.edit != nil && m.edit.stopsAPI) || m.runsKubeadm() || !m.apiBackAt.IsZero()
}

func (m *Machine) setFlags(o op.SetStaticPodFlags) *edit {
	if m.API == nil {
		return refused(errors.New("there is no such static pod"))
	}
	before, isAPI := m.Tuning, o.Component == op.APIServer
	m.Tuning.Written, m.Tuning.Running = kubemodel.WithFlags(before.Written, o.Flags), kubemodel.WithFlags(before.Running, o.Flags)
	return &edit{takes: staticPodTime, disrupts: true, stopsAPI: isAPI, undo: func() { m.Tuning = before }, check: func() error {
		if isAPI && m.API.Sick {
			return errors.New("the API server is not ready")
		}
		return nil
	}}
}

func (m *Machine) setKubelet(o op.SetKubelet) *edit {
	before := m.Tuning
	if before.Pinned == "" {
		m.Tuning.Written.Kubelet, m.Tuning.Running.Kubelet = o.Tuning, o.Tuning
	}
	return &edit{takes: kubeletTime, disrupts: true, undo: func() { m.Tuning = before }, check: func() error { return nil }}
}

// followControlPlane makes the first control node that is up the leader, and the server that admits pods.
func (n *Network) followControlPlane() {
	k := n.cluster.Kubeadm()
	at := slices.IndexFunc(n.machines, func(m *Machine) bool { return m.API != nil && m.Node != "" && !m.Down })
	if k == nil || k.MinorVersion == 0 || at < 0 {
		return
	}
	leader := replica("", n.machines[at].Tuning.Running, k.MinorVersion)
	n.cluster.Grace = leader.Grace
	n.cluster.Tolerations = world.PodTolerations{Bounded: true, NotReady: int32(leader.NotReady.Seconds()), Unreachable: int32(leader.Unreachable.Seconds())}
}

// Timings is what the checker is to judge. The durable copy counts, since a node may join from it at any time.
func (n *Network) Timings() (truth invariant.Timings) {
	k := n.cluster.Kubeadm()
	if k == nil || k.MinorVersion == 0 {
		return truth
	}
	const joiner = "a node that joins"
	truth.Replicas, truth.Kubelets = []invariant.Replica{replica(joiner, k.Tuning, k.MinorVersion)}, []invariant.Kubelet{kubelet(joiner, k.Tuning.Kubelet)}
	for _, m := range n.machines {
		if m.Node == "" || m.Down {
			continue
		}
		truth.Kubelets = append(truth.Kubelets, kubelet(m.Node, m.Tuning.Running.Kubelet))
		if m.API != nil {
			r := replica(m.Node, m.Tuning.Running, k.MinorVersion)
			r.Restarting, r.Balancer = m.restartingAPI(), n.sharedBy(m)
			truth.Replicas = append(truth.Replicas, r)
		}
	}
	return truth
}

// sharedBy names an nginx of nodetide's at the endpoint that sends to the machine's API server and has another.
// One that the endpoint has left is being taken down, and spares nobody anything by a withdrawal.
func (n *Network) sharedBy(server *Machine) string {
	endpoint := n.cluster.Kubeadm().Endpoint
	for _, m := range n.machines {
		for name, file := range m.Nginx.running() {
			servers := file[fmt.Sprint(endpoint.Port, "/tcp")]
			if !m.Down && !m.Nginx.released[name] && slices.Contains(n.resolve(endpoint.Host), m.IP) &&
				slices.Contains(servers, world.Address{Host: server.IP, Port: APIPort}) && len(servers) > 1 {
				return "nginx on " + m.IP
			}
		}
	}
	return ""
}

func duration(text string, unset time.Duration) time.Duration {
	if parsed, err := time.ParseDuration(text); err == nil {
		return parsed
	}
	return unset
}

func replica(node string, tuning state.Tuning, minorVersion int) invariant.Replica {
	grace := 50 * time.Second
	if minorVersion < 32 {
		grace = 40 * time.Second
	}
	return invariant.Replica{Node: node, Patience: invariant.Patience{
		Grace:    duration(tuning.Grace, grace),
		NotReady: duration(tuning.NotReadySeconds+"s", 5*time.Minute), Unreachable: duration(tuning.UnreachableSeconds+"s", 5*time.Minute),
	}}
}

func kubelet(node string, tuning state.KubeletTuning) invariant.Kubelet {
	return invariant.Kubelet{
		Node: node, Status: cmp.Or(duration(tuning.UpdateFrequency, 0), 10*time.Second), Lease: cmp.Or(duration(tuning.LeaseSeconds+"s", 0), 40*time.Second),
	}
}
