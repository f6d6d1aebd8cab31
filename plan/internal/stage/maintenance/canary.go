package maintenance

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// judgeCanaries returns the lane of each manifest that is yet to be proven.
func (t *stage) judgeCanaries() map[*intent.Work]*intent.Lane {
	lanes, kept := map[*intent.Work]*intent.Lane{}, map[string]bool{}
	for _, task := range t.tasks {
		name := task.Metadata.Name
		due := slices.ContainsFunc(t.nodes, func(n *node) bool { return slices.Contains(n.due, task) || (n.work != nil && n.work.Tasks[name] != "") })
		// Once no node is due the proof is dropped, since the next file or kernel is another.
		kept[name] = due || t.unread != nil
		if due && task.Spec.Canary > 0 {
			lanes[task] = t.soak(task, t.canariesOf(task))
		}
	}
	maps.DeleteFunc(t.Record.Canaries, func(name string, _ *state.Canaries) bool { return !kept[name] })
	return lanes
}

func (t *stage) canariesOf(task *intent.Work) *state.Canaries {
	name := task.Metadata.Name
	if record := t.Record.Canaries[name]; record == nil || record.Target != targetOf(task) {
		t.Record.Canaries[name] = &state.Canaries{Target: targetOf(task)}
	}
	return t.Record.Canaries[name]
}

// soak returns nil once the canaries have served for long enough.
func (t *stage) soak(task *intent.Work, record *state.Canaries) *intent.Lane {
	if record.Proven {
		return nil
	}
	what := "the canary of " + task.Title()
	record.Nodes = slices.DeleteFunc(record.Nodes, func(uid string) bool { return !t.World.Cluster.HasNode(uid) })
	if room := task.Spec.Canary - len(record.Nodes); room > 0 {
		record.Healthy = time.Time{}
		return &intent.Lane{Room: room, Wait: intent.AwaitTurn(what)}
	}
	for _, m := range t.Machines {
		if m.Node == nil || !slices.Contains(record.Nodes, m.Node.UID) {
			continue
		}
		if ailment := t.ailment(m); ailment != "" {
			record.Healthy = time.Time{}
			return &intent.Lane{Wait: t.ExpectWithin(what+", "+m.Name()+", "+ailment, patience, "no other node follows until it is well, or its Node is deleted")}
		}
	}
	record.Healthy = cmp.Or(record.Healthy, t.Now)
	soaked := record.Healthy.Add(task.Spec.Soak.Std())
	if t.Reached(soaked) {
		*record = state.Canaries{Target: record.Target, Proven: true}
		return nil
	}
	return &intent.Lane{Wait: report.Await(report.Progress, what+" to stay healthy", soaked, "the other nodes follow")}
}

// ailment says what a canary has yet to do.
func (t *stage) ailment(m *snapshot.Machine) string {
	switch {
	case !m.Ready():
		return "to be Ready"
	case t.ClaimedFor(m, report.TopicMaintain) || !m.Marks.DrainSince.IsZero():
		return "to be back in service"
	case slices.ContainsFunc(t.Moves, func(move *snapshot.Move) bool { return move.Owes(m.ID()) }):
		return "to have its workloads back"
	}
	return ""
}

// noteCanary is for a node whose work is done.
func (t *stage) noteCanary(n *node, tasks []*intent.Work) {
	for _, task := range tasks {
		if record := t.canariesOf(task); !record.Proven && !slices.Contains(record.Nodes, n.Node.UID) {
			record.Nodes = append(record.Nodes, n.Node.UID)
		}
	}
}
