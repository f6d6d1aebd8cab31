package report

import (
	"fmt"
	"time"
)

// Stage is one of the five stages, or Setup for what precedes them.
type Stage string

// The stages.
const (
	Setup        Stage = "setup"
	Turndown     Stage = "turndown"
	Lifecycle    Stage = "lifecycle"
	Rollout      Stage = "rollout"
	LoadBalancer Stage = "loadBalancer"
	Latency      Stage = "latency"
)

// Stages lists the stages in the order of the plan, of claims on the budget and of writes.
func Stages() []Stage { return []Stage{Setup, Turndown, Lifecycle, Rollout, LoadBalancer, Latency} }

// Action is what happens to an object.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Remove  Action = "remove"
)

// Cause is what brought a change about.
type Cause string

// The causes.
const (
	ByCommit   Cause = "commit"
	ByDrift    Cause = "drift"
	BySchedule Cause = "schedule"
	ByPolicy   Cause = "policy"
	ByRequest  Cause = "request"
)

// Describe says who or what the cause is.
func (c Cause) Describe() string {
	return map[Cause]string{
		ByCommit: "a commit", ByDrift: "a change outside Git", BySchedule: "a schedule", ByPolicy: "a policy", ByRequest: "a person's command",
	}[c]
}

// Change is one difference between the source and the world.
type Change struct {
	// ID is the same in every pass for as long as the change lasts.
	ID     string `json:"id"`
	Stage  Stage  `json:"stage"`
	Action Action `json:"action"`
	Object Object `json:"object"`
	Cause  Cause  `json:"cause"`
	// Why is the cause in words.
	Why     string  `json:"why"`
	Fields  []Field `json:"fields,omitempty"`
	Impact  Impact  `json:"impact,omitzero"`
	Outcome Outcome `json:"outcome"`
	// Trouble is set for the setbacks that have an alert of their own.
	Trouble Trouble `json:"trouble,omitempty"`
	// Preexisting is set by `plan --base` on a change that the base revision needs just the same.
	Preexisting bool `json:"preexisting,omitempty"`
}

// Object is what a change is made to.
type Object struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Group is the node group that the object belongs to.
	Group string `json:"group,omitempty"`
}

func (o Object) String() string { return o.Kind + " " + o.Name }

// Field is one value before and after. An empty value is an absent one.
type Field struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Differ appends a field if its value changes.
func Differ(fields []Field, name, before, after string) []Field {
	if before == after {
		return fields
	}
	return append(fields, Field{Name: name, Before: before, After: after})
}

// Impact is what a change costs.
type Impact struct {
	// Nodes is the number of machines that it terminates.
	Nodes int `json:"nodes,omitempty"`
	// InPlace is the number that it drains, and that come back.
	InPlace int `json:"inPlace,omitempty"`
	// Pods is the number of pods that it evicts.
	Pods int `json:"pods,omitempty"`
}

// State is the kind of an outcome.
type State string

// The states.
const (
	// Ready changes have a next step that is safe now.
	Ready State = "ready"
	// Waiting changes go on by themselves.
	Waiting State = "waiting"
	// Blocked changes need something to be mended.
	Blocked State = "blocked"
	// Refused changes look like mistakes, and need an override.
	Refused State = "refused"
	// Unsupported changes are beyond what nodetide can do.
	Unsupported State = "unsupported"
)

// Awaited is what a waiting change waits for.
type Awaited string

// What can be awaited.
const (
	// Progress is something under way in the cluster or the cloud.
	Progress Awaited = "progress"
	// Turn is another change of the same plan.
	Turn   Awaited = "turn"
	Window Awaited = "window"
	Timer  Awaited = "timer"
	Resume Awaited = "resume"
)

// Outcome is where a change stands.
type Outcome struct {
	State State `json:"state"`
	// Detail is the next step, what is awaited, or what is in the way.
	Detail string  `json:"detail"`
	Awaits Awaited `json:"awaits,omitempty"`
	// Until is the deadline of a wait, or when a blocked change is tried again. Only a wait for `resume` may have none.
	Until time.Time `json:"until,omitzero"`
	// Then is what happens at Until.
	Then string `json:"then,omitempty"`
}

// Stuck reports whether the change needs a person.
func (o Outcome) Stuck() bool { return o.State == Blocked || o.State == Refused }

// UnderWay reports whether the change is moving.
func (o Outcome) UnderWay() bool { return o.State == Ready || o.Awaits == Progress }

// Do is the outcome of a change whose next step is safe now.
func Do(step string) Outcome { return Outcome{State: Ready, Detail: step} }

// Await is the outcome of a change that waits on something, until a deadline.
func Await(what Awaited, detail string, until time.Time, then string) Outcome {
	return Outcome{State: Waiting, Awaits: what, Detail: detail, Until: until, Then: then}
}

// Block is the outcome of a change that needs something mended.
func Block(format string, args ...any) Outcome {
	return Outcome{State: Blocked, Detail: fmt.Sprintf(format, args...)}
}

// Refuse is the outcome of a change that looks like a mistake. The detail names the override.
func Refuse(format string, args ...any) Outcome {
	return Outcome{State: Refused, Detail: fmt.Sprintf(format, args...)}
}

// Cannot is the outcome of a change that nodetide is unable to make.
func Cannot(format string, args ...any) Outcome {
	return Outcome{State: Unsupported, Detail: fmt.Sprintf(format, args...)}
}
