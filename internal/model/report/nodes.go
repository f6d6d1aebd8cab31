package report

// NodeState is where a machine stands. Each has exactly one.
type NodeState string

// The states of a machine.
const (
	NodeReady NodeState = "ready"
	// NodeJoining machines have yet to become able to run workloads.
	NodeJoining NodeState = "joining"
	// NodeDue machines still serve, and are to be replaced or removed.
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
