package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// pauseTime is how long it may take to annotate every node of a controller.
const pauseTime = 5 * time.Minute

// pauseAnnotation returns the key that keeps a machine's controller from disrupting it, or "".
func pauseAnnotation(m *snapshot.Machine) string {
	if m.Node == nil || !m.Live() || m.Pool.Can.Controller == nil {
		return ""
	}
	return m.Pool.Can.Controller.PauseAnnotation
}

// spends reports whether the job takes a slot of the budget by our choice.
func (j *job) spends() bool { return !j.Lost && !j.Involuntary && !j.Sleep }

// awaitPause holds a drain until no controller can start one beside it. Their own budgets do not count our cordons.
func (a *admission) awaitPause(j *job) *report.Outcome {
	if !j.spends() {
		return nil
	}
	unpaused := a.unpaused()
	if unpaused == nil {
		return nil
	}
	return new(a.ExpectWithin(unpaused.Pool.Can.Controller.Name+" to be kept from disrupting its nodes meanwhile", pauseTime, "see why they cannot be annotated"))
}

// findUnpaused returns a machine that its controller is free to disrupt, or nil.
func (p *pass) findUnpaused() *snapshot.Machine {
	for _, m := range p.Machines {
		if key := pauseAnnotation(m); key != "" && m.Marks.DrainSince.IsZero() {
			if _, annotated := m.Node.Annotations[key]; !annotated {
				return m
			}
		}
	}
	return nil
}

// spending reports whether some drain has a slot, or is about to take one.
func (p *pass) spending() bool {
	return slices.ContainsFunc(p.jobs, func(j *job) bool {
		return j.spends() && (j.status == active || (j.status == eligible && (j.awaitsPause || j.change.Outcome.State != report.Blocked)))
	})
}

// pauseWanted returns the annotation of ours that a machine is to have, or "". A replacement is empty, and so would be the first to go.
func (k *marker) pauseWanted(m *snapshot.Machine, spending bool) string {
	key := pauseAnnotation(m)
	if key == "" || (!spending && !k.groups[m.Pool].added(m)) {
		return ""
	}
	if _, annotated := m.Node.Annotations[key]; annotated && m.Marks.Paused != key {
		return ""
	}
	return key
}
