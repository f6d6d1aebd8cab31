package world

import "time"

// NoticeKind is what a notice foretells.
type NoticeKind string

// The kinds of notice.
const (
	// SpotInterruption gives about two minutes.
	SpotInterruption NoticeKind = "spot interruption"
	RebalanceAdvice  NoticeKind = "rebalance recommendation"
	Maintenance      NoticeKind = "scheduled maintenance"
	// TerminationHook holds a terminating instance until the hook is completed.
	TerminationHook NoticeKind = "termination hook"
	// Noise is any other message, readable or not. It concerns no instance.
	Noise NoticeKind = "noise"
)

// Notice is a message from the interruption queue that has not been acknowledged.
type Notice struct {
	ID   string
	Kind NoticeKind
	// Instances are the IDs of those that it concerns, which need not be ours.
	Instances []string
	// Hook names the hook of a TerminationHook.
	Hook string
	// ReceivedAt is by our clock, and of the first delivery.
	ReceivedAt time.Time
}
