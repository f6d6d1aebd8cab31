package fit

import (
	"iter"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Packer puts pods on nodes, each on the first that takes it.
type Packer struct {
	nodes     []*Node
	byMachine map[*snapshot.Machine]*Node
	welcoming map[*world.Placement]*shortlist
	// placed lists the node of each placement, for Undo.
	placed []*Node
}

// shortlist holds the nodes that one Placement admits, of the first few that have been tried.
type shortlist struct {
	nodes []*Node
	tried int
}

// Choice narrows and widens the nodes that a Packer may use.
type Choice struct {
	// First is tried before the others, and need not be one of them.
	First *Node
	// Skip leaves machines out.
	Skip func(*snapshot.Machine) bool
}

// NewPacker returns a Packer for those nodes.
func NewPacker(nodes []*Node) *Packer {
	p := &Packer{nodes: nodes, byMachine: map[*snapshot.Machine]*Node{}, welcoming: map[*world.Placement]*shortlist{}}
	for _, node := range nodes {
		p.byMachine[node.Machine] = node
	}
	return p
}

// Place gives a pod its room on some node, and reports whether there was one.
func (p *Packer) Place(pod *Pod, choice Choice) bool {
	for node := range p.candidates(pod, choice) {
		if node.lacks(pod.requests) == "" && node.unreached(pod) == nil {
			node.take(pod.requests, 1)
			node.guests, p.placed = append(node.guests, pod), append(p.placed, node)
			return true
		}
	}
	return false
}

// PlaceAll places every pod or none. It returns the first that fits nowhere, with the reason.
func (p *Packer) PlaceAll(pods []*Pod, choice Choice) *Misfit {
	mark := len(p.placed)
	for _, pod := range pods {
		if !p.Place(pod, choice) {
			misfit := p.Explain(pod, choice)
			p.undo(mark)
			return misfit
		}
	}
	return nil
}

// Try is PlaceAll that leaves the nodes as they were.
func (p *Packer) Try(pods []*Pod, choice Choice) *Misfit {
	defer p.undo(len(p.placed))
	return p.PlaceAll(pods, choice)
}

func (p *Packer) undo(mark int) {
	for _, node := range slices.Backward(p.placed[mark:]) {
		last := len(node.guests) - 1
		node.take(node.guests[last].requests, -1)
		node.guests = node.guests[:last]
	}
	p.placed = p.placed[:mark]
}

// Guests returns the pods that have been placed on a machine.
func (p *Packer) Guests(m *snapshot.Machine) []*Pod {
	if node := p.byMachine[m]; node != nil {
		return node.guests
	}
	return nil
}

// Close keeps any more pods off a machine.
func (p *Packer) Close(m *snapshot.Machine) {
	if node := p.byMachine[m]; node != nil {
		node.closed = true
	}
}

func (c Choice) allows(node *Node) bool {
	return !node.closed && (c.Skip == nil || node.Machine == nil || !c.Skip(node.Machine))
}

// candidates yields the nodes that a pod's selector and tolerations admit. Each Placement is tried on a node once at most.
func (p *Packer) candidates(pod *Pod, choice Choice) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if choice.First != nil && choice.First.welcomes(pod.placement) && !yield(choice.First) {
			return
		}
		list := p.welcoming[pod.placement]
		if list == nil {
			list = &shortlist{}
			p.welcoming[pod.placement] = list
		}
		for i := 0; p.extend(list, pod.placement, i+1); i++ {
			if choice.allows(list.nodes[i]) && !yield(list.nodes[i]) {
				return
			}
		}
	}
}

func (p *Packer) extend(list *shortlist, placement *world.Placement, length int) bool {
	for ; len(list.nodes) < length && list.tried < len(p.nodes); list.tried++ {
		if node := p.nodes[list.tried]; node.welcomes(placement) {
			list.nodes = append(list.nodes, node)
		}
	}
	return len(list.nodes) >= length
}

// Misfit is a pod that fits nowhere.
type Misfit struct {
	*Pod
	Kind   report.FindingKind
	Detail string
}

// Explain goes by the node that came nearest to taking the pod.
func (p *Packer) Explain(pod *Pod, choice Choice) *Misfit {
	var volume *world.Volume
	for node := range p.candidates(pod, choice) {
		volume = node.unreached(pod)
		if volume == nil {
			return &Misfit{pod, report.ByResources, "no node that it may run on will have room for it (too little " + node.lacks(pod.requests) + ")"}
		}
	}
	if volume != nil {
		return &Misfit{pod, report.ByVolume, "no node that it may run on will reach volume " + volume.Name}
	}
	misfit := &Misfit{pod, report.NoNodes, "no node will be left to take pods"}
	// New nodes come last, and their taints are the likelier cause.
	for node := range p.newestFirst(choice) {
		if taint := node.repellent(pod.placement); taint != "" && pod.placement.RunsOn(node.facts) {
			return &Misfit{pod, report.ByTaint, "every node that it selects will have a taint that it does not tolerate, such as " + taint}
		}
		misfit.Kind, misfit.Detail = report.BySelector, "no node will match its node selector and required affinity"
	}
	return misfit
}

func (p *Packer) newestFirst(choice Choice) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if choice.First != nil && !yield(choice.First) {
			return
		}
		for _, node := range slices.Backward(p.nodes) {
			if choice.allows(node) && !yield(node) {
				return
			}
		}
	}
}
