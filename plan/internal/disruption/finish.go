package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// terminationTime is how long a terminating instance may take before someone should look.
const terminationTime = 15 * time.Minute

// finisher sees terminated machines out of the cluster.
type finisher struct{ *pass }

// finishClaims sees each terminated machine out of the cluster, and then frees its slot.
func (f *finisher) finishClaims() {
	for _, id := range f.claimIDs() {
		claim, m := f.Record.Retirements[id], f.MachineOf(id)
		if claim.Group == "" {
			// A static machine's claim lasts as long as its Node.
			if !f.World.Cluster.HasNode(claim.NodeUID) {
				delete(f.Record.Retirements, id)
			}
			continue
		}
		if m != nil && slices.ContainsFunc(f.wants.Retire, func(request intent.Retire) bool { return request.Machine == m && len(request.Hooks) > 0 }) {
			if claim.Ending != nil && claim.Ending.Undrained {
				// Its notice came after its termination was seen, and gives the drain its time.
				claim.Ending = nil
			}
			continue
		}
		if !f.left(id) {
			f.followStayer(id, claim, m)
			continue
		}
		if claim.Halt != nil {
			delete(f.Record.Retirements, id)
			continue
		}
		if claim.Ending == nil {
			claim.Ending = &state.Ending{At: f.Now, Seen: true, Undrained: true}
		}
		f.finish(id, claim, m, f.World.Cloud.Instances[id])
	}
}

// followStayer is for a claim whose machine is not ending.
func (f *finisher) followStayer(id string, claim *state.Retirement, m *snapshot.Machine) {
	instance := f.World.Cloud.Instances[id]
	if claim.Ending != nil && claim.Ending.Seen && m != nil && m.Live() && f.Reached(claim.Ending.At.Add(terminationTime)) {
		// It had only stopped, and runs again.
		claim.Halt, claim.Ending = &state.Halt{At: f.Now}, nil
	}
	// Detached, set aside or relabelled: the machine is no longer ours to retire.
	if f.World.Cloud.Read.Known() && instance != nil && (m == nil || !m.Live()) {
		delete(f.Record.Retirements, id)
	} else if instance == nil && claim.Halt != nil && len(claim.Left) == 0 && f.Asked(world.GroupRef{Name: claim.Group}) {
		delete(f.Record.Retirements, id)
	}
}

func (f *finisher) finish(id string, claim *state.Retirement, m *snapshot.Machine, instance *world.Instance) {
	change, deadline := f.claimChange(id, claim), claim.Ending.At.Add(terminationTime)
	if claim.Ending.Hooked {
		deadline = deadline.Add(hookTime)
	}
	switch {
	case instance.Hooked:
		f.wants.Add(f.releaseFromService(change, instance, claim))
	case !instance.Phase.Gone():
		f.wants.Add(change.With(f.Expect("instance "+id+" to terminate", deadline, "check the group's scaling activities")))
	case m == nil || m.Node == nil || (m.Node.Deleting() && !m.Held()):
		delete(f.Record.Retirements, id)
	case m.Node.Deleting():
		f.wants.Add(change.With(f.Expect("the Node to go", deadline, "check its finalizers")))
	default:
		event := m.Event("Retired", "instance "+id+" is terminated; deleted its Node")
		f.wants.Add(change.Do("delete the Node", event, op.DeleteNode{Name: m.Node.Name, UID: m.Node.UID}))
	}
}

// releaseFromService spares a machine that we have drained, or given up, the managed service's own drain, which a dead kubelet would hold to its timeout.
func (f *finisher) releaseFromService(change intent.Change, instance *world.Instance, claim *state.Retirement) intent.Change {
	pool := f.PoolOf(claim.Group)
	if pool == nil || pool.Group.Managed == nil || claim.Ending.Undrained || slices.Contains(instance.Completed, pool.Group.Managed.Hook) {
		return change.With(f.awaitHooks(instance, claim))
	}
	return change.Do("let instance "+instance.ID+" terminate", op.Event{}, op.CompleteHook{Group: claim.Group, Instance: instance.ID, Hook: pool.Group.Managed.Hook})
}

func (f *finisher) awaitHooks(instance *world.Instance, claim *state.Retirement) report.Outcome {
	claim.Ending.Hooked = true
	return f.Expect("the lifecycle hooks of instance "+instance.ID+" to let it go", claim.Ending.At.Add(hookTime+terminationTime), "see who keeps sending heartbeats")
}
