package turndown

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// lodging is what stays up for the night.
type lodging struct {
	stay map[*snapshot.Machine]bool
	// host is the machine that we borrow for the daemon, if we do.
	host *snapshot.Machine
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

// weight is how much of a pool's size stays.
func (l *lodging) weight(pool *snapshot.Pool) (total int) {
	for _, m := range pool.Machines {
		if l.stay[m] && m.Live() {
			total += m.Instance.Weight
		}
	}
	return total
}

func (n *night) strategy() spec.TurndownStrategy { return spec.TurndownStrategy(n.record.Strategy) }

// keptNodes returns the machines that stay for what the manifest keeps, or for what is on them.
func (n *night) keptNodes() *lodging {
	l := &lodging{
		stay: map[*snapshot.Machine]bool{}, stranded: map[string]bool{}, held: map[*snapshot.Machine]bool{},
		pinned: map[*snapshot.Workload]bool{}, moving: map[*snapshot.Workload]bool{},
	}
	n.keepUnder(slices.DeleteFunc(slices.Clone(n.index.bare), func(p snapshot.Placed) bool { return !n.keeps(p.Namespace, p.Labels) }), l)
	kept := slices.DeleteFunc(slices.Clone(n.index.apps), func(a *app) bool { return !n.kept(a) || a.cron() })
	for _, a := range kept {
		n.keepUnder(a.pods, l)
	}
	for _, m := range n.machines {
		n.pin(m, l)
		if alive(m) {
			n.hold(m, l)
		}
	}
	for _, a := range n.index.apps {
		if l.pinned[a.all] {
			n.keepUnder(a.pods, l)
		}
	}
	for _, a := range kept {
		n.makeUp(a, l)
	}
	return l
}

func (n *night) keepUnder(pods []snapshot.Placed, l *lodging) {
	for _, pod := range pods {
		if n.covers(pod.On) && alive(pod.On) {
			l.stay[pod.On] = true
		}
	}
}

// pin keeps running the workloads that hold a machine up, even one that someone else is ending.
func (n *night) pin(m *snapshot.Machine, l *lodging) {
	n.KeepConsent(m, &n.record.Discards)
	for _, only := range n.OnlyCopies(m) {
		if only.Pod != nil {
			l.pinned[n.WorkloadOf(only.Pod)] = true
		}
	}
	for _, pod := range n.Protectors(m) {
		l.pinned[n.WorkloadOf(pod)] = true
	}
}

// hold keeps a machine up, and says why, if it has the only copy of something, asks to stay, or may only be cut off.
func (n *night) hold(m *snapshot.Machine, l *lodging) {
	stop, protected := cmp.Or(n.LostNode(m), n.HoldsData(m)), n.Protected(m)
	if stop == nil && !n.FailedToJoin(m) && m.Node != nil {
		stop = n.Silence(m)
	}
	switch {
	case stop == nil && protected == nil:
		return
	case l.stay[m]:
	case protected != nil:
		n.Reached(protected.Until)
		n.wants.Note("Turndown %s keeps node %s up: %s", n.name, m.Name(), protected.Detail)
	default:
		change := n.change("held", report.Remove, m.Object(), n.times.why).With(*stop)
		change.Impact.Nodes = 1
		n.wants.Add(change)
	}
	l.stay[m], l.held[m] = true, true
}

// spare returns a machine that is still open and might take the workload, such as the one that replaces a kept node that died.
func (n *night) spare(a *app, l *lodging) *snapshot.Machine {
	for _, m := range n.machines {
		if m.Live() && !l.stay[m] && m.Marks.DrainSince.IsZero() && (m.Node == nil || a.fits(m.Node)) {
			return m
		}
	}
	return nil
}

func alive(m *snapshot.Machine) bool {
	return m.Live() || (m.Class == snapshot.Foreign && !m.Node.Deleting())
}

// fence puts our taint on the nodes that stay up, and takes it off every other.
func (t *stage) fence() {
	for _, m := range t.Machines {
		if m.Node == nil || t.undecided || m.Class == snapshot.Remnant {
			continue
		}
		patch, why := m.Patch("keep other pods off for the night", m.Marks), "it stays up for the night"
		switch {
		case t.fenced[m] && !m.Node.HasTaint(snapshot.HostTaint):
			patch.AddTaints = []world.Taint{hostTaint}
		case !t.fenced[m] && slices.Contains(m.Node.Taints, hostTaint):
			patch.Summary, why, patch.RemoveTaints = "open it to all pods again", "it is no longer set aside", []string{snapshot.HostTaint}
		default:
			continue
		}
		t.wants.Add(intent.NewChange(report.Turndown, "fence", report.Update, m.Object(), report.BySchedule, why).Do(patch.Summary, op.Event{}, patch))
	}
}
