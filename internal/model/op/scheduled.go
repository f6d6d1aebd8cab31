package op

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/world"
)

// ScheduleResize creates or replaces the scheduled action of that name on a group or, unless Present, deletes it.
// Deleting what is not there is done. Facts show one only once it has been read back.
type ScheduleResize struct {
	Group   string
	Resize  world.ScheduledResize
	Present bool
}

func (ScheduleResize) OnCloud()         {}
func (o ScheduleResize) Target() string { return ScheduleTarget(o.Group, o.Resize.Name) }
func (o ScheduleResize) String() string {
	return fmt.Sprintf("%s scheduled action %s of group %s", setOrDelete(o.Present), o.Resize.Name, o.Group)
}

// ScheduleTarget is the target of the op that sets or deletes one of a group's scheduled resizes.
func ScheduleTarget(group, name string) string { return "schedule/" + group + "/" + name }
