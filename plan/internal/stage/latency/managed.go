package latency

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// managed plans the tolerations, and follows the rollout stage as that sees to the kubelets.
// There are no hops: the grace period never moves, so every mix of old and new is safe.
type managed struct {
	*stage
	policy *world.TolerationPolicy
	record *state.Latency
	// goal is what the control plane allows of the profile, which has that name.
	goal state.Timings
	name spec.Profile
}

func (l *stage) planManaged() {
	e := &managed{stage: l, policy: &l.World.Cluster.Extras.TolerationPolicy, record: l.Record.Latency, goal: l.ControlPlane.Timings, name: unset}
	if e.record == nil {
		e.record = &state.Latency{Settled: e.goal, Managed: &state.ManagedLatency{Profile: unset}}
	}
	if l.profile != nil {
		e.goal, e.name = l.ControlPlane.Nearest(l.profile), l.profile.Profile
	}
	if l.unread(e.policy.Read, "MutatingAdmissionPolicies") {
		return
	}
	from := e.record.Managed.Profile
	change := l.change("profile", fmt.Sprintf("%s to %s", from, e.name))
	if from == e.name && e.record.Settled == e.goal {
		change.Cause, change.Why = report.ByDrift, "not every pod gets the tolerations of "+string(e.name)
	}
	if l.profile == nil {
		change.Why += e.leftTuned()
	}
	kept := slices.DeleteFunc(e.stampedPods(e.stamped(), e.goal.Tolerations), e.appeared)
	change.Fields = append(consequences(e.record.Settled, e.goal, e.goal), describePods(kept, e.goal, e.patchesPods(e.record))...)
	if refusal := l.rejected(from, e.name); refusal != nil {
		l.add(change.With(*refusal))
		return
	}
	rolled := e.followKubelets()
	switch gap := procedure.Survey(e.begin, e.admission, e.pods); {
	case gap != nil:
		l.add(procedure.Advance(l.Snapshot, change, gap.Unless(l.Paused(nil)), &e.record.Waiting))
	case l.profile == nil && rolled:
		l.add(change.With(report.Do("forget the profile")))
		l.Record.Latency = nil
	}
	if l.profile != nil {
		e.nameLimits()
	}
}

// begin stores the goal before anything is written for it.
func (e *managed) begin() *procedure.Gap {
	record := e.record
	if record.Managed.Profile == e.name && record.Settled == e.goal {
		return nil
	}
	return procedure.Hold(report.Do("note the profile, and begin")).Then(func() {
		if record.Settled.Tolerations != e.goal.Tolerations {
			// A pod's creation time has whole seconds.
			record.Managed.Since = e.Now.Truncate(time.Second)
		}
		e.Record.Latency, record.Managed.Profile, record.Settled = record, e.name, e.goal
		stamp(record, e.goal.Tolerations)
	}).Showing("not-ready toleration", record.Settled.NotReady.String(), e.goal.NotReady.String()).
		Showing("unreachable toleration", record.Settled.Unreachable.String(), e.goal.Unreachable.String())
}

func (e *managed) admission() *procedure.Gap {
	const name = "MutatingAdmissionPolicy " + world.TolerationPolicyName
	switch policy, needed := e.policy, e.goal.Tolerations != e.ControlPlane.Timings.Tolerations; {
	case !needed && policy.Ours:
		return procedure.Do(op.DeleteTolerationPolicy{}, op.Event{}).Showing(name, "ours", "deleted")
	case !needed:
	case !policy.Served:
		e.wants.Note("the cluster serves no MutatingAdmissionPolicy, so new pods get their tolerations by a patch, and only while nodetide runs")
	case policy.Foreign:
		return procedure.Block("%s or its binding exists and is not nodetide's; rename or delete it", name)
	case policy.Gives == nil || *policy.Gives != e.goal.Tolerations:
		return procedure.Do(op.SetTolerationPolicy{To: e.goal.Tolerations}, op.Event{})
	}
	return nil
}

func (e *managed) stamped() []state.Tolerations {
	return append([]state.Tolerations{e.ControlPlane.Timings.Tolerations}, e.record.Stamped...)
}

// appeared reports whether a policy would have seen to the pod, on a cluster that has none.
func (e *managed) appeared(pod *world.Pod) bool {
	return !e.policy.Served && e.record.Settled.Tolerations == e.goal.Tolerations && !pod.CreatedAt.Before(e.record.Managed.Since) &&
		podTolerations(pod) == e.ControlPlane.Timings.Tolerations
}

func (e *managed) pods() *procedure.Gap {
	pods := e.stampedPods(e.stamped(), e.goal.Tolerations)
	if !e.patchesPods(e.record) {
		pods = slices.DeleteFunc(pods, func(pod *world.Pod) bool { return !e.appeared(pod) })
	}
	gap := patchPods(pods, func(state.Tolerations) state.Tolerations { return e.goal.Tolerations })
	if gap == nil {
		return nil
	}
	return gap.Then(func() { e.record.Patched = true })
}

// nameLimits shows each value of the profile that the control plane does not allow, with the real one.
func (e *managed) nameLimits() {
	asked, allowed, service := snapshot.TimingsOf(e.profile), e.goal, e.ControlPlane.Service
	cannot := func(topic report.Topic, outcome report.Outcome) {
		e.add(e.change(topic, "it is in the profile").With(outcome))
	}
	if asked.Grace != allowed.Grace {
		cannot("grace", report.Cannot("%s fixes the grace period: a silent node is NotReady after %s (profile: %s), and loses its pods after %s (profile: %s)",
			service, allowed.Grace, asked.Grace, eviction(allowed), eviction(asked)))
	}
	if asked.Status != allowed.Status {
		cannot("status", report.Cannot("with a status frequency of %s, one hung request could outlast %s's grace period of %s, so kubelets keep %s", asked.Status, service, allowed.Grace, allowed.Status))
	}
	if cmp.Or(asked.Lease, allowed.Lease) != allowed.Lease {
		cannot("lease", report.Cannot("a Lease of %s would make heartbeats rarer while %s's grace period stays %s, so kubelets keep %s", asked.Lease, service, allowed.Grace, allowed.Lease))
	}
	if gaps := e.untunable(); gaps != "" {
		cannot("kubelets", report.Cannot("kubelets keep their own timings in %s", gaps))
	}
}
