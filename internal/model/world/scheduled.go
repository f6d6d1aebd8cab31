package world

import "time"

// ScheduledPrefix starts the name of every ScheduledResize of ours.
const ScheduledPrefix = "nodetide-"

// ScheduledResize is a one-off change of a group's size that the cloud carries out by itself.
// It is gone once it has run.
type ScheduledResize struct {
	Name string
	// At is in UTC, in whole seconds.
	At   time.Time
	Size Size
}
