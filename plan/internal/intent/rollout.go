package intent

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// GroupChange is a change of the rollout stage to a group.
func GroupChange(pool *snapshot.Pool, topic report.Topic, action report.Action, cause report.Cause, why string) Change {
	return NewChange(report.Rollout, topic, action, pool.Object(), cause, why)
}

// RetryHint says how a target that failed is tried again.
func RetryHint(pool *snapshot.Pool) string {
	return "it is not tried again until it changes, or `nodetide roll " + pool.Name + " --retry`"
}

// Stale asks for a machine to be replaced since it is behind.
func Stale(m *snapshot.Machine, cause report.Cause, why string) Retire {
	return Retire{Machine: m, Stage: report.Rollout, Reason: report.TopicStale, Cause: cause, Why: why, Manner: Replace, Windowed: true}
}

// Deletion is the change that deletes a group of the inventory.
func Deletion(pool *snapshot.Pool, entry *state.Owned) Change {
	why := "its manifest is gone, and had deletionPolicy: delete"
	if entry.ForNight {
		why = "it was the host for the night"
	}
	return GroupChange(pool, report.TopicDelete, report.Remove, report.ByCommit, why)
}
