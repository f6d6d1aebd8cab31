package controllermodel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
)

const (
	nodePools, nodeClaims = "nodepools", "nodeclaims"

	poolLabel      = "karpenter.sh/nodepool"
	hashAnnotation = "karpenter.sh/nodepool-hash"
	classGroup     = "karpenter.model.test"

	// validationTime is how long a node must have been free to go before Karpenter disrupts it.
	validationTime = 15 * time.Second
)

type budget struct {
	Nodes   string   `json:"nodes"`
	Reasons []string `json:"reasons"`
}

// Pool is a NodePool that leaves drift to nodetide.
type Pool struct {
	Name, Image string
	// Nodes is how many it starts with, and keeps if it is Static.
	Nodes  int
	Static bool
}

// AddPool adds one. Its machines come in their own time.
func (m *Model) AddPool(spec Pool) {
	pool := &object{ObjectMeta: metav1.ObjectMeta{Name: spec.Name, Annotations: map[string]string{}}}
	pool.Spec.Disruption.Budgets = []budget{{Nodes: "0", Reasons: []string{"Drifted"}}}
	class := &pool.Spec.Template.Spec.NodeClassRef
	class.Group, class.Kind, class.Name = classGroup, "ModelNodeClass", spec.Name
	if spec.Static {
		pool.Spec.Replicas = &spec.Nodes
	}
	pool.Spec.Limits = ownLimits(pool)
	m.add("modelnodeclasses", &object{ObjectMeta: metav1.ObjectMeta{Name: spec.Name}}, nil)
	m.add(nodePools, pool, nil)
	m.SetImage(spec.Name, spec.Image)
	for range spec.Nodes {
		m.provision(pool)
	}
}

func ownLimits(pool *object) map[string]string {
	if pool.Spec.Replicas != nil {
		return nil
	}
	return map[string]string{"memory": "1Ti"}
}

func (m *Model) provision(pool *object) {
	m.launchClaim(m.add(nodeClaims, &object{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{poolLabel: pool.Name}, Annotations: map[string]string{hashAnnotation: pool.Annotations[hashAnnotation]},
	}}, pool))
}

func (m *Model) launchClaim(claim *object) {
	m.launch(claim, "karpenter", claim.Labels[poolLabel], claim.Annotations[hashAnnotation])
}

func (m *Model) setCondition(o *object, kind string) {
	if meta.SetStatusCondition(&o.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, ObservedGeneration: o.Generation, LastTransitionTime: o.CreationTimestamp}) {
		m.touch(o)
	}
}

func (m *Model) staying(pool *object) []*object {
	return slices.DeleteFunc(m.owned(nodeClaims, pool), func(o *object) bool { return o.DeletionTimestamp != nil })
}

func (m *Model) runPools() {
	for _, pool := range m.list(nodePools, nil) {
		m.setCondition(pool, "Ready")
		for _, claim := range m.staying(pool) {
			if node := m.node(claim); (node != nil && node.Deleting()) || (m.NoCapacity && !m.serverOf(claim).registered) {
				m.end(claim, invariant.Lost)
			}
		}
		if pool.Spec.Replicas != nil {
			m.runStatic(pool)
		} else {
			m.runDynamic(pool)
		}
	}
}

// runStatic replaces a NodeClaim as soon as it is deleted, and picks the oldest when it has too many.
func (m *Model) runStatic(pool *object) {
	staying := m.staying(pool)
	limit, err := strconv.Atoi(pool.Spec.Limits["nodes"])
	if len(staying) < *pool.Spec.Replicas && (err != nil || len(m.owned(nodeClaims, pool)) < limit) && !m.NoCapacity {
		m.provision(pool)
	}
	for _, claim := range staying[:max(0, len(staying)-*pool.Spec.Replicas)] {
		m.end(claim, invariant.ScaledIn)
	}
}

func (m *Model) runDynamic(pool *object) {
	starting, leaving := false, len(m.staying(pool)) < len(m.owned(nodeClaims, pool))
	for _, claim := range m.staying(pool) {
		node := m.node(claim)
		starting = starting || node == nil || node.NeverReady()
	}
	waits := func(pod *world.Pod) bool {
		return pod.Workload() && m.due(pod.CreatedAt.Add(time.Second)) && pod.Needs.Placement.RunsOn(&world.Node{Labels: map[string]string{"group": pool.Name}})
	}
	if !starting && !m.NoCapacity && pool.Spec.Limits["cpu"] != "0" && slices.ContainsFunc(m.kube.Facts().Unscheduled, waits) {
		m.provision(pool)
	}
	for _, claim := range m.staying(pool) {
		s, node := m.serverOf(claim), m.node(claim)
		if !m.Consolidates || node == nil || !node.Ready || node.Annotations["karpenter.sh/do-not-disrupt"] == "true" || slices.ContainsFunc(m.kube.Facts().Pods[node.Name], (*world.Pod).Workload) {
			s.emptySince = time.Time{}
			continue
		}
		s.emptySince = cmp.Or(s.emptySince, m.now())
		// Its own budget is one node, and counts no cordon.
		if m.due(s.emptySince.Add(validationTime)) && !leaving {
			m.OnDisrupt(node.Name)
			m.kube.EditNode(node.Name, func(n *world.Node) {
				n.Taints = append(n.Taints, world.Taint{Key: "karpenter.sh/disrupted", Effect: "NoSchedule"})
			})
			m.end(claim, invariant.Lost)
			leaving = true
		}
	}
}

// heldFor reports whether a NodeClaim is marked to leave, or a static pool's limit has been lowered for that.
func (m *Model) heldFor(s *server) bool {
	pool := m.find(nodePools, s.group)
	return s.of.Annotations["nodetide.dev/removal"] != "" || (pool != nil && strings.Contains(pool.Annotations["nodetide.dev/hold"], strconv.Quote(string(s.of.UID))))
}

func (m *Model) truthOfPool(pool *object) invariant.Group {
	staying := slices.DeleteFunc(m.staying(pool), func(claim *object) bool { return m.heldFor(m.serverOf(claim)) })
	g := invariant.Group{Name: pool.Name, Max: invariant.Unlimited, Desired: len(staying), OnDemand: pool.Spec.Replicas == nil}
	if pool.Spec.Limits["cpu"] == "0" {
		g.Max = g.Desired
	}
	if !g.OnDemand {
		g.Desired = *pool.Spec.Replicas
		if limit, err := strconv.Atoi(pool.Spec.Limits["nodes"]); err == nil {
			g.Desired = min(g.Desired, limit)
		}
	}
	return g
}
