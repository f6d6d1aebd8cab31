package turndown

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const zeroLimits = `{"cpu":"0"}`

// limitNodePools keeps Karpenter from launching nodes, and reports whether it is so.
func (n *night) limitNodePools() (done bool) {
	done = true
	for _, name := range n.spec.KarpenterNodePools {
		ref := snapshot.NodePool(name)
		pool, change := n.World.Cluster.Extras.Objects[ref], n.change("limit", report.Update, objectOf(ref), n.times.why)
		switch {
		case pool.Read.Problem != "":
			done = false
			n.add(change.With(report.Block("%s", pool.Read.Problem)))
		case !pool.Exists:
			n.wants.Note("Turndown %s: there is no %s", n.name, ref)
		case n.heldElsewhere(holdsNodePool(name)):
		case pool.Status != zeroLimits:
			if _, saved := n.record.NodePools[name]; !saved && n.gate == nil {
				n.record.NodePools = op.MapEdit{name: &pool.Status}.Apply(n.record.NodePools)
			}
			done, change.Fields = false, report.Differ(nil, "limits", pool.Status, zeroLimits)
			n.add(change.Do("set its limits", op.Event{}, op.SetLimits{Ref: ref, JSON: zeroLimits, Original: &state.Original{Turndown: n.name, Limits: n.record.NodePools[name]}}))
		}
	}
	return done
}

// release deletes a Node of Karpenter's, whose finalizer then drains it and ends its instance.
func (n *night) release(wish intent.Retire) {
	m := wish.Machine
	change := n.change(wish.Reason, report.Remove, m.Object(), wish.Why)
	change.Impact = report.Impact{Nodes: 1, Pods: m.WorkloadCount()}
	switch {
	case !slices.Contains(m.Node.Finalizers, "karpenter.sh/termination"):
		change = change.With(report.Block("it lacks Karpenter's finalizer, so deleting it would neither drain it nor end its instance"))
	case wish.Hold != nil:
		change = change.With(*wish.Hold)
	default:
		change = change.Do("delete the Node, for Karpenter to drain", m.Event("Retired", wish.Why), op.DeleteNode{Name: m.Node.Name, UID: m.Node.UID})
	}
	n.add(change)
}

// karpenterTime is how long Karpenter may take to end its nodes before the others go regardless.
const karpenterTime = 15 * time.Minute

// endsNodePools reports whether the workload is Karpenter, on a night that needs it.
func (n *night) endsNodePools(a *app) bool {
	return len(n.spec.KarpenterNodePools) > 0 && a.PodLabels["app.kubernetes.io/name"] == "karpenter"
}

// awaitKarpenter holds the other nodes, which Karpenter and its DNS run on, while it has nodes to end. It reports those that it does not end.
func (n *night) awaitKarpenter(l *lodging) (hold *report.Outcome, until time.Time) {
	until = n.record.Since.Add(n.spec.JobGrace.Std() + karpenterTime)
	for _, m := range n.machines {
		if m.Class != snapshot.Foreign || l.stay[m] {
			continue
		}
		if m.Node.Deleting() {
			wait := n.ExpectWithin("Karpenter to end node "+m.Name(), karpenterTime, "its instance may run all night")
			n.wants.Add(n.change("sleep", report.Remove, m.Object(), n.times.why).With(wait))
		}
		if !n.Reached(until) {
			hold = new(report.Await(report.Progress, "Karpenter to end its nodes", until, "it is drained anyway"))
		}
	}
	return hold, until
}

// staticNodePool returns the first of the NodePools that has a fixed number of nodes, and so takes no limit on its processors.
func (n *night) staticNodePool() (name string, found bool) {
	for _, name := range n.spec.KarpenterNodePools {
		if n.World.Cluster.Extras.Objects[snapshot.NodePool(name)].Replicated {
			return name, true
		}
	}
	return "", false
}

// restoreNodePools puts back the limits that are still ours, and reports whether all are.
func (n *night) restoreNodePools() bool {
	for _, name := range slices.Sorted(maps.Keys(n.record.NodePools)) {
		ref, limits := snapshot.NodePool(name), n.record.NodePools[name]
		pool, change := n.World.Cluster.Extras.Objects[ref], n.change("limit", report.Update, objectOf(ref), "Turndown "+n.name+" wakes")
		switch {
		case pool.Read.Problem != "":
			n.wants.Add(change.With(report.Block("%s", pool.Read.Problem)))
		case pool.Exists && (pool.Status == zeroLimits || pool.Original != nil):
			if pool.Status != zeroLimits {
				limits = pool.Status
			}
			change.Fields = report.Differ(nil, "limits", pool.Status, limits)
			n.wants.Add(change.Do("put its limits back", op.Event{}, op.SetLimits{Ref: ref, JSON: limits}))
		case pool.Read.Known() && !n.World.Unsettled[op.ObjectTarget(ref)]:
			delete(n.record.NodePools, name)
		}
	}
	return len(n.record.NodePools) == 0
}
