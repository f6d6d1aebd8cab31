package disruption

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

// terminationTime is how long a terminating instance may take before someone should look.
const terminationTime = 15 * time.Minute

func (a *arbiter) claimIDs() []string { return slices.Sorted(maps.Keys(a.Record.Retirements)) }

// claimChange is the change of a claim that no stage's wish stands behind in this pass.
func (a *arbiter) claimChange(id string, claim *state.Retirement) intent.Change {
	object := report.Object{Kind: "node", Name: claim.Node, Group: claim.Group}
	if claim.Node == "" {
		object.Kind, object.Name = "instance", id
	}
	if pool := a.PoolOf(claim.Group); pool != nil {
		object.Group = pool.Name
	}
	return intent.NewChange(report.Stage(claim.Stage), claim.Reason, actionOf(intent.Manner(claim.Manner)), object, report.ByPolicy, claim.Why)
}

// finishClaims sees each terminated machine out of the cluster, and then frees its slot.
func (a *arbiter) finishClaims() {
	for _, id := range a.claimIDs() {
		claim, m := a.Record.Retirements[id], a.MachineOf(id)
		if claim.Group == "" {
			// A static machine's claim lasts as long as its Node.
			if !a.World.Cluster.HasNode(claim.NodeUID) {
				delete(a.Record.Retirements, id)
			}
			continue
		}
		instance := a.World.Cloud.Instances[id]
		if m != nil && slices.ContainsFunc(a.wants.Retire, func(wish intent.Retire) bool { return wish.Machine == m && len(wish.Hooks) > 0 }) {
			if claim.Ending != nil && claim.Ending.Undrained {
				// Its notice came after its termination was seen, and gives the drain its time.
				claim.Ending = nil
			}
			continue
		}
		if !a.left(id) {
			// Detached, set aside or relabelled: the machine is no longer ours to retire.
			if a.World.Cloud.Read.Known() && instance != nil && (m == nil || !m.Live()) {
				delete(a.Record.Retirements, id)
			} else if instance == nil && claim.Halt != nil && len(claim.Left) == 0 && a.Asked(world.GroupRef{Name: claim.Group}) {
				delete(a.Record.Retirements, id)
			}
			continue
		}
		if claim.Halt != nil {
			delete(a.Record.Retirements, id)
			continue
		}
		if claim.Ending == nil {
			claim.Ending = &state.Ending{At: a.Now, Seen: true, Undrained: true}
		}
		a.finish(id, claim, m, instance)
	}
}

func (a *arbiter) finish(id string, claim *state.Retirement, m *snapshot.Machine, instance *world.Instance) {
	change, deadline := a.claimChange(id, claim), claim.Ending.At.Add(terminationTime)
	if claim.Ending.Hooked {
		deadline = deadline.Add(hookTime)
	}
	switch {
	case instance.Hooked:
		a.wants.Add(a.releaseFromService(change, instance, claim))
	case !instance.Phase.Gone():
		a.wants.Add(change.With(a.Expect("instance "+id+" to terminate", deadline, "check the group's scaling activities")))
	case m == nil || m.Node == nil || (m.Node.Deleting() && !m.Held()):
		delete(a.Record.Retirements, id)
	case m.Node.Deleting():
		a.wants.Add(change.With(a.Expect("the Node to go", deadline, "check its finalizers")))
	default:
		event := m.Event("Retired", "instance "+id+" is terminated; deleted its Node")
		a.wants.Add(change.Do("delete the Node", event, op.DeleteNode{Name: m.Node.Name, UID: m.Node.UID}))
	}
}
