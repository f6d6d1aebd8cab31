package disruption

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// follows reports whether the pod's workload is to be seen back after it.
func (e *evictor) follows(j *job, pod *world.Pod) bool {
	return !j.Lost && pod.Owner.Kind != "" && (!j.Sleep || j.Moving[e.WorkloadOf(pod)])
}

// keepFloor returns why a pod must go on serving for now, if so. Where a new one can start beside it, it sees to that.
func (e *evictor) keepFloor(j *job, pod *world.Pod) (refusal string) {
	if !pod.Ready || !e.follows(j, pod) || j.claim.NeedsRelaunch || pod.Protected(e.Now) {
		return ""
	}
	w := e.WorkloadOf(pod)
	var here, elsewhere int
	short := e.MoveOf(w) != nil && e.MoveOf(w).Short()
	for _, sibling := range w.Pods {
		switch {
		case sibling.Pod == pod || sibling.Released || !e.Serves(sibling):
		case e.leaving[sibling.Pod]:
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
	case elsewhere == 0 && e.Surges(pod):
		e.takeAway(j, pod)
		event := j.Machine.Event("Released", "pod "+pod.String()+" serves on while its ReplicaSet starts another")
		j.do("", event, op.SetReleased{Pod: pod.PodRef, UID: pod.UID, Released: true})
	case here+elsewhere > 0 || !short || e.losesVolume(j.Machine, pod):
		return ""
	}
	return fmt.Sprintf("pod %s keeps serving until a new pod of %s is Ready", pod.Name, w.Name)
}

// takeAway counts a pod as gone from its workload for the rest of the pass, and has later passes see the workload back.
func (e *evictor) takeAway(j *job, pod *world.Pod) {
	if pod.Ready && !pod.Released && e.follows(j, pod) {
		e.leaving[pod] = true
		e.NoteMove(snapshot.Placed{Pod: pod, On: j.Machine}, j.Stage)
	}
}
