package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Class says what nodetide may do with a machine.
type Class int

const (
	// Unread machines wait for the cloud to be read.
	Unread Class = iota
	// Member machines belong to a cloud group, and can be terminated.
	Member
	// Static machines are never destroyed.
	Static
	// Orphaned machines are Nodes whose instance has ended.
	Orphaned
	// Foreign machines have another owner, and are left alone.
	Foreign
)

// ScaleDownDisabled keeps cluster-autoscaler from removing a node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// Machine is a Node, an instance, or both.
type Machine struct {
	Node     *world.Node
	Instance *world.Instance
	Class    Class
	// Owner names who runs a Foreign machine.
	Owner string
	// Pool is nil for a machine of no group.
	Pool *Pool
	// Policy is nil for a machine that no NodeLifecycle covers.
	Policy *spec.NodeLifecycle
	Pods   []*world.Pod
	Marks  state.Marks
	// Vanished means that it had joined, and that its Node has been deleted since. It lasts until a new one is Ready.
	Vanished bool
	// Virtual means that its Node is a single pod, with no machine behind it.
	Virtual bool
	// Elastic means that its Owner ends it once it is empty, and adds others for pods that wait.
	Elastic bool
	// underlying is the cloud's instance under a controller's machine.
	underlying *world.Instance
}

// Name is the Node's name or, without one, the instance's ID.
func (m *Machine) Name() string {
	if m.Node == nil {
		return m.Instance.ID
	}
	return m.Node.Name
}

// ID is what the record knows the machine by. A static one goes by its Node, since the cloud may not be read.
func (m *Machine) ID() string {
	if m.Class == Static || m.Instance == nil {
		return "node/" + m.Node.UID
	}
	return m.Instance.ID
}

// GroupName is that of its group in the cloud, or empty.
func (m *Machine) GroupName() string {
	if m.Class == Static || m.Instance == nil {
		return ""
	}
	return m.Instance.Group
}

// Object is how a plan refers to the machine.
func (m *Machine) Object() report.Object {
	object := report.Object{Kind: "node", Name: m.Name()}
	if m.Node == nil {
		object.Kind = "instance"
	}
	if m.Pool != nil {
		object.Group = m.Pool.Name
	}
	return object
}

// Born is when the machine started, as far back as is known. It is zero for an instance not yet described.
func (m *Machine) Born() time.Time {
	switch {
	case m.Instance != nil && !m.Instance.LaunchedAt.IsZero():
		return m.Instance.LaunchedAt
	case m.Node != nil:
		return m.Node.CreatedAt
	}
	return time.Time{}
}

// Live reports whether the machine fills part of its group's size.
func (m *Machine) Live() bool {
	return m.Class == Member && (m.Instance.Phase == world.Starting || m.Instance.Phase == world.InService)
}

// Ready reports whether the machine has a Ready Node.
func (m *Machine) Ready() bool { return m.Node != nil && m.Node.Ready }

// Joining reports whether the machine has yet to become able to run workloads for the first time.
func (m *Machine) Joining() bool {
	if m.Node == nil || m.Node.NeverReady() || m.Node.HasTaint("node.cloudprovider.kubernetes.io/uninitialized") {
		return !m.Vanished
	}
	return len(m.StartupTaints()) > 0 || (m.Instance != nil && m.Instance.Initializing)
}

// StartupTaints returns the keys of the Node's taints that its policy is to lift.
func (m *Machine) StartupTaints() (keys []string) {
	if m.Node == nil || m.Policy == nil {
		return nil
	}
	for _, taint := range m.Node.Taints {
		if m.Policy.Spec.Readiness.Lifts(taint.Key) {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

// NeverJoined reports whether the machine has not become usable. A node whose kubelet fell silent within
// that time of its start, before any workload reached it, is among them: its Node does not show whether it was ever Ready.
func (m *Machine) NeverJoined(within time.Duration) bool {
	if m.Node == nil || m.Node.NeverReady() {
		return !m.Vanished
	}
	return !m.Ready() && m.Empty() && m.Node.ReadySince.Before(m.Born().Add(within))
}

// Serving reports whether pods can be scheduled onto the machine and expect to stay.
func (m *Machine) Serving() bool {
	return m.Ready() && !m.Joining() && !m.Node.Cordoned && !m.Node.Deleting() &&
		!m.Node.HasTaint("node.kubernetes.io/not-ready") && m.Remover() == "" && (m.Class != Member || m.Live())
}

// Remover names the other controller that is taking the node away, if one is.
func (m *Machine) Remover() string {
	switch {
	case m.Node == nil:
	case m.Node.HasTaint("ToBeDeletedByClusterAutoscaler"):
		return "cluster-autoscaler"
	case m.Node.HasTaint("karpenter.sh/disrupted"):
		return "Karpenter"
	}
	return ""
}

// ControlPlane reports whether the machine is a control-plane node.
func (m *Machine) ControlPlane() bool { return m.Node != nil && m.Node.ControlPlane() }

// ControlPlaneHealthy goes by the static pods, whose readiness probes ask etcd and the API server themselves.
func (m *Machine) ControlPlaneHealthy() bool {
	return m.Ready() && !slices.ContainsFunc(m.Pods, sickStatic) && m.Marks.DrainSince.IsZero() && m.Class != Orphaned && (m.Class != Member || m.Live())
}

// UnwellSince returns from when a control node has not been healthy: that of its static pods, if the Node itself is Ready.
func (m *Machine) UnwellSince() time.Time {
	var since time.Time
	for _, pod := range m.Pods {
		if m.Ready() && sickStatic(pod) && (since.IsZero() || pod.ReadySince().Before(since)) {
			since = pod.ReadySince()
		}
	}
	return cmp.Or(since, m.Node.ReadySince)
}

func sickStatic(pod *world.Pod) bool { return pod.Static && !pod.Ready && !pod.Finished }

// OwnPods returns those that are part of the node. A DaemonSet's that has failed, as in a graceful shutdown, is yet to be replaced.
func (m *Machine) OwnPods() []*world.Pod {
	return slices.DeleteFunc(slices.Clone(m.Pods), func(pod *world.Pod) bool { return pod.Workload() || (pod.Finished && pod.Owner.Kind != "DaemonSet") })
}

// Undisturbed returns the annotation by which the Node asks to be left alone, if it has one.
func (m *Machine) Undisturbed() string {
	if m.Node == nil {
		return ""
	}
	for _, key := range []string{"nodetide.dev/do-not-disrupt", "karpenter.sh/do-not-disrupt"} {
		if value, present := m.Node.Annotations[key]; present && !strings.EqualFold(value, "false") && key != m.Marks.Paused {
			return key + "=" + value
		}
	}
	return ""
}

// Held reports whether our finalizer is on the Node.
func (m *Machine) Held() bool {
	return m.Node != nil && slices.Contains(m.Node.Finalizers, state.Finalizer)
}

// Inherited reports whether the machine runs under its predecessor's Node, which the cloud has deleted and a finalizer keeps.
func (m *Machine) Inherited() bool {
	return m.Live() && m.Pool.Can.ReusesNames && m.Node != nil && m.Node.Deleting() && m.Node.CreatedAt.Before(m.Born().Truncate(time.Second))
}

// Workloads returns the pods that a drain would have to move.
func (m *Machine) Workloads() []*world.Pod {
	return slices.DeleteFunc(slices.Clone(m.Pods), func(pod *world.Pod) bool { return !pod.Workload() })
}

// WorkloadCount is how many of those there are.
func (m *Machine) WorkloadCount() (count int) {
	for _, pod := range m.Pods {
		if pod.Workload() {
			count++
		}
	}
	return count
}

// Empty reports whether the machine runs no workload.
func (m *Machine) Empty() bool { return !slices.ContainsFunc(m.Pods, (*world.Pod).Workload) }

// Loaded reports whether the machine runs a workload that is Ready.
func (m *Machine) Loaded() bool {
	return slices.ContainsFunc(m.Pods, func(pod *world.Pod) bool { return pod.Workload() && pod.Ready && !pod.Terminating() })
}

// Patch starts an edit of the Node that leaves it with those marks.
func (m *Machine) Patch(summary string, marks state.Marks) op.PatchNode {
	patch := op.PatchNode{Name: m.Node.Name, Version: m.Node.Version, Summary: summary, Labels: op.MapEdit{}, Annotations: op.MapEdit{}}
	switch marks {
	case m.Marks:
	case state.Marks{}:
		patch.Annotations[state.MarksAnnotation] = nil
	default:
		patch.Annotations[state.MarksAnnotation] = new(string(state.Encode(marks)))
	}
	return patch
}

// Event returns an Event about the machine.
func (m *Machine) Event(reason, message string) op.Event {
	if m.Node == nil {
		return op.Event{Reason: reason, Message: "instance " + m.Instance.ID + ": " + message}
	}
	return op.Event{Node: m.Node.Name, NodeUID: m.Node.UID, Reason: reason, Message: message}
}

// ImpactOf is that of replacing or removing the machines.
func ImpactOf(machines []*Machine) report.Impact {
	impact := report.Impact{Nodes: len(machines)}
	for _, m := range machines {
		impact.Pods += m.WorkloadCount()
	}
	return impact
}

// Expires returns when the machine reaches its policy's expireAfter, or zero.
func (m *Machine) Expires() time.Time {
	if m.Policy == nil || m.Policy.Spec.ExpireAfter == nil || m.Node == nil || m.Node.NeverReady() || (m.Class != Static && !m.Live()) {
		return time.Time{}
	}
	return m.Born().Add(m.Policy.Spec.ExpireAfter.Std()).UTC()
}
