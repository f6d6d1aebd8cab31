package rollout

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// deleteRemoved deals with the groups of the inventory whose manifests are gone.
func (r *stage) deleteRemoved() {
	declared := map[string]bool{}
	for _, pool := range r.Pools {
		if pool.Spec != nil && pool.Spec.Owned() {
			declared[r.Entry(pool).Key()] = true
		}
	}
	var inventory, machines, machinesGoing int
	var going []*state.Owned
	for _, key := range slices.Sorted(maps.Keys(r.Record.Owned)) {
		owned := r.Record.Owned[key]
		if !owned.ForNight {
			inventory, machines = inventory+1, machines+r.sizeAwake(r.PoolOfEntry(owned))
		}
		if declared[key] || (owned.ForNight && r.NightGroupWanted(owned.Manifest)) {
			continue
		}
		pool := r.PoolOfEntry(owned)
		if owned.ForNight {
			r.delete(owned)
			continue
		}
		// A group that another manifest has taken over, as `existing`, is not removed.
		if owned.Delete && pool.Spec == nil {
			going, machinesGoing = append(going, owned), machinesGoing+r.sizeAwake(pool)
			continue
		}
		release := intent.GroupChange(pool, "release", report.Update, report.ByCommit, "its manifest is gone, and the group stays as it is")
		r.wants.Add(release.With(report.Do("drop it from the inventory")))
		delete(r.Record.Owned, key)
		delete(r.Record.Roles, owned.Role)
	}
	modest := 2*len(going) <= inventory && (machinesGoing == 0 || 2*machinesGoing < machines)
	for _, owned := range going {
		owned.Deleting = owned.Deleting || modest || r.World.Operator.MassDelete
		if owned.Deleting {
			r.delete(owned)
			continue
		}
		pool := r.PoolOfEntry(owned)
		change := intent.Deletion(pool, owned)
		change.Impact = snapshot.ImpactOf(pool.Machines)
		r.wants.Add(change.With(report.Refuse("this would delete %d of the %s that nodetide owns, with %d of their %s; if that is meant, pass --allow-mass-delete",
			len(going), report.Plural(inventory, "group"), machinesGoing, report.Plural(machines, "machine"))))
	}
}

// sizeAwake counts a group's machines, or those that it will have in the morning.
func (r *stage) sizeAwake(pool *snapshot.Pool) int {
	size := len(pool.Machines)
	for _, sleep := range r.Record.Sleeps {
		if pool.Group != nil && sleep.Groups[pool.Group.Name] != nil {
			size = max(size, sleep.Groups[pool.Group.Name].Desired)
		}
	}
	return size
}

func (r *stage) delete(owned *state.Owned) {
	pool := r.PoolOfEntry(owned)
	r.follow(pool, r.cloud.Owner(owned).Delete(r.Snapshot, r.wants, pool, owned))
}
