package latency

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// followKubelets reports whether every group runs the timings of its template. It adds to the status
// and not to the plan, where the rollout has its own changes.
func (e *managed) followKubelets() (rolled bool) {
	confirmed, rolled := map[string]state.KubeletTuning{}, true
	for _, pool := range e.Pools {
		has, wanted := e.record.Managed.Tuned[pool.Name], e.TemplateTuning(pool)
		if !e.TakesTuning(pool) || e.runs(pool, wanted) {
			has = wanted
		}
		if has != (state.KubeletTuning{}) {
			confirmed[pool.Name] = has
		}
		if has != wanted {
			e.outcomes, rolled = append(e.outcomes, e.rolling(pool)), false
		}
	}
	e.record.Managed.Tuned = confirmed
	if len(confirmed) == 0 {
		e.record.Managed.Tuned = nil
	}
	return rolled
}

func (e *managed) runs(pool *snapshot.Pool, tuning state.KubeletTuning) bool {
	owned := e.Owned(pool)
	return owned != nil && owned.Applied != nil && owned.Applied.Tuning == tuning && pool.Group != nil && pool.Group.RevisionProblem == "" &&
		!slices.ContainsFunc(pool.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Instance.Behind != "" })
}

func (e *managed) rolling(pool *snapshot.Pool) report.Outcome {
	for _, condition := range e.earlier.Conditions[pool] {
		if condition.Type == report.RolloutFailed && condition.Holds {
			return report.Block("the rollout of group %s failed: %s", pool.Name, condition.Message)
		}
	}
	return report.Await(report.Progress, "the rollout of group "+pool.Name, time.Time{}, "")
}

// untunable names the nodes that cannot get the kubelet's timings, if those differ from the defaults.
func (e *managed) untunable() string {
	if defaults := e.ControlPlane.Timings; e.goal.Status == defaults.Status && e.goal.Lease == defaults.Lease {
		return ""
	}
	var gaps []string
	for _, pool := range e.Pools {
		switch {
		case e.TakesTuning(pool) || pool.ForNight || !pool.Ours():
		case pool.Spec != nil && pool.Spec.Owned():
			gaps = append(gaps, "group "+pool.Name+" (bootstrap "+string(pool.Spec.Template.Bootstrap)+" takes none from nodetide)")
		default:
			gaps = append(gaps, "group "+pool.Name+" (its template is not nodetide's)")
		}
	}
	if loose := slices.DeleteFunc(slices.Clone(e.Machines), func(m *snapshot.Machine) bool { return m.Pool != nil || !m.Ready() }); len(loose) > 0 {
		gaps = append(gaps, report.Plural(len(loose), "node")+" outside any group")
	}
	return strings.Join(gaps, ", ")
}

// leftTuned warns of the groups that uninstall, which replaces no node, leaves with a profile's timings.
func (e *managed) leftTuned() string {
	var groups []string
	for _, key := range slices.Sorted(maps.Keys(e.World.Record.Owned)) {
		if owned := e.World.Record.Owned[key]; owned.Applied != nil && owned.Applied.Tuning != (state.KubeletTuning{}) {
			groups = append(groups, owned.Manifest)
		}
	}
	if !e.World.Operator.Dismantle || len(groups) == 0 {
		return ""
	}
	return "; the kubelets of " + report.Some(groups) + " keep their timings, unless you remove the LatencyProfile and apply first"
}
