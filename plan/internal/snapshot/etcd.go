package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// SmallestWithSpare is the fewest members of which etcd can lose one.
const SmallestWithSpare = 3

// Etcd is its real members. There are none where it runs outside the cluster.
type Etcd struct {
	Members []EtcdMember
	// Unknown is why they cannot be told.
	Unknown *report.Outcome
}

// EtcdMember has no Machine if none has its address.
type EtcdMember struct {
	world.EtcdMember
	Machine *Machine
}

// Votes reports whether it counts towards a quorum now.
func (m EtcdMember) Votes() bool { return m.Healthy && !m.Learner }

// KeepsEtcd reports whether the source leaves etcd's membership to us.
func (s *Snapshot) KeepsEtcd() bool {
	cluster := &s.Source.Cluster.Spec
	return cluster.Platform == spec.PlatformKubeadm && cluster.Kubernetes != nil
}

// ManagesEtcd reports whether the pool's machines join and leave etcd by themselves.
func (p *Pool) ManagesEtcd() bool { return p != nil && p.Spec != nil && p.Spec.ManagesEtcdMembership }

// ControlNodes returns those that have joined, and are not known to be ending.
func (s *Snapshot) ControlNodes() (nodes []*Machine) {
	for _, m := range s.Machines {
		if m.ControlPlane() && !m.Node.NeverReady() && m.Class != Orphaned && (m.Class != Member || m.Live()) {
			nodes = append(nodes, m)
		}
	}
	return nodes
}

// Etcd goes by the latest reading of any control node that began after that time.
func (s *Snapshot) Etcd(after time.Time) Etcd {
	var latest *world.Host
	var problem string
	reading, outside := false, false
	for _, m := range s.ControlNodes() {
		switch host := s.Host(world.HostAsk{Host: m.HostRef(), HostWant: world.HostWant{ControlPlane: true}}); {
		case host == nil || s.ReadAt(host).Before(after):
			s.AwaitHost(m.HostRef())
			reading = true
		case !host.Read.Known() || host.ControlPlane.Etcd.Read.Unknown():
			problem = cmp.Or(problem, m.Name()+": "+cmp.Or(host.Read.Problem, host.ControlPlane.Etcd.Read.Problem))
		case !host.ControlPlane.Etcd.Read.Known():
			outside = true
		case latest == nil || host.ReadAt.After(latest.ReadAt):
			latest = host
		}
	}
	switch {
	case latest != nil:
		return s.joinMembers(latest.ControlPlane.Etcd.Members)
	case reading:
		return Etcd{Unknown: new(s.Reading("etcd's members"))}
	case outside && problem == "":
		return Etcd{}
	}
	s.AwaitEtcd()
	return Etcd{Unknown: new(s.ExpectWithin("etcd's members to be listed", time.Minute, cmp.Or(problem, "no control node runs")))}
}

// joinMembers goes by peer address, since a member has no name until it has started.
func (s *Snapshot) joinMembers(members []world.EtcdMember) (etcd Etcd) {
	for _, member := range members {
		joined := EtcdMember{EtcdMember: member}
		for _, m := range s.Machines {
			if m.At(member.Host) && (joined.Machine == nil || joined.Machine.Leaving()) {
				joined.Machine = m
			}
		}
		etcd.Members = append(etcd.Members, joined)
	}
	return etcd
}

// AwaitEtcd notes that work waits for its members to change.
func (s *Snapshot) AwaitEtcd() {
	for _, m := range s.ControlNodes() {
		s.AwaitHost(m.HostRef())
	}
}

// Of returns the member on a machine, or nil.
func (e Etcd) Of(m *Machine) *EtcdMember {
	if at := slices.IndexFunc(e.Members, func(member EtcdMember) bool { return member.Machine == m }); at >= 0 {
		return &e.Members[at]
	}
	return nil
}

// NeedsMember returns why etcd cannot do without one, or nil.
func (s *Snapshot) NeedsMember(e Etcd, leaving *EtcdMember) *report.Outcome {
	voters, healthy := 0, 0
	for _, member := range e.Members {
		if !member.Learner {
			voters++
		}
		if member.Votes() && member.ID != leaving.ID {
			healthy++
		}
	}
	switch {
	case leaving.Learner:
	case voters < SmallestWithSpare:
		return new(report.Block("an etcd of %s cannot lose one and keep its quorum", report.Plural(voters, "member")))
	case healthy <= voters/2:
		// A reading during an election shows that too.
		lack := fmt.Sprintf("only %d of the other %d are, which is no quorum", healthy, voters-1)
		return new(s.ExpectWithin("etcd's members to be healthy", time.Minute, lack))
	}
	return nil
}

// RemoveMember returns the ops that take a member out or, if there are none, why that must wait.
func (s *Snapshot) RemoveMember(e Etcd, leaving *EtcdMember) ([]op.Op, report.Outcome) {
	s.AwaitEtcd()
	if needed := s.NeedsMember(e, leaving); needed != nil {
		return nil, *needed
	}
	for _, member := range e.Members {
		m := member.Machine
		if member.ID == leaving.ID || !member.Votes() || m == nil || m.Leaving() || !m.ControlPlane() {
			continue
		}
		host := s.Host(world.HostAsk{Host: m.HostRef()})
		if host == nil || !host.Read.Known() {
			continue
		}
		if host.Busy {
			return nil, s.ExpectWithin("work on "+m.Name()+" to end", time.Hour, "check the machine")
		}
		remove := op.RemoveEtcdMember{OnHost: op.OnHost{Host: m.HostRef()}, ID: leaving.ID, Name: leaving.String()}
		if leaving.Leader {
			remove.LeaderURL, remove.Successor = leaving.ClientURL, member.ID
		}
		return s.sendClientsAway(leaving, remove)
	}
	return nil, report.Block("no other control node with a healthy etcd member can be reached")
}

// sendClientsAway restarts the member's API server first, where that can be reached.
// A balancer leaves open connections alone, and the kubelets on those would get no answer until they were NotReady.
func (s *Snapshot) sendClientsAway(leaving *EtcdMember, remove op.Op) ([]op.Op, report.Outcome) {
	if !leaving.Votes() {
		return []op.Op{remove}, report.Outcome{}
	}
	ref := world.HostRef{Name: leaving.Name, Address: leaving.Host}
	if leaving.Machine != nil {
		ref = leaving.Machine.HostRef()
	}
	switch host := s.Host(world.HostAsk{Host: ref, Awaited: true}); {
	case host == nil:
		return nil, s.ReadingHost(ref.Name)
	case !host.Read.Known():
		return []op.Op{remove}, report.Outcome{}
	}
	return []op.Op{op.RestartAPIServer{OnHost: op.OnHost{Host: ref}}, remove}, report.Outcome{}
}
