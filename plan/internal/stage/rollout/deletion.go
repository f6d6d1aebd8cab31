package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// creationLag is how long the cloud may take to show what it has created.
const creationLag = 30 * time.Second

// deleteRemoved deals with the groups of the inventory whose manifests are gone.
func (r *stage) deleteRemoved() {
	declared := map[string]bool{}
	for _, pool := range r.Pools {
		if pool.Spec != nil && pool.Spec.Owned() {
			declared[snapshot.InventoryEntry(r.Source, pool.Name, pool.Spec).Key()] = true
		}
	}
	var inventory, machines, machinesGoing int
	var going []*keeper
	for _, key := range slices.Sorted(maps.Keys(r.Record.Owned)) {
		owned := r.Record.Owned[key]
		if !owned.Host {
			inventory, machines = inventory+1, machines+r.sizeAwake(r.poolOfEntry(owned))
		}
		if declared[key] || (owned.Host && r.HostWanted(owned.Manifest)) {
			continue
		}
		k := r.keeper(r.poolOfEntry(owned), owned)
		if owned.Host {
			k.delete()
			continue
		}
		// A group that another manifest has taken over, as `existing`, is not removed.
		if owned.Delete && k.pool.Spec == nil {
			going, machinesGoing = append(going, k), machinesGoing+r.sizeAwake(k.pool)
			continue
		}
		r.wants.Add(k.change("release", report.Update, "its manifest is gone, and the group stays as it is").With(report.Do("drop it from the inventory")))
		delete(r.Record.Owned, key)
		delete(r.Record.Roles, owned.Role)
	}
	modest := 2*len(going) <= inventory && (machinesGoing == 0 || 2*machinesGoing < machines)
	for _, k := range going {
		k.owned.Deleting = k.owned.Deleting || modest || r.World.Operator.MassDelete
		if k.owned.Deleting {
			k.delete()
			continue
		}
		change := k.deletion()
		change.Impact = impactOf(k.pool.Machines)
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

func (r *stage) poolOfEntry(owned *state.Owned) *snapshot.Pool {
	ref := world.GroupRef{ManagedBy: owned.Cluster, Name: owned.Name}
	for _, pool := range r.Pools {
		if pool.Group != nil && ref.Matches(pool.Group) {
			if pool.Spec == nil {
				pool.Name = owned.Manifest
			}
			return pool
		}
	}
	return &snapshot.Pool{Name: owned.Manifest}
}

func (k *keeper) deletion() intent.Change {
	if k.owned.Host {
		return k.change("delete", report.Remove, "it was the host for the night")
	}
	return k.change("delete", report.Remove, "its manifest is gone, and had deletionPolicy: delete")
}

// delete drains the group to nothing, then deletes it and its template.
func (k *keeper) delete() {
	if wait := k.unread(k.pool); wait != nil {
		k.freeze(k.pool, *wait)
		return
	}
	change, facts, owned := k.deletion(), &k.World.Cloud.Owned, k.owned
	managed, settings := facts.Managed[owned.Name], facts.Settings[owned.Name]
	if owned.Cluster == "" {
		managed = nil
	}
	deleted := k.event("GroupDeleted", "deleted "+owned.Name)
	switch {
	case k.foreign() != "":
		change = change.With(report.Do("drop it from the inventory, since " + k.foreign() + " no longer carries our tag"))
		delete(k.Record.Owned, owned.Key())
		delete(k.Record.Roles, owned.Role)
	case managed == nil && k.mayYetShow():
		change = change.With(report.Await(report.Progress, "whether it was created", owned.Busy.Add(creationLag), "it is taken not to be"))
	case managed != nil && (managed.Status == world.ManagedDeleting || managed.Status == world.ManagedCreating || managed.Status == world.ManagedUpdating),
		settings != nil && (settings.Deleting || settings.WarmPoolDeleting):
		k.empty()
		change = change.With(k.awaitCloud("the cloud to finish its work on the group", "check the group's activity"))
	case k.pool.Group != nil && (k.pool.Group.Size.Desired > 0 || len(k.pool.Group.Members) > 0):
		k.empty()
		change = change.With(k.awaitEmpty())
	case managed != nil:
		change = change.Do("delete the managed node group", deleted, op.DeleteManaged{ManagedRef: *k.managedRef()})
	case settings != nil && settings.WarmPool != nil:
		change = change.Do("delete its warm pool", op.Event{}, op.SetWarmPool{Group: owned.Name, Owner: k.owner})
	case k.pool.Group != nil && owned.Cluster == "":
		change = change.Do("delete the group", deleted, op.DeleteGroup{Name: owned.Name, Owner: k.owner})
	case facts.Templates[owned.Template] != nil:
		change = change.Do("delete its launch template", op.Event{}, op.DeleteTemplate{Name: owned.Template, Owner: k.owner})
	default:
		change = change.With(report.Do("drop it from the inventory"))
		delete(k.Record.Owned, owned.Key())
	}
	if !k.busy {
		owned.Busy = time.Time{}
	}
	k.wants.Add(change)
}

// mayYetShow reports whether a group that has never been seen could have been asked for just now. Forgetting it would leave its machines running.
func (k *keeper) mayYetShow() bool {
	return k.owned.Applied == nil && k.pool.Group == nil && !k.Reached(k.busySince().Add(creationLag))
}

func (k *keeper) empty() {
	if k.pool.Group == nil {
		return
	}
	bounds := intent.Bounds{Desired: new(0), Stage: report.Rollout, Cause: report.ByCommit, Why: "its group is being deleted", Managed: k.managedRef(), AnyTime: k.owned.Host}
	if bounds.Managed != nil {
		bounds.Max = 1
	}
	k.wants.Bound(k.pool, bounds)
}

func (k *keeper) awaitEmpty() report.Outcome {
	if slices.ContainsFunc(k.pool.Machines, (*snapshot.Machine).Live) {
		return intent.AwaitTurn("its nodes to be drained")
	}
	return k.awaitCloud("its instances to terminate", "check the group's activity")
}
