package latency

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// patchesAtOnce bounds the writes that one pass plans.
const patchesAtOnce = 64

func podTolerations(pod *world.Pod) state.Tolerations {
	of := func(seconds int32) spec.Duration { return spec.Duration(time.Duration(seconds) * time.Second) }
	return state.Tolerations{NotReady: of(pod.Tolerations.NotReady), Unreachable: of(pod.Tolerations.Unreachable)}
}

// stampedPods returns the running pods that have one of those defaults, and not the tolerations wanted.
// A pod that asks for the same numbers on purpose looks alike, hence the annotation.
func (l *stage) stampedPods(stamped []state.Tolerations, wanted state.Tolerations) (pods []*world.Pod) {
	for _, m := range l.Machines {
		for _, pod := range m.Pods {
			if has := podTolerations(pod); pod.Tolerations.Bounded && has != wanted && pod.Workload() && !pod.Terminating() && slices.Contains(stamped, has) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// patchPods is the gap of the pods that choose gives other tolerations.
func patchPods(pods []*world.Pod, choose func(has state.Tolerations) state.Tolerations) *procedure.Gap {
	var ops []op.Op
	count := 0
	for _, pod := range pods {
		has := podTolerations(pod)
		if to := choose(has); to != has {
			count++
			if count <= patchesAtOnce {
				seconds := world.PodTolerations{Bounded: true, NotReady: int32(inSeconds(to.NotReady)), Unreachable: int32(inSeconds(to.Unreachable))}
				ops = append(ops, op.SetPodTolerations{Pod: pod.PodRef, UID: pod.UID, To: seconds})
			}
		}
	}
	if count == 0 {
		return nil
	}
	return procedure.DoAll("patch the tolerations of "+report.Plural(count, "running pod"), ops)
}

// describePods says what becomes of the pods that run with an earlier default.
func describePods(pods []*world.Pod, goal state.Timings, patched bool) []report.Field {
	if len(pods) == 0 {
		return nil
	}
	shortest := podTolerations(pods[0]).Unreachable
	for _, pod := range pods {
		shortest = min(shortest, podTolerations(pod).Unreachable)
	}
	after := "kept until they are replaced, so evicted after " + (goal.Grace + shortest).String() + "; patchRunningPods changes that"
	if patched {
		after = goal.Unreachable.String() + ", patched in place"
	}
	// Pods come and go, so their number is kept out of what a saved plan compares: the name, and the value after.
	return []report.Field{{Name: "tolerations of running pods", Before: shortest.String() + " on " + report.Plural(len(pods), "pod"), After: after}}
}

// atLeast returns the longer of each toleration.
func atLeast(a, b state.Tolerations) state.Tolerations {
	return state.Tolerations{NotReady: max(a.NotReady, b.NotReady), Unreachable: max(a.Unreachable, b.Unreachable)}
}

func stamp(record *state.Latency, defaults ...state.Tolerations) {
	for _, tolerations := range defaults {
		if !slices.Contains(record.Stamped, tolerations) {
			record.Stamped = append(record.Stamped, tolerations)
		}
	}
}
