package hostmodel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
)

// learnTime is how long a member that joins is a learner. Its Node is Ready sooner.
const learnTime = 3 * time.Minute

const apiStartTime = 15 * time.Second

// Member is one of etcd's.
type Member struct {
	ID, IP string
	// Name is empty for one that has not started.
	Name    string
	Version string
	// PeerName, if set, is in its peer URL in place of its address.
	PeerName string
	// Sick ones do not answer, though their machine runs.
	Sick    bool
	votesAt time.Time
}

// Learner reports whether it has yet to vote.
func (m *Member) Learner() bool { return m.Name == "" || !m.votesAt.IsZero() }

func (n *Network) answers(member *Member) bool {
	m := n.Machine(member.IP)
	return member.Name != "" && !member.Sick && m != nil && !m.Down && !m.runsKubeadm()
}

// Member returns the one on a machine, or nil.
func (n *Network) Member(m *Machine) *Member {
	if at := slices.IndexFunc(n.Members, func(member *Member) bool { return member.IP == m.IP }); at >= 0 {
		return n.Members[at]
	}
	return nil
}

// AddLearner is as far as a join gets that fails.
func (n *Network) AddLearner(ip string) *Member {
	n.membersMade++
	n.Members = append(n.Members, &Member{ID: fmt.Sprintf("%x", 0xa000+n.membersMade), IP: ip, Version: "3.6.5"})
	return n.Members[len(n.Members)-1]
}

// joinEtcd fails for good while a voter's machine is down, as kubeadm's check of etcd does.
func (n *Network) joinEtcd(m *Machine) {
	if n.Member(m) != nil {
		return
	}
	if slices.ContainsFunc(n.Members, func(member *Member) bool { return !member.Learner() && !n.answers(member) && !member.Sick }) {
		m.API.Sick = true
		return
	}
	member := n.AddLearner(m.IP)
	member.Name, member.votesAt, n.Leader = m.Node, n.now().Add(learnTime), cmp.Or(n.Leader, member.ID)
}

// stepEtcd promotes the learners that are due, and elects another leader if need be.
func (n *Network) stepEtcd() (changed bool) {
	led := slices.ContainsFunc(n.Members, func(member *Member) bool { return member.ID == n.Leader && n.answers(member) })
	for _, member := range n.Members {
		if !member.votesAt.IsZero() && !member.votesAt.After(n.now()) {
			member.votesAt, changed = time.Time{}, true
		}
		if !led && !member.Learner() && n.answers(member) {
			n.Leader, led = member.ID, true
		}
	}
	return changed
}

func (n *Network) hasQuorum() bool {
	margin := 0
	for _, member := range n.Members {
		if !member.Learner() && n.answers(member) {
			margin++
		} else if !member.Learner() {
			margin--
		}
	}
	return margin > 0
}

func (n *Network) etcdFacts(m *Machine) world.Etcd {
	if own := n.Member(m); own == nil || own.Learner() || !n.answers(own) || !n.hasQuorum() {
		return world.Etcd{Read: world.Failed(errors.New("context deadline exceeded"))}
	}
	etcd := world.Etcd{Read: world.Observed()}
	for _, member := range n.Members {
		facts := world.EtcdMember{ID: member.ID, Name: member.Name, Host: cmp.Or(member.PeerName, member.IP), Learner: member.Learner(), Healthy: n.answers(member)}
		if facts.Healthy {
			facts.ClientURL, facts.Version, facts.Leader = "https://"+member.IP+":2379", member.Version, member.ID == n.Leader
		}
		etcd.Members = append(etcd.Members, facts)
	}
	return etcd
}

func (n *Network) restartAPIServer(m *Machine, o op.RestartAPIServer) error {
	m.apiBackAt = n.now().Add(apiStartTime)
	n.OnWrite(o.String())
	if !n.Sleep(replyTime) {
		return errHungUp
	}
	return nil
}

// removeMember checks only that there is a quorum now, so that the checker sees whatever else goes wrong. The machine's API server stops with it.
func (n *Network) removeMember(on *Machine, o op.RemoveEtcdMember) error {
	if !n.etcdFacts(on).Read.Known() {
		return op.Defer(errors.New("context deadline exceeded"))
	}
	at := slices.IndexFunc(n.Members, func(member *Member) bool { return member.ID == o.ID })
	if at < 0 {
		return nil
	}
	if n.Leader == o.ID && o.LeaderURL != "" {
		n.Leader = o.Successor
	}
	if m := n.Machine(n.Members[at].IP); m != nil && m.API != nil {
		m.API.Sick, m.leftEtcd = true, true
	}
	n.Members = slices.Delete(n.Members, at, at+1)
	n.OnWrite(o.String())
	if !n.Sleep(replyTime) {
		return errHungUp
	}
	return nil
}

// Etcd is what the checker is to judge.
func (n *Network) Etcd() (members []invariant.Member) {
	for _, member := range n.Members {
		members = append(members, invariant.Member{ID: member.ID, Node: member.Name, Healthy: n.answers(member), Learner: member.Learner()})
	}
	return members
}
