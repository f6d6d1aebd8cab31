// Package hostmodel is as much of machines and of the network between them as nodetide can observe,
// on a virtual clock. Tests may change its exported fields between steps.
package hostmodel

import (
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// APIPort is where every API server listens.
const APIPort = 6443

// Network implements reconcile.Hosts. Every Node and every running instance has a machine in it.
type Network struct {
	// Records holds the IP addresses of each name.
	Records map[string][]string
	// Closed holds the ports that a firewall shuts, by IP address.
	Closed map[world.Address]bool
	// Outside returns the targets of a balancer that runs on no machine here, if there is one at the address.
	Outside func(world.Address) (targets []world.Address, exists bool)

	// Sleep holds up a caller for a while. It returns false if the caller's process has ended meanwhile.
	Sleep func(time.Duration) bool
	// OnWrite runs once an edit has begun, and OnEnd once it has been kept or put back.
	OnWrite, OnEnd func(what string)
	// OnDisrupt runs when nodetide starts what no pod should meet, and OnPower when a reboot has changed Down.
	OnDisrupt func(node, what string)
	OnPower   func(*Machine)

	// OnRestart runs when it starts to change a kubelet.
	OnRestart func(node string)
	// Members are etcd's, and Leader is the ID of one.
	Members []*Member
	Leader  string

	membersMade int
	cluster     *kubemodel.Cluster
	now         func() time.Time
	machines    []*Machine
	// reading lets a preview read machines side by side.
	reading sync.Mutex
}

// Machine is one host.
type Machine struct {
	IP string
	// Node is empty while it is no node of the cluster.
	Node string
	// Down machines serve nothing. Unreachable ones work, but take no commands.
	Down, Unreachable bool
	// Flaw, if set, is why every edit fails its check.
	Flaw string
	// Reads counts how often it was read.
	Reads int

	System
	Software
	Nginx Nginx
	// Kubeconfigs holds the server of each, by file name.
	Kubeconfigs map[string]world.Address
	// API is nil but on a control node.
	API    *APIServer
	Tuning world.HostTuning

	// gone machines were instances that have ended.
	gone, cutOff, leftEtcd bool
	edit                   *edit
	failure                *edit
}

// New returns a network that has the cluster's nodes in it from the first Step.
func New(cluster *kubemodel.Cluster, now func() time.Time) *Network {
	return &Network{
		Records: map[string][]string{}, Closed: map[world.Address]bool{}, cluster: cluster, now: now,
		Outside: func(world.Address) ([]world.Address, bool) { return nil, false },
	}
}

// Add returns the machine at an IP address, making it if need be.
func (n *Network) Add(ip string) *Machine {
	if n.Machine(ip) == nil {
		n.machines = append(n.machines, &Machine{IP: ip, System: System{Booted: n.now(), Files: map[string]bool{}, runs: map[string]world.ScriptRun{}, revisions: map[string]string{}}, Nginx: Nginx{released: map[string]bool{}}})
	}
	return n.Machine(ip)
}

// Machine returns the one with that IP address or Node, or nil.
func (n *Network) Machine(key string) *Machine {
	if at := slices.IndexFunc(n.machines, func(m *Machine) bool { return m.IP == key || m.Node == key }); at >= 0 {
		return n.machines[at]
	}
	return nil
}

// Machines returns those that have not ended.
func (n *Network) Machines() []*Machine {
	return slices.DeleteFunc(slices.Clone(n.machines), func(m *Machine) bool { return m.gone })
}

// FollowCloud starts and ends the machines of instances.
func (n *Network) FollowCloud(instances []awssim.Instance) {
	for _, instance := range instances {
		if m := n.Machine(instance.PrivateIP); m != nil && instance.End != "" {
			m.Down, m.gone = true, true
		} else if m != nil && instance.Reboots > m.cloudReboots {
			m.cloudReboots = instance.Reboots
			n.Reboot(m)
			n.OnDisrupt(m.Node, "reboot instance "+instance.ID)
		} else if instance.Booted && instance.State == awssim.Running {
			n.Add(instance.PrivateIP)
		}
	}
}

// Step joins new nodes, ends the edits that are due, and silences each kubelet that cannot reach the API.
// It reports whether a node has joined or left, or a machine's work has moved on.
func (n *Network) Step() (changed bool) {
	registered := map[string]bool{}
	for _, node := range n.cluster.Facts().Nodes {
		registered[node.Name] = true
		if m := n.Add(node.Addresses[0]); m.Node == "" {
			n.join(m, node)
			if n.cluster.Kubeadm() != nil {
				n.install(m)
			}
			n.cluster.EditNode(node.Name, func(node *world.Node) { node.BootID = m.bootID() })
			changed = true
		}
	}
	for _, m := range n.machines {
		if m.Node != "" && !registered[m.Node] {
			m.Node, changed = "", true
		}
		if m.edit != nil && !m.edit.ends.After(n.now()) {
			n.endEdit(m)
		}
		for !m.gone && n.stepSystem(m) {
			changed = true
		}
	}
	changed = n.stepEtcd() || changed
	reach := map[world.Address]world.Reach{}
	for _, m := range n.Machines() {
		n.followKubelet(m, reach)
	}
	n.followControlPlane()
	return changed
}

// NextEvent returns when Step next has something to do, or zero.
func (n *Network) NextEvent() (next time.Time) {
	for _, member := range n.Members {
		if next.IsZero() || (!member.votesAt.IsZero() && member.votesAt.Before(next)) {
			next = member.votesAt
		}
	}
	for _, m := range n.machines {
		for _, at := range m.nextEvents() {
			if (!m.gone || (m.edit != nil && at.Equal(m.edit.ends))) && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return next
}
