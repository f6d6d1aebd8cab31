// Package fit works out where pods could run: on the nodes that there are, and on those that groups would launch.
package fit

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Node is a node that may take pods, with the room that it has left.
type Node struct {
	// Machine is nil for one that is yet to be launched.
	Machine *snapshot.Machine
	facts   *world.Node
	// residents are the pods that take room, if stays says so. They are added up on first use.
	residents []*world.Pod
	stays     func(*world.Pod) bool
	free      world.Resources
	counted   bool
	// unsized nodes take any pod, since their room is not known.
	unsized bool
	// guests are the pods that a Packer has put on it.
	guests []*Pod
	closed bool
}

// Existing returns a machine's node as it will be, with room taken by those of its pods that stay. A nil test means all.
func Existing(s *snapshot.Snapshot, m *snapshot.Machine, stays func(*world.Pod) bool) *Node {
	node := m.Node
	if pool := m.Pool; pool != nil && pool.Can.RelabelsInPlace && pool.Spec != nil && pool.Spec.Owned() {
		node = new(*m.Node)
		node.Labels, node.Taints = maps.Clone(node.Labels), slices.Clone(node.Taints)
		formerOf(s, m.Pool).retemplate(node, &m.Pool.Spec.Template)
	}
	return &Node{Machine: m, facts: node, residents: m.Pods, stays: stays, free: node.Allocatable}
}

func (n *Node) count() {
	if n.counted {
		return
	}
	n.counted, n.free.Other = true, maps.Clone(n.free.Other)
	for _, pod := range n.residents {
		if !pod.Finished && !pod.Terminating() && (n.stays == nil || n.stays(pod)) {
			n.take(&pod.Needs.Requests, 1)
		}
	}
}

// lacks names a resource of which the node has too little, if there is one.
func (n *Node) lacks(r *world.Resources) string {
	n.count()
	short := func(asked, free int64) bool { return asked > 0 && asked > free }
	switch {
	case n.unsized:
		return ""
	case short(r.MilliCPU, n.free.MilliCPU):
		return "CPU"
	case short(r.Memory, n.free.Memory):
		return "memory"
	case short(r.Pods, n.free.Pods):
		return "space under maxPods"
	}
	first := ""
	for name, asked := range r.Other {
		if short(asked, n.free.Other[name]) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (n *Node) take(r *world.Resources, times int64) {
	n.free.MilliCPU -= r.MilliCPU * times
	n.free.Memory -= r.Memory * times
	n.free.Pods -= r.Pods * times
	for name, asked := range r.Other {
		if _, has := n.free.Other[name]; has {
			n.free.Other[name] -= asked * times
		}
	}
}

// Takes reports whether the pod could be scheduled onto the node.
func (n *Node) Takes(pod *Pod) bool { return n.Admits(pod) && n.lacks(pod.requests) == "" }

// Admits is Takes but for room.
func (n *Node) Admits(pod *Pod) bool { return n.welcomes(pod.placement) && n.unreached(pod) == nil }

// Suits is Admits but for taints, which a starting node may yet lose.
func (n *Node) Suits(pod *Pod) bool { return pod.placement.RunsOn(n.facts) && n.unreached(pod) == nil }

func (n *Node) welcomes(p *world.Placement) bool { return n.repellent(p) == "" && p.RunsOn(n.facts) }

func (n *Node) repellent(p *world.Placement) string {
	for _, taint := range n.facts.Taints {
		if taint.Effect != "PreferNoSchedule" && p.Tolerates != nil && !p.Tolerates(taint) {
			return taint.Key + ":" + taint.Effect
		}
	}
	return ""
}

// unreached returns a volume of the pod's that the node cannot have, or nil.
func (n *Node) unreached(pod *Pod) *world.Volume {
	for _, volume := range pod.Volumes {
		if !volume.Reach.RunsOn(n.facts) {
			return volume
		}
	}
	return nil
}
