package turndown

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// schedulingTime is how long a kept pod may wait before a node is launched for it.
const schedulingTime = time.Minute

// findRoom works out what goes on running on the nodes that stay. What the cluster needs is placed first.
func (n *night) findRoom(l *lodging) {
	var open []*fit.Node
	for _, m := range n.awake() {
		open = append(open, fit.Existing(n.Snapshot, m, nil))
	}
	awake := len(open) > 0
	for _, m := range n.machines {
		if l.stay[m] && m.Serving() {
			open = append(open, fit.Existing(n.Snapshot, m, func(pod *world.Pod) bool { return !pod.Workload() || !n.mayStop(pod, l) }))
		}
	}
	packer := fit.NewPacker(open)
	for _, a := range n.index.apps {
		if len(open) > 0 && !a.cron() && (n.needed(a) || a.critical()) {
			n.seatNeeded(a, packer, l)
		}
	}
	for _, w := range n.Workloads() {
		if awake && !l.moving[w] && n.record.Workloads[w.Name] == nil && slices.ContainsFunc(w.Pods, n.mustMove) {
			l.moving[w] = packer.PlaceAll(n.displaced(w, func(m *snapshot.Machine) bool { return n.sleeping[m] }), fit.Choice{Skip: n.covers}) == nil
		}
		// What is left without a node tonight is not waited for.
		if n.MoveOf(w) != nil && !l.moving[w] && slices.ContainsFunc(w.Pods, func(p snapshot.Placed) bool { return n.covers(p.On) && !l.stay[p.On] }) {
			n.ForgetMove(w.Name)
		}
	}
}

// mustMove reports whether the pod is on one of these groups' nodes, and has a controller that keeps it running.
func (n *night) mustMove(pod snapshot.Placed) bool {
	return n.covers(pod.On) && pod.Owner.Kind != "" && pod.Owner.Kind != "Job"
}

func (n *night) mayStop(pod *world.Pod, l *lodging) bool {
	a := n.index.byKey[n.WorkloadOf(pod).Name]
	return a != nil && !n.runsAllNight(a, l) && n.livesHere(a)
}

// displaced lists the pods that a workload needs a node for, if it has any on the machines that go.
func (n *night) displaced(w *snapshot.Workload, goes func(*snapshot.Machine) bool) (pods []*fit.Pod) {
	released := false
	for _, pod := range w.Pods {
		switch {
		case !goes(pod.On):
		case pod.Released:
			released = true
		default:
			pods = append(pods, fit.PodOf(n.Snapshot, pod.Pod, nil))
		}
	}
	if len(pods) > 0 || released {
		for _, pod := range w.Unscheduled {
			pods = append(pods, fit.PodOf(n.Snapshot, pod, nil))
		}
	}
	return pods
}

// seatNeeded keeps the node of each pod that could go elsewhere only by pushing another pod out.
func (n *night) seatNeeded(a *app, packer *fit.Packer, l *lodging) {
	l.moving[a.all] = true
	for _, pod := range n.displaced(a.all, func(m *snapshot.Machine) bool { return n.covers(m) && !l.stay[m] && alive(m) }) {
		if packer.Place(pod, fit.Choice{}) {
			continue
		}
		at := slices.IndexFunc(a.pods, func(p snapshot.Placed) bool { return p.Pod == pod.Facts })
		if at < 0 || n.strategy() == spec.TurndownZero || packer.Explain(pod, fit.Choice{}).Kind != report.ByResources {
			l.moving[a.all] = false
			continue
		}
		l.stay[a.pods[at].On] = true
		n.wants.Note("Turndown %s keeps node %s up for %s, for which the other nodes that stay have no room", n.name, pod.Facts.Node, a.Ref)
	}
}

// makeUp finds a node for each pod that a kept workload lacks: one that is still open, or else a new one.
func (n *night) makeUp(a *app, l *lodging) {
	unhoused := false
	for range a.lacking() {
		l.short = true
		if m := n.spare(a, l); m != nil {
			l.stay[m] = true
		} else {
			unhoused = true
		}
	}
	// A pod that was waiting before the night is not the night's doing.
	at := slices.IndexFunc(a.all.Unscheduled, func(pod *world.Pod) bool { return !pod.CreatedAt.Before(n.record.Since.Truncate(time.Second)) })
	if at < 0 {
		return
	}
	pod := a.all.Unscheduled[at]
	deadline := pod.CreatedAt.Add(stepTime)
	wait := n.Expect("a node for pod "+pod.Name, deadline, "see why it is not scheduled")
	n.wants.Add(n.change("keep", report.Update, objectOf(a.Ref), "Turndown "+n.name+" keeps it, and it lacks a pod").With(wait))
	if !unhoused || l.grows != nil || !n.Reached(pod.CreatedAt.Add(schedulingTime)) || n.Reached(deadline) || n.paused() != nil {
		return
	}
	launches, needs := fit.NewLaunches(n.Snapshot), fit.PodOf(n.Snapshot, pod, nil)
	for _, pool := range n.pools {
		if saved, _ := n.saved(pool); l.weight(pool) < saved.Max && launches.Known(pool) && launches.Addition(pool, 0).Takes(needs) {
			l.grows = pool
			return
		}
	}
}
