// Package intent is how a stage says what it wants. Stages write to Wants; the fleet decides.
package intent

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Wants gathers what the stages ask for in one pass.
type Wants struct {
	Changes []Change
	// Retire is in the order of claims on the budget.
	Retire    []Retire
	Paces     map[*snapshot.Pool]*Pace
	Bounds    map[*snapshot.Pool]Bounds
	Handovers []Handover
	Notes     []string

	// The rest is for the forecast. Delegated holds the machines that another controller is to replace,
	// and Founding the first size of each group that is yet to be made.
	Delegated []Retire
	Founding  map[*snapshot.Pool]int
	// Courses and Allowed, the cluster's budget, are the fleet's answer.
	Courses map[*snapshot.Pool]*Course
	Allowed int
}

// Change is a change with the writes that advance it.
type Change struct {
	report.Change
	Tasks []op.Task
}

// NewChange returns a change whose ID is made of its stage, a word for its topic, and its object.
func NewChange(stage report.Stage, topic string, action report.Action, object report.Object, cause report.Cause, why string) Change {
	return Change{Change: report.Change{
		ID:    fmt.Sprintf("%s/%s/%s/%s", stage, topic, object.Kind, object.Name),
		Stage: stage, Action: action, Object: object, Cause: cause, Why: why,
	}}
}

// Do returns the change, ready, with those ops as its next step.
func (c Change) Do(step string, event op.Event, ops ...op.Op) Change {
	c.Outcome = report.Do(step)
	c.Tasks = append(slices.Clip(c.Tasks), op.Task{Ops: ops, Event: event})
	return c
}

// With returns the change with that outcome.
func (c Change) With(outcome report.Outcome) Change {
	c.Outcome = outcome
	return c
}

// Add puts a change in the plan as it is.
func (w *Wants) Add(change Change) { w.Changes = append(w.Changes, change) }

// Note adds a remark to the plan.
func (w *Wants) Note(format string, args ...any) {
	w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
}

// Pace returns the limits on replacing a pool's machines, for a stage to tighten.
func (w *Wants) Pace(pool *snapshot.Pool) *Pace {
	if w.Paces == nil {
		w.Paces = map[*snapshot.Pool]*Pace{}
	}
	if w.Paces[pool] == nil {
		w.Paces[pool] = &Pace{}
	}
	return w.Paces[pool]
}

// Found says that a pool's group is to be made, with that many machines.
func (w *Wants) Found(pool *snapshot.Pool, size int) {
	if w.Founding == nil {
		w.Founding = map[*snapshot.Pool]int{}
	}
	w.Founding[pool] = size
}

// Manner is what becomes of a retired machine's capacity.
type Manner string

const (
	// Replace has a new machine serving first, within the pool's surge settings.
	Replace Manner = "replace"
	// Relaunch terminates the machine, and lets its group launch another.
	Relaunch Manner = "relaunch"
	// Shrink lowers the group's size with it.
	Shrink Manner = "shrink"
)

// Retire asks for a machine to be drained and terminated. A stage repeats it in every pass;
// once it no longer does, the retirement is called off and undone.
type Retire struct {
	Machine *snapshot.Machine
	Stage   report.Stage
	// Reason is one word, which is part of the change's ID.
	Reason string
	Cause  report.Cause
	Why    string
	Manner Manner
	// Windowed retirements start only inside the disruption windows.
	Windowed bool
	// Lost machines are past saving. They cost no budget, and their drain is short and never halts.
	Lost bool
	// Doomed machines go whatever we do, so nothing keeps their drain from starting.
	Doomed bool
	// Undo retirements take back our own work, and so do not wait for the workloads that it has hurt.
	Undo bool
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
	// Riders holds the UIDs of the pods that must run until the machine ends.
	Riders map[string]bool
	// Veto keeps the retirement from starting, and calls it off if it has.
	Veto *report.Outcome
}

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

// ResizeReason is the Reason of the retirements that bring a group within its Bounds.
const ResizeReason = "resize"

// Bounds is the size that a group is to have. The fleet drains whatever must go to get there.
type Bounds struct {
	Min, Max int
	// Desired is nil when it is left to an autoscaler.
	Desired *int
	// Chosen means that the stage itself says which machines go.
	Chosen bool
	// AnyTime lets them go outside the windows.
	AnyTime bool
	// Managed is set when the size must be changed through the group's service.
	Managed *op.ManagedRef
	Stage   report.Stage
	Cause   report.Cause
	Why     string
}

// Bound asks for a pool's size. The first stage to ask has its way.
func (w *Wants) Bound(pool *snapshot.Pool, bounds Bounds) {
	if w.Bounds == nil {
		w.Bounds = map[*snapshot.Pool]Bounds{}
	}
	if _, taken := w.Bounds[pool]; !taken {
		w.Bounds[pool] = bounds
	}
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

// AwaitTurn is the outcome of waiting for the fleet's other work. The fleet fills in the deadline.
func AwaitTurn(detail string) report.Outcome {
	return report.Outcome{State: report.Waiting, Awaits: report.Turn, Detail: detail, Then: "the work ahead ends or halts"}
}

// Hook is a lifecycle hook that holds a terminating machine.
type Hook struct {
	Name string
	Ours bool
}
