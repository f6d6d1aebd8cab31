package state

import "time"

// The names under which nodetide marks a Node.
const (
	// MarksAnnotation holds a node's Marks.
	MarksAnnotation = "nodetide.dev/marks"
	// Finalizer holds a deleted Node until its instance is gone.
	Finalizer = "nodetide.dev/termination"
	// StaleTaint keeps new pods off a node that will be replaced.
	StaleTaint = "nodetide.dev/stale"
)

// Marks lists the edits to a Node that are ours. It is written in the same patch as the edits
// themselves, so that we undo exactly those, and never someone else's.
type Marks struct {
	// DrainSince is when the node was closed for a drain.
	DrainSince time.Time `json:"drainSince,omitzero"`
	// Cordon is false on a node that someone else had cordoned already.
	Cordon bool `json:"cordon,omitempty"`
	// Excluded is the label that keeps Service load balancers from the node.
	Excluded bool `json:"excluded,omitempty"`
	// Pinned is the annotation that keeps cluster-autoscaler from removing the node.
	Pinned bool `json:"pinned,omitempty"`
	// Paused is the key of the annotation that keeps the node's controller from disrupting it.
	Paused string `json:"paused,omitempty"`
	// EmptySince is when the node was first seen with no workload.
	EmptySince time.Time `json:"emptySince,omitzero"`
}
