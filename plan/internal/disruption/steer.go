package disruption

import (
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// steer keeps evicted pods off the nodes that go next, so that they move once, and keeps
// cluster-autoscaler from removing the replacements while they are still empty.
func (a *arbiter) steer() {
	changes := map[*snapshot.Pool]*intent.Change{}
	steps := map[*snapshot.Pool]map[string]int{}
	var order []*snapshot.Pool
	for _, m := range a.Machines {
		patch, needed := a.steering(m)
		if !needed {
			continue
		}
		if changes[m.Pool] == nil {
			stage, object := report.Lifecycle, report.Object{Kind: "cluster", Name: a.Source.Cluster.Metadata.Name}
			if m.Pool != nil {
				object = m.Pool.Object()
			}
			if g := a.groups[m.Pool]; g != nil {
				stage = g.stage()
			}
			changes[m.Pool] = new(intent.NewChange(stage, "steer", report.Update, object, report.ByPolicy, "pods are steered to the nodes that stay"))
			order, steps[m.Pool] = append(order, m.Pool), map[string]int{}
		}
		change := changes[m.Pool]
		change.Tasks = append(change.Tasks, op.Task{Ops: []op.Op{patch}})
		steps[m.Pool][patch.Summary]++
	}
	for _, pool := range order {
		a.wants.Add(changes[pool].With(report.Do(describeSteering(steps[pool]))))
	}
}

// The summaries of the patches that steer.
const (
	steerAway         = "steer pods away"
	keepAutoscalerOff = "keep cluster-autoscaler off"
	takeMarksOff      = "take our marks off"
)

func describeSteering(nodes map[string]int) string {
	var steps []string
	for _, step := range []struct{ summary, link, noun string }{
		{steerAway, " from ", "node"}, {keepAutoscalerOff, " ", "new node"}, {takeMarksOff, " ", "node"},
	} {
		if count := nodes[step.summary]; count > 0 {
			steps = append(steps, step.summary+step.link+report.Plural(count, step.noun))
		}
	}
	return strings.Join(steps, "; ")
}

func (a *arbiter) steering(m *snapshot.Machine) (op.PatchNode, bool) {
	j := a.jobOf[m]
	leaving := (j != nil && j.standing == active) || !m.Marks.DrainSince.IsZero() || m.Class == snapshot.Remnant || (m.Class == snapshot.Member && !m.Live())
	if m.Node == nil || m.Class == snapshot.Unread || leaving {
		return op.PatchNode{}, false
	}
	stale := j != nil && j.surges() && j.standing == eligible
	pin := false
	if g := a.groups[m.Pool]; g != nil && m.Class == snapshot.Member && g.record.Surge.Extra > 0 {
		_, annotated := m.Node.Annotations[snapshot.ScaleDownDisabled]
		pin = !m.Born().Before(g.record.Surge.Began.Add(-clockSlack)) && (m.Marks.Pinned || !annotated)
	}
	tainted := m.Node.HasTaint(state.StaleTaint)
	stale = stale || (tainted && a.wants.Pace(m.Pool).Freeze != nil)
	if stale == tainted && pin == m.Marks.Pinned {
		return op.PatchNode{}, false
	}
	marks := m.Marks
	marks.Pinned = pin
	patch := m.Patch(takeMarksOff, marks)
	if stale && !tainted {
		patch.Summary, patch.AddTaints = steerAway, []world.Taint{{Key: state.StaleTaint, Effect: "PreferNoSchedule"}}
	} else if !stale && tainted {
		patch.RemoveTaints = []string{state.StaleTaint}
	}
	if pin && !m.Marks.Pinned {
		patch.Summary, patch.Annotations[snapshot.ScaleDownDisabled] = keepAutoscalerOff, new("true")
	} else if !pin && m.Marks.Pinned {
		patch.Annotations[snapshot.ScaleDownDisabled] = nil
	}
	return patch, true
}
