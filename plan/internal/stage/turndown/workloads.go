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
)

// scaler scales workloads down, and back up.
type scaler struct {
	*night
	nodePools *nodePools
}

// livesHere reports whether a workload has nowhere to be but on sleeping nodes, some of them ours.
func (s *scaler) livesHere(a *app) bool {
	if a.cron() {
		fits := func(m *snapshot.Machine) bool { return m.Node != nil && a.fits(m.Node) }
		here := slices.ContainsFunc(s.machines, func(m *snapshot.Machine) bool { return m.Node != nil && a.RunsOn(m.Node) })
		return here && !slices.ContainsFunc(s.awake(), fits)
	}
	return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return s.covers(p.On) }) &&
		!slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return !s.sleeping[p.On] })
}

// scaleDown scales down and suspends what lives on the groups. It returns the workloads that may not
// be edited, whose pods are to wait, and whether the rest is done.
func (s *scaler) scaleDown(l *overnight) (waiting []*app, done bool) {
	done = true
	for _, a := range s.index.apps {
		key := a.Ref.String()
		saved := s.record.Workloads[key]
		if saved != nil && saved.Edited && a.Replicas == 0 && a.Original == nil {
			s.add(s.stop(a, saved))
		}
		if a.Replicas == 0 || s.runsAllNight(a, l) || (saved == nil && (l.moving[a.all] || !s.livesHere(a) || s.stopped[a] || s.heldElsewhere(holdsWorkload(key)))) {
			continue
		}
		// One edit since we saved it was someone's before ours. Two, and ours was undone.
		if saved == nil || (saved.Edited && a.UID == saved.UID && a.Generation == saved.Generation+1 && a.Original == nil) {
			saved = &state.SleepingWorkload{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: a.Replicas, Ready: a.Ready, Edited: a.ManagedBy == "" && !a.DeletesClaims}
		}
		s.stopped[a] = true
		s.ForgetMove(key)
		if saved.Edited && (a.UID != saved.UID || a.Generation != saved.Generation) {
			saved.Edited, saved.Undone = false, true
		}
		if s.steps.Held() == nil {
			keepWorkload(s.record, saved)
		}
		if saved.Edited {
			done = false
			s.add(s.stop(a, saved))
		} else if !a.cron() {
			waiting = append(waiting, a)
		}
	}
	return waiting, done
}

// runsAllNight reports whether the workload is never stopped, wherever it runs.
func (s *scaler) runsAllNight(a *app, l *overnight) bool {
	return s.needed(a) || s.kept(a) || l.pinned[a.all] || a.critical() || s.nodePools.endsNodePools(a)
}

func (s *scaler) stop(a *app, saved *state.SleepingWorkload) intent.Change {
	return s.scale(a, 0, &state.Original{Turndown: s.name, Replicas: saved.Replicas, Ready: saved.Ready}, s.times.why)
}

func (s *scaler) scale(a *app, replicas int, original *state.Original, why string) intent.Change {
	change := s.change(report.TopicScale, report.Update, objectOf(a.Ref), why)
	scale := op.Scale{Ref: a.Ref, UID: a.UID, Generation: a.Generation, Replicas: replicas, Original: original, OnlyMark: replicas == a.Replicas}
	if scale.OnlyMark {
		return change.Do("update our mark on it", op.Event{}, scale)
	}
	step := "scale it"
	change.Fields = report.Differ(nil, "replicas", strconv.Itoa(a.Replicas), strconv.Itoa(replicas))
	if a.cron() {
		step, change.Fields = "edit it", report.Differ(nil, "suspend", strconv.FormatBool(a.Replicas == 0), strconv.FormatBool(replicas == 0))
	}
	return change.Do(step, s.event("Scaled", scale.String()), scale)
}

// deleteWaiting deletes the pods that are to wait Pending, and reports whether there is none left.
func (s *scaler) deleteWaiting(waiting []*app, l *overnight) (done bool) {
	done = true
	for _, a := range waiting {
		why := "an edit of it would be put back"
		if a.DeletesClaims {
			why = "scaling it down would delete its claims"
		}
		change := s.change(report.TopicStop, report.Update, objectOf(a.Ref), s.times.why+"; "+why+", so its pods wait Pending")
		for _, pod := range a.pods {
			// On a node that stays, or that nothing cordons since its machine has ended, a pod that can come straight back is not worth deleting.
			returns := pod.IgnoresCordon || (l.stay[pod.On] && (!s.tainted[pod.On] || a.Tolerates(nightTaint)))
			if s.covers(pod.On) && alive(pod.On) && !returns {
				change = change.Do("delete its pods", op.Event{}, op.DeletePod{Pod: pod.PodRef, UID: pod.UID, Node: pod.Node})
			}
		}
		change.Impact.Pods = len(change.Tasks)
		if len(change.Tasks) > 0 {
			done = false
			s.add(change)
		}
	}
	return done
}

// restoreWorkloads gives what we scaled down at least its size of the evening, whatever was done to it at night, and reports whether all has it.
func (s *scaler) restoreWorkloads() (done bool) {
	done = true
	for _, key := range slices.Sorted(maps.Keys(s.record.Workloads)) {
		saved, a := s.record.Workloads[key], s.index.byKey[key]
		switch {
		case s.World.Unsettled[op.ObjectTarget(saved.Ref)]:
			done = false
		case a == nil:
			delete(s.record.Workloads, key)
		case owes(saved, a) || a.Original != nil:
			replicas := a.Replicas
			if owes(saved, a) {
				replicas = saved.Replicas
			}
			if s.steps.Held() == nil && owes(saved, a) {
				saved.Restoring, saved.UID, saved.Generation = true, a.UID, a.Generation
			}
			done = false
			s.add(s.scale(a, replicas, nil, "Turndown "+s.name+" wakes"))
		case s.steps.Held() == nil:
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

func (s *scaler) restoreTolerations() bool {
	if heir := s.holder(holdsControlPlane); heir != nil {
		heir.Tolerating, s.record.Tolerating = append(heir.Tolerating, s.record.Tolerating...), nil
	}
	s.record.Tolerating = slices.DeleteFunc(s.record.Tolerating, func(ref state.ObjectRef) bool {
		a := s.index.byKey[ref.String()]
		return (a == nil || (!a.Tolerates(controlPlaneTaint) && a.Original == nil)) && !s.World.Unsettled[op.ObjectTarget(ref)]
	})
	for _, ref := range s.record.Tolerating {
		remove := op.SetToleration{Ref: ref, Taint: controlPlaneTaint}
		s.add(s.change("dns", report.Update, objectOf(ref), "Turndown "+s.name+" wakes").Do("take our toleration off it", op.Event{}, remove))
	}
	return len(s.record.Tolerating) == 0
}
