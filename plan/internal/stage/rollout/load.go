package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// mostRelapses is how often the moved pods may fall during the soak. A pod that crashes in a loop is Ready in between.
const mostRelapses = 3

// underLoad has one node's pods moved onto the canaries, and reports whether they have stayed Ready there for the soak time.
func (t *trial) underLoad(hold *intent.Trial) (proven bool) {
	from := t.loadedFrom()
	short := t.short()
	switch {
	case from == nil && !t.record.Loaded:
		t.record.Healthy, hold.Load = time.Time{}, t.goal.ID
		return false
	case short != nil:
		if !t.record.Healthy.IsZero() {
			t.record.Relapses++
		}
		t.record.Healthy = time.Time{}
		hold.Wait = new(report.Await(report.Progress, short.Describe()+" to be Ready on the canary", short.Record.Deadline, "the rollout fails"))
		return false
	case from != nil && t.record.Healthy.IsZero() && slices.ContainsFunc(from.Pods, toEvict):
		hold.Wait = new(intent.AwaitTurn("the canary to take the pods of " + from.Name()))
		return false
	}
	t.record.Healthy = cmp.Or(t.record.Healthy, t.Now)
	soaked := t.record.Healthy.Add(t.pool.Rollout().Soak.Std())
	// A Job speaks for the soak only at its end.
	gated := t.AwaitGates(slices.DeleteFunc(t.gates(), func(g *snapshot.Gate) bool { return g.Spec.Job != nil && !t.Reached(soaked) }))
	t.record.Proven = t.Reached(soaked) && gated == nil
	hold.Wait = cmp.Or(gated, new(report.Await(report.Progress, "the canary to stay healthy", soaked, "the rollout goes on")))
	return t.record.Proven
}

// toEvict leaves out the pods that can return to a cordoned node, and so may never be gone from it.
func toEvict(pod *world.Pod) bool { return pod.Workload() && !pod.Terminating() && !pod.IgnoresCordon }

// loadedFrom returns the machine whose pods try the canaries, while it is kept.
func (t *trial) loadedFrom() *snapshot.Machine {
	for id, claim := range t.Record.Retirements {
		if claim.Group != t.pool.Group.Name || claim.Canary != t.goal.ID || claim.Halt != nil {
			continue
		}
		// A claim that has had no effect is admitted anew, and must be the canary's again.
		if m := t.MachineOf(id); claim.Ending != nil {
			t.record.Loaded = true
		} else if m != nil && m.Live() && m.Node != nil && t.Closed(m) {
			return m
		}
	}
	return nil
}

// moved reports whether this rollout has taken pods from the workload.
func (t *trial) moved(move *snapshot.Move) bool {
	return slices.ContainsFunc(move.Record.From, func(origin state.Origin) bool {
		return origin.Group == t.pool.Group.Name && origin.Target == t.goal.ID
	})
}

// short returns a workload that this rollout has moved and that is not back, or nil.
func (t *trial) short() *snapshot.Move {
	for _, move := range t.Moves {
		if move.Short() && t.moved(move) {
			return move
		}
	}
	return nil
}

// workloadFault names a workload that the target has broken, if one is. Past the canary, it must have failed on a new node.
func (t *trial) workloadFault() string {
	failsOnFresh := func(pod snapshot.Placed) bool { return !pod.Ready && slices.Contains(t.fresh, pod.On) }
	for _, move := range t.Moves {
		switch {
		case !move.Short() || !t.moved(move):
		case move.Overdue && (!t.record.Proven || slices.ContainsFunc(move.Pods, failsOnFresh)):
			return fmt.Sprintf("%s did not come back within %s of its move", move.Describe(), spec.Duration(t.pool.JoinTimeout()))
		case t.record.Relapses >= mostRelapses && !t.record.Proven:
			return move.Describe() + " keeps failing on the canary"
		}
	}
	return ""
}

// tryUnasked gives a group that no manifest names its canary too, when a policy replaces its nodes and their successors
// come from a template that has run no workload yet. Whether they join is for that policy to judge.
func (r *stage) tryUnasked(pool *snapshot.Pool) {
	record, target := r.Record.Group(pool.Group.Name), pool.Group.Revision
	r.dropOutdated(pool, target)
	t := &trial{stage: r, pool: pool, goal: &provider.Target{ID: target, Cause: report.ByPolicy}}
	for i := range r.earlier.Retire {
		if request := &r.earlier.Retire[i]; request.Machine.Pool == pool && request.Manner == intent.Replace && request.Machine.Live() && request.Machine.Instance.Behind != "" {
			t.stale++
		}
	}
	if t.stale == 0 && record.Rollout == nil {
		return
	}
	t.fresh = slices.DeleteFunc(slices.Clone(pool.Machines), func(m *snapshot.Machine) bool { return !m.Live() || m.Instance.Behind != "" })
	if record.Rollout == nil {
		if slices.ContainsFunc(t.fresh, (*snapshot.Machine).Loaded) {
			return
		}
		record.Rollout = &state.Rollout{Target: target}
	}
	t.record = record.Rollout
	t.identify(r.abortOf(pool, target), nil)
	defer t.showProgress()
	if !t.aborted() {
		t.noteFailure(cmp.Or(t.workloadFault(), t.gateFault()))
	}
	hold := &intent.Trial{}
	switch {
	case t.stale == 0 && t.short() == nil && (t.record.Failed != nil || t.lastGates()):
		t.succeed()
	case t.record.Failed != nil:
		t.fail()
	case !t.record.Proven && !t.underLoad(hold):
		r.wants.Pace(pool).Trial = hold
	}
}
