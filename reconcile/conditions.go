package reconcile

import (
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
)

type groupCondition struct {
	group     string
	condition report.ConditionType
}

// transitions returns an Event for each condition that has changed. One that is not reported, as
// while the cloud cannot be read, is taken to be as it was.
func (k *statusKeeper) transitions(r *report.Report) (events []op.Event) {
	if k.conditions == nil {
		k.conditions = map[groupCondition]bool{}
	}
	for _, group := range r.Groups {
		for _, condition := range group.Conditions {
			key := groupCondition{group.Name, condition.Type}
			before := k.conditions[key]
			k.conditions[key] = condition.Holds
			event := op.Event{Reason: string(condition.Type), Message: "group " + group.Name + ": " + condition.Message}
			switch {
			case condition.Holds == before:
				continue
			case condition.Type == report.NodesReady && !condition.Holds:
				event.Reason = "NodesNotReady"
			case condition.Type == report.RolloutFailed && condition.Holds:
				event.Warning = true
			case condition.Type != report.NodesReady:
				continue
			}
			events = append(events, event)
		}
	}
	return events
}
