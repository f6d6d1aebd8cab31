package turndown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// app is a workload with its pods that run or are about to.
type app struct {
	*world.Workload
	pods []snapshot.Placed
	// all is the same workload as the rest of the planner knows it.
	all *snapshot.Workload
}

// index joins pods to their workloads.
type index struct {
	apps  []*app
	byKey map[string]*app
	// bare holds the pods of no Deployment or StatefulSet.
	bare []snapshot.Placed
}

func newIndex(s *snapshot.Snapshot) *index {
	x := &index{byKey: map[string]*app{}}
	for _, w := range s.Workloads() {
		if w.Facts == nil {
			x.bare = append(x.bare, w.Pods...)
			continue
		}
		a := &app{Workload: w.Facts, pods: w.Pods, all: w}
		x.apps, x.byKey[w.Name] = append(x.apps, a), a
	}
	return x
}

func (a *app) cron() bool { return a.Ref.Kind == "CronJob" }

func (a *app) dns() bool { return world.IsDNS(a.Ref.Namespace, a.PodLabels) }

func (a *app) critical() bool {
	return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return p.Critical })
}

func (a *app) runsOn(m *snapshot.Machine) bool {
	return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return p.On == m })
}

// lacking is how many of the workload's replicas have no machine, or one that is ending.
func (a *app) lacking() int {
	count := a.Replicas
	for _, pod := range a.pods {
		if m := pod.On; m.Class != snapshot.Orphaned && (m.Class != snapshot.Member || m.Live()) {
			count--
		}
	}
	return max(0, count)
}

func (a *app) serves(hook world.Webhook) bool {
	for key, value := range hook.Selector {
		if a.PodLabels[key] != value {
			return false
		}
	}
	return a.Ref.Namespace == hook.Namespace
}

// fits reports whether the workload's pods could be scheduled onto a node that had those taints too.
func (a *app) fits(node *world.Node, more ...world.Taint) bool {
	return a.RunsOn(node) && !slices.ContainsFunc(slices.Concat(node.Taints, more), func(taint world.Taint) bool {
		// Kubernetes' own taints come and go with the node's conditions.
		return taint.Effect != "PreferNoSchedule" && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && !a.Tolerates(taint)
	})
}

// labelledDaemon trusts the label only in our own namespace, where that is known, since anyone can wear it.
func (t *stage) labelledDaemon(namespace string, labels map[string]string) bool {
	return labels["app.kubernetes.io/name"] == "nodetide" && namespace == cmp.Or(t.World.Self.Pod.Namespace, namespace)
}

// daemon reports whether the workload runs nodetide.
func (t *stage) daemon(a *app) bool {
	self := t.World.Self.Pod
	runsUs := a.Ref.Namespace == self.Namespace && slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return p.PodRef == self })
	return !a.cron() && (t.labelledDaemon(a.Ref.Namespace, a.PodLabels) || runsUs)
}

// needed reports whether the workload must never be scaled down, since pods could not start without it.
func (t *stage) needed(a *app) bool {
	return t.daemon(a) || a.dns() || t.RunsController(a.PodLabels) || slices.ContainsFunc(t.World.Cluster.Extras.Webhooks, a.serves)
}

// keeps reports whether the manifest keeps what has that namespace and any of those sets of labels.
func (n *night) keeps(namespace string, labelSets ...map[string]string) bool {
	for _, selector := range n.spec.Keep.Selectors {
		if slices.ContainsFunc(labelSets, selector.Matches) {
			return true
		}
	}
	return slices.Contains(n.spec.Keep.Namespaces, namespace)
}

func (n *night) kept(a *app) bool { return n.keeps(a.Ref.Namespace, a.Labels, a.PodLabels) }
