package rollout

import (
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// cloudWorkTime is how long the cloud may take to create, change or delete a group before someone should look.
const cloudWorkTime = 30 * time.Minute

// keeper plans for one group of our inventory.
type keeper struct {
	*stage
	pool  *snapshot.Pool
	owned *state.Owned
	owner string
	cause report.Cause
	// busy is set when the cloud is awaited, and differs when any setting does.
	busy, differs bool
}

func (r *stage) keeper(pool *snapshot.Pool, owned *state.Owned) *keeper {
	return &keeper{stage: r, pool: pool, owned: owned, owner: world.OwnerValue(r.World.Cluster.UID), cause: report.ByCommit}
}

// keep makes a group that we own as its manifest says.
func (r *stage) keep(pool *snapshot.Pool) {
	entry := snapshot.InventoryEntry(r.Source, pool.Name, pool.Spec)
	if pool.Problem != "" {
		return
	}
	if wait := r.unread(pool); wait != nil {
		r.freeze(pool, *wait)
		return
	}
	k := r.keeper(pool, &entry)
	if foreign := k.foreign(); foreign != "" {
		refusal := report.Refuse("%s exists and is not this cluster's; use spec.existing for it, rename the NodeGroup, or tag it %s=%s to adopt it", foreign, world.OwnerTag, k.owner)
		r.wants.Add(groupChange(pool, "create", report.Create, report.ByCommit, "it is in the source").With(refusal))
		return
	}
	if stored := r.Record.Owned[entry.Key()]; stored != nil {
		k.owned = stored
	}
	r.Record.Owned[entry.Key()] = k.owned
	k.owned.Delete, k.owned.Deleting = pool.Spec.DeletionPolicy == spec.DeletionDelete, false
	if k.owned.Host = pool.Host; pool.Host && (k.owned.Applied != nil || !r.HostWanted(pool.Name)) {
		// What the daemon runs on is not changed under it, nor made once the night is over.
		return
	}
	manifest := r.Digest(pool)
	if k.owned.Matched == manifest {
		k.cause = report.ByDrift
	}
	k.reconcile()
	if !k.differs {
		k.owned.Matched = manifest
	}
	if !k.busy {
		k.owned.Busy = time.Time{}
	}
}

// unread returns why the facts about owned groups cannot be planned with, or nil.
func (r *stage) unread(pool *snapshot.Pool) *report.Outcome {
	var wait report.Outcome
	switch read := r.World.Cloud.Owned.Read; {
	case read.Problem != "":
		wait = report.Block("%s", read.Problem)
	case !read.Known() || !r.OwnedCurrent():
		wait = r.Reading("the group")
	default:
		return nil
	}
	r.wants.Add(groupChange(pool, "read", report.Update, report.ByDrift, "it is held until it can be read").With(wait))
	return &wait
}

// foreign names what stands under our name without carrying our tag.
func (k *keeper) foreign() string {
	facts := &k.World.Cloud.Owned
	if template := facts.Templates[k.owned.Template]; template != nil && template.Owner != k.owner {
		return "launch template " + k.owned.Template
	}
	if k.owned.Cluster != "" {
		if managed := facts.Managed[k.owned.Name]; managed != nil && managed.Tags[world.OwnerTag] != k.owner {
			return "managed node group " + k.owned.Name
		}
	} else if k.pool.Group != nil && k.pool.Group.Tags[world.OwnerTag] != k.owner {
		return "group " + k.owned.Name
	}
	return ""
}

func (k *keeper) reconcile() {
	template, stuck := k.resolve(k.pool, k.owned)
	if stuck != nil {
		k.add(k.change("template", report.Update, "its image must be found").With(*stuck))
		k.freeze(k.pool, *stuck)
		return
	}
	wanted := k.trusting(tuned(buildOf(&template, k.owned.Cluster != ""), k.TemplateTuning(k.pool)))
	if k.owned.Cluster != "" {
		k.keepManaged(&template, wanted)
	} else {
		k.keepAutoScaling(&template, wanted)
	}
}

func (k *keeper) change(topic string, action report.Action, why string) intent.Change {
	if k.cause == report.ByDrift {
		why = "changed outside Git; " + why
	}
	return groupChange(k.pool, topic, action, k.cause, why)
}

func (k *keeper) add(change intent.Change) {
	k.differs = true
	k.wants.Add(change)
}

// awaitCloud is the outcome of waiting for the cloud's own work on the group.
func (k *keeper) awaitCloud(what, cure string) report.Outcome {
	return k.Expect(what, k.busySince().Add(cloudWorkTime), cure)
}

func (k *keeper) busySince() time.Time {
	if k.busy = true; k.owned.Busy.IsZero() {
		k.owned.Busy = k.Now
	}
	return k.owned.Busy
}

// creation is the change for a group that does not exist yet.
func (k *keeper) creation(build *state.Build) (intent.Change, world.Size) {
	bounds := k.pool.Spec.Size
	size := world.Size{Min: bounds.Min, Max: bounds.Max, Desired: bounds.Min}
	if bounds.Desired != nil {
		size.Desired = *bounds.Desired
	}
	k.wants.Found(k.pool, size.Desired)
	change := k.change("create", report.Create, "it starts with "+report.Plural(size.Desired, "node"))
	change.Fields = report.Differ(nil, "size", "", strconv.Itoa(size.Min)+" to "+strconv.Itoa(size.Max))
	change.Fields = append(change.Fields, differences("template.", nil, build.Fields)...)
	return change, size
}

func (k *keeper) event(reason, message string) op.Event {
	return op.Event{Reason: reason, Message: "group " + k.pool.Name + ": " + message}
}

// bound asks the fleet for the manifest's sizes.
func (k *keeper) bound() {
	if k.pool.Asleep {
		return
	}
	size, group := k.pool.Spec.Size, k.pool.Group
	bounds := intent.Bounds{
		Min: size.Min, Max: size.Max, Desired: size.Desired, Stage: report.Rollout, Cause: k.cause,
		Why: k.change("size", report.Update, "its size is in the source").Why, Managed: k.managedRef(),
	}
	k.wants.Bound(k.pool, bounds)
	if group.Size.Min != size.Min || group.Size.Max != size.Max || (size.Desired != nil && group.Size.Desired != *size.Desired) {
		k.differs = true
	}
}

func (k *keeper) managedRef() *op.ManagedRef {
	if k.owned.Cluster == "" {
		return nil
	}
	return &op.ManagedRef{Cluster: k.owned.Cluster, Name: k.owned.Name, Owner: k.owner}
}
