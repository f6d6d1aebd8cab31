package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// symptom is why a node is unwell.
type symptom struct {
	why string
	// due is when it has lasted long enough.
	due time.Time
}

// repair reboots or replaces the nodes that stay NotReady, or keep a condition.
func (l *stage) repair(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
	settings := policy.Spec.Repair
	if settings == nil {
		return
	}
	symptoms := map[*snapshot.Machine]*symptom{}
	for _, m := range machines {
		if m.Class == snapshot.Orphaned {
			l.deleteOrphan(m, settings)
		} else if found := l.diagnose(policy, m); found != nil {
			symptoms[m] = found
		}
	}
	outbreak := l.outbreak(settings, machines, symptoms)
	for _, m := range machines {
		found := symptoms[m]
		if found == nil {
			continue
		}
		request := intent.Retire{Machine: m, Reason: report.TopicRepair, Cause: report.ByPolicy, Manner: intent.Relaunch, Lost: !m.Ready(), Why: found.why, Veto: outbreak}
		if request.Lost {
			request.Veto = cmp.Or(l.Silence(m), outbreak)
		} else if claim := l.ClaimOn(m); !l.ClaimedFor(m, report.TopicRepair) || claim.Manner == string(intent.Replace) {
			request.Manner = intent.Replace
		}
		if request.Veto == nil && !l.Reached(found.due) && !l.rebootTried(m) {
			request.Veto = new(report.Await(report.Timer, "the node to recover", found.due, firstStep(settings)))
		}
		l.unwell[m] = true
		if settings.Tries(spec.RepairReboot) && m.Class != snapshot.Unread {
			l.rebootFirst(settings, request)
		} else {
			l.retire(request)
		}
	}
}

func firstStep(settings *spec.Repair) string {
	if settings.Tries(spec.RepairReboot) {
		return "it is rebooted"
	}
	return "it is replaced"
}

// diagnose returns nil for a node that is well. Machines that never joined are the breaker's: repairing them would relaunch without end.
func (l *stage) diagnose(policy *spec.NodeLifecycle, m *snapshot.Machine) (found *symptom) {
	settings, name := policy.Spec.Repair, policy.Metadata.Name
	switch {
	case m.Node == nil || m.Node.NeverReady() || (policy.Spec.JoinTimeout != nil && neverJoined(m) && !l.rebootTried(m)):
		return nil
	case l.WorkedOn(m):
		return nil
	case !m.Ready():
		floor := l.RepairFloor()
		why := fmt.Sprintf("NotReady, and repair.notReadyFor is %s (NodeLifecycle %s)", settings.NotReadyFor, name)
		if floor > settings.NotReadyFor {
			why += fmt.Sprintf(", which the latency profile lengthens to %s", floor)
		}
		return &symptom{why, m.Node.ReadySince.Add(max(settings.NotReadyFor, floor).Std())}
	}
	for _, wanted := range settings.Conditions {
		for _, has := range m.Node.Conditions {
			if due := has.Since.Add(wanted.For.Std()); has.Type == wanted.Type && has.Status == string(wanted.Status) && (found == nil || due.Before(found.due)) {
				found = &symptom{fmt.Sprintf("its condition %s is %s (NodeLifecycle %s)", has.Type, has.Status, name), due}
			}
		}
	}
	return found
}

// outbreak is Silence for conditions. It holds only repairs, since a rollout may be the cure.
func (l *stage) outbreak(settings *spec.Repair, machines []*snapshot.Machine, symptoms map[*snapshot.Machine]*symptom) *report.Outcome {
	nodes, unwell, ready := 0, 0, false
	for _, m := range machines {
		if m.Node == nil || m.Node.NeverReady() || (m.Class != snapshot.Static && !m.Live()) {
			continue
		}
		nodes++
		if symptoms[m] != nil {
			unwell, ready = unwell+1, ready || m.Ready()
		}
	}
	if !ready || unwell <= settings.MaxUnhealthy.Of(nodes) {
		return nil
	}
	return new(report.Block("%d of %d nodes are unwell, more than repair.maxUnhealthy %s; look for a common cause", unwell, nodes, settings.MaxUnhealthy))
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
