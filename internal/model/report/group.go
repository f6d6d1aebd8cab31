package report

import (
	"cmp"
	"fmt"
	"slices"
)

// Group is a node group as it stands.
type Group struct {
	Name string `json:"name"`
	// CloudName is empty for a group that no cloud runs, or not yet.
	CloudName string `json:"cloudName,omitempty"`
	Machines  int    `json:"machines"`
	Ready     int    `json:"ready"`
	Asleep    bool   `json:"asleep,omitempty"`
	// Unknown means that the cloud could not be read, so that its machines are not known.
	Unknown bool  `json:"unknown,omitempty"`
	Nodes   Nodes `json:"nodes,omitempty"`
	// Rollout is set until its nodes are all as they should be.
	Rollout *RolloutProgress `json:"rollout,omitempty"`
	// Maintenance is set while any of its nodes is due for that.
	Maintenance *MaintenanceProgress `json:"maintenance,omitempty"`
	// Release is set for a group that a manifest names, while its nodes all run the same.
	Release *Release `json:"release,omitempty"`
	// Conditions are given for the cloud groups that a manifest names.
	Conditions []Condition `json:"conditions,omitempty"`
}

// ConditionType names something that holds of a group or does not.
type ConditionType string

// The conditions of a group.
const (
	Created       ConditionType = "Created"
	NodesReady    ConditionType = "NodesReady"
	RolloutFailed ConditionType = "RolloutFailed"
)

// Condition is one of a group's conditions.
type Condition struct {
	Type    ConditionType `json:"type"`
	Holds   bool          `json:"holds"`
	Message string        `json:"message,omitempty"`
}

// Failure says why the group's rollout failed. It is empty if none has.
func (g *Group) Failure() string {
	for _, condition := range g.Conditions {
		if condition.Type == RolloutFailed && condition.Holds {
			return cmp.Or(condition.Message, "no reason is known")
		}
	}
	return ""
}

// RolloutProgress is how far a group's rollout has come.
type RolloutProgress struct {
	// ID differs for each attempt.
	ID    string `json:"id"`
	Cause Cause  `json:"cause"`
	// Target is what the group launches, where another tool keeps its template.
	Target string `json:"target,omitempty"`
	Done   int    `json:"done"`
	Total  int    `json:"total"`
	// Returning means that it leads to the last good template, and CanReturn that an abort would.
	Returning bool `json:"returning,omitempty"`
	CanReturn bool `json:"canReturn,omitempty"`
	// By names the controller that is replacing the nodes, if that is not nodetide.
	By string `json:"by,omitempty"`
}

func (p *RolloutProgress) String() string { return fmt.Sprintf("%d of %d", p.Done, p.Total) }

// MaintenanceProgress is how many of a group's nodes need no more work in place.
type MaintenanceProgress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// Failure says why the work has stopped, if it failed on a node of this group.
	Failure string `json:"failure,omitempty"`
}

func (p *MaintenanceProgress) String() string { return fmt.Sprintf("%d of %d", p.Done, p.Total) }

// Group returns the one that has that name, in the source or in the cloud, or nil.
func (r *Report) Group(name string) *Group {
	for i := range r.Groups {
		if g := &r.Groups[i]; name != "" && (g.Name == name || g.CloudName == name) {
			return g
		}
	}
	return nil
}

// Origin is what started a change. That of a rollout's step is whatever started the rollout.
func (r *Report) Origin(change *Change) Cause {
	if change.Stage == Rollout && change.Cause != ByRequest {
		topic := TopicOf(change.ID)
		if g := r.Group(change.Object.Group); g != nil && g.Rollout != nil && slices.Contains([]Topic{TopicStale, TopicJoin, TopicFailed, TopicSurge, TopicMarks, TopicRebalance}, topic) {
			return g.Rollout.Cause
		}
	}
	return change.Cause
}
