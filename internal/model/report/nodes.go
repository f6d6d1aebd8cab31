package report

import "time"

// NodeState is where a machine stands. Each has exactly one.
type NodeState string

// The states of a machine.
const (
	NodeReady NodeState = "ready"
	// NodeJoining machines have yet to become able to run workloads.
	NodeJoining NodeState = "joining"
	// NodeDue machines still serve, and are to be replaced, removed or worked on.
	NodeDue      NodeState = "due"
	NodeDraining NodeState = "draining"
	// NodeLeaving machines are being terminated, or taken away by another controller.
	NodeLeaving NodeState = "leaving"
	// NodeCordoned machines were cordoned by someone else.
	NodeCordoned NodeState = "cordoned"
	// NodeBlocked machines are to go, but that is blocked or refused.
	NodeBlocked  NodeState = "blocked"
	NodeNotReady NodeState = "notReady"
)

// NodeStates lists the states in the order in which they are shown.
func NodeStates() []NodeState {
	return []NodeState{NodeReady, NodeJoining, NodeDue, NodeDraining, NodeLeaving, NodeCordoned, NodeBlocked, NodeNotReady}
}

// Nodes holds the names of machines by state. One that has no Node goes by its instance's ID.
type Nodes map[NodeState][]string

// Node is all that is told of one machine.
type Node struct {
	Name     string `json:"name"`
	Group    string `json:"group,omitempty"`
	Instance string `json:"instance,omitempty"`
	// Image is the cloud's ID for it. ImageName is the cloud's name for it or, failing that, the kubelet's for its system.
	Image     string    `json:"image,omitempty"`
	ImageName string    `json:"imageName,omitempty"`
	Kubelet   string    `json:"kubelet,omitempty"`
	Born      time.Time `json:"born,omitzero"`
	State     NodeState `json:"state,omitempty"`
	// Why says why it is due, or why it is not.
	Why string `json:"why"`
	// Action, Cause and Outcome are those of the change that is due, if one is.
	Action  Action    `json:"action,omitempty"`
	Cause   Cause     `json:"cause,omitempty"`
	Outcome Outcome   `json:"outcome,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Static means that nodetide can drain it, and cannot replace it.
	Static bool `json:"static,omitempty"`
	// Obstacles are what could not be evicted if it were drained now.
	Obstacles []string `json:"obstacles,omitempty"`
	// Hold is what a retirement would wait for, and Window the wait for a disruption window besides.
	Hold   Outcome `json:"hold,omitzero"`
	Window Outcome `json:"window,omitzero"`
}

// Due reports whether the machine is to go.
func (n *Node) Due() bool { return n.Outcome.State != "" }
