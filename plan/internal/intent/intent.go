// Package intent is how a stage says what it wants. Each stage returns its Wants, and package disruption decides.
package intent

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Manner is what becomes of a retired machine's capacity.
type Manner string

const (
	// Replace has a new machine serving first, within the pool's surge settings.
	Replace Manner = "replace"
	// Relaunch terminates the machine, and lets its group launch another.
	Relaunch Manner = "relaunch"
	// Shrink lowers the group's size with it.
	Shrink Manner = "shrink"
	// InPlace ends no machine. Its stage works on it once it is Emptied, and it takes pods again when the stage stops asking.
	InPlace Manner = "in place"
)

// Retire asks for a machine to be drained and terminated. A stage repeats it in every pass;
// once it no longer does, the retirement is called off and undone.
type Retire struct {
	Machine *snapshot.Machine
	Stage   report.Stage
	Reason  report.Topic
	Cause   report.Cause
	Why     string
	Manner  Manner
	// Windowed retirements start only inside the disruption windows.
	Windowed bool
	// Lost machines are past saving. They cost no budget, and their drain is short and never halts.
	Lost bool
	// Involuntary machines go whatever we do, so nothing keeps their drain from starting.
	Involuntary bool
	// Undo retirements take back our own work, and so do not wait for the workloads that it may have hurt.
	Undo bool
	// Ungated retirements do not wait for the HealthGates.
	Ungated bool
	// Hooks hold a machine that is already terminating. Ours are completed in place of terminating it.
	Hooks []Hook
	// Irrevocable retirements are not held back by what may block their drain, and never uncordon on a timeout.
	Irrevocable bool
	// Sleep retirements empty a group, so they need no budget, capacity or turn.
	Sleep bool
	// Moving holds the workloads that go on running elsewhere during the sleep.
	Moving map[*snapshot.Workload]bool
	// Hold keeps a cordoned node from being drained yet. The drain's time counts from NotBefore at the earliest.
	Hold      *report.Outcome
	NotBefore time.Time
	// KeepRunning holds the UIDs of the pods that must run until the machine ends.
	KeepRunning map[string]bool
	// Veto keeps the retirement from starting, and calls it off if it has.
	Veto *report.Outcome

	// The rest is for InPlace.

	// Fields are shown with its change.
	Fields []report.Field
	// StaysUp means that the work stops nothing but the kubelet, so that etcd and the API server lose nothing by it.
	StaysUp bool
	// Lanes must all have room for it.
	Lanes []*Lane
	// Prepare, while it is set, is what happens in place of the drain. It is called once only the budget and the windows are in the way.
	Prepare func(Change) Change
	// Lasts is the longest that the work may take, and Until is when it is next due to move on, while it is under way.
	Lasts time.Duration
	Until time.Time
}

// Lane limits how many of the requests that share it go ahead. Those that are obstructed take no room.
type Lane struct {
	Room int
	Wait report.Outcome
}

// Change returns the request's change, with no outcome yet.
func (r *Retire) Change() Change {
	change := NewChange(r.Stage, r.Reason, r.Manner.Action(), r.Machine.Object(), r.Cause, r.Why)
	change.Fields = r.Fields
	if r.Manner == InPlace {
		change.Impact = report.Impact{InPlace: 1, Pods: r.Machine.WorkloadCount()}
	} else if r.Machine.Class != snapshot.Static {
		change.Impact = report.Impact{Nodes: 1, Pods: r.Machine.WorkloadCount()}
	}
	return change
}

// Action is how a plan names the manner.
func (m Manner) Action() report.Action {
	switch m {
	case Shrink:
		return report.Remove
	case InPlace:
		return report.Update
	}
	return report.Replace
}

// MayWait reports whether the drain has time to wait for a balancer.
func (r *Retire) MayWait() bool { return !r.Lost && !r.Involuntary && !r.Sleep }

// Pace limits every replacement in a pool, whichever stage wants it.
type Pace struct {
	// Veto stops replacements, and calls off those under way.
	Veto *report.Outcome
	// Freeze lets those under way finish, and otherwise keeps the group as it is, surge included.
	Freeze *report.Outcome
	Trial  *Trial
}

// Trial holds replacements back while a template is unproven.
type Trial struct {
	// Launches is how many more machines may be launched for them.
	Launches int
	// Load is the target, while one node is to be drained onto the canaries. That node is kept until the target is proven.
	Load string
	// Wait is what is awaited, unless that is only a launch.
	Wait *report.Outcome
}

// Bounds is the size that a group is to have. Whatever must go to get there is drained.
type Bounds struct {
	Min, Max int
	// Desired is nil when it is left to an autoscaler.
	Desired *int
	// Chosen means that the stage itself says which machines go.
	Chosen bool
	// AnyTime lets them go outside the windows.
	AnyTime bool
	// Declared means that it is the source's size for a group of ours, and not one for a while.
	Declared bool
	Stage    report.Stage
	Cause    report.Cause
	Why      string
}

// Handover asks for leave to have another controller roll a pool.
type Handover struct {
	Pool *snapshot.Pool
	// Change is shown while it must wait.
	Change Change
	// Slots is how much of the budget must be free.
	Slots    int
	Windowed bool
	// Start records the attempt, and returns the change that begins it.
	Start func() Change
}

// AwaitTurn is the outcome of waiting for other drains. Package disruption fills in the deadline.
func AwaitTurn(detail string) report.Outcome {
	return report.Outcome{State: report.Waiting, Awaits: report.Turn, Detail: detail, Then: "the work ahead ends or halts"}
}

// Hook is a lifecycle hook that holds a terminating machine.
type Hook struct {
	Name string
	Ours bool
}
