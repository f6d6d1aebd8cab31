package network

import (
	"net/netip"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// firstCheckTime bounds how long a drain waits for a new target's first health checks.
const firstCheckTime = 5 * time.Minute

// memberID is empty for a machine that cannot be in such a group.
func memberID(g *awsworld.TargetGroup, m *snapshot.Machine) string {
	if ip, err := netip.ParseAddr(m.IP()); g.ByAddress && err == nil && ip.Is4() {
		return m.IP()
	}
	if instance := m.CloudInstance(); !g.ByAddress && instance != nil {
		return instance.ID
	}
	return ""
}

// drainMoves reports whether a drain is taking a machine out of its target groups, or putting it back.
func (b *Planner) drainMoves(m *snapshot.Machine) bool {
	if m.Instance == nil {
		return false
	}
	claim := b.Record.Retirements[m.Instance.ID]
	return claim != nil && (claim.Halt == nil || len(claim.Left) > 0)
}

// staying reports whether one of the role's targets that no drain has claimed is in one of those states.
func (r *route) staying(g *awsworld.TargetGroup, states ...awsworld.Health) bool {
	return slices.ContainsFunc(r.role.Targets, func(m *snapshot.Machine) bool {
		id := memberID(g, m)
		return id != "" && !r.drainMoves(m) && slices.Contains(states, g.Member(id))
	})
}

// coming reports whether a target has yet to be registered or checked.
func (r *route) coming(g *awsworld.TargetGroup) bool {
	return r.staying(g, "", awsworld.Draining, awsworld.Initial)
}

func (r *route) keepMembers(topic report.Topic, g *awsworld.TargetGroup, edits func(*awsworld.TargetGroup) *procedure.Gap) {
	if gap := edits(g); gap != nil {
		change := r.lb.Change(topic, report.Update, "the targets of role "+r.role.Name+" follow its nodes")
		if change.Cause == report.ByDrift {
			change.Cause = report.ByPolicy
		}
		r.pursue(change, topic, gap)
	}
}

func (n *nlb) setMembers(g *awsworld.TargetGroup, members []awsworld.Member, registered bool) *procedure.Gap {
	if len(members) == 0 {
		return nil
	}
	var ids []string
	for _, member := range members {
		ids = append(ids, member.ID)
	}
	gap := write(awsop.SetMembers{Part: n.ref(awsop.TargetGroupPart, g.Part), Members: members, Registered: registered})
	if registered {
		return gap.Showing("targets", "", report.Some(ids))
	}
	return gap.Showing("targets", report.Some(ids), "")
}

func (r *route) memberEdits(g *awsworld.TargetGroup) *procedure.Gap {
	wanted := r.holdLast(g)
	var joining []awsworld.Member
	for _, m := range r.role.Targets {
		id := memberID(g, m)
		wanted[id] = true
		switch {
		case id == "" && g.ByAddress:
			r.NoteOnce("node %s has no IPv4 address, so it is no target of LoadBalancer %s", m.Name(), r.lb.Name)
		case id == "" || (!g.ByAddress && r.drainMoves(m)):
		case g.Member(id) == "" || g.Member(id) == awsworld.Draining:
			joining = append(joining, awsworld.Member{ID: id, Port: g.Port, Outside: g.ByAddress && !r.inVPC(id)})
		case g.Member(id) == awsworld.Unused && r.forwards() && !r.live.NLB.Provisioning:
			r.NoteOnce("some targets of LoadBalancer %s get no traffic; check that they run, and that nlb.subnets has a subnet in each of their zones", r.lb.Name)
		}
	}
	// When a role changes its groups, those that serve stay until one of the new does.
	unproven := len(r.role.Targets) > 0 && !r.staying(g, awsworld.Healthy)
	leaving, spared := r.surplus(g, func(member awsworld.Member, m *snapshot.Machine) (stays, forNow bool) {
		if wanted[member.ID] && member.Port == g.Port {
			return true, false
		}
		forNow = unproven && member.Health == awsworld.Healthy && (m == nil || !m.Excluded())
		return forNow, forNow
	})
	return procedure.Survey(
		func() *procedure.Gap { return r.setMembers(g, leaving, false) },
		func() *procedure.Gap { return r.setMembers(g, joining, true) },
		func() *procedure.Gap {
			if !spared {
				return nil
			}
			return r.awaitHealth()
		},
	)
}

// departures is all that is done to a target group that is about to be replaced.
func (r *route) departures(g *awsworld.TargetGroup) *procedure.Gap {
	leaving, _ := r.surplus(g, func(_ awsworld.Member, m *snapshot.Machine) (stays, forNow bool) {
		return m != nil && !m.Excluded(), false
	})
	return r.setMembers(g, leaving, false)
}

// surplus returns the members to deregister, and whether any stays only for now. An instance that a drain has claimed is left to it.
func (n *nlb) surplus(g *awsworld.TargetGroup, judge func(awsworld.Member, *snapshot.Machine) (stays, forNow bool)) (leaving []awsworld.Member, spared bool) {
	machines := map[string]*snapshot.Machine{}
	for _, m := range n.Machines {
		machines[memberID(g, m)] = m
	}
	for _, member := range g.Members {
		m := machines[member.ID]
		if member.Health == awsworld.Draining || (m != nil && !g.ByAddress && n.drainMoves(m)) {
			continue
		}
		stays, forNow := judge(member, m)
		spared = spared || forNow
		if !stays {
			leaving = append(leaving, member)
		}
	}
	return leaving, spared
}

// holdLast keeps a drain from taking the last healthy targets while others are about to be, and returns their IDs.
func (r *route) holdLast(g *awsworld.TargetGroup) map[string]bool {
	held := map[string]bool{}
	if !r.forwards() || r.staying(g, awsworld.Healthy) || !r.coming(g) {
		return held
	}
	for i := range r.Earlier.Retire {
		retire := &r.Earlier.Retire[i]
		id, since := memberID(g, retire.Machine), retire.Machine.Marks.DrainSince
		if until := since.Add(firstCheckTime); retire.MayWait() && !since.IsZero() && g.Member(id) == awsworld.Healthy && !r.Reached(until) {
			held[id], r.Wants.Holds[retire.Machine] = true, new(report.Await(report.Progress, "another target of balancer "+r.lb.Name+" to be healthy", until, "it leaves anyway"))
		}
	}
	return held
}

func (n *nlb) inVPC(address string) bool {
	host := awsworld.Rule{Source: address + "/32"}
	return slices.ContainsFunc(n.network.VPCs[n.vpc], func(network string) bool { return awsworld.Rule{Source: network}.Covers(host) })
}

// markInBalancer holds back the drain of every machine that is a target by its address, or may be. A drain sees only instance targets.
func (n *nlb) markInBalancer() {
	var targeted []*snapshot.Machine
	if n.live == nil {
		for _, r := range n.lb.Roles {
			if n.byAddress(r) {
				targeted = append(targeted, r.Members...)
			}
		}
	} else {
		listed := map[string]bool{}
		for _, g := range n.live.TargetGroups {
			for _, member := range g.Members {
				listed[member.ID] = true
			}
		}
		targeted = slices.DeleteFunc(slices.Clone(n.Machines), func(m *snapshot.Machine) bool { return !listed[m.IP()] })
	}
	for _, m := range targeted {
		n.Wants.InBalancer[m] = "balancer " + n.lb.Name
	}
}
