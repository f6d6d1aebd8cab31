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

// nodePools stops and restores Karpenter's NodePools.
type nodePools struct{ *night }

// bareNodePools lists those of karpenterNodePools that do not sleep as a group. One that began the night bare ends it so.
func (n *night) bareNodePools() []string {
	return slices.DeleteFunc(slices.Clone(n.spec.KarpenterNodePools), func(name string) bool {
		return slices.ContainsFunc(n.Pools, func(pool *snapshot.Pool) bool { return pool.NodePoolName() == name }) && n.holder(holdsNodePool(name)) == nil
	})
}

// limitNodePools keeps Karpenter from launching nodes, and reports whether it is so.
func (k *nodePools) limitNodePools() (done bool) {
	done = true
	for _, name := range k.bareNodePools() {
		ref := snapshot.NodePool(name)
		pool, change := k.World.Cluster.Extras.Objects[ref], k.change("limit", report.Update, objectOf(ref), k.times.why)
		switch {
		case pool.Read.Problem != "":
			done = false
			k.add(change.With(report.Block("%s", pool.Read.Problem)))
		case !pool.Exists:
			k.wants.Note("Turndown %s: there is no %s", k.name, ref)
		case k.heldElsewhere(holdsNodePool(name)):
		case pool.Status != zeroLimits:
			if _, saved := k.record.NodePools[name]; !saved && k.steps.Held() == nil {
				k.record.NodePools = op.MapEdit{name: &pool.Status}.Apply(k.record.NodePools)
			}
			done, change.Fields = false, report.Differ(nil, "limits", pool.Status, zeroLimits)
			k.add(change.Do("set its limits", op.Event{}, op.SetLimits{Ref: ref, JSON: zeroLimits, Original: &state.Original{Turndown: k.name, Limits: k.record.NodePools[name]}}))
		}
	}
	return done
}

// release deletes a Node of Karpenter's, whose finalizer then drains it and ends its instance.
func (k *nodePools) release(request intent.Retire) {
	m := request.Machine
	change := k.change(request.Reason, report.Remove, m.Object(), request.Why)
	change.Impact = report.Impact{Nodes: 1, Pods: m.WorkloadCount()}
	switch {
	case !slices.Contains(m.Node.Finalizers, "karpenter.sh/termination"):
		change = change.With(report.Block("it lacks Karpenter's finalizer, so deleting it would neither drain it nor end its instance"))
	case request.Hold != nil:
		change = change.With(*request.Hold)
	default:
		change = change.Do("delete the Node, for Karpenter to drain", m.Event("Retired", request.Why), op.DeleteNode{Name: m.Node.Name, UID: m.Node.UID})
	}
	k.add(change)
}

// karpenterTime is how long Karpenter may take to end its nodes before the others go regardless.
const karpenterTime = 15 * time.Minute

// endsNodePools reports whether the workload is Karpenter, on a night that needs it.
func (k *nodePools) endsNodePools(a *app) bool {
	return len(k.bareNodePools()) > 0 && a.PodLabels["app.kubernetes.io/name"] == "karpenter"
}

// awaitKarpenter holds the other nodes, which Karpenter and its DNS run on, while it has nodes to end. It reports those that it does not end.
func (k *nodePools) awaitKarpenter(l *overnight) (hold *report.Outcome, until time.Time) {
	until = k.record.Since.Add(k.spec.JobGrace.Std() + karpenterTime)
	for _, m := range k.machines {
		if m.Class != snapshot.Foreign || l.stay[m] {
			continue
		}
		if m.Node.Deleting() {
			wait := k.ExpectWithin("Karpenter to end node "+m.Name(), karpenterTime, "its instance may run all night")
			k.wants.Add(k.change(report.TopicSleep, report.Remove, m.Object(), k.times.why).With(wait))
		}
		if !k.Reached(until) {
			hold = new(report.Await(report.Progress, "Karpenter to end its nodes", until, "it is drained anyway"))
		}
	}
	return hold, until
}

// restoreNodePools puts back the limits that are still ours, and reports whether all are.
func (k *nodePools) restoreNodePools() bool {
	for _, name := range slices.Sorted(maps.Keys(k.record.NodePools)) {
		ref, limits := snapshot.NodePool(name), k.record.NodePools[name]
		pool, change := k.World.Cluster.Extras.Objects[ref], k.change("limit", report.Update, objectOf(ref), "Turndown "+k.name+" wakes")
		switch {
		case pool.Read.Problem != "":
			k.wants.Add(change.With(report.Block("%s", pool.Read.Problem)))
		case pool.Exists && (pool.Status == zeroLimits || pool.Original != nil):
			if pool.Status != zeroLimits {
				limits = pool.Status
			}
			change.Fields = report.Differ(nil, "limits", pool.Status, limits)
			k.wants.Add(change.Do("put its limits back", op.Event{}, op.SetLimits{Ref: ref, JSON: limits}))
		case pool.Read.Known() && !k.World.Unsettled[op.ObjectTarget(ref)]:
			delete(k.record.NodePools, name)
		}
	}
	return len(k.record.NodePools) == 0
}
