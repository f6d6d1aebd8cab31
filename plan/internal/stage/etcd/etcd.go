// Package etcd is the part of the lifecycle that removes the members whose machines have gone without a drain of ours.
package etcd

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

type stage struct {
	*snapshot.Snapshot
	wants *intent.Wants
	etcd  snapshot.Etcd
}

// Plan follows which machine each member is on, since nothing tells that once it has gone.
func Plan(s *snapshot.Snapshot) *intent.Wants {
	e := &stage{Snapshot: s, wants: intent.NewWants()}
	if !s.KeepsEtcd() {
		clear(s.Record.EtcdMembers)
		return e.wants
	}
	if slices.ContainsFunc(s.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Joining() && m.Pool.ControlPlane() }) {
		s.AwaitEtcd()
	}
	e.etcd = s.Etcd(time.Time{})
	if e.etcd.Unknown != nil {
		e.wants.Add(change("members", report.Update, "a dead one must be noticed").With(*e.etcd.Unknown))
		return e.wants
	}
	maps.DeleteFunc(s.Record.EtcdMembers, func(id string, _ state.EtcdMember) bool {
		return !slices.ContainsFunc(e.etcd.Members, func(member snapshot.EtcdMember) bool { return member.ID == id })
	})
	for i := range e.etcd.Members {
		e.follow(&e.etcd.Members[i])
	}
	return e.wants
}

func change(name string, action report.Action, why string) intent.Change {
	return intent.NewChange(report.Lifecycle, report.TopicMember, action, report.Object{Kind: "etcd", Name: name}, report.ByPolicy, why)
}

func (e *stage) follow(member *snapshot.EtcdMember) {
	seen, known := e.Record.EtcdMembers[member.ID]
	m := member.Machine
	switch {
	case m != nil && m.Pool.ManagesEtcd():
		delete(e.Record.EtcdMembers, member.ID)
	case m != nil && m.Class == snapshot.Unread:
	// A dead member's address may have gone to its successor.
	case m != nil && (m.Class == snapshot.Static || m.Live()) && (!known || member.Healthy || seen.Machine == m.ID()):
		e.Record.EtcdMembers[member.ID] = state.EtcdMember{Machine: m.ID(), Retired: e.retired(m)}
	case seen.Retired:
		e.remove(member, "its Node was retired and deleted")
	case known && e.ended(seen.Machine) && member.Healthy:
		// A hook may be holding it for its drain.
		e.AwaitEtcd()
	case known && e.ended(seen.Machine):
		e.remove(member, "it is dead, and its instance "+seen.Machine+" has ended")
	case m == nil && !member.Healthy:
		e.wants.Add(change(member.String(), report.Remove, "it is down, and no machine has its address "+member.Host).
			With(report.Block("no other can join until it is back; if it is gone for good, run `etcdctl member remove %s`", member.ID)))
	}
}

// retired reports whether a static machine is out of service, and someone has asked for that.
func (e *stage) retired(m *snapshot.Machine) bool {
	asked := func(request state.RetireRequest) bool {
		return request.NodeUID == m.Node.UID && !e.Record.HasReturned(request)
	}
	return m.Class == snapshot.Static && (!m.Ready() || e.EmptiedFor(m, report.TopicRequested)) && slices.ContainsFunc(e.World.Overrides.Retire, asked)
}

func (e *stage) ended(machine string) bool {
	if strings.HasPrefix(machine, "node/") || !e.CloudCurrent {
		return false
	}
	instance := e.World.Cloud.Instances[machine]
	return instance == nil || instance.Phase == world.Terminating || instance.Phase.Gone()
}

func (e *stage) remove(member *snapshot.EtcdMember, why string) {
	removal := change(member.String(), report.Remove, why)
	switch ops, wait := e.RemoveMember(e.etcd, member); {
	case e.Paused(nil) != nil:
		e.wants.Add(removal.With(*e.Paused(nil)))
	case ops == nil:
		e.wants.Add(removal.With(wait))
	default:
		e.wants.Add(removal.Do(op.Task{Ops: ops}.String(), op.Event{Reason: "LeftEtcd", Message: "removed etcd member " + member.String() + ": " + why}, ops...))
	}
}
