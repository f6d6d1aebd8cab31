package turndown

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// lodge finds the daemon its place for the night, and reports whether that is ready.
func (n *night) lodge(l *lodging) bool {
	strategy := n.strategy()
	if strategy != spec.TurndownMasterless && strategy != spec.TurndownZero {
		return true
	}
	daemons := slices.DeleteFunc(slices.Clone(n.index.apps), func(a *app) bool { return !n.daemon(a) || a.Replicas == 0 })
	borrowed := n.MachineOf(n.record.Host)
	switch {
	case borrowed != nil && borrowed.Live():
		l.host = borrowed
	case strategy == spec.TurndownZero && len(n.daemons()) == 0:
		return true
	case strategy == spec.TurndownMasterless && n.foundHost(daemons) != nil:
		n.record.Host = ""
		return true
	case strategy == spec.TurndownMasterless && len(l.stay)+len(n.record.FoundHosts) == 0 && n.record.Host == "" && n.createsHost(daemons):
		return false
	case strategy == spec.TurndownMasterless && len(n.record.FoundHosts) > 0 && len(n.borrowable(daemons)) == 0:
		n.add(n.change("host", report.Update, n.object(), n.times.why).With(n.ExpectWithin("the host of group "+n.record.FoundHosts[0]+" to be Ready", stepTime, "check the node")))
		return false
	default:
		l.host = n.borrow(daemons, l)
	}
	if l.host == nil {
		n.add(n.change("host", report.Update, n.object(), n.times.why).With(report.Block("no node of these groups can be the host; let nodetide's pods tolerate %s", snapshot.HostTaint)))
		return false
	}
	n.record.Host, l.stay[l.host], n.fenced[l.host] = l.host.Instance.ID, true, true
	if !l.host.Ready() {
		n.add(n.change("host", report.Update, n.object(), n.times.why).With(n.Expect("host "+l.host.Name()+" to be Ready", later(n.record.Since, l.host.Born()).Add(stepTime), "check the node")))
	}
	return l.host.Ready() && (l.short || l.host.Node.HasTaint(snapshot.HostTaint))
}

// foundHost returns a node that is set aside for critical pods and stays up anyway.
func (n *night) foundHost(daemons []*app) *snapshot.Machine {
	for _, m := range n.awake() {
		if m.Node.HasTaint(snapshot.HostTaint) && allFit(daemons, m) {
			return m
		}
	}
	return nil
}

func (n *night) borrowable(daemons []*app) (fit []*snapshot.Machine) {
	for _, m := range n.machines {
		// One that has yet to join will do, for it is what a group launches when its host dies.
		if m.Live() && (m.Node == nil || allFit(daemons, m, hostTaint)) {
			fit = append(fit, m)
		}
	}
	return fit
}

func (n *night) borrow(daemons []*app, l *lodging) *snapshot.Machine {
	fit := n.borrowable(daemons)
	if len(fit) == 0 {
		return nil
	}
	score := func(m *snapshot.Machine) (points int) {
		hosts := slices.ContainsFunc(daemons, func(a *app) bool { return a.runsOn(m) })
		for _, merit := range []bool{m.Serving(), l.stay[m], m.Name() == n.World.Self.Node, hosts} {
			if points *= 2; merit {
				points++
			}
		}
		return points
	}
	return slices.MaxFunc(fit, func(x, y *snapshot.Machine) int { return cmp.Compare(score(x), score(y)) })
}

// createsHost asks for a group of one small node, and reports whether that is still worth waiting for.
func (n *night) createsHost(daemons []*app) bool {
	record := n.record
	if record.HostGroup == nil && !record.HostFailed {
		record.HostGroup = n.hostSpec(daemons)
	}
	if record.HostGroup == nil {
		return false
	}
	at := slices.IndexFunc(n.Pools, func(p *snapshot.Pool) bool { return p.Name == record.HostGroup.From && p.Spec != nil })
	if at < 0 || n.cloud.Refused(n.Snapshot, snapshot.HostName(n.name)) || n.Reached(record.Since.Add(n.Pools[at].JoinTimeout())) {
		// Once the groups are down there is nothing to borrow, and the host's group is all that can bring one back.
		if len(n.borrowable(daemons)) > 0 {
			record.HostGroup, record.HostFailed = nil, true
			return false
		}
		n.add(n.change("host", report.Create, n.object(), n.times.why).With(report.Block("the host of group %s is not Ready", snapshot.HostName(n.name))))
		return true
	}
	wait := report.Await(report.Progress, "a host in the new group "+snapshot.HostName(n.name), record.Since.Add(n.Pools[at].JoinTimeout()), "a node is borrowed instead")
	n.add(n.change("host", report.Create, n.object(), n.times.why).With(wait))
	return true
}

// hostSpec copies a group of ours whose template is known to work, if the daemon could run on the copy.
func (n *night) hostSpec(daemons []*app) *state.HostSpec {
	host := &world.Node{Labels: op.MapEdit{"kubernetes.io/os": new("linux")}.Apply(n.spec.Host.Labels)}
	taken := slices.ContainsFunc(n.Pools, func(p *snapshot.Pool) bool { return p.Name == snapshot.HostName(n.name) })
	if taken || !allFit(daemons, &snapshot.Machine{Node: host}, hostTaint) {
		return nil
	}
	for _, pool := range n.pools {
		if pool.Spec == nil || !pool.Spec.Owned() || pool.Spec.Template.Bootstrap == spec.BootstrapCustom {
			continue
		}
		owned := n.Owned(pool)
		if owned != nil && owned.Bad == nil && owned.Applied != nil && owned.Matched == n.Digest(pool) && n.Record.Group(pool.Group.Name).Rollout == nil {
			return &state.HostSpec{From: pool.Name, Image: owned.Applied.Fields["image"], InstanceType: n.cloud.HostType(n.spec.Host.InstanceType, &pool.Spec.Template), Labels: n.spec.Host.Labels}
		}
	}
	return nil
}
