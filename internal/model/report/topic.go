package report

import "strings"

// Topic is the part of a change's ID that says what kind of work it is. Saved plans keep it, so none is ever renamed.
// Those that decide what a saved plan approves are named here; any other is approved only where it was shown.
type Topic string

// TopicOf returns the topic in a change's ID.
func TopicOf(id string) Topic {
	_, rest, _ := strings.Cut(id, "/")
	topic, _, _ := strings.Cut(rest, "/")
	return Topic(topic)
}

// Why a machine goes.
const (
	TopicSleep       Topic = "sleep"
	TopicJoin        Topic = "join"
	TopicDeleted     Topic = "deleted"
	TopicResize      Topic = "resize"
	TopicRequested   Topic = "requested"
	TopicStale       Topic = "stale"
	TopicInterrupted Topic = "interrupted"
	TopicHook        Topic = "hook"
	TopicSurplus     Topic = "surplus"
	TopicZones       Topic = "zones"
	TopicRepair      Topic = "repair"
)

// Work on a machine that stays.
const (
	TopicMaintain Topic = "maintain"
	TopicOutput   Topic = "output"
)

// The version of Kubernetes, and etcd's members.
const (
	TopicUpgrade Topic = "upgrade"
	TopicMember  Topic = "member"
)

// How a workload sleeps.
const (
	TopicScale Topic = "scale"
	TopicStop  Topic = "stop"
)

// Changes to a group.
const (
	TopicCreate        Topic = "create"
	TopicDelete        Topic = "delete"
	TopicTemplate      Topic = "template"
	TopicFailed        Topic = "failed"
	TopicHandover      Topic = "handover"
	TopicSize          Topic = "size"
	TopicSubnets       Topic = "subnets"
	TopicWarmPool      Topic = "warm-pool"
	TopicTags          Topic = "tags"
	TopicProcesses     Topic = "processes"
	TopicHooks         Topic = "hooks"
	TopicConfiguration Topic = "configuration"
	TopicAccess        Topic = "access"
)

// The means of moving nodes, which follow from other changes.
const (
	TopicSurge        Topic = "surge"
	TopicRebalance    Topic = "rebalance"
	TopicHealthChecks Topic = "health-checks"
	TopicVolume       Topic = "volume"
	TopicGuard        Topic = "guard"
	TopicProtection   Topic = "shield"
	TopicMarks        Topic = "steer"
	TopicRestore      Topic = "restore"
	TopicSweep        Topic = "sweep"
	TopicNotice       Topic = "notice"
	TopicHeartbeat    Topic = "heartbeat"
	TopicMoved        Topic = "moved"
	TopicGate         Topic = "gate"
	TopicReadopt      Topic = "readopt"
)
