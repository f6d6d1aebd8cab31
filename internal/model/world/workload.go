package world

import "github.com/nodetide/nodetide/internal/model/state"

// Workload is a Deployment, a StatefulSet or a CronJob.
type Workload struct {
	Ref        state.ObjectRef
	UID        string
	Generation int64
	Labels     map[string]string
	PodLabels  map[string]string
	// Replicas is 1 for a CronJob that is not suspended, and 0 for one that is.
	Replicas int
	Ready    int
	// ManagedBy names the tool or operator that would put an edit back.
	ManagedBy string
	// Operated means that it has a controller of its own.
	Operated bool
	// Surges means that its strategy lets a new pod run beside an old one.
	Surges bool
	// DeletesClaims means that Kubernetes deletes the claims of the pods that it is scaled down by.
	DeletesClaims bool
	// Original is set while it carries the mark of a night.
	Original *state.Original
	Placement
}

// Placement tells where a pod template may run.
type Placement struct {
	// RunsOn reports whether its selector and required affinity admit the node.
	RunsOn func(*Node) bool
	// Tolerates reports whether its pods tolerate the taint.
	Tolerates func(Taint) bool
}

// Webhook is an admission webhook in the cluster that fails closed on built-in resources.
type Webhook struct {
	Name string
	// Namespace and Selector find the pods behind its Service.
	Namespace string
	Selector  map[string]string
	// Service is that Service's name.
	Service string
	// GatesState means that it sees the writes by which we keep our state, or edit Nodes.
	GatesState bool
	// GatesItself means that it must admit the pods of its own namespace, so it cannot start once it is down.
	GatesItself bool
}
