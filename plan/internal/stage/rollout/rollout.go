// Package rollout is the stage that keeps node groups as their manifests say, and their nodes on the current template.
package rollout

import (
	"maps"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

type stage struct {
	*snapshot.Snapshot
	cloud provider.Cloud
	// earlier is what the stages before this one want.
	earlier, wants *intent.Wants
}

// Plan returns what the NodeGroups, interruption notices and requests to roll call for.
func Plan(s *snapshot.Snapshot, cloud provider.Cloud, earlier *intent.Wants) *intent.Wants {
	r := &stage{Snapshot: s, cloud: cloud, earlier: earlier, wants: intent.NewWants()}
	r.forgetHandovers()
	if s.World.Operator.Dismantle {
		// The groups that we made stay, and their nodes need their roles.
		maps.DeleteFunc(s.Record.Owned, func(_ string, owned *state.Owned) bool { return !owned.ForNight })
		clear(s.Record.Roles)
		clear(s.Record.Interruptions)
	}
	if !s.World.Cloud.Read.Known() {
		return r.wants
	}
	r.heedNotices()
	r.deleteRemoved()
	for _, pool := range s.Pools {
		switch {
		case pool.Spec != nil && pool.Spec.Owned():
			r.follow(pool, cloud.Owner(new(s.Entry(pool))).Keep(s, r.wants, pool))
		case pool.Group != nil:
			r.roll(pool, provider.AsLaunched(pool))
		}
		r.describe(pool)
	}
	cloud.Finish(s, r.wants)
	return r.wants
}

// follow does with a group's nodes what its provider has found.
func (r *stage) follow(pool *snapshot.Pool, result provider.Result) {
	if result.Hold != nil {
		r.freeze(pool, *result.Hold)
	} else if result.Target != nil {
		r.roll(pool, result.Target)
	}
}
