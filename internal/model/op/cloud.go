package op

import (
	"fmt"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
)

// CloudOp is a write to the cloud.
type CloudOp interface {
	Op
	OnCloud()
}

// GroupOp is a write to one group, which its name routes to its provider.
type GroupOp interface {
	CloudOp
	GroupName() string
}

// GroupTarget is the target of every op that reads or changes a group's size.
func GroupTarget(group string) string { return "group/" + group }

// Resize changes the parts of a group's size in which To differs from From. It is stale unless
// the size is still From.
type Resize struct {
	Group    string
	From, To world.Size
	// Token, if set, is to show in the group's Receipts once the write is made.
	Token string
}

func (Resize) OnCloud()            {}
func (o Resize) GroupName() string { return o.Group }
func (o Resize) Target() string    { return GroupTarget(o.Group) }
func (o Resize) String() string {
	var parts []string
	note := func(name string, from, to int) {
		if from != to {
			parts = append(parts, fmt.Sprintf("%s %d -> %d", name, from, to))
		}
	}
	note("min", o.From.Min, o.To.Min)
	note("max", o.From.Max, o.To.Max)
	note("desired", o.From.Desired, o.To.Desired)
	return fmt.Sprintf("resize group %s (%s)", o.Group, strings.Join(parts, ", "))
}

// LaunchInZone starts machines in one zone, and raises the group's desired size by their capacity. It is stale
// unless the size is still From. Repeated with one Token, it launches once.
type LaunchInZone struct {
	Group    string
	Zone     string
	From     world.Size
	Capacity int
	Token    string
}

func (LaunchInZone) OnCloud()         {}
func (o LaunchInZone) Target() string { return GroupTarget(o.Group) }
func (o LaunchInZone) String() string {
	return fmt.Sprintf("launch a machine of group %s in %s (desired %d -> %d)", o.Group, o.Zone, o.From.Desired, o.From.Desired+o.Capacity)
}

// LaunchFor has an OnDemand group launch a machine that can take the place of one of its own, with room for Requests.
// It is stale unless the size is still From. Repeated with one Token, it launches once.
type LaunchFor struct {
	Group, Instance string
	// Zone is empty if any will do.
	Zone     string
	Requests world.Resources
	From     world.Size
	Token    string
}

func (LaunchFor) OnCloud()            {}
func (o LaunchFor) GroupName() string { return o.Group }
func (o LaunchFor) Target() string    { return GroupTarget(o.Group) }
func (o LaunchFor) String() string {
	return fmt.Sprintf("launch a machine of group %s to replace instance %s", o.Group, o.Instance)
}

// FinishRemoval makes the next writes of the removals that a group has begun. It is done if none is due.
type FinishRemoval struct {
	Group string
	// Step tells one from the next, which would otherwise be spaced out as repeats.
	Step string
}

func (FinishRemoval) OnCloud()            {}
func (o FinishRemoval) GroupName() string { return o.Group }
func (o FinishRemoval) Target() string    { return GroupTarget(o.Group) }
func (o FinishRemoval) String() string    { return o.Step + " of group " + o.Group }

// Terminate ends a member of a group. It is stale unless the instance is still a member that is
// starting or in service and, with Shrink, the group's size is still Size.
type Terminate struct {
	Group    string
	Instance string
	// Shrink lowers the desired size by the instance's weight, so that it is not replaced.
	Shrink bool
	Size   world.Size
}

func (Terminate) OnCloud()            {}
func (o Terminate) GroupName() string { return o.Group }
func (o Terminate) Target() string    { return GroupTarget(o.Group) }
func (o Terminate) String() string {
	if o.Shrink {
		return fmt.Sprintf("terminate instance %s and shrink group %s", o.Instance, o.Group)
	}
	return "terminate instance " + o.Instance
}

// ProtectBatch is the most instances that one Protect may name.
const ProtectBatch = 50

// Protect sets or clears the scale-in protection of up to ProtectBatch members of a group. It is stale if one is no longer in service.
type Protect struct {
	Group     string
	Instances []string
	Protected bool
}

func (Protect) OnCloud()         {}
func (o Protect) Target() string { return GroupTarget(o.Group) }
func (o Protect) String() string {
	if o.Protected {
		return "protect from scale-in " + strings.Join(o.Instances, ", ")
	}
	return "lift the scale-in protection of " + strings.Join(o.Instances, ", ")
}

// SetProcess suspends or resumes one process of a group.
type SetProcess struct {
	Group     string
	Process   world.Process
	Suspended bool
}

func (SetProcess) OnCloud()            {}
func (o SetProcess) GroupName() string { return o.Group }
func (o SetProcess) Target() string    { return GroupTarget(o.Group) }
func (o SetProcess) String() string {
	if o.Suspended {
		return fmt.Sprintf("suspend %s of group %s", o.Process, o.Group)
	}
	return fmt.Sprintf("resume %s of group %s", o.Process, o.Group)
}

// MarkTarget is the target of the op that marks a group.
func MarkTarget(group string) string { return "mark/" + group }

// MarkGroup sets a tag of ours on any group or, with no Value, removes it. Instances do not inherit it.
type MarkGroup struct{ Group, Key, Value string }

func (MarkGroup) OnCloud()            {}
func (o MarkGroup) GroupName() string { return o.Group }
func (o MarkGroup) Target() string    { return MarkTarget(o.Group) }
func (o MarkGroup) String() string {
	return fmt.Sprintf("%s tag %s of group %s", setOrDelete(o.Value != ""), o.Key, o.Group)
}

// SetTarget registers an instance with a target group, or deregisters it. It is done if the
// target group no longer exists.
type SetTarget struct {
	TargetGroup string
	Instance    string
	Port        int
	Registered  bool
}

func (SetTarget) OnCloud() {}
func (o SetTarget) Target() string {
	return fmt.Sprintf("target/%s/%s:%d", o.TargetGroup, o.Instance, o.Port)
}

func (o SetTarget) String() string {
	if o.Registered {
		return fmt.Sprintf("register instance %s with %s", o.Instance, o.TargetGroup)
	}
	return fmt.Sprintf("deregister instance %s from %s", o.Instance, o.TargetGroup)
}
