package turndown

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// livesHere reports whether a workload has nowhere to be but on sleeping nodes, some of them ours.
func (n *night) livesHere(a *app) bool {
	if a.cron() {
		fits := func(m *snapshot.Machine) bool { return m.Node != nil && a.fits(m.Node) }
		here := slices.ContainsFunc(n.machines, func(m *snapshot.Machine) bool { return m.Node != nil && a.RunsOn(m.Node) })
		return here && !slices.ContainsFunc(n.awake(), fits)
	}
	return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return n.covers(p.On) }) &&
		!slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return !n.sleeping[p.On] })
}

// quieten scales down and suspends what lives on the groups. It returns the workloads that may not
// be edited, whose pods are to wait, and whether the rest is done.
func (n *night) quieten(l *lodging) (waiting []*app, done bool) {
	done = true
	for _, a := range n.index.apps {
		key := a.Ref.String()
		saved := n.record.Workloads[key]
		if saved != nil && saved.Edited && a.Replicas == 0 && a.Original == nil {
			n.add(n.stop(a, saved))
		}
		if a.Replicas == 0 || n.runsAllNight(a, l) || (saved == nil && (l.moving[a.all] || !n.livesHere(a) || n.stopped[a] || n.heldElsewhere(holdsWorkload(key)))) {
			continue
		}
		// One edit since we saved it was someone's before ours. Two, and ours was undone.
		if saved == nil || (saved.Edited && a.UID == saved.UID && a.Generation == saved.Generation+1 && a.Original == nil) {
			saved = &state.SleepingWorkload{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: a.Replicas, Ready: a.Ready, Edited: a.ManagedBy == "" && !a.DeletesClaims}
		}
		n.stopped[a] = true
		n.ForgetMove(key)
		if saved.Edited && (a.UID != saved.UID || a.Generation != saved.Generation) {
			saved.Edited, saved.Undone = false, true
		}
		if n.gate == nil {
			keepWorkload(n.record, saved)
		}
		if saved.Edited {
			done = false
			n.add(n.stop(a, saved))
		} else if !a.cron() {
			waiting = append(waiting, a)
		}
	}
	return waiting, done
}

// runsAllNight reports whether the workload is never stopped, wherever it runs.
func (n *night) runsAllNight(a *app, l *lodging) bool {
	return n.needed(a) || n.kept(a) || l.pinned[a.all] || a.critical() || n.endsNodePools(a)
}

func (n *night) stop(a *app, saved *state.SleepingWorkload) intent.Change {
	return n.scale(a, 0, &state.Original{Turndown: n.name, Replicas: saved.Replicas, Ready: saved.Ready}, n.times.why)
}

func (n *night) scale(a *app, replicas int, original *state.Original, why string) intent.Change {
	change := n.change("scale", report.Update, objectOf(a.Ref), why)
	scale := op.Scale{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: replicas, Original: original, OnlyMark: replicas == a.Replicas}
	if scale.OnlyMark {
		return change.Do("update our mark on it", op.Event{}, scale)
	}
	step := "scale it"
	if change.Fields = report.Differ(nil, "replicas", strconv.Itoa(a.Replicas), strconv.Itoa(replicas)); a.cron() {
		step, change.Fields = "edit it", report.Differ(nil, "suspend", strconv.FormatBool(a.Replicas == 0), strconv.FormatBool(replicas == 0))
	}
	return change.Do(step, n.event("Scaled", scale.String()), scale)
}

// deleteWaiting deletes the pods that are to wait Pending, and reports whether there is none left.
func (n *night) deleteWaiting(waiting []*app, l *lodging) (done bool) {
	done = true
	for _, a := range waiting {
		why := "an edit of it would be put back"
		if a.DeletesClaims {
			why = "scaling it down would delete its claims"
		}
		change := n.change("stop", report.Update, objectOf(a.Ref), n.times.why+"; "+why+", so its pods wait Pending")
		for _, pod := range a.pods {
			// On a node that stays, a pod that can come straight back is not worth deleting.
			returns := pod.IgnoresCordon || (l.stay[pod.On] && (!n.fenced[pod.On] || a.Tolerates(hostTaint)))
			if n.covers(pod.On) && !returns {
				change = change.Do("delete its pods", op.Event{}, op.DeletePod{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
			}
		}
		if change.Impact.Pods = len(change.Tasks); len(change.Tasks) > 0 {
			done = false
			n.add(change)
		}
	}
	return done
}

// restoreWorkloads gives what we scaled down at least its size of the evening, whatever was done to it at night, and reports whether all has it.
func (n *night) restoreWorkloads() (done bool) {
	done = true
	for _, key := range slices.Sorted(maps.Keys(n.record.Workloads)) {
		saved, a := n.record.Workloads[key], n.index.byKey[key]
		switch {
		case n.World.Unsettled[op.ObjectTarget(saved.Ref)]:
			done = false
		case a == nil:
			delete(n.record.Workloads, key)
		case owes(saved, a) || a.Original != nil:
			replicas := a.Replicas
			if owes(saved, a) {
				replicas = saved.Replicas
			}
			if n.gate == nil && owes(saved, a) {
				saved.Restoring, saved.UID, saved.Generation = true, a.UID, a.Generation
			}
			done = false
			n.add(n.scale(a, replicas, nil, "Turndown "+n.name+" wakes"))
		case n.gate == nil:
			saved.Edited, saved.Undone = false, false
		}
	}
	return done
}

// owes reports whether the workload is still to be scaled up. That is done once: an autoscaler may know better straight away.
func owes(saved *state.SleepingWorkload, a *app) bool {
	restored := saved.Restoring && a.Replicas > 0 && a.UID == saved.UID && a.Generation > saved.Generation
	return (saved.Edited || saved.Undone) && a.Replicas < saved.Replicas && !restored
}

func (n *night) restoreTolerations() bool {
	if heir := n.holder(func(s *state.Sleep) bool { return s.Waking.IsZero() && s.Strategy == string(spec.TurndownStandard) }); heir != nil {
		heir.Tolerating, n.record.Tolerating = append(heir.Tolerating, n.record.Tolerating...), nil
	}
	n.record.Tolerating = slices.DeleteFunc(n.record.Tolerating, func(ref state.ObjectRef) bool {
		a := n.index.byKey[ref.String()]
		return (a == nil || (!a.Tolerates(controlPlaneTaint) && a.Original == nil)) && !n.World.Unsettled[op.ObjectTarget(ref)]
	})
	for _, ref := range n.record.Tolerating {
		remove := op.SetToleration{Ref: ref, Taint: controlPlaneTaint}
		n.add(n.change("dns", report.Update, objectOf(ref), "Turndown "+n.name+" wakes").Do("take our toleration off it", op.Event{}, remove))
	}
	return len(n.record.Tolerating) == 0
}
