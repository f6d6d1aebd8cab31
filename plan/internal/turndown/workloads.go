package turndown

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nodetide/nodetide/internal/op"
	"github.com/nodetide/nodetide/internal/report"
	"github.com/nodetide/nodetide/internal/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/scene"
)

// livesHere reports whether a workload has nowhere to be but on sleeping nodes, some of them ours.
func (n *night) livesHere(a *app) bool {
	if a.cron() {
		fits := func(m *scene.Machine) bool { return m.Node != nil && a.fits(m.Node) }
		here := slices.ContainsFunc(n.machines, func(m *scene.Machine) bool { return m.Node != nil && a.RunsOn(m.Node) })
		return here && !slices.ContainsFunc(n.awake(), fits)
	}
	return slices.ContainsFunc(a.pods, func(p scene.Placed) bool { return n.covers(p.On) }) &&
		!slices.ContainsFunc(a.pods, func(p scene.Placed) bool { return !n.sleeping[p.On] })
}

// quieten scales down and suspends what lives on the groups. It returns the workloads that may not
// be edited, whose pods are to wait, and whether the rest is done.
func (n *night) quieten(l *lodging) (waiting []*app, done bool) {
	done = true
	for _, a := range n.index.apps {
		key := a.Ref.String()
		saved := n.record.Workloads[key]
		if saved != nil && saved.UID != a.UID {
			saved = nil
		}
		if a.Replicas == 0 || n.runsAllNight(a, l) || (saved == nil && (l.moving[a.all] || !n.livesHere(a) || n.stopped[a] || n.sleptElsewhere(key))) {
			continue
		}
		// One edit since we saved it was someone's before ours. Two, and ours was undone.
		if saved == nil || (saved.Edited && a.Generation == saved.Generation+1) {
			saved = &state.SleepingWorkload{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: a.Replicas, Ready: a.Ready, Edited: a.ManagedBy == "" && !a.DeletesClaims}
		}
		n.stopped[a] = true
		n.ForgetMove(key)
		if saved.Edited = saved.Edited && a.Generation == saved.Generation; n.gate == nil {
			if n.record.Workloads == nil {
				n.record.Workloads = map[string]*state.SleepingWorkload{}
			}
			n.record.Workloads[key] = saved
		}
		if saved.Edited {
			done = false
			n.add(n.scale(a, 0, n.times.why))
		} else if !a.cron() {
			waiting = append(waiting, a)
		}
	}
	return waiting, done
}

// runsAllNight reports whether the workload is never stopped, wherever it runs.
func (n *night) runsAllNight(a *app, l *lodging) bool {
	return n.needed(a) || n.kept(a) || l.pinned[a.all] || a.critical()
}

func (n *night) sleptElsewhere(key string) bool {
	for name, sleep := range n.Record.Sleeps {
		if name != n.name && sleep.Woken.IsZero() && sleep.Workloads[key] != nil {
			return true
		}
	}
	return false
}

func (n *night) scale(a *app, replicas int, why string) intent.Change {
	change := n.change("scale", report.Update, objectOf(a.Ref), why)
	step := "scale it"
	if change.Fields = report.Differ(nil, "replicas", strconv.Itoa(a.Replicas), strconv.Itoa(replicas)); a.cron() {
		step, change.Fields = "edit it", report.Differ(nil, "suspend", strconv.FormatBool(a.Replicas == 0), strconv.FormatBool(replicas == 0))
	}
	scale := op.Scale{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: replicas}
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

// restoreWorkloads scales up and resumes what is still as we left it, and reports whether all of it is.
func (n *night) restoreWorkloads() (done bool) {
	done = true
	for _, key := range slices.Sorted(maps.Keys(n.record.Workloads)) {
		saved, a := n.record.Workloads[key], n.index.byKey[key]
		switch {
		case n.World.Unsettled[op.ObjectTarget(saved.Ref)]:
			done = false
		case a == nil || a.UID != saved.UID:
			delete(n.record.Workloads, key)
		case saved.Edited && a.Replicas == 0 && a.Generation > saved.Generation:
			done = false
			n.add(n.scale(a, saved.Replicas, "Turndown "+n.name+" wakes"))
		default:
			saved.Edited = false
		}
	}
	return done
}

func (n *night) restoreTolerations() bool {
	n.record.Tolerating = slices.DeleteFunc(n.record.Tolerating, func(ref state.ObjectRef) bool {
		a := n.index.byKey[ref.String()]
		return (a == nil || !a.Tolerates(controlPlaneTaint)) && !n.World.Unsettled[op.ObjectTarget(ref)]
	})
	for _, ref := range n.record.Tolerating {
		remove := op.SetToleration{Ref: ref, Taint: controlPlaneTaint}
		n.add(n.change("dns", report.Update, objectOf(ref), "Turndown "+n.name+" wakes").Do("take our toleration off it", op.Event{}, remove))
	}
	return len(n.record.Tolerating) == 0
}
