package spec

import "slices"

// A NodeLifecycle says when nodes count as ready and when they retire.
type NodeLifecycle struct {
	Header
	// The policy.
	Spec NodeLifecycleSpec `json:"spec" required:"true"`
}

// NodeLifecycleSpec is the body of a NodeLifecycle. A nil pointer turns its feature off.
type NodeLifecycleSpec struct {
	// The nodes that the policy covers; all of them if omitted.
	NodeSelector Selector `json:"nodeSelector,omitzero"`
	// Names of NodeGroups. If given, a node must be in one of them and match nodeSelector too.
	NodeGroups []string `json:"nodeGroups,omitzero" min:"1" format:"name"`
	// A machine that has never been Ready this long after its launch is removed. Off if omitted.
	JoinTimeout *Duration `json:"joinTimeout,omitzero" min:"1ms" never:"true"`
	// After this many machines of a group fail to join in a row, no more are removed.
	MaxJoinFailures int `json:"maxJoinFailures" default:"3" min:"1"`
	// A node of this age is replaced. Off if omitted.
	ExpireAfter *Duration `json:"expireAfter,omitzero" min:"1ms" never:"true"`
	// From this age of a node on, the do-not-disrupt annotations of its pods no longer keep it. They always do if omitted.
	PodProtectionEndsAfter *Duration `json:"podProtectionEndsAfter,omitzero" min:"1ms" never:"true"`
	// A node that has been empty this long is removed; at once with 0s. Off if omitted.
	EmptyAfter *Duration `json:"emptyAfter,omitzero" never:"true"`
	// Whether deleting a Node drains and terminates its instance.
	OnNodeDelete NodeDeleteAction `json:"onNodeDelete" default:"ignore"`
	// Reboots or replaces nodes that stay NotReady or unwell. Off if omitted.
	Repair *Repair `json:"repair,omitzero"`
	// Lifts a start-up taint once the node can run workloads. Off if omitted.
	Readiness *Readiness `json:"readiness,omitzero"`
}

// A NodeDeleteAction is what follows the deletion of a Node.
type NodeDeleteAction string

// The actions after a Node's deletion.
const (
	NodeDeleteIgnore    NodeDeleteAction = "ignore"
	NodeDeleteTerminate NodeDeleteAction = "terminate"
)

func (NodeDeleteAction) values() []string { return texts(NodeDeleteIgnore, NodeDeleteTerminate) }

// Repair reboots or replaces nodes that stay NotReady or unwell.
type Repair struct {
	// How long a node must have been NotReady.
	NotReadyFor Duration `json:"notReadyFor" default:"10m" min:"1ms"`
	// With more unhealthy nodes than this, no node of the policy is removed for any reason.
	MaxUnhealthy Amount `json:"maxUnhealthy" default:"20%"`
	// Conditions of a Node, such as node-problem-detector's, that make it unwell although it is Ready.
	Conditions []RepairCondition `json:"conditions,omitzero"`
	// What is tried, in turn; only replace if omitted.
	Steps []RepairStep `json:"steps,omitzero" min:"1"`
}

// Tries reports whether a step is among the repair's.
func (r *Repair) Tries(step RepairStep) bool {
	return slices.Contains(r.Steps, step) || (len(r.Steps) == 0 && step == RepairReplace)
}

// A RepairCondition makes a node unwell.
type RepairCondition struct {
	// The condition's type.
	Type string `json:"type" required:"true" format:"conditionType"`
	// The status that means trouble.
	Status ConditionStatus `json:"status" default:"True"`
	// How long it must have had that.
	For Duration `json:"for" default:"5m"`
}

// A ConditionStatus is that of a Node's condition.
type ConditionStatus string

func (ConditionStatus) values() []string { return []string{"True", "False", "Unknown"} }

// A RepairStep is one way of repairing a node.
type RepairStep string

// The steps of a repair.
const (
	RepairReboot  RepairStep = "reboot"
	RepairReplace RepairStep = "replace"
)

func (RepairStep) values() []string { return texts(RepairReboot, RepairReplace) }

// Readiness lifts a start-up taint.
type Readiness struct {
	// The key of the taint that nodes register with. startup-taint.cluster-autoscaler.kubernetes.io/nodetide is always lifted too.
	Taint string `json:"taint" default:"nodetide.dev/not-ready" format:"labelKey"`
	// DaemonSets, as namespace/name, whose pods on the node must be Ready first.
	DaemonSets []string `json:"daemonSets,omitzero" format:"namespacedName"`
}

// StartupTaint is a key that cluster-autoscaler knows to be lifted soon.
const StartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/nodetide"

// Lifts reports whether the taint with that key is the policy's to lift.
func (r *Readiness) Lifts(key string) bool {
	return r != nil && (key == r.Taint || key == StartupTaint)
}
