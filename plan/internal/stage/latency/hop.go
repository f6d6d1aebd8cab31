package latency

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// unset is the name of Kubernetes' own defaults.
const unset spec.Profile = "unset"

// nameOf goes by the control plane's values, since the kubelets' may differ from pool to pool.
func nameOf(timings state.Timings) spec.Profile {
	for _, profile := range []spec.Profile{spec.ProfileDefault, spec.ProfileMedium, spec.ProfileLow} {
		if sameControl(timings, snapshot.NamedTimings(profile)) {
			return profile
		}
	}
	if timings.Grace == defaultGrace(0) && timings.Tolerations == snapshot.NamedTimings(spec.ProfileDefault).Tolerations {
		return unset
	}
	return spec.ProfileCustom
}

func sameControl(a, b state.Timings) bool {
	return a.Grace == b.Grace && a.Tolerations == b.Tolerations
}

// jumps reports whether a change is one between the outermost profiles.
func jumps(from, to spec.Profile) bool {
	tight := func(profile spec.Profile) bool { return profile == spec.ProfileDefault || profile == unset }
	return (tight(from) && to == spec.ProfileLow) || (from == spec.ProfileLow && tight(to))
}

// nextStop returns where the next hop towards the goal ends.
func (l *stage) nextStop(from, goal state.Timings) state.Timings {
	if jumps(nameOf(from), nameOf(goal)) && !l.dayZero() {
		return snapshot.NamedTimings(spec.ProfileMedium)
	}
	return goal
}

// dayZero reports whether no worker has joined yet. Workers that are asleep have.
func (l *stage) dayZero() bool {
	return len(l.Record.Sleeps) == 0 && !slices.ContainsFunc(l.Machines, func(m *snapshot.Machine) bool { return m.Node != nil && !m.ControlPlane() })
}

// rejected returns the refusal of a jump that the source does not want made, or nil.
func (l *stage) rejected(from, to spec.Profile) *report.Outcome {
	if l.profile == nil || l.profile.Transition != spec.TransitionReject || !jumps(from, to) || l.dayZero() {
		return nil
	}
	return new(report.Refuse("%s to %s is a jump, and the source has transition: reject; commit %s first, or set transition: stepwise", from, to, spec.ProfileMedium))
}

// eviction is the time from a node's last heartbeat until its pods are evicted.
func eviction(timings state.Timings) spec.Duration { return timings.Grace + timings.Unreachable }

// consequences shows what a change means for a node that falls silent.
func consequences(from, stop, goal state.Timings) []report.Field {
	fields := report.Differ(nil, "time to NotReady", from.Grace.String(), goal.Grace.String())
	after := eviction(goal).String()
	if dip := eviction(stop); dip < min(eviction(from), eviction(goal)) {
		after += fmt.Sprintf(" (%s on the way, under %s)", dip, nameOf(stop))
	}
	return report.Differ(fields, "time to eviction", eviction(from).String(), after)
}

func describeRoute(from, stop, goal state.Timings) string {
	route := fmt.Sprintf("%s to %s", nameOf(from), nameOf(goal))
	if stop != goal {
		route += fmt.Sprintf(", through %s", nameOf(stop))
	}
	return route
}
