// Package rollout is the stage that keeps node groups as their manifests say, and their nodes on the current template.
package rollout

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

type stage struct {
	*snapshot.Snapshot
	wants *intent.Wants
}

// Plan adds what the NodeGroups, interruption notices and requests to roll call for.
func Plan(s *snapshot.Snapshot, wants *intent.Wants) {
	r := &stage{Snapshot: s, wants: wants}
	r.forgetHandovers()
	if s.World.Operator.Dismantle {
		// The groups that we made stay, and their nodes need their roles.
		maps.DeleteFunc(s.Record.Owned, func(_ string, owned *state.Owned) bool { return !owned.Host })
		clear(s.Record.Roles)
		clear(s.Record.Doomed)
	}
	if !s.World.Cloud.Read.Known() {
		return
	}
	r.heedNotices()
	r.deleteRemoved()
	for _, pool := range s.Pools {
		switch {
		case pool.Spec != nil && pool.Spec.Owned():
			r.keep(pool)
		case pool.Group != nil:
			r.roll(pool, r.asLaunched(pool))
		}
		r.unshield(pool)
		r.describe(pool)
	}
	r.admitRoles()
}

func groupChange(pool *snapshot.Pool, topic string, action report.Action, cause report.Cause, why string) intent.Change {
	return intent.NewChange(report.Rollout, topic, action, pool.Object(), cause, why)
}

// request returns the latest `nodetide roll` of the pool, with or without --retry, or a zero one.
func (r *stage) request(pool *snapshot.Pool, retry bool) (latest state.RollRequest) {
	for _, request := range r.World.Overrides.Roll {
		if request.Retry == retry && pool.Within(request.Group) && r.Reached(request.At) && request.At.After(latest.At) {
			latest = request
		}
	}
	return latest
}

// forgiven reports whether someone has asked for a failed target to be tried again.
func (r *stage) forgiven(pool *snapshot.Pool, failure *state.Failure) bool {
	return failure != nil && r.request(pool, true).At.After(failure.At)
}

func retryHint(pool *snapshot.Pool) string {
	return "it is not tried again until it changes, or `nodetide roll " + pool.Name + " --retry`"
}

// digest is short enough to read, and long enough that two of a group's templates never share one.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// compact writes a manifest value on one line. Maps come out sorted.
func compact[T any](value T) string {
	text, _ := json.Marshal(value) // Manifest values always marshal.
	return string(text)
}
