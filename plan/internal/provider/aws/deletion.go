package aws

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func (a AutoScaling) Delete(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool, entry *state.Owned) provider.Result {
	return newKeeper(s, wants, a, pool, entry).delete()
}

func (e EKSManaged) Delete(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool, entry *state.Owned) provider.Result {
	return newKeeper(s, wants, e, pool, entry).delete()
}

// delete drains the group to nothing, then deletes it and its template.
func (k *keeper) delete() provider.Result {
	if wait := k.unread(k.pool); wait != nil {
		return provider.Result{Hold: wait}
	}
	change, owned := intent.Deletion(k.pool, k.owned), k.owned
	if foreign := k.foreign(); foreign != "" {
		change = change.With(report.Do("drop it from the inventory, since " + foreign + " no longer carries our tag"))
		delete(k.Record.Owned, owned.Key())
		delete(k.Record.Roles, owned.Role)
	} else if step := k.kind.removal(k, change); step != nil {
		change = *step
	} else if k.facts.Templates[owned.Template] != nil {
		change = change.Do("delete its launch template", op.Event{}, awsop.DeleteTemplate{Name: owned.Template, Owner: k.owner})
	} else {
		change = change.With(report.Do("drop it from the inventory"))
		delete(k.Record.Owned, owned.Key())
	}
	if !k.busy {
		owned.Busy = time.Time{}
	}
	k.wants.Add(change)
	return provider.Result{}
}

func (AutoScaling) removal(k *keeper, change intent.Change) *intent.Change {
	settings := cmp.Or(k.facts.Settings[k.owned.Name], &awsworld.Settings{})
	switch wait := cmp.Or(k.mayYetShow(), k.empty(0, settings.Deleting || settings.WarmPoolDeleting)); {
	case wait != nil:
		return new(change.With(*wait))
	case settings.WarmPool != nil:
		return new(change.Do("delete its warm pool", op.Event{}, awsop.SetWarmPool{Group: k.owned.Name, Owner: k.owner}))
	case k.pool.Group != nil:
		return new(change.Do("delete the group", k.event("GroupDeleted", "deleted "+k.owned.Name), awsop.DeleteGroup{Name: k.owned.Name, Owner: k.owner}))
	}
	return nil
}

func (EKSManaged) removal(k *keeper, change intent.Change) *intent.Change {
	managed := k.facts.Managed[k.owned.Name]
	if managed == nil {
		if wait := k.mayYetShow(); wait != nil {
			return new(change.With(*wait))
		}
	}
	busy := managed != nil && slices.Contains([]awsworld.ManagedStatus{awsworld.ManagedDeleting, awsworld.ManagedCreating, awsworld.ManagedUpdating}, managed.Status)
	// EKS allows no maximum of zero.
	switch wait := k.empty(1, busy); {
	case wait != nil:
		return new(change.With(*wait))
	case managed != nil:
		return new(change.Do("delete the managed node group", k.event("GroupDeleted", "deleted "+k.owned.Name), awsop.DeleteManaged{ManagedRef: k.managedRef()}))
	}
	return nil
}

// mayYetShow waits for a group that has never been seen, and could have been asked for just now. Forgetting it would leave its machines running.
func (k *keeper) mayYetShow() *report.Outcome {
	if k.owned.Applied != nil || k.pool.Group != nil || k.Reached(k.busySince().Add(readLag)) {
		return nil
	}
	return new(report.Await(report.Progress, "whether it was created", k.owned.Busy.Add(readLag), "it is taken not to be"))
}

// empty asks for the group to be drained, and returns what is awaited until it is empty and the cloud is done with it.
func (k *keeper) empty(leastMax int, busy bool) *report.Outcome {
	g := k.pool.Group
	if !busy && (g == nil || (g.Size.Desired == 0 && len(g.Members) == 0)) {
		return nil
	}
	if g != nil {
		k.wants.Bound(k.pool, intent.Bounds{
			Max: leastMax, Desired: new(0), Stage: report.Rollout, Cause: report.ByCommit, Why: "its group is being deleted", Declared: true, AnyTime: k.owned.ForNight,
		})
	}
	switch {
	case busy:
		return new(k.awaitCloud("the cloud to finish its work on the group", "check the group's activity"))
	case slices.ContainsFunc(k.pool.Machines, (*snapshot.Machine).Live):
		return new(intent.AwaitTurn("its nodes to be drained"))
	}
	return new(k.awaitCloud("its instances to terminate", "check the group's activity"))
}
