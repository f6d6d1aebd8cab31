package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// usualJoinTime stands in for a joinTimeout that the policy does not give.
const usualJoinTime = 15 * time.Minute

func joinTime(policy *spec.NodeLifecycle) time.Duration {
	if timeout := policy.Spec.JoinTimeout; timeout != nil {
		return timeout.Std()
	}
	return usualJoinTime
}

// liftTaints opens each new node to workloads once it and its agents are ready.
func (l *stage) liftTaints(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
	readiness := policy.Spec.Readiness
	if readiness == nil {
		return
	}
	for _, name := range readiness.DaemonSets {
		if l.World.Cluster.DaemonSets[name] == nil {
			l.wants.Note("NodeLifecycle %s awaits DaemonSet %s, which does not exist, so new nodes would keep their start-up taint", policy.Metadata.Name, name)
		}
	}
	for _, m := range machines {
		taints := m.StartupTaints()
		if len(taints) == 0 || m.Node.Deleting() || m.Class == snapshot.Orphaned || l.Claimed(m) {
			continue
		}
		lift := change("readiness", report.Update, m, "it carries the start-up taint "+taints[0])
		if wait := l.unready(m, readiness, m.Node.CreatedAt.Add(joinTime(policy))); wait != nil {
			l.wants.Add(lift.With(*wait))
			continue
		}
		patch := m.Patch("lift the start-up taint", m.Marks)
		patch.RemoveTaints = taints
		l.wants.Add(lift.Do("lift the taint", m.Event("Initialized", "lifted the start-up taint "+taints[0]), patch))
	}
}

func (l *stage) unready(m *snapshot.Machine, readiness *spec.Readiness, deadline time.Time) *report.Outcome {
	if !m.Ready() {
		return new(l.Expect("the node to be Ready", deadline, "check its kubelet and network plugin"))
	}
	for _, name := range readiness.DaemonSets {
		set := l.World.Cluster.DaemonSets[name]
		if set == nil {
			return new(report.Block("DaemonSet %s does not exist; install it, or take it out of readiness.daemonSets", name))
		}
		if !set.RunsOn(m.Node) || slices.ContainsFunc(m.Pods, readyPodOf(name)) {
			continue
		}
		for _, taint := range m.Node.Taints {
			if readiness.Lifts(taint.Key) && taint.Effect != "PreferNoSchedule" && !set.Tolerates(taint) {
				return new(report.Block("DaemonSet %s does not tolerate %s, so its pod can never start; add the toleration", name, taint.Key))
			}
		}
		return new(l.Expect(fmt.Sprintf("the pod of DaemonSet %s to be Ready", name), deadline, "check that pod"))
	}
	return nil
}

func readyPodOf(daemonSet string) func(*world.Pod) bool {
	namespace, name, _ := strings.Cut(daemonSet, "/")
	owner := world.Owner{Kind: "DaemonSet", Name: name}
	return func(pod *world.Pod) bool {
		return pod.Owner == owner && pod.Namespace == namespace && pod.Ready && !pod.Terminating()
	}
}
