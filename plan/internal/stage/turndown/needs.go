package turndown

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// placeNeeds sees that the daemon, DNS and webhooks have somewhere to run, and reports whether they are free to go there.
func (n *night) placeNeeds(l *lodging) (done bool) {
	done = true
	for _, a := range n.index.apps {
		switch {
		case !n.neededTonight(a, l) || n.hasPlace(a, l):
		case a.dns() && n.strategy() == spec.TurndownStandard && a.ManagedBy == "" && a.Ref.Kind == "Deployment" && !a.Tolerates(controlPlaneTaint):
			done = false
			n.tolerate(a)
		case n.strategy() != spec.TurndownZero:
			n.keepNodeFor(a, l)
		}
	}
	for _, a := range n.index.apps {
		if (n.needed(a) || a.critical()) && !n.hasPlace(a, l) {
			for _, pod := range a.pods {
				l.stranded[pod.UID] = true
			}
		}
	}
	return done
}

// neededTonight leaves out what only pods need, when no pod is left to need it.
func (n *night) neededTonight(a *app, l *lodging) bool {
	if a.Replicas == 0 || a.cron() || !n.needed(a) {
		return false
	}
	gatesState := slices.ContainsFunc(n.World.Cluster.Extras.Webhooks, func(hook world.Webhook) bool { return hook.GatesState && a.serves(hook) })
	return gatesState || n.daemon(a) || n.strategy() != spec.TurndownExternal || len(l.stay) > 0 || n.daemonRuns((*snapshot.Machine).Ready) ||
		slices.ContainsFunc(n.awake(), func(m *snapshot.Machine) bool { return !m.ControlPlane() })
}

func (n *night) hasPlace(a *app, l *lodging) bool {
	for m := range l.stay {
		if (m.Node != nil && a.fits(m.Node, hostTaint)) || a.runsOn(m) {
			return true
		}
	}
	hostOfAnother := func(m *snapshot.Machine) bool {
		return !n.covered[m] && m.Serving() && m.Node.HasTaint(snapshot.HostTaint) && a.fits(m.Node)
	}
	return slices.ContainsFunc(n.awake(), func(m *snapshot.Machine) bool { return a.fits(m.Node) }) || slices.ContainsFunc(n.Machines, hostOfAnother)
}

// deleteStranded stops the last pods of a closed node. With no replacement to come, their budgets would never let them be evicted.
func (n *night) deleteStranded(m *snapshot.Machine, l *lodging) {
	change := n.change("stop", report.Update, m.Object(), n.times.why+"; no node stays for its last pods, which wait Pending")
	for _, pod := range m.Workloads() {
		switch {
		case !l.stranded[pod.UID] && !pod.Critical && pod.PodRef != n.World.Self.Pod:
			return
		case l.stranded[pod.UID] && !pod.IgnoresCordon && n.budgeted(pod):
			change = change.Do("delete them", op.Event{}, op.DeletePod{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
		}
	}
	if change.Impact.Pods = len(change.Tasks); len(change.Tasks) > 0 {
		n.add(change)
	}
}

func (n *night) budgeted(pod *world.Pod) bool {
	return slices.ContainsFunc(n.World.Cluster.Budgets[pod.Namespace], func(b *world.Budget) bool { return b.Selects(pod.Labels) })
}

func (n *night) tolerate(a *app) {
	if n.stopped[a] {
		return
	}
	if n.stopped[a] = true; n.holder(holdsToleration(a.Ref)) == nil {
		n.record.Tolerating = append(n.record.Tolerating, a.Ref)
	}
	tolerate := op.SetToleration{Ref: a.Ref, Taint: controlPlaneTaint, Present: true, Original: &state.Original{Turndown: n.name, Tolerates: true}}
	n.add(n.change("dns", report.Update, objectOf(a.Ref), "DNS follows nodetide").Do("let it tolerate the control plane's taint", op.Event{}, tolerate))
}

func (n *night) keepNodeFor(a *app, l *lodging) {
	var m *snapshot.Machine
	if at := slices.IndexFunc(a.pods, func(p snapshot.Placed) bool { return n.covers(p.On) && alive(p.On) }); at >= 0 {
		m = a.pods[at].On
	} else if a.lacking() == a.Replicas {
		m = n.spare(a, l)
		l.short = l.short || m != nil
	}
	if m != nil {
		l.stay[m] = true
		n.wants.Note("Turndown %s keeps node %s up for %s, which can run on no other node that stays", n.name, m.Name(), a.Ref)
	}
}
