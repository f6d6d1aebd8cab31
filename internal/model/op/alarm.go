package op

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/world"
)

// SetAlarm creates or replaces the alarm of that name on a group or, unless Present, deletes it.
// Deleting what is not there is done. Facts show an alarm only once it has been read back.
type SetAlarm struct {
	Group   string
	Alarm   world.Alarm
	Present bool
}

func (SetAlarm) cloud()           {}
func (o SetAlarm) Target() string { return "alarm/" + o.Group + "/" + o.Alarm.Name }
func (o SetAlarm) String() string {
	return fmt.Sprintf("%s scheduled action %s of group %s", setOrDelete(o.Present), o.Alarm.Name, o.Group)
}
