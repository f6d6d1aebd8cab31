package turndown

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// overnight is what stays up for the night.
type overnight struct {
	stay map[*snapshot.Machine]bool
	// nightNode is the machine that we borrow for the daemon, if we do.
	nightNode *snapshot.Machine
	// short is set while a kept workload lacks a pod.
	short bool
	// stranded holds the UIDs of the pods that others depend on, and that no node which stays can take.
	stranded map[string]bool
	// held are the machines that may not end for what is on them, and pinned the workloads that they are held for.
	held   map[*snapshot.Machine]bool
	pinned map[*snapshot.Workload]bool
	// moving holds the workloads for which the nodes that stay have room.
	moving map[*snapshot.Workload]bool
	// grows is the pool that is to launch a node for a kept workload.
	grows *snapshot.Pool
}

// keeper finds the nodes that stay up.
type keeper struct{ *night }

// weight is how much of a pool's size stays.
func (l *overnight) weight(pool *snapshot.Pool) (total int) {
	for _, m := range pool.Machines {
		if l.stay[m] && m.Live() {
			total += m.Instance.Weight
		}
	}
	return total
}

// down reports whether a pool is no larger than what stays, or one machine. Until then, an action of that size would end nodes undrained.
func (l *overnight) down(pool *snapshot.Pool) bool {
	return pool.Group.Size.Desired <= l.firstSize(pool)
}

// firstSize is the pool's size ahead of the morning, when it has to run the daemon.
func (l *overnight) firstSize(pool *snapshot.Pool) int { return max(1, l.weight(pool)) }

// keptNodes returns the machines that stay for what the manifest keeps, or for what is on them.
func (k *keeper) keptNodes() *overnight {
	l := &overnight{
		stay: map[*snapshot.Machine]bool{}, stranded: map[string]bool{}, held: map[*snapshot.Machine]bool{},
		pinned: map[*snapshot.Workload]bool{}, moving: map[*snapshot.Workload]bool{},
	}
	k.keepUnder(slices.DeleteFunc(slices.Clone(k.index.bare), func(p snapshot.Placed) bool { return !k.keeps(p.Namespace, p.Labels) }), l)
	kept := slices.DeleteFunc(slices.Clone(k.index.apps), func(a *app) bool { return !k.kept(a) || a.cron() })
	for _, a := range kept {
		k.keepUnder(a.pods, l)
	}
	for _, m := range k.machines {
		k.pin(m, l)
		if m.Elastic {
			l.stay[m] = true
		} else if alive(m) {
			k.hold(m, l)
		}
	}
	for _, a := range k.index.apps {
		if l.pinned[a.all] {
			k.keepUnder(a.pods, l)
		}
	}
	for _, a := range kept {
		k.replaceLacking(a, l)
	}
	return l
}

func (k *keeper) keepUnder(pods []snapshot.Placed, l *overnight) {
	for _, pod := range pods {
		if k.covers(pod.On) && alive(pod.On) {
			l.stay[pod.On] = true
		}
	}
}

// pin keeps running the workloads that hold a machine up, even one that someone else is ending.
func (k *keeper) pin(m *snapshot.Machine, l *overnight) {
	k.KeepConsent(m, &k.record.Discards)
	for _, only := range k.OnlyCopies(m) {
		if only.Pod != nil {
			l.pinned[k.WorkloadOf(only.Pod)] = true
		}
	}
	for _, pod := range k.Protectors(m) {
		l.pinned[k.WorkloadOf(pod)] = true
	}
}

// hold keeps a machine up, and says why, if it has the only copy of something, asks to stay, or may only be cut off.
func (k *keeper) hold(m *snapshot.Machine, l *overnight) {
	stop, protected := cmp.Or(k.LostNode(m), k.HoldsData(m)), k.Protected(m)
	if stop == nil && !k.FailedToJoin(m) && m.Node != nil {
		stop = k.Silence(m)
	}
	switch {
	case stop == nil && protected == nil:
		return
	case l.stay[m]:
	case protected != nil:
		k.Reached(protected.Until)
		k.wants.Note("Turndown %s keeps node %s up: %s", k.name, m.Name(), protected.Detail)
	default:
		change := k.change("held", report.Remove, m.Object(), k.times.why).With(*stop)
		change.Impact.Nodes = 1
		k.wants.Add(change)
	}
	l.stay[m], l.held[m] = true, true
}

// spare returns a machine that is still open and might take the workload, such as the one that replaces a kept node that died.
func (k *keeper) spare(a *app, l *overnight) *snapshot.Machine {
	for _, m := range k.machines {
		if m.Live() && !l.stay[m] && m.Marks.DrainSince.IsZero() && (m.Node == nil || a.fits(m.Node)) {
			return m
		}
	}
	return nil
}

func alive(m *snapshot.Machine) bool {
	return m.Live() || (m.Class == snapshot.Foreign && !m.Node.Deleting())
}

// taintStaying puts our taint on the nodes that stay up, and takes it off every other.
func (t *stage) taintStaying() {
	for _, m := range t.Machines {
		if m.Node == nil || t.undecided || m.Class == snapshot.Orphaned {
			continue
		}
		patch, why := m.Patch("keep other pods off for the night", m.Marks), "it stays up for the night"
		switch {
		case t.tainted[m] && !m.Node.HasTaint(snapshot.NightTaint):
			patch.AddTaints = []world.Taint{nightTaint}
		case !t.tainted[m] && slices.Contains(m.Node.Taints, nightTaint):
			patch.Summary, why, patch.RemoveTaints = "open it to all pods again", "it is no longer set aside", []string{snapshot.NightTaint}
		default:
			continue
		}
		t.wants.Add(intent.NewChange(report.Turndown, "fence", report.Update, m.Object(), report.BySchedule, why).Do(patch.Summary, op.Event{}, patch))
	}
}

// replaceLacking finds a node for each pod that a kept workload lacks: one that is still open, or else a new one.
func (k *keeper) replaceLacking(a *app, l *overnight) {
	unplaced := false
	for range a.lacking() {
		l.short = true
		if m := k.spare(a, l); m != nil {
			l.stay[m] = true
		} else {
			unplaced = true
		}
	}
	// A pod that was waiting before the night is not the night's doing.
	at := slices.IndexFunc(a.all.Unscheduled, func(pod *world.Pod) bool { return !pod.CreatedAt.Before(k.record.Since.Truncate(time.Second)) })
	if at < 0 {
		return
	}
	pod := a.all.Unscheduled[at]
	deadline := pod.CreatedAt.Add(stepTime)
	wait := k.Expect("a node for pod "+pod.Name, deadline, "see why it is not scheduled")
	k.wants.Add(k.change("keep", report.Update, objectOf(a.Ref), "Turndown "+k.name+" keeps it, and it lacks a pod").With(wait))
	if !unplaced || l.grows != nil || !k.Reached(pod.CreatedAt.Add(schedulingTime)) || k.Reached(deadline) || k.paused() != nil {
		return
	}
	launches, needs := fit.NewLaunches(k.Snapshot), fit.PodOf(k.Snapshot, pod, nil)
	for _, pool := range k.pools {
		if saved, _ := k.saved(pool); l.weight(pool) < saved.Max && launches.Known(pool) && launches.Addition(pool, 0).Takes(needs) {
			l.grows = pool
			return
		}
	}
}
