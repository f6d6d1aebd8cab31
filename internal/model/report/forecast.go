package report

import "time"

// Forecast is what will happen to nodes and pods until the cluster matches the source. Only previews have one.
type Forecast struct {
	// Replaced, Removed and Added count nodes, and PodsMoved the pods that are evicted from them.
	Replaced  int `json:"replaced"`
	Removed   int `json:"removed"`
	Added     int `json:"added"`
	PodsMoved int `json:"podsMoved"`
	// InPlace counts the nodes that are drained and come back.
	InPlace int `json:"inPlace,omitempty"`
	// Blocked counts those of the drained nodes that stay until Blockers are out of the way.
	Blocked int `json:"blocked"`
	// Groups are those that gain or lose a node.
	Groups []GroupForecast `json:"groups,omitempty"`
	// Workloads are sorted by pods moved, most first.
	Workloads []MovedWorkload `json:"workloads,omitempty"`
	// Blockers stop a drain, Risks let it go on at a price, and Unplaced pods will fit on no node afterwards.
	Blockers []Finding `json:"blockers,omitempty"`
	Risks    []Finding `json:"risks,omitempty"`
	Unplaced []Finding `json:"homeless,omitempty"`
	// Timing is nil when no node goes.
	Timing *Timing `json:"timing,omitempty"`
	// Caveats say what is unknown, and which constraints of the moved pods are not modelled.
	Caveats []string `json:"caveats,omitempty"`
	Cost    *Cost    `json:"cost,omitempty"`
}

// Quiet reports that no node comes or goes.
func (f *Forecast) Quiet() bool { return f.Replaced+f.Removed+f.Added+f.InPlace == 0 }

// GroupForecast is what will happen to one group's nodes.
type GroupForecast struct {
	Name     string `json:"name"`
	Replaced int    `json:"replaced"`
	Removed  int    `json:"removed"`
	Added    int    `json:"added"`
	InPlace  int    `json:"inPlace,omitempty"`
	// Nodes names those that go. Where the group shrinks, which ones do is an estimate.
	Nodes   []string `json:"nodes,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
}

// WorkloadRef names the controller of some pods, or with the kind Pod a bare one.
type WorkloadRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (w WorkloadRef) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// MovedWorkload says that Pods of a workload's Of running pods will be evicted.
type MovedWorkload struct {
	WorkloadRef
	Pods int `json:"pods"`
	Of   int `json:"of"`
}

// FindingKind names a kind of blocker, risk or misfit.
type FindingKind string

// What blocks.
const (
	BudgetNeverAllows FindingKind = "budget"
	BudgetExhausted   FindingKind = "budget-now"
	SeveralBudgets    FindingKind = "several-budgets"
	ProtectedPod      FindingKind = "do-not-disrupt-pod"
	ProtectedNode     FindingKind = "do-not-disrupt-node"
	// Held is anything else for which the plan shows a node as blocked.
	Held FindingKind = "held"
)

// What hurts. Bare pods and local data block instead, until their loss has consent.
const (
	SingleReplica FindingKind = "single-replica"
	BarePod       FindingKind = "bare-pod"
	LocalData     FindingKind = "local-data"
	// DownMeanwhile pods wait for their node, which has their volume.
	DownMeanwhile FindingKind = "down-meanwhile"
	// Forced pods are deleted at the drain's deadline.
	Forced FindingKind = "forced"
)

// Why a pod fits nowhere.
const (
	NoNodes     FindingKind = "no-nodes"
	BySelector  FindingKind = "selector"
	ByTaint     FindingKind = "taint"
	ByVolume    FindingKind = "volume"
	ByResources FindingKind = "resources"
)

// Finding is one thing to know before the nodes go.
type Finding struct {
	Kind FindingKind `json:"kind"`
	// Subject is such as "PodDisruptionBudget shop/cart", and Detail goes on from it after a colon.
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	// Pods counts those that it concerns.
	Pods int `json:"pods"`
}

// Timing is when nodes will start to go, and for how long, if nothing blocks.
type Timing struct {
	// Start is zero when no time can be given. Wait says what it waits for, if it is not at once.
	Start time.Time `json:"start,omitzero"`
	Wait  string    `json:"wait,omitempty"`
	// Seconds estimates the work, less any time for which a window is shut.
	Seconds int `json:"seconds"`
	// Basis lists what the estimate rests on.
	Basis []string `json:"basis"`
}
