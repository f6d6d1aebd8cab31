package latency

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// openShift plans one step of the cluster's workerLatencyProfile. The operators do the work.
type openShift struct {
	*stage
	facts  *world.OpenShift
	record *state.Latency
	// set is the cluster's profile, and next the one that follows it on the way to the goal.
	set, next, goal spec.Profile
}

func openShiftTimings(profile spec.Profile) state.Timings {
	timings := snapshot.NamedTimings(profile)
	if profile == unset {
		timings.Grace = defaultGrace(0)
	}
	return timings
}

func (l *stage) planOpenShift() {
	o := &openShift{stage: l, facts: &l.World.Cluster.Extras.OpenShift, record: l.Record.Latency}
	if o.record == nil {
		o.record = &state.Latency{OpenShift: &state.OpenShiftLatency{}}
	}
	if l.unread(o.facts.Read, "OpenShift's operators") || !o.route() {
		return
	}
	from, next, goal := openShiftTimings(o.set), openShiftTimings(o.next), openShiftTimings(o.goal)
	lag := o.lag()
	if hop := o.record.Hop; hop != nil && hop.To == from && lag == nil {
		o.record.Settled, o.record.Hop, o.record.Waiting = from, nil, state.Waiting{}
	} else if hop != nil && hop.To == from && !o.goingBack() {
		from, next = hop.From, hop.To
	}
	change := l.change("profile", describeRoute(from, next, goal))
	if from == goal || (o.record.Hop == nil && o.record.Settled == goal) {
		change.Cause, change.Why = report.ByDrift, "not everything runs "+string(o.goal)
	}
	change.Fields = append(consequences(from, next, goal), describePods(o.stampedPods(o.stamped(), goal.Tolerations), goal, o.patchesPods(o.record))...)
	switch gap := o.gap(lag); {
	case gap != nil:
		l.Record.Latency = o.record
		l.add(procedure.Advance(l.Snapshot, change, gap.Unless(l.Paused(nil)), &o.record.Waiting))
	case l.profile == nil:
		change.Cause, change.Why = report.ByCommit, "the LatencyProfile is gone"
		l.add(change.With(report.Do("forget the profile found, which is back")))
		l.Record.Latency = nil
	default:
		o.record.Settled, o.record.Hop, o.record.Waiting = goal, nil, state.Waiting{}
	}
	if l.profile != nil {
		o.nameOtherPools()
	}
}

// route settles the profiles, and reports whether they can be planned with.
func (o *openShift) route() bool {
	o.set = cmp.Or(o.facts.Profile, unset)
	switch change := o.change("profile", "it is set on nodes.config.openshift.io/cluster"); {
	case !o.facts.Configurable:
		o.add(change.With(report.Block("the cluster has no such object; check the Cluster's platform")))
		return false
	case nameOf(openShiftTimings(o.set)) != o.set:
		o.add(change.With(report.Block("the cluster has workerLatencyProfile %s, which this release does not know", o.set)))
		return false
	}
	o.goal = cmp.Or(o.record.OpenShift.Found, o.set)
	if o.profile != nil {
		o.goal = o.profile.Profile
	}
	// OpenShift's admission refuses a jump on day zero too.
	o.next = o.goal
	if jumps(o.set, o.goal) {
		o.next = spec.ProfileMedium
	}
	return true
}

func (o *openShift) gap(lag *procedure.Gap) *procedure.Gap {
	to := openShiftTimings(o.next).Tolerations
	switch {
	case o.profile == nil && o.record.OpenShift.Found == "":
		return nil
	case o.set == o.goal:
		return cmp.Or(lag, o.runningPods(func(state.Tolerations) state.Tolerations { return to }))
	case lag != nil && o.goingBack():
		return o.step()
	}
	if refusal := o.rejected(o.set, o.goal); refusal != nil {
		return procedure.Hold(*refusal)
	}
	raise := o.runningPods(func(has state.Tolerations) state.Tolerations { return atLeast(has, to) })
	return cmp.Or(lag, cmp.Or(raise, o.step()).Unless(o.NextWindow(nil)))
}

// goingBack reports whether the next step leads towards what ran before the profile that is set.
func (o *openShift) goingBack() bool {
	manager := o.facts.ControllerManager
	var graces []spec.Duration
	for _, values := range manager.Values {
		graces = append(graces, operandGrace(values))
	}
	if hop := o.record.Hop; hop != nil {
		graces = append(graces, hop.From.Grace, hop.To.Grace)
	}
	// Unset and Default count as one here.
	ran := func(profile spec.Profile) bool {
		return slices.ContainsFunc(graces, func(grace spec.Duration) bool {
			return max(grace, defaultGrace(0)) == max(openShiftTimings(profile).Grace, defaultGrace(0))
		})
	}
	return o.set != o.goal && (ran(o.next) || ran(o.goal) || (manager.Prohibited && o.next == spec.ProfileMedium))
}

// step writes the next profile. The record, with what we found, is stored first.
func (o *openShift) step() *procedure.Gap {
	write := op.SetWorkerLatencyProfile{From: o.facts.Profile}
	if o.next != unset {
		write.To = o.next
	}
	return procedure.Do(write, op.Event{Reason: "Reconfigured", Message: "done: " + write.String()}).Then(func() {
		o.begin()
		if from, to := openShiftTimings(o.set), openShiftTimings(o.next); o.record.Hop == nil || o.record.Hop.From != from || o.record.Hop.To != to {
			o.record.Hop = &state.Hop{From: from, To: to, Began: o.Now}
		}
	}).Showing("workerLatencyProfile", string(o.set), string(o.next)).Showing("workers", "running", o.workerFate())
}

func (o *openShift) workerFate() string {
	if openShiftTimings(o.set).Status == openShiftTimings(o.next).Status {
		return "running"
	}
	return "drained and rebooted by OpenShift, outside nodetide's budget"
}

func (o *openShift) begin() {
	o.record.OpenShift.Found = cmp.Or(o.record.OpenShift.Found, o.set)
	stamp(o.record, openShiftTimings(o.set).Tolerations, openShiftTimings(o.next).Tolerations)
}

func (o *openShift) stamped() []state.Tolerations {
	return append([]state.Tolerations{openShiftTimings(o.set).Tolerations}, o.record.Stamped...)
}

func (o *openShift) runningPods(choose func(state.Tolerations) state.Tolerations) *procedure.Gap {
	if !o.patchesPods(o.record) {
		return nil
	}
	gap := patchPods(o.stampedPods(o.stamped(), openShiftTimings(o.next).Tolerations), choose)
	if gap == nil {
		return nil
	}
	return gap.Then(func() {
		o.begin()
		o.record.Patched = true
	})
}
