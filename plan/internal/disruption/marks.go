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

// marker keeps the taints and annotations that turn pods and cluster-autoscaler away from some nodes.
type marker struct{ *pass }

// markNodes keeps evicted pods off the nodes that go next, so that they move once, and keeps
// cluster-autoscaler from removing the replacements while they are still empty.
func (k *marker) markNodes() {
	changes := map[*snapshot.Pool]*intent.Change{}
	steps := map[*snapshot.Pool]map[string]int{}
	var order []*snapshot.Pool
	spending := k.spending()
	for _, m := range k.Machines {
		patch, needed := k.patchFor(m, spending)
		if !needed {
			continue
		}
		if changes[m.Pool] == nil {
			stage, object := report.Lifecycle, report.Object{Kind: "cluster", Name: k.Source.Cluster.Metadata.Name}
			if m.Pool != nil {
				object = m.Pool.Object()
			}
			if g := k.groups[m.Pool]; g != nil {
				stage = g.stage()
			}
			changes[m.Pool] = new(intent.NewChange(stage, report.TopicMarks, report.Update, object, report.ByPolicy, "pods are to go to the nodes that stay"))
			order, steps[m.Pool] = append(order, m.Pool), map[string]int{}
		}
		change := changes[m.Pool]
		change.Tasks = append(change.Tasks, op.Task{Ops: []op.Op{patch}})
		steps[m.Pool][patch.Summary]++
	}
	for _, pool := range order {
		k.wants.Add(changes[pool].With(report.Do(describeMarks(steps[pool]))))
	}
}

// The summaries of the patches.
const (
	keepPodsOff       = "keep new pods off"
	keepAutoscalerOff = "keep cluster-autoscaler off"
	keepControllerOff = "pause its controller's disruption of"
	takeMarksOff      = "take our marks off"
)

func describeMarks(nodes map[string]int) string {
	var steps []string
	for _, step := range []struct{ summary, noun string }{{keepPodsOff, "node"}, {keepAutoscalerOff, "new node"}, {keepControllerOff, "node"}, {takeMarksOff, "node"}} {
		if count := nodes[step.summary]; count > 0 {
			steps = append(steps, step.summary+" "+report.Plural(count, step.noun))
		}
	}
	return strings.Join(steps, "; ")
}

func (k *marker) patchFor(m *snapshot.Machine, spending bool) (op.PatchNode, bool) {
	j := k.jobOf[m]
	leaving := (j != nil && j.status == active) || m.Leaving()
	if m.Node == nil || m.Class == snapshot.Unread || leaving {
		return op.PatchNode{}, false
	}
	stale := j != nil && j.surges() && j.status == eligible
	pin := false
	if g := k.groups[m.Pool]; g != nil && m.Class == snapshot.Member && g.record.Surge.Extra > 0 && pauseAnnotation(m) == "" {
		_, annotated := m.Node.Annotations[snapshot.ScaleDownDisabled]
		pin = !m.Born().Before(g.record.Surge.Began.Add(-clockSlack)) && (m.Marks.Pinned || !annotated)
	}
	tainted := m.Node.HasTaint(state.StaleTaint)
	stale = stale || (tainted && k.wants.Pace(m.Pool).Freeze != nil)
	pause := k.pauseWanted(m, spending)
	if stale == tainted && pin == m.Marks.Pinned && pause == m.Marks.Paused && (pause == "" || m.Node.Annotations[pause] != "") {
		return op.PatchNode{}, false
	}
	marks := m.Marks
	marks.Pinned, marks.Paused = pin, pause
	patch := m.Patch(takeMarksOff, marks)
	if pause != "" && m.Node.Annotations[pause] == "" {
		patch.Summary, patch.Annotations[pause] = keepControllerOff, new("true")
	} else if pause == "" && m.Marks.Paused != "" {
		patch.Annotations[m.Marks.Paused] = nil
	}
	if stale && !tainted {
		patch.Summary, patch.AddTaints = keepPodsOff, []world.Taint{{Key: state.StaleTaint, Effect: "PreferNoSchedule"}}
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
