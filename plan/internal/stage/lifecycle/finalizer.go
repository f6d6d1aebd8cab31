package lifecycle

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// finalize makes `kubectl delete node` drain and terminate, where a policy asks for that.
func (l *stage) finalize(m *snapshot.Machine) {
	if m.Node == nil {
		return
	}
	asked := m.Policy != nil && m.Policy.Spec.OnNodeDelete == spec.NodeDeleteTerminate
	if m.Pool != nil && m.Pool.Can.Controller != nil && m.Pool.Can.Controller.EndsDeletedNodes {
		// It does that already, and would wait for our finalizer while we wait for the machine.
		asked = false
	}
	// Nobody meant that deletion, and letting it through would take the Node from under its pods.
	asked = asked || (m.Inherited() && !l.World.Operator.Dismantle)
	switch {
	case m.Class == snapshot.Unread:
		// With no policy at all, the finalizer stays only on a deleted Node that another machine may have inherited.
		if m.Held() && len(l.Source.NodeLifecycles) == 0 && (!m.Node.Deleting() || !m.Ready() || l.World.Operator.Dismantle) {
			l.release(m, "no policy asks for onNodeDelete: terminate")
		}
	case !m.Held():
		if asked && m.Live() && !m.Node.Deleting() && !l.Claimed(m) {
			patch := m.Patch("add the finalizer", m.Marks)
			patch.AddFinalizers = []string{state.Finalizer}
			l.wants.Add(change("finalizer", report.Update, m, "onNodeDelete is terminate").Do("add the finalizer "+state.Finalizer, op.Event{}, patch))
		}
	case m.Class == snapshot.Orphaned:
		l.release(m, "its instance is gone")
	case l.ending(m) && m.Instance.Phase == world.Terminating:
		if m.Node.Deleting() && !l.Claimed(m) {
			wait := l.Expect("instance "+m.Instance.ID+" to terminate", m.Node.DeletedAt.Add(time.Hour), "a lifecycle hook may hold it")
			l.wants.Add(change(report.TopicDeleted, report.Remove, m, "its Node was deleted").With(wait))
		}
	case !asked:
		l.release(m, "no policy asks for onNodeDelete: terminate")
	case !m.Live():
		l.release(m, "nodetide cannot terminate this machine")
	case m.Node.Deleting():
		l.retire(intent.Retire{
			Machine: m, Reason: report.TopicDeleted, Cause: report.ByRequest, Manner: intent.Relaunch,
			Irrevocable: true, Lost: m.Node.Unreachable, Why: "its Node was deleted, and onNodeDelete is terminate",
		})
	}
}

func (l *stage) release(m *snapshot.Machine, why string) {
	patch := m.Patch("remove the finalizer", m.Marks)
	patch.RemoveFinalizers = []string{state.Finalizer}
	l.wants.Add(change("finalizer", report.Update, m, why).Do("remove the finalizer "+state.Finalizer, op.Event{}, patch))
}
