package state

import "time"

// WorkloadMove is a workload that our drains have taken Ready pods from, until it has as many again.
type WorkloadMove struct {
	// Ready is how many it had.
	Ready int `json:"ready"`
	// From lists the machines that they were on, earliest first.
	From []Origin `json:"from"`
	// Deadline is when it must have them again.
	Deadline time.Time `json:"deadline,omitzero"`
	// Quiet is since when its controller has had no pod on the way.
	Quiet time.Time `json:"quiet,omitzero"`
}

// Origin is a machine that pods were moved from.
type Origin struct {
	Instance string `json:"instance"`
	Node     string `json:"node"`
	Group    string `json:"group"`
	Stage    string `json:"stage"`
	// Pods is how many of the workload's were Ready on it.
	Pods int `json:"pods"`
	// Target is what its group was being rolled to, if anything.
	Target string `json:"target,omitempty"`
}

// Attempt is a replacement that was to make room for a machine's pods.
type Attempt struct {
	Since time.Time `json:"since"`
	// Failed is when it was found not to.
	Failed time.Time `json:"failed,omitzero"`
}

// ReleaseAnnotation holds a pod's Release.
const ReleaseAnnotation = "nodetide.dev/released"

// Release is what puts a pod back into its ReplicaSet. It is written in the patch that takes the pod out.
type Release struct {
	ReplicaSet   string `json:"replicaSet"`
	TemplateHash string `json:"templateHash"`
}
