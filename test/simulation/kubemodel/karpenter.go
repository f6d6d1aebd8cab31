package kubemodel

import (
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// NodePoolLabel names a node's Karpenter NodePool. Karpenter launches nodes only for the pods that select it.
const NodePoolLabel = "karpenter.sh/nodepool"

const karpenterFinalizer, karpenterTaint = "karpenter.sh/termination", "karpenter.sh/disrupted"

// karpenterRuns takes Karpenter to run outside the cluster, unless there is a workload of that name.
func (c *Cluster) karpenterRuns() bool {
	w := first(c.workloads, func(w *Workload) bool { return w.Name == "karpenter" })
	return w == nil || c.ReadyPods(w) > 0
}

// provision launches a node for a pod that has nowhere to run, unless one is on its way.
func (c *Cluster) provision(w *Workload) {
	pool := w.NodeSelector[NodePoolLabel]
	limits, exists := c.NodePools[pool]
	coming := slices.ContainsFunc(c.nodes, func(n *node) bool { return n.Labels[NodePoolLabel] == pool && !n.Ready })
	if exists && c.karpenterRuns() && !coming && !strings.Contains(limits, `"0"`) {
		c.AddNode(world.Node{Name: pool + "-" + c.bump(), CreatedAt: c.stamp(), Labels: map[string]string{NodePoolLabel: pool}, Finalizers: []string{karpenterFinalizer}})
	}
}

// runKarpenter drains each of its Nodes that is deleted, and then lets it go.
func (c *Cluster) runKarpenter() {
	if !c.karpenterRuns() {
		return
	}
	for _, n := range slices.Clone(c.nodes) {
		if !n.Deleting() || !slices.Contains(n.Finalizers, karpenterFinalizer) {
			continue
		}
		if !n.HasTaint(karpenterTaint) {
			c.EditNode(n.Name, func(n *world.Node) {
				n.Taints = append(n.Taints, world.Taint{Key: karpenterTaint, Effect: "NoSchedule"})
			})
		}
		empty := true
		for _, p := range c.pods {
			if p.Node != n.Name || !p.Workload() {
				continue
			}
			empty = false
			if c.evictable(p) {
				c.terminate(p)
			}
		}
		if empty {
			c.EditNode(n.Name, func(n *world.Node) {
				n.Finalizers = slices.DeleteFunc(n.Finalizers, func(name string) bool { return name == karpenterFinalizer })
			})
		}
	}
}

func (c *Cluster) setLimits(o op.SetLimits) error {
	if _, exists := c.NodePools[o.Ref.Name]; !exists {
		return op.Stale("%s is gone", o.Ref)
	}
	c.NodePools[o.Ref.Name] = o.JSON
	c.NodePoolOriginals[o.Ref.Name] = o.Original
	if o.Original == nil {
		delete(c.NodePoolOriginals, o.Ref.Name)
	}
	c.bump()
	return nil
}
