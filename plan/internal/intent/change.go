package intent

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
)

// Change is a change with the writes that advance it.
type Change struct {
	report.Change
	Tasks []op.Task
}

// NewChange returns a change whose ID is made of its stage, a word for its topic, and its object.
func NewChange(stage report.Stage, topic report.Topic, action report.Action, object report.Object, cause report.Cause, why string) Change {
	return Change{Change: report.Change{
		ID:    string(stage) + "/" + string(topic) + "/" + object.Kind + "/" + object.Name,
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

// Write is Do for a provider's answer, after any preconditions. A step or an Event without words gets those of the op.
func (c Change) Write(step string, event op.Event, write group.Write, preconditions ...op.Op) Change {
	if write.Op == nil {
		return c.With(report.Cannot("%s", write.Cannot))
	}
	if event.Reason != "" && event.Message == "" {
		event.Message = write.Op.String()
	}
	return c.Do(cmp.Or(step, write.Op.String()), event, append(preconditions, write.Op)...)
}
