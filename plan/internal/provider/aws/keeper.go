package aws

import (
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// cloudWorkTime is how long the cloud may take to create, change or delete a group before someone should look.
const cloudWorkTime = 30 * time.Minute

// keeper plans for one group of our inventory.
type keeper struct {
	*account
	pool   *snapshot.Pool
	owned  *state.Owned
	owner  string
	kind   kind
	result provider.Result
	cause  report.Cause
	// busy is set when the cloud is awaited, and differs when any setting does.
	busy, differs bool
}

// kind is where the two providers differ in keeping a group.
type kind interface {
	// foreign names the group if it stands under our name without our tag.
	foreign(k *keeper) string
	converge(k *keeper, template *spec.Template)
	// removal returns the next step in deleting the group, or nil once it is gone.
	removal(k *keeper, change intent.Change) *intent.Change
}

func newKeeper(s *snapshot.Snapshot, wants *intent.Wants, kind kind, pool *snapshot.Pool, owned *state.Owned) *keeper {
	return &keeper{account: newAccount(s, wants), kind: kind, pool: pool, owned: owned, owner: world.OwnerValue(s.World.Cluster.UID), cause: report.ByCommit}
}

func keep(s *snapshot.Snapshot, wants *intent.Wants, kind kind, pool *snapshot.Pool) provider.Result {
	k := newKeeper(s, wants, kind, pool, new(s.Entry(pool)))
	k.keep()
	return k.result
}

// keep makes the group as its manifest says.
func (k *keeper) keep() {
	pool, key := k.pool, k.owned.Key()
	if pool.Problem != "" {
		return
	}
	if wait := k.unread(pool); wait != nil {
		k.result.Hold = wait
		return
	}
	if foreign := k.foreign(); foreign != "" {
		refusal := report.Refuse("%s exists and is not this cluster's; use spec.existing for it, rename the NodeGroup, or tag it %s=%s to adopt it", foreign, world.OwnerTag, k.owner)
		k.wants.Add(intent.GroupChange(pool, report.TopicCreate, report.Create, report.ByCommit, "it is in the source").With(refusal))
		return
	}
	if stored := k.Record.Owned[key]; stored != nil {
		k.owned = stored
	}
	k.Record.Owned[key] = k.owned
	k.owned.Delete, k.owned.Deleting = pool.Spec.DeletionPolicy == spec.DeletionDelete, false
	k.owned.ForNight = pool.ForNight
	if pool.ForNight && (k.owned.Applied != nil || !k.NightGroupWanted(pool.Name)) {
		// What the daemon runs on is not changed under it, nor made once the night is over.
		return
	}
	manifest := k.Digest(pool)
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
func (r *account) unread(pool *snapshot.Pool) *report.Outcome {
	var wait report.Outcome
	switch read := r.facts.Read; {
	case read.Problem != "":
		wait = report.Block("%s", read.Problem)
	case !read.Known() || !r.current():
		wait = r.Reading("the group")
	default:
		return nil
	}
	r.wants.Add(intent.GroupChange(pool, "read", report.Update, report.ByDrift, "it is held until it can be read").With(wait))
	return &wait
}

// foreign names what stands under our name without carrying our tag.
func (k *keeper) foreign() string {
	if template := k.facts.Templates[k.owned.Template]; template != nil && template.Owner != k.owner {
		return "launch template " + k.owned.Template
	}
	return k.kind.foreign(k)
}

func (k *keeper) reconcile() {
	template, refusal := k.versioned()
	if refusal != nil {
		k.add(k.change(report.TopicTemplate, report.Update, "its nodes must suit the control plane").With(*refusal))
		k.result.Hold = refusal
		return
	}
	template, stuck := k.resolve(k.pool, template, k.owned)
	if stuck != nil {
		k.add(k.change(report.TopicTemplate, report.Update, "its image must be found").With(*stuck))
		k.result.Hold = stuck
		return
	}
	k.kind.converge(k, &template)
}

// wanted returns the build of a resolved template.
func (k *keeper) wanted(template *spec.Template, managed bool) *state.Build {
	return k.trusting(tuned(buildOf(template, managed), k.TemplateTuning(k.pool)))
}

func (k *keeper) change(topic report.Topic, action report.Action, why string) intent.Change {
	if k.cause == report.ByDrift {
		why = "changed outside Git; " + why
	}
	return intent.GroupChange(k.pool, topic, action, k.cause, why)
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
	k.busy = true
	if k.owned.Busy.IsZero() {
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
	k.wants.NewGroups[k.pool] = size.Desired
	change := k.change(report.TopicCreate, report.Create, "it starts with "+report.Plural(size.Desired, "node"))
	change.Fields = report.Differ(nil, "size", "", strconv.Itoa(size.Min)+" to "+strconv.Itoa(size.Max))
	change.Fields = append(change.Fields, differences("template.", nil, build.Fields)...)
	return change, size
}

func (k *keeper) event(reason, message string) op.Event {
	return op.Event{Reason: reason, Message: "group " + k.pool.Name + ": " + message}
}

// bound asks for the manifest's sizes.
func (k *keeper) bound() {
	if k.Asleep(k.pool) {
		return
	}
	size, group := k.pool.Spec.Size, k.pool.Group
	bounds := intent.Bounds{
		Min: size.Min, Max: size.Max, Desired: size.Desired, Stage: report.Rollout, Cause: k.cause,
		Why: k.change(report.TopicSize, report.Update, "its size is in the source").Why, Declared: true,
	}
	k.wants.Bound(k.pool, bounds)
	if group.Size.Min != size.Min || group.Size.Max != size.Max || (size.Desired != nil && group.Size.Desired != *size.Desired) {
		k.differs = true
	}
}
