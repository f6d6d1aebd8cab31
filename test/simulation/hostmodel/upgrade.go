package hostmodel

import (
	"cmp"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// upgradeTime is how long kubeadm takes over a control node, whose API server is down meanwhile.
const upgradeTime = 90 * time.Second

// Software is what a node has of Kubernetes.
type Software struct {
	// Kubeadm is the version that is installed, and Snapshots are the files of etcd's that it holds.
	Kubeadm   string
	Snapshots []string
	// Fails holds the steps that do, each of which leaves the node as it was.
	Fails map[op.UpgradeAction]bool
	// Upgrade and Expiries are what a reading finds.
	Upgrade  world.HostUpgrade
	Expiries map[string]time.Time
}

// Install has kubeadm-config, and every node there is and that joins, at one release.
func (n *Network) Install(version string) {
	n.cluster.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Version, k.MinorVersion = version, world.MinorOf(version) })
	for _, m := range n.machines {
		if m.Node != "" {
			n.install(m)
		}
	}
	for _, member := range n.Members {
		member.votesAt = time.Time{}
	}
}

func (n *Network) install(m *Machine) {
	version := n.cluster.Kubeadm().Version
	if version == "" {
		return
	}
	m.Kubeadm, m.Fails = version, map[op.UpgradeAction]bool{}
	n.cluster.EditNode(m.Node, func(node *world.Node) { node.Kubelet = cmp.Or(node.Kubelet, "v"+version) })
	if m.API != nil {
		m.API.Version = version
		n.joinEtcd(m)
	}
}

func (m *Machine) runsKubeadm() bool {
	return m.running != nil && (m.running.Own.Action == op.UpgradeFirst || m.running.Own.Action == op.UpgradeNext)
}

func (n *Network) controlPlaneFacts(m *Machine) world.HostControlPlane {
	if m.API == nil {
		return world.HostControlPlane{Etcd: world.Etcd{Read: world.NotThere()}}
	}
	facts := world.HostControlPlane{Ready: m.kubeadmFacts().APIServer.Ready, Etcd: n.etcdFacts(m), Expiries: m.Expiries}
	if !m.restartingAPI() && m.kubeletAt.IsZero() {
		facts.Version = m.API.Version
	}
	return facts
}

func (n *Network) beginStep(m *Machine, step op.UpgradeStep) (takes time.Duration) {
	switch step.Action {
	case op.UpgradeFirst, op.UpgradeNext:
		return upgradeTime
	case op.UpgradeKubelet:
		n.OnRestart(m.Node)
	}
	return 3 * scriptTime
}

// endStep does as kubeadm does: `upgrade node` goes to the version in kubeadm-config, and both write the files anew from the ConfigMaps.
func (n *Network) endStep(m *Machine, step op.UpgradeStep) (status int, output string) {
	k := n.cluster.Kubeadm()
	if m.Fails[step.Action] {
		return 1, "the " + string(step.Action) + " step failed"
	}
	switch step.Action {
	case op.Fetch:
		m.Kubeadm = step.Version
	case op.SaveEtcd:
		m.Snapshots = append(m.Snapshots, step.File)
	case op.UpgradeFirst:
		n.cluster.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Version, k.MinorVersion = step.Version, world.MinorOf(step.Version) })
		fallthrough
	case op.UpgradeNext:
		m.API.Version, m.Upgrade = k.Version, world.HostUpgrade{}
		m.Tune(k.Tuning)
	case op.UpgradeKubelet:
		if m.API == nil {
			m.Tune(state.Tuning{Kubelet: k.Tuning.Kubelet})
		}
		n.cluster.EditNode(m.Node, func(node *world.Node) { node.Kubelet = "v" + step.Version })
	}
	return 0, ""
}

// APIServers returns the minor version of each, by node. One that kubeadm is at work on counts as both.
func (n *Network) APIServers() map[string]int {
	minors := map[string]int{}
	for _, m := range n.Machines() {
		if m.API == nil || m.API.Version == "" || m.Node == "" {
			continue
		}
		minors[m.Node] = world.MinorOf(m.API.Version)
		if m.runsKubeadm() {
			minors[m.Node+" after kubeadm"] = world.MinorOf(m.running.Own.Version)
		}
	}
	return minors
}

// NewKubelets returns the version that each node which is being given one will have.
func (n *Network) NewKubelets() map[string]string {
	versions := map[string]string{}
	for _, m := range n.Machines() {
		if m.running != nil && m.running.Own.Action == op.UpgradeKubelet {
			versions[m.Node] = m.running.Own.Version
		}
	}
	return versions
}
