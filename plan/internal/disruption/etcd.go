package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

var strandsMember = report.Block("its etcd member would stay behind and cost the quorum; " +
	"set managesEtcdMembership on its NodeGroup if the machines leave etcd as they end, or run none; on kubeadm, with spec.kubernetes, nodetide removes those that it drains")

// losesMember counts etcd's real members, of which there may be more or fewer than Nodes.
func (c *checks) losesMember(j *job) (*report.Outcome, status) {
	etcd := c.Etcd(time.Time{})
	own := etcd.Of(j.Machine)
	if j.claimed() {
		c.AwaitEtcd()
	}
	switch {
	case etcd.Unknown != nil && (j.inPlace() || !c.continues(j)):
		return etcd.Unknown, parked
	case own == nil:
		// It may be this machine's, by an address that its Node does not show.
		at := slices.IndexFunc(etcd.Members, func(member snapshot.EtcdMember) bool { return member.Machine == nil && member.Votes() })
		if at >= 0 && j.Machine.BindsEtcd() && !j.inPlace() && !c.continues(j) {
			return new(report.Block("no etcd member is at one of its addresses, and member %s at %s is on no machine, so that one could stay behind",
				etcd.Members[at], etcd.Members[at].Host)), barred
		}
		return nil, barred
	}
	if needed := c.NeedsMember(etcd, own); needed != nil {
		c.AwaitEtcd()
		return needed, parked
	}
	for _, member := range etcd.Members {
		// No machine can join while a voter is down, so none is launched.
		if !member.Healthy && !member.Learner && member.ID != own.ID && !j.Lost && !c.continues(j) {
			c.AwaitEtcd()
			return new(c.ExpectWithin("etcd member "+member.String()+" to be healthy, or removed", deadAfter, "check its machine")), parked
		}
	}
	return nil, barred
}

// awaitVoters keeps a member until the machines that have come to its group vote. A Node is Ready well before that.
func (a *admission) awaitVoters(j *job) *report.Outcome {
	m := j.Machine
	if !a.KeepsEtcd() || !m.ControlPlane() || j.Lost || j.Involuntary || j.inPlace() {
		return nil
	}
	etcd := a.Etcd(time.Time{})
	for _, other := range m.Pool.Machines {
		if member := etcd.Of(other); etcd.Of(m) != nil && other != m && other.Live() && !a.takenOut(other) && (member == nil || !member.Votes()) {
			a.AwaitEtcd()
			return new(a.Expect(other.Name()+" to be a voter of etcd", other.Born().Add(m.Pool.JoinTimeout()), "see how its `kubeadm join --control-plane` ended"))
		}
	}
	return nil
}

// leaveEtcd comes after the last eviction, since the machine's API server stops with its member, and its kubelet uses that.
func (t *terminator) leaveEtcd(j *job) bool {
	m := j.Machine
	if !t.KeepsEtcd() || !m.Pool.ControlPlane() || m.Pool.ManagesEtcd() || (j.Involuntary && !j.claim.LeftEtcd) {
		return true
	}
	etcd := t.Etcd(j.claim.Ending.At)
	own := etcd.Of(m)
	switch {
	case etcd.Unknown != nil:
		return j.wait(*etcd.Unknown)
	case own == nil:
		return true
	}
	ops, wait := t.RemoveMember(etcd, own)
	if ops == nil {
		return j.wait(wait)
	}
	j.claim.LeftEtcd = true
	return j.do(op.Task{Ops: ops}.String(), m.Event("LeftEtcd", "removed etcd member "+own.String()), ops...)
}

// endFormerMembers sees to it that a machine which has left etcd is not put back, whatever has become of the reason for its drain.
func (c *chooser) endFormerMembers() {
	for _, id := range c.claimIDs() {
		claim, m := c.Record.Retirements[id], c.MachineOf(id)
		if !claim.LeftEtcd || m == nil || !m.Live() {
			continue
		}
		request := intent.Retire{
			Machine: m, Stage: report.Stage(claim.Stage), Reason: claim.Reason, Cause: report.ByPolicy, Why: claim.Why,
			Manner: intent.Manner(claim.Manner), Lost: true, Involuntary: true, Irrevocable: true,
		}
		if claim.Halt != nil {
			request.Manner = intent.Relaunch
		}
		c.addJob(request)
	}
}
