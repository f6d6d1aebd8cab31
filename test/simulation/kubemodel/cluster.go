// Package kubemodel is as much of Kubernetes as nodetide can observe, on a virtual clock and for one
// goroutine. A conformance test holds its answers to those of a real API server.
package kubemodel

import (
	"slices"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// UID is that of the kube-system namespace.
const UID = "6f1f3c1e-8a4b-4c55-9d0e-2b7a1c9e5f10"

// Cluster implements reconcile.Cluster. The facts that it hands out are replaced, never edited.
type Cluster struct {
	// Jobs holds those that nodetide has started, in order.
	Jobs []*StartedJob
	// Deprecated is what the API server's metric says. Set it before it is asked for.
	Deprecated []world.DeprecatedAPI
	// Server is where the daemon reaches the API. It is zero for the kubernetes Service.
	Server world.Address
	// Behind makes the facts say that a watch is broken.
	Behind bool
	// Leaderless stops the controller manager's work on cordons and workloads.
	Leaderless bool
	// KubeletClock is how far ahead the times in pods' statuses are.
	KubeletClock time.Duration
	// KeepTerminatedNodes leaves out the cloud controller manager.
	KeepTerminatedNodes bool
	// VolumesForbidden takes away the right to read PersistentVolumes.
	VolumesForbidden bool
	// MilliCPU is what each node that registers from now on has for pods.
	MilliCPU int64
	// NodePools holds the limits of each Karpenter NodePool, as JSON.
	NodePools map[string]string
	// NodePoolOriginals holds nodetide's annotation on each.
	NodePoolOriginals map[string]*state.Original
	// Grace is the silence after which a Node is marked Unknown, and Tolerations are what admission gives new pods.
	Grace       time.Duration
	Tolerations world.PodTolerations
	// Aside holds the damaged state that was copied.
	Aside []string
	// Output is that of the script that failed last.
	Output string
	// Events holds what was announced.
	Events []op.Event
	// OnWrite runs after each write that came through the reconciler's interface has taken effect.
	OnWrite func(what string)
	// LoseReply, if it returns true, turns the reply to a write into an error.
	LoseReply func() bool

	now      func() time.Time
	revision int
	next     time.Time
	// nodes are sorted by name.
	nodes      []*node
	registered map[string]bool
	pods       []*pod
	workloads  []*Workload
	volumes    []*attachment
	kubeadm    *Kubeadm
	stored     store
	query      world.ClusterQuery
	facts      world.Cluster
	factsAt    int
}

// New returns an empty cluster.
func New(now func() time.Time) *Cluster {
	return &Cluster{
		now: now, revision: 1, registered: map[string]bool{}, NodePoolOriginals: map[string]*state.Original{}, OnWrite: func(string) {}, LoseReply: func() bool { return false },
		Grace: 40 * time.Second, Tolerations: world.PodTolerations{Bounded: true, NotReady: 300, Unreachable: 300},
	}
}

// Revision rises with every change that a watch would show.
func (c *Cluster) Revision() int { return c.revision }

func (c *Cluster) bump() string {
	c.revision++
	return strconv.Itoa(c.revision)
}

// stamp is the time as Kubernetes stores it.
func (c *Cluster) stamp() time.Time { return c.now().Truncate(time.Second) }

// Step runs the controllers until they have nothing more to do now.
func (c *Cluster) Step() {
	for before := 0; before != c.revision; {
		before, c.next = c.revision, time.Time{}
		c.runNodes()
		c.runPods()
		c.runWorkloads()
		c.runScheduler()
		c.runKarpenter()
		c.runVolumes()
		c.runKubeadm()
	}
}

// NextEvent returns when Step next has something to do, or zero.
func (c *Cluster) NextEvent() time.Time { return c.next }

func (c *Cluster) due(t time.Time) bool {
	if !t.After(c.now()) {
		return true
	}
	if c.next.IsZero() || t.Before(c.next) {
		c.next = t
	}
	return false
}

// Facts returns the cluster as it is.
func (c *Cluster) Facts() world.Cluster {
	if c.factsAt != c.revision {
		c.facts, c.factsAt = c.snapshot(), c.revision
	}
	c.facts.Server, c.facts.Behind = c.Server, c.Behind
	return c.facts
}

func (c *Cluster) snapshot() world.Cluster {
	facts := world.Cluster{
		UID: UID, Pods: map[string][]*world.Pod{}, PDBs: map[string][]*world.PDB{},
		DaemonSets: map[string]*world.DaemonSet{}, Attachments: map[string][]string{}, Extras: c.extras(),
	}
	for _, n := range c.nodes {
		facts.Nodes = append(facts.Nodes, new(n.Node))
	}
	for _, p := range c.pods {
		if p.Node == "" {
			facts.Unscheduled = append(facts.Unscheduled, new(p.Pod))
		} else {
			facts.Pods[p.Node] = append(facts.Pods[p.Node], new(p.Pod))
		}
	}
	for _, w := range c.workloads {
		if w.MinAvailable > 0 {
			facts.PDBs[w.Namespace] = append(facts.PDBs[w.Namespace], c.budgetOf(w))
		}
		if w.Kind == DaemonSet {
			facts.DaemonSets[w.Namespace+"/"+w.Name] = &world.DaemonSet{RunsOn: w.selects, Tolerates: func(world.Taint) bool { return !w.Intolerant }}
		}
	}
	for _, a := range c.volumes {
		facts.Attachments[a.node] = append(facts.Attachments[a.node], a.volume)
		if n := first(facts.Nodes, func(n *world.Node) bool { return n.Name == a.node }); n != nil && a.user.goneAt.IsZero() {
			n.Mounts++
		}
	}
	return facts
}

func first[T any](items []*T, match func(*T) bool) *T {
	if at := slices.IndexFunc(items, match); at >= 0 {
		return items[at]
	}
	return nil
}

// Blind never fails: the model has no permissions.
func (c *Cluster) Blind() error { return nil }
