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

// placer sees that what runs all night has a node.
type placer struct {
	*night
	keeper *keeper
	scaler *scaler
}

// placeNeeds sees that the daemon, DNS and webhooks have somewhere to run, and reports whether they are free to go there.
func (r *placer) placeNeeds(l *overnight) (done bool) {
	done = true
	for _, a := range r.index.apps {
		switch {
		case !r.neededTonight(a, l) || r.hasPlace(a, l):
		case a.dns() && r.strategy() == spec.TurndownStandard && a.ManagedBy == "" && a.Ref.Kind == "Deployment" && !a.Tolerates(controlPlaneTaint):
			done = false
			r.tolerate(a)
		case r.strategy() != spec.TurndownZero:
			r.keepNodeFor(a, l)
		}
	}
	for _, a := range r.index.apps {
		if (r.needed(a) || a.critical()) && !r.hasPlace(a, l) {
			for _, pod := range a.pods {
				l.stranded[pod.UID] = true
			}
		}
	}
	return done
}

// neededTonight leaves out what only pods need, when no pod is left to need it.
func (r *placer) neededTonight(a *app, l *overnight) bool {
	if a.Replicas == 0 || a.cron() || !r.needed(a) {
		return false
	}
	gatesState := slices.ContainsFunc(r.World.Cluster.Extras.Webhooks, func(hook world.Webhook) bool { return hook.GatesState && a.serves(hook) })
	controlled := slices.ContainsFunc(r.index.apps, func(other *app) bool { return other.Replicas > 0 && r.RunsController(other.PodLabels) })
	return gatesState || controlled || r.daemon(a) || r.strategy() != spec.TurndownExternal || len(l.stay) > 0 || r.daemonRuns((*snapshot.Machine).Ready) ||
		slices.ContainsFunc(r.awake(), func(m *snapshot.Machine) bool { return !m.ControlPlane() })
}

func (r *placer) hasPlace(a *app, l *overnight) bool {
	for m := range l.stay {
		if (m.Node != nil && a.fits(m.Node, nightTaint)) || a.runsOn(m) {
			return true
		}
	}
	nightNodeOfAnother := func(m *snapshot.Machine) bool {
		return !r.covered[m] && m.Serving() && m.Node.HasTaint(snapshot.NightTaint) && a.fits(m.Node)
	}
	return slices.ContainsFunc(r.awake(), func(m *snapshot.Machine) bool { return a.fits(m.Node) }) || slices.ContainsFunc(r.Machines, nightNodeOfAnother)
}

func (r *placer) tolerate(a *app) {
	if r.stopped[a] {
		return
	}
	r.stopped[a] = true
	if r.holder(holdsToleration(a.Ref)) == nil {
		r.record.Tolerating = append(r.record.Tolerating, a.Ref)
	}
	tolerate := op.SetToleration{Ref: a.Ref, Taint: controlPlaneTaint, Present: true, Original: &state.Original{Turndown: r.name, Tolerates: true}}
	r.add(r.change("dns", report.Update, objectOf(a.Ref), "DNS follows nodetide").Do("let it tolerate the control plane's taint", op.Event{}, tolerate))
}

func (r *placer) keepNodeFor(a *app, l *overnight) {
	var m *snapshot.Machine
	if at := slices.IndexFunc(a.pods, func(p snapshot.Placed) bool { return r.covers(p.On) && alive(p.On) }); at >= 0 {
		m = a.pods[at].On
	} else if a.lacking() == a.Replicas {
		m = r.keeper.spare(a, l)
		l.short = l.short || m != nil
	}
	if m != nil {
		l.stay[m] = true
		r.wants.Note("Turndown %s keeps node %s up for %s, which can run on no other node that stays", r.name, m.Name(), a.Ref)
	}
}
