package report

// Trouble names a way in which a change has gone wrong, for programs that must not read its words.
type Trouble string

// The troubles.
const (
	// WakeFailed is a Turndown that is not back by its deadline.
	WakeFailed Trouble = "wakeFailed"
	// DrainObstructed is a drain that is not started, since it could not end.
	DrainObstructed Trouble = "drainObstructed"
	// DrainHalted is a drain that was given up, and waits to be tried again.
	DrainHalted Trouble = "drainHalted"
	// DrainOverdue is a drain that goes on after it has missed a deadline.
	DrainOverdue Trouble = "drainOverdue"
	// RolloutHalted is a rollout that its new nodes have failed, or maintenance that has failed on a node.
	RolloutHalted Trouble = "rolloutHalted"
)
