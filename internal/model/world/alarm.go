package world

import "time"

// AlarmPrefix starts the name of every Alarm of ours.
const AlarmPrefix = "nodetide-"

// Alarm is a one-off change of a group's size that the cloud carries out by itself: on AWS, a
// scheduled action. It is gone once it has run.
type Alarm struct {
	Name string
	// At is in UTC, in whole seconds.
	At   time.Time
	Size Size
}
