// Package op names the writes that nodetide can make. An op is one write with its
// preconditions, and knows nothing of the feature that wants it.
package op

import "time"

// Op is a ClusterOp, a CloudOp or a HostOp.
type Op interface {
	// Target names what is written. Two ops with one target never run at the same time.
	Target() string
	// String says what the op does, in the imperative.
	String() string
}

// Slow is an op that may take longer than a call to an API.
type Slow interface{ Timeout() time.Duration }

// Task is a run of ops, carried out in order until one is not done.
type Task struct {
	Ops []Op
	// Event is recorded once they are all done.
	Event Event
}

// Write is the op that the task is for. Those before it are its preconditions.
func (t Task) Write() Op { return t.Ops[len(t.Ops)-1] }

func (t Task) String() string { return t.Write().String() }

// Event is a Kubernetes Event. Without a Reason, none is recorded.
type Event struct {
	// Node is what the event is about. When empty, the event is about nodetide's stored state.
	Node    string
	NodeUID string
	Reason  string
	Message string
	Warning bool
}

func setOrDelete(set bool) string {
	if set {
		return "set"
	}
	return "delete"
}
