package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
)

// overdueAfter is how long past its grace period a pod may linger, as under a finalizer, before it counts as gone.
const overdueAfter = time.Minute

// evictor moves the pods off a node.
type evictor struct {
	*pass
	deadlines *deadlines
	// leaving holds the Ready pods that this pass evicts or releases.
	leaving map[*world.Pod]bool
}

// evict empties the node tier by tier. DaemonSet pods are not evicted, since they would come
// straight back: DNS caches, log shippers and CNI agents serve until the machine ends.
func (e *evictor) evict(j *job) bool {
	pods := e.nextTier(j)
	if len(pods) == 0 {
		return true
	}
	m, deadline := j.Machine, e.deadlines.drainDeadline(j)
	overdue := e.Reached(deadline)
	force := e.ForcesDrain(m.Pool)
	if overdue && j.Lost {
		return true
	}
	var refusal string
	var stopping, leaving *world.Pod
	for _, pod := range pods {
		if pod.Terminating() {
			stopping = pod
			continue
		}
		refused := e.keepFloor(j, pod)
		if refused == "" {
			refused = e.reserve(j, pod)
		}
		switch {
		case (refused != "" || overdue) && e.World.Unsettled[op.Evict{Pod: pod.PodRef}.Target()]:
			// Its budget may show our eviction before the pod does.
			leaving = pod
		case refused != "" && overdue && force:
			event := m.Event("ForcedOut", "deleted pod "+pod.String()+" at the drain's deadline: "+refused)
			event.Warning = true
			e.takeAway(j, pod)
			j.do("", event, op.DeletePod{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
		case refused != "":
			refusal = cmp.Or(refusal, refused)
		case overdue && !force && !j.Irrevocable:
			refusal = cmp.Or(refusal, "pod "+pod.String()+" was not evicted in time")
		case e.cameBack(j, pod):
			// Evicting it again would only bring another; its budget must merely be able to spare it.
		default:
			e.takeAway(j, pod)
			j.do("", m.Event("Evicted", "evicted pod "+pod.String()), op.Evict{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
		}
	}
	switch {
	case len(j.change.Tasks) > 0:
		return j.wait(report.Do(describeEvictions(j.change.Tasks)))
	case leaving != nil:
		return j.wait(e.ExpectWithin("the eviction of pod "+leaving.String(), e.DrainTimeout(m.Pool), "check the API server"))
	case refusal != "" && overdue:
		return e.deadlines.halt(j, refusal)
	case refusal != "":
		return j.wait(report.Await(report.Progress, refusal, deadline, afterDeadline(j, force)))
	case stopping != nil:
		// A pod that is stopping gets its whole grace period: halting would not bring it back.
		until := stopping.DeleteBy.Add(overdueAfter)
		if j.Lost {
			until = deadline
		}
		return j.wait(report.Await(report.Progress, "pod "+stopping.String()+" to stop", until, "it counts as gone"))
	}
	return true
}

// reserve counts on evicting a pod, or says what forbids that. An operator that guards it is asked all the same, now and then.
func (e *evictor) reserve(j *job, pod *world.Pod) (refusal string) {
	const askEvery = time.Minute
	refusal = e.evicts.reserve(pod)
	if refusal == "" || pod.Protected(e.Now) || !e.evicts.operated(pod) || e.Reached(e.deadlines.drainDeadline(j)) {
		return refusal
	}
	if j.claim.Signalled.Equal(e.Now) || e.Reached(j.claim.Signalled.Add(askEvery)) {
		j.claim.Signalled = e.Now
		// The operator may let it go at any time from now on.
		e.takeAway(j, pod)
		j.do("", op.Event{}, op.SignalEviction{Evict: op.Evict{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node}})
	}
	return refusal
}

func describeEvictions(tasks []op.Task) string {
	evictions := 0
	for _, task := range tasks {
		if _, release := task.Write().(op.SetReleased); !release {
			evictions++
		}
	}
	if evictions == 0 {
		return "start " + report.Plural(len(tasks), "pod") + " elsewhere first"
	}
	return "evict " + report.Plural(evictions, "pod")
}

func afterDeadline(j *job, force bool) string {
	switch {
	case j.Lost:
		return "it terminates anyway"
	case force:
		return "the pod is deleted"
	case j.Irrevocable:
		return "it counts as blocked"
	}
	return "the drain halts"
}

// nextTier returns the pods that go next: ordinary ones, then critical ones, then our own, then any that came back.
func (e *evictor) nextTier(j *job) []*world.Pod {
	m := j.Machine
	tier := func(pod *world.Pod) int {
		switch {
		case e.cameBack(j, pod):
			return 3
		case pod.PodRef == e.World.Self.Pod:
			return 2
		case pod.Critical:
			return 1
		}
		return 0
	}
	pods := slices.DeleteFunc(m.Workloads(), func(pod *world.Pod) bool {
		return j.KeepRunning[pod.UID] || pod.Terminating() && ((j.Lost && !m.Ready()) || e.Reached(pod.DeleteBy.Add(overdueAfter)))
	})
	// A lost machine has no time for tiers, and one blocked pod must not keep the others on it.
	if len(pods) == 0 || j.Lost {
		return pods
	}
	first := tier(slices.MinFunc(pods, func(x, y *world.Pod) int { return cmp.Compare(tier(x), tier(y)) }))
	return slices.DeleteFunc(pods, func(pod *world.Pod) bool { return tier(pod) != first })
}

// cameBack reports whether a pod was scheduled onto the node in spite of our cordon.
func (e *evictor) cameBack(j *job, pod *world.Pod) bool {
	return pod.IgnoresCordon && !pod.CreatedAt.Before(j.Machine.Marks.DrainSince.Truncate(time.Second))
}

// returned lists the UIDs of the pods that go with the machine: those that keep running, and those that came back.
func (e *evictor) returned(j *job) []string {
	var uids []string
	for _, pod := range j.Machine.Workloads() {
		if e.cameBack(j, pod) || j.KeepRunning[pod.UID] {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}
