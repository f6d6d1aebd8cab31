package balancer

import (
	"net/netip"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// firstCheckTime bounds how long a drain waits for a new target's first health checks.
const firstCheckTime = 5 * time.Minute

// memberID is empty for a machine that cannot be in such a group.
func memberID(g *world.TargetGroup, m *snapshot.Machine) string {
	if ip, err := netip.ParseAddr(m.IP()); g.ByAddress && err == nil && ip.Is4() {
		return m.IP()
	}
	if !g.ByAddress && m.Instance != nil {
		return m.Instance.ID
	}
	return ""
}

// fleetMoves reports whether the fleet is taking a machine out of its target groups, or putting it back.
func (b *stage) fleetMoves(m *snapshot.Machine) bool {
	if m.Instance == nil {
		return false
	}
	claim := b.Record.Retirements[m.Instance.ID]
	return claim != nil && (claim.Halt == nil || len(claim.Left) > 0)
}

// staying reports whether one of the role's targets that no drain has claimed is in one of those states.
func (r *route) staying(g *world.TargetGroup, states ...world.Health) bool {
	return slices.ContainsFunc(r.role.targets, func(m *snapshot.Machine) bool {
		id := memberID(g, m)
		return id != "" && !r.fleetMoves(m) && slices.Contains(states, g.Member(id))
	})
}

// coming reports whether a target has yet to be registered or checked.
func (r *route) coming(g *world.TargetGroup) bool {
	return r.staying(g, "", world.Draining, world.Initial)
}

func (r *route) keepMembers(topic string, g *world.TargetGroup, edits func(*world.TargetGroup) *procedure.Gap) {
	if gap := edits(g); gap != nil {
		change := r.lb.change(topic, report.Update, "the targets of role "+r.role.Name+" follow its nodes")
		if change.Cause == report.ByDrift {
			change.Cause = report.ByPolicy
		}
		r.pursue(change, topic, gap)
	}
}

func (n *nlb) setMembers(g *world.TargetGroup, members []world.Member, registered bool) *procedure.Gap {
	if len(members) == 0 {
		return nil
	}
	var ids []string
	for _, member := range members {
		ids = append(ids, member.ID)
	}
	gap := write(op.SetMembers{Part: n.ref(op.TargetGroupPart, g.Part), Members: members, Registered: registered})
	if registered {
		return gap.Showing("targets", "", report.Some(ids))
	}
	return gap.Showing("targets", report.Some(ids), "")
}

func (r *route) memberEdits(g *world.TargetGroup) *procedure.Gap {
	wanted := r.holdLast(g)
	var joining []world.Member
	for _, m := range r.role.targets {
		id := memberID(g, m)
		switch wanted[id] = true; {
		case id == "" && g.ByAddress:
			r.noteOnce("node %s has no IPv4 address, so it is no target of LoadBalancer %s", m.Name(), r.lb.Name)
		case id == "" || (!g.ByAddress && r.fleetMoves(m)):
		case g.Member(id) == "" || g.Member(id) == world.Draining:
			joining = append(joining, world.Member{ID: id, Port: g.Port, Outside: g.ByAddress && !r.inVPC(id)})
		case g.Member(id) == world.Unused && r.forwards() && !r.live.NLB.Provisioning:
			r.noteOnce("some targets of LoadBalancer %s get no traffic; check that they run, and that nlb.subnets has a subnet in each of their zones", r.lb.Name)
		}
	}
	// When a role changes its groups, those that serve stay until one of the new does.
	unproven := len(r.role.targets) > 0 && !r.staying(g, world.Healthy)
	leaving, spared := r.surplus(g, func(member world.Member, m *snapshot.Machine) (stays, forNow bool) {
		if wanted[member.ID] && member.Port == g.Port {
			return true, false
		}
		forNow = unproven && member.Health == world.Healthy && (m == nil || !m.Shunned())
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
func (r *route) departures(g *world.TargetGroup) *procedure.Gap {
	leaving, _ := r.surplus(g, func(_ world.Member, m *snapshot.Machine) (stays, forNow bool) { return m != nil && !m.Shunned(), false })
	return r.setMembers(g, leaving, false)
}

// surplus returns the members to deregister, and whether any stays only for now. An instance that the fleet has claimed is left to it.
func (n *nlb) surplus(g *world.TargetGroup, judge func(world.Member, *snapshot.Machine) (stays, forNow bool)) (leaving []world.Member, spared bool) {
	machines := map[string]*snapshot.Machine{}
	for _, m := range n.Machines {
		machines[memberID(g, m)] = m
	}
	for _, member := range g.Members {
		m := machines[member.ID]
		if member.Health == world.Draining || (m != nil && !g.ByAddress && n.fleetMoves(m)) {
			continue
		}
		stays, forNow := judge(member, m)
		if spared = spared || forNow; !stays {
			leaving = append(leaving, member)
		}
	}
	return leaving, spared
}

// holdLast keeps a drain from taking the last healthy targets while others are about to be, and returns their IDs.
func (r *route) holdLast(g *world.TargetGroup) map[string]bool {
	held := map[string]bool{}
	if !r.forwards() || r.staying(g, world.Healthy) || !r.coming(g) {
		return held
	}
	for i := range r.wants.Retire {
		retire := &r.wants.Retire[i]
		id, since := memberID(g, retire.Machine), retire.Machine.Marks.DrainSince
		if until := since.Add(firstCheckTime); mayWait(retire) && !since.IsZero() && g.Member(id) == world.Healthy && !r.Reached(until) {
			held[id], retire.Hold = true, new(report.Await(report.Progress, "another target of balancer "+r.lb.Name+" to be healthy", until, "it leaves anyway"))
		}
	}
	return held
}

func mayWait(retire *intent.Retire) bool { return !retire.Lost && !retire.Doomed && !retire.Sleep }

func (n *nlb) inVPC(address string) bool {
	host := world.Rule{Source: address + "/32"}
	return slices.ContainsFunc(n.network.VPCs[n.vpc], func(network string) bool { return world.Rule{Source: network}.Covers(host) })
}

// markFronted holds back the drain of every machine that is a target by its address, or may be. The fleet sees only instance targets.
func (n *nlb) markFronted() {
	var fronted []*snapshot.Machine
	if n.live == nil {
		for _, r := range n.lb.roles {
			if n.byAddress(r) {
				fronted = append(fronted, r.members...)
			}
		}
	} else {
		listed := map[string]bool{}
		for _, g := range n.live.TargetGroups {
			for _, member := range g.Members {
				listed[member.ID] = true
			}
		}
		fronted = slices.DeleteFunc(slices.Clone(n.Machines), func(m *snapshot.Machine) bool { return !listed[m.IP()] })
	}
	for _, m := range fronted {
		m.Fronted = "balancer " + n.lb.Name
	}
}
