package lifecycle

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// repair replaces the nodes that stay NotReady.
func (l *stage) repair(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
	settings := policy.Spec.Repair
	if settings == nil {
		return
	}
	floor := l.RepairFloor()
	for _, m := range machines {
		if m.Class == snapshot.Orphaned {
			l.deleteOrphan(m, settings)
			continue
		}
		// Machines that never joined are the breaker's: repairing them would relaunch without end.
		if m.Node == nil || m.Ready() || m.Node.NeverReady() || (policy.Spec.JoinTimeout != nil && neverJoined(m)) {
			continue
		}
		request := intent.Retire{
			Machine: m, Reason: "repair", Cause: report.ByPolicy, Manner: intent.Relaunch, Lost: true, Veto: l.Silence(m),
			Why: fmt.Sprintf("NotReady, and repair.notReadyFor is %s (NodeLifecycle %s)", settings.NotReadyFor, policy.Metadata.Name),
		}
		if floor > settings.NotReadyFor {
			request.Why += fmt.Sprintf(", which the latency profile lengthens to %s", floor)
		}
		if due := m.Node.ReadySince.Add(max(settings.NotReadyFor, floor).Std()); request.Veto == nil && !l.Reached(due) {
			request.Veto = new(report.Await(report.Timer, "the node to recover", due, "it is replaced"))
		}
		l.retire(request)
	}
}

// deleteOrphan deletes a Node that outlived its instance, as happens without a cloud controller manager.
func (l *stage) deleteOrphan(m *snapshot.Machine, settings *spec.Repair) {
	// An instance that is not listed may live in another account, unless we have seen it in this one.
	ended := m.Instance.Phase == world.Terminated || l.SeenInGroup(m.Instance.ID)
	if m.Ready() || m.Node.Deleting() || !ended || l.Claimed(m) {
		return
	}
	if l.Reached(m.Node.ReadySince.Add(min(settings.NotReadyFor.Std(), time.Minute))) {
		why := "its instance " + m.Instance.ID + " is terminated"
		l.wants.Add(change("remnant", report.Remove, m, why).Do("delete the Node", m.Event("Retired", why), op.DeleteNode{Name: m.Node.Name, UID: m.Node.UID}))
	}
}
