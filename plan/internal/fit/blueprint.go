package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	hostnameLabel = "kubernetes.io/hostname"
	archLabel     = "kubernetes.io/arch"
	zoneLabel     = "topology.kubernetes.io/zone"
	typeLabel     = "node.kubernetes.io/instance-type"
	// unnamed is the name of a node that does not exist yet, which no real one can have.
	unnamed = "(new)"
	// labelTime is how long after it is Ready a node may still be getting labels from its agents.
	labelTime = 5 * time.Minute
)

// Launches imagines the nodes that groups will launch.
type Launches struct {
	*snapshot.Snapshot
	// Caveats say what had to be assumed.
	Caveats []string
	// types and zones hold a node of each instance type and of each zone.
	types, zones map[string]*snapshot.Machine
	blueprints   map[*snapshot.Pool]*blueprint
}

// NewLaunches goes by the nodes of a snapshot.
func NewLaunches(s *snapshot.Snapshot) *Launches {
	l := &Launches{Snapshot: s, types: map[string]*snapshot.Machine{}, zones: map[string]*snapshot.Machine{}, blueprints: map[*snapshot.Pool]*blueprint{}}
	for _, m := range s.Machines {
		if m.Ready() && m.Instance != nil && m.Instance.Type != "" {
			l.types[m.Instance.Type], l.zones[m.Instance.Zone] = m, m
		}
	}
	return l
}

// Successor imagines the node that replaces a machine, in a zone.
func (l *Launches) Successor(m *snapshot.Machine, zone string) *Node {
	return l.blueprintOf(m.Pool).launch(m, zone)
}

// Addition imagines the nth machine of a pool that replaces none. They take the zones by turns.
func (l *Launches) Addition(pool *snapshot.Pool, n int) *Node { return l.blueprintOf(pool).extend(n) }

// Known reports whether there is anything to tell a pool's new nodes by.
func (l *Launches) Known(pool *snapshot.Pool) bool {
	b := l.blueprintOf(pool)
	return b.template != nil || len(b.nodes) > 0
}

func (l *Launches) caveat(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(l.Caveats, text) {
		l.Caveats = append(l.Caveats, text)
	}
}

// blueprint imagines the nodes that a pool will launch, from those that it has and from its template.
type blueprint struct {
	*Launches
	pool *snapshot.Pool
	// template is nil unless we own the group.
	template *spec.Template
	former   former
	nodes    []*snapshot.Machine
	// labelled and tainted count the nodes that have each key. What only some have was put on by hand.
	labelled, tainted map[string]int
}

func (l *Launches) blueprintOf(pool *snapshot.Pool) *blueprint {
	if b := l.blueprints[pool]; b != nil {
		return b
	}
	b := &blueprint{Launches: l, pool: pool, labelled: map[string]int{}, tainted: map[string]int{}}
	l.blueprints[pool] = b
	b.nodes = slices.DeleteFunc(slices.Clone(pool.Machines), func(m *snapshot.Machine) bool { return m.Node == nil || m.Joining() })
	settled := slices.DeleteFunc(slices.Clone(b.nodes), func(m *snapshot.Machine) bool { return !l.Reached(m.Node.CreatedAt.Add(labelTime)) })
	if len(settled) > 0 {
		b.nodes = settled
	}
	for _, m := range b.nodes {
		for key := range m.Node.Labels {
			b.labelled[key]++
		}
		for _, taint := range m.Node.Taints {
			b.tainted[taint.Key+":"+taint.Effect]++
		}
	}
	switch {
	case pool.Spec != nil && pool.Spec.Owned():
		// After a rollback, the group launches what its nodes are, and not what the source says.
		if owned := l.Owned(pool); owned == nil || owned.Bad == nil {
			b.template, b.former = &pool.Spec.Template, formerOf(l.Snapshot, pool)
		}
	case slices.ContainsFunc(b.nodes, func(m *snapshot.Machine) bool { return m.Instance != nil && m.Instance.Behind != "" }):
		l.caveat("another tool keeps the template of group %s, so its new nodes are taken to be like its present ones", pool.Name)
	}
	return b
}

// extend imagines the nth machine that replaces none.
func (b *blueprint) extend(n int) *Node {
	var like *snapshot.Machine
	if len(b.nodes) > 0 {
		like = b.nodes[n%len(b.nodes)]
	}
	var zones []string
	if b.pool.Group != nil {
		zones = b.pool.Group.Zones
	} else {
		zones = slices.Sorted(maps.Keys(b.zones))
		b.caveat("new group %s is taken to span the zones that the cluster has", b.pool.Name)
	}
	if len(zones) == 0 && like != nil && like.Instance != nil {
		return b.launch(like, like.Instance.Zone)
	}
	if len(zones) == 0 {
		return b.launch(like, "")
	}
	return b.launch(like, zones[n%len(zones)])
}

// launch imagines a node in a zone, after one of the group's if it has any.
func (b *blueprint) launch(like *snapshot.Machine, zone string) *Node {
	node := &world.Node{Name: unnamed, Labels: map[string]string{"kubernetes.io/os": "linux"}}
	var pods []*world.Pod
	sizedAs := like
	if like != nil {
		b.inherit(node, like)
		pods = like.Pods
	}
	if b.template != nil {
		sizedAs = b.retype(node, like)
		if like == nil && sizedAs != nil {
			pods = sizedAs.Pods
		}
		b.former.retemplate(node, b.template)
	}
	if g := b.pool.Group; g != nil && len(g.Zones) > 0 && !slices.Contains(g.Zones, zone) {
		zone = g.Zones[0]
	}
	if like == nil || like.Instance == nil || like.Instance.Zone != zone {
		b.rezone(node, like, zone)
	}
	node.Labels[hostnameLabel] = unnamed
	node.Taints = slices.DeleteFunc(node.Taints, b.passing)
	launched := &Node{facts: node, residents: pods, stays: func(pod *world.Pod) bool { return !pod.Workload() }, unsized: sizedAs == nil}
	if sizedAs != nil {
		launched.free = sizedAs.Node.Allocatable
	} else if b.template == nil {
		b.caveat("group %s has no node to go by, so any pod is taken to fit on its new ones", b.pool.Name)
	}
	return launched
}

func (b *blueprint) inherit(node *world.Node, like *snapshot.Machine) {
	for key, value := range like.Node.Labels {
		if b.labelled[key] >= len(b.nodes) {
			node.Labels[key] = value
		}
	}
	for _, taint := range like.Node.Taints {
		// A taint that the node's own pods do not tolerate came after them, and so not from its launch.
		later := slices.ContainsFunc(like.Pods, func(pod *world.Pod) bool { return pod.Workload() && !pod.Needs.Placement.Tolerates(taint) })
		if b.tainted[taint.Key+":"+taint.Effect] >= len(b.nodes) && !later {
			node.Taints = append(node.Taints, taint)
		}
	}
}

// retype gives the node the template's instance type, and returns a machine of that size, or nil.
func (b *blueprint) retype(node *world.Node, like *snapshot.Machine) *snapshot.Machine {
	types := b.template.InstanceTypes
	if like != nil && like.Instance != nil && (slices.Contains(types, like.Instance.Type) || b.pool.Can.FixedTypes) {
		return like
	}
	node.Labels[typeLabel], node.Labels["beta.kubernetes.io/instance-type"] = types[0], types[0]
	sample := b.types[types[0]]
	if sample == nil {
		b.caveat("no node is a %s, so its size and architecture are unknown, and any pod is taken to fit on those of group %s", types[0], b.pool.Name)
		if node.Labels[archLabel] == "" {
			node.Labels[archLabel] = "amd64"
		}
		return nil
	}
	node.Labels[archLabel] = sample.Node.Labels[archLabel]
	return sample
}

// rezone also changes the labels by which storage drivers name the zone.
func (b *blueprint) rezone(node *world.Node, like *snapshot.Machine, zone string) {
	located := func(key string) bool {
		return strings.HasPrefix(key, "topology.") || strings.HasPrefix(key, "failure-domain.")
	}
	for key, value := range node.Labels {
		if like != nil && like.Instance != nil && value == like.Instance.Zone {
			node.Labels[key] = zone
		} else if located(key) {
			delete(node.Labels, key)
		}
	}
	if sample := b.zones[zone]; sample != nil {
		for key, value := range sample.Node.Labels {
			if located(key) {
				node.Labels[key] = value
			}
		}
	}
	node.Labels[zoneLabel] = zone
}

// passing reports whether a taint is one that a healthy new node loses, or never has.
func (b *blueprint) passing(taint world.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || taint.Startup() ||
		slices.ContainsFunc(b.Source.NodeLifecycles, func(l spec.NodeLifecycle) bool {
			return l.Spec.Readiness.Lifts(taint.Key)
		})
}
