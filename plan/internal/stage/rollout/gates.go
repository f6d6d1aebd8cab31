package rollout

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// gates returns those that passed before a drain of this rollout. Only they can speak against it.
func (t *trial) gates() []*snapshot.Gate {
	return slices.DeleteFunc(t.GatesOf(t.pool), func(g *snapshot.Gate) bool { return !slices.Contains(t.record.Gates, g.Key) })
}

// gateFault names a gate that the target has broken, if one is.
func (t *trial) gateFault() string {
	for _, g := range t.gates() {
		if t.KeepsFailing(g) {
			return fmt.Sprintf("gate %s passed before a drain, and for %s after it %s", g.Name, g.Spec.FailAfter, g.Standing())
		}
	}
	return ""
}

// lastGates reports whether they have passed after the last drain. Until then the rollout stays in the plan.
func (t *trial) lastGates() (passed bool) {
	wait := t.AwaitGates(t.gates())
	if wait != nil && t.record.Failed == nil && t.gateFault() == "" {
		t.wants.Add(intent.GroupChange(t.pool, report.TopicGate, report.Update, t.goal.Cause, "its gates must pass on the new nodes").With(*wait))
	}
	return wait == nil
}
