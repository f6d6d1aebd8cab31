package disruption

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// left reports whether an instance is known to be ending or ended.
func (p *pass) left(id string) bool {
	instance := p.World.Cloud.Instances[id]
	return p.World.Cloud.Read.Known() && instance != nil && (instance.Phase == world.Terminating || instance.Phase.Gone())
}

func (p *pass) claimIDs() []string { return slices.Sorted(maps.Keys(p.Record.Retirements)) }

// claimChange is the change of a claim that no stage's request stands behind in this pass.
func (p *pass) claimChange(id string, claim *state.Retirement) intent.Change {
	object := report.Object{Kind: "node", Name: claim.Node, Group: claim.Group}
	if claim.Node == "" {
		object.Kind, object.Name = "instance", id
	}
	if pool := p.PoolOf(claim.Group); pool != nil {
		object.Group = pool.Name
	}
	return intent.NewChange(report.Stage(claim.Stage), claim.Reason, intent.Manner(claim.Manner).Action(), object, report.ByPolicy, claim.Why)
}

// revocable reports whether it is certain that no termination of ours is on its way to the machine.
func (p *pass) revocable(m *snapshot.Machine, claim *state.Retirement) bool {
	if claim.Ending == nil {
		return true
	}
	return !claim.Ending.Seen && p.Reached(claim.Ending.At.Add(m.Pool.Can.ReadLag)) && !p.World.Unsettled[op.GroupTarget(claim.Group)]
}

// canaryOutdated reports whether the job's pods were moved to try a target that is no longer the group's.
func (p *pass) canaryOutdated(j *job) bool {
	if j.claim.Canary == "" || j.claim.Ending != nil {
		return false
	}
	rollout := p.Record.Group(j.claim.Group).Rollout
	return rollout == nil || rollout.Target != j.claim.Canary
}

// started reports whether a claim has had an effect, or may have.
func (p *pass) started(j *job) bool {
	m := j.Machine
	if j.claim.Halt != nil {
		return false
	}
	return m.Node == nil || p.Closed(m) || j.claim.Ending != nil
}

// continues reports whether the job may go on under the claim that it has. A claim that has had
// no effect yet does not count: the budget may have changed since it was stored.
func (p *pass) continues(j *job) bool {
	switch {
	case j.claim == nil || !p.started(j) || p.canaryOutdated(j):
		return false
	case j.inPlace():
		return j.claim.Manner == string(j.Manner) && j.claim.Reason == j.Reason && (j.Lost || !j.claim.Free)
	}
	return j.Lost || p.mayTakeOver(j) || (!j.claim.Free && j.claim.Manner == string(j.Manner))
}

// mayTakeOver reports whether the job goes on with a drain of another manner, so that the node is not opened only to be closed again.
// A night does so with a deleted Node's, and a repair when its work in place did not help.
func (p *pass) mayTakeOver(j *job) bool {
	return (j.Sleep && j.claim.Reason == report.TopicDeleted && !j.claim.Free) || (j.Manner == intent.Relaunch && p.EmptiedFor(j.Machine, j.Reason))
}

// takeOver gives the claim the manner of the job that goes on with it.
func (p *pass) takeOver(j *job) {
	switch was := intent.Manner(j.claim.Manner); {
	case was == intent.Relaunch && j.Sleep:
		j.claim.Manner = string(j.Manner)
	case was == intent.InPlace && !j.inPlace():
		j.claim.Manner, j.claim.Weight, j.claim.Since = string(j.Manner), j.weight(), p.Now
	}
}

func (p *pass) takenOut(m *snapshot.Machine) bool {
	if j := p.jobOf[m]; j != nil && j.status == active {
		return true
	}
	if claim := p.ClaimOn(m); claim != nil && (claim.Ending != nil || p.Unsettled(m)) {
		return true
	}
	return !m.Marks.DrainSince.IsZero()
}

func (p *pass) losesVolume(m *snapshot.Machine, pod *world.Pod) bool {
	return slices.ContainsFunc(pod.Needs.Claims, func(claim world.Mount) bool {
		return !claim.Ephemeral && slices.Contains(p.LocalVolumes(m), p.World.Cluster.Extras.Volumes.Of(pod, claim))
	})
}
