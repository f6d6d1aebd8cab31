package gke

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// operationTime is how long GKE may take to make or delete a pool before someone should look.
const operationTime = 30 * time.Minute

// NightGroup copies any pool.
func (Cloud) NightGroup(_ *snapshot.Snapshot, from *snapshot.Pool, host spec.TurndownHost) *state.NightGroup {
	if !world.InCloud(from.Group.Name) {
		return nil
	}
	return &state.NightGroup{From: from.Name, Provider: spec.ProviderGKEPool, InstanceType: host.InstanceType, Labels: host.Labels}
}

func (c Cloud) Refused(s *snapshot.Snapshot, name string) bool {
	name = c.Entry(s.Source, name, nil).Name
	pool := s.PoolOf(name)
	return gke.Of(&s.World.Cloud).States[name] == gke.Failed || (pool != nil && pool.Group.LaunchError != "") || s.World.Rejected[op.GroupTarget(name)]
}

func (Cloud) Owner(*state.Owned) provider.Owner { return hostPools{} }

// hostPools makes the pool of a night's host, and deletes it in the morning.
type hostPools struct{}

func (hostPools) Keep(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool) provider.Result {
	entry := s.Owned(pool)
	if entry == nil {
		entry = new(s.Entry(pool))
		entry.ForNight, entry.Delete = true, true
		s.Record.Owned[entry.Key()] = entry
	}
	change := intent.GroupChange(pool, report.TopicCreate, report.Create, report.BySchedule, "it is the host for the night")
	switch like := copied(s, pool); {
	case pool.Group != nil && !ours(s, pool):
		wants.Add(change.With(report.Block("node pool %s is there already, and nodetide did not make it", entry.Name)))
	case pool.Group != nil:
		entry.Busy = time.Time{}
	case !s.Located(pool):
		wants.Add(change.With(s.Reading("node pool " + entry.Name)))
	case like != nil:
		template := &pool.Spec.Template
		create := gke.CreatePool{
			Name: entry.Name, Like: like.Group.Name, MachineType: template.InstanceTypes[0], Labels: template.Labels,
			Owner: world.OwnerValue(s.World.Cluster.UID), Night: pool.Spec.Tags[state.NightTag],
		}
		for _, taint := range template.Taints {
			create.Taints = append(create.Taints, world.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
		}
		if s.Now.Sub(entry.Busy) > readLag {
			entry.Busy = s.Now
		}
		change.Fields = report.Differ(nil, "machineType", "", create.MachineType)
		wants.Add(change.Do("create the node pool", op.Event{Reason: "GroupCreated", Message: "created node pool " + entry.Name}, create))
	}
	return provider.Result{}
}

// copied returns the pool that a host's is made after, or nil.
func copied(s *snapshot.Snapshot, host *snapshot.Pool) *snapshot.Pool {
	for name, sleep := range s.Record.Sleeps {
		if sleep.NightGroup == nil || snapshot.NightGroupName(name) != host.Name {
			continue
		}
		if at := slices.IndexFunc(s.Pools, func(p *snapshot.Pool) bool { return p.Name == sleep.NightGroup.From && p.Group != nil }); at >= 0 {
			return s.Pools[at]
		}
	}
	return nil
}

func ours(s *snapshot.Snapshot, pool *snapshot.Pool) bool {
	return pool.Group.Managed.Tags[world.OwnerTag] == world.OwnerValue(s.World.Cluster.UID)
}

func (hostPools) Delete(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool, entry *state.Owned) provider.Result {
	change, g := intent.Deletion(pool, entry), pool.Group
	// A request to make it may have been sent just now. Forgetting the pool would leave its machine running.
	shown := entry.Busy.Add(2 * readLag)
	switch doing := gke.Of(&s.World.Cloud).States[entry.Name]; {
	case g == nil && (s.World.Unsettled[op.GroupTarget(entry.Name)] || !s.Reached(shown) || !s.ReadAfter(shown)):
		change = change.With(s.ExpectWithin("whether node pool "+entry.Name+" was created", operationTime, "see the cluster's operations"))
	case g == nil || !ours(s, pool):
		change = change.With(report.Do("drop it from the inventory"))
		delete(s.Record.Owned, entry.Key())
	case doing == gke.Creating || doing == gke.Deleting:
		change = change.With(s.ExpectWithin("GKE to finish "+string(doing)+" node pool "+entry.Name, operationTime, "see the cluster's operations"))
	case g.Size.Desired > 0 || len(g.Members) > 0:
		wants.Bound(pool, intent.Bounds{Desired: new(0), Stage: report.Rollout, Cause: report.BySchedule, Why: "its pool is being deleted", AnyTime: true})
		wait := intent.AwaitTurn("its nodes to be drained")
		if !slices.ContainsFunc(pool.Machines, (*snapshot.Machine).Live) {
			wait = s.ExpectWithin("the machines of node pool "+entry.Name+" to end", operationTime, "see its instance groups")
		}
		change = change.With(wait)
	default:
		event := op.Event{Reason: "GroupDeleted", Message: "deleted node pool " + entry.Name}
		change = change.Do("delete the node pool", event, gke.DeletePool{Name: entry.Name, Owner: world.OwnerValue(s.World.Cluster.UID)})
	}
	wants.Add(change)
	return provider.Result{}
}

// Launching is for prices, which leave a night's host out.
func (hostPools) Launching(*snapshot.Snapshot, *snapshot.Pool, *state.Owned) (state.Launch, bool) {
	return state.Launch{}, false
}
