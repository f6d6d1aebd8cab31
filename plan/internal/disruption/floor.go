package disruption

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// follows reports whether the pod's workload is to be seen back after it.
func (a *arbiter) follows(j *job, pod *world.Pod) bool {
	return !j.Lost && pod.Owner.Kind != "" && (!j.Sleep || j.Moving[a.WorkloadOf(pod)])
}

// keepFloor returns why a pod must go on serving for now, if so. Where a new one can start beside it, it sees to that.
func (a *arbiter) keepFloor(j *job, pod *world.Pod) (refusal string) {
	if !pod.Ready || !a.follows(j, pod) || j.claim.NeedsRelaunch || pod.Protected(a.Now) {
		return ""
	}
	w := a.WorkloadOf(pod)
	var here, elsewhere int
	short := a.MoveOf(w) != nil && a.MoveOf(w).Short()
	for _, sibling := range w.Pods {
		switch {
		case sibling.Pod == pod || sibling.Released || !a.Serves(sibling):
		case a.leaving[sibling.Pod]:
			short = true
		case sibling.On == j.Machine:
			here++
		default:
			elsewhere++
		}
	}
	switch {
	case w.Facts != nil && w.Facts.Replicas == 0:
		return ""
	case pod.Released && !short && here+elsewhere > 0:
		return ""
	case pod.Released:
	case elsewhere == 0 && a.Surges(pod):
		a.takeAway(j, pod)
		event := j.Machine.Event("Released", "pod "+pod.String()+" serves on while its ReplicaSet starts another")
		j.do("", event, op.SetReleased{Pod: pod.PodRef, UID: pod.UID, Released: true})
	case here+elsewhere > 0 || !short || a.losesVolume(j.Machine, pod):
		return ""
	}
	return fmt.Sprintf("pod %s keeps serving until a new pod of %s is Ready", pod.Name, w.Name)
}

// takeAway counts a pod as gone from its workload for the rest of the pass, and has later passes see the workload back.
func (a *arbiter) takeAway(j *job, pod *world.Pod) {
	if pod.Ready && !pod.Released && a.follows(j, pod) {
		a.leaving[pod] = true
		a.NoteMove(snapshot.Placed{Pod: pod, On: j.Machine}, j.Stage)
	}
}

// readopt gives each released pod whose drain was called off back to its ReplicaSet, which then drops one too many.
func (a *arbiter) readopt() {
	for _, m := range a.Machines {
		if m.Class == snapshot.Unread || a.Claimed(m) {
			continue
		}
		for _, pod := range m.Pods {
			if pod.Released && !pod.Terminating() {
				object := report.Object{Kind: "Pod", Name: pod.String()}
				a.wants.Add(intent.NewChange(report.Lifecycle, "readopt", report.Update, object, report.ByPolicy, "the drain of its node was called off").
					Do("return it to its ReplicaSet", op.Event{}, op.SetReleased{Pod: pod.PodRef, UID: pod.UID}))
			}
		}
	}
}
