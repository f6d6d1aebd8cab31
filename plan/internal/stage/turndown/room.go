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
func (r *placer) findRoom(l *overnight) {
	var open []*fit.Node
	for _, m := range r.awake() {
		open = append(open, fit.Existing(r.Snapshot, m, nil))
	}
	awake := len(open) > 0
	for _, m := range r.machines {
		if l.stay[m] && m.Serving() {
			open = append(open, fit.Existing(r.Snapshot, m, func(pod *world.Pod) bool { return !pod.Workload() || !r.mayStop(pod, l) }))
		}
	}
	packer := fit.NewPacker(open)
	for _, a := range r.index.apps {
		if len(open) > 0 && !a.cron() && (r.needed(a) || a.critical()) {
			r.placeNeeded(a, packer, l)
		}
	}
	for _, w := range r.Workloads() {
		if awake && !l.moving[w] && r.record.Workloads[w.Name] == nil && slices.ContainsFunc(w.Pods, r.mustMove) {
			l.moving[w] = packer.PlaceAll(r.displaced(w, func(m *snapshot.Machine) bool { return r.sleeping[m] }), fit.Choice{Skip: r.covers}) == nil
		}
		// What is left without a node tonight is not waited for.
		if r.MoveOf(w) != nil && !l.moving[w] && slices.ContainsFunc(w.Pods, func(p snapshot.Placed) bool { return r.covers(p.On) && !l.stay[p.On] }) {
			r.ForgetMove(w.Name)
		}
	}
}

// mustMove reports whether the pod is on one of these groups' nodes, and has a controller that keeps it running.
func (r *placer) mustMove(pod snapshot.Placed) bool {
	return r.covers(pod.On) && pod.Owner.Kind != "" && pod.Owner.Kind != "Job"
}

func (r *placer) mayStop(pod *world.Pod, l *overnight) bool {
	a := r.index.byKey[r.WorkloadOf(pod).Name]
	return a != nil && !r.scaler.runsAllNight(a, l) && r.scaler.livesHere(a)
}

// displaced lists the pods that a workload needs a node for, if it has any on the machines that go.
func (r *placer) displaced(w *snapshot.Workload, goes func(*snapshot.Machine) bool) (pods []*fit.Pod) {
	released := false
	for _, pod := range w.Pods {
		switch {
		case !goes(pod.On):
		case pod.Released:
			released = true
		default:
			pods = append(pods, fit.PodOf(r.Snapshot, pod.Pod, nil))
		}
	}
	if len(pods) > 0 || released {
		for _, pod := range w.Unscheduled {
			pods = append(pods, fit.PodOf(r.Snapshot, pod, nil))
		}
	}
	return pods
}

// placeNeeded keeps the node of each pod that could go elsewhere only by pushing another pod out.
func (r *placer) placeNeeded(a *app, packer *fit.Packer, l *overnight) {
	l.moving[a.all] = true
	for _, pod := range r.displaced(a.all, func(m *snapshot.Machine) bool { return r.covers(m) && !l.stay[m] && alive(m) }) {
		if packer.Place(pod, fit.Choice{}) {
			continue
		}
		at := slices.IndexFunc(a.pods, func(p snapshot.Placed) bool { return p.Pod == pod.Facts })
		if at < 0 || r.strategy() == spec.TurndownZero || packer.Explain(pod, fit.Choice{}).Kind != report.ByResources {
			l.moving[a.all] = false
			continue
		}
		l.stay[a.pods[at].On] = true
		r.wants.Note("Turndown %s keeps node %s up for %s, for which the other nodes that stay have no room", r.name, pod.Facts.Node, a.Ref)
	}
}
