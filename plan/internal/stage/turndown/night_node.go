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

// nightNodeFinder finds or makes the node that the daemon runs on at night.
type nightNodeFinder struct{ *night }

// find finds the daemon its place for the night, and reports whether that is ready.
func (h *nightNodeFinder) find(l *overnight) bool {
	strategy := h.strategy()
	if strategy != spec.TurndownMasterless && strategy != spec.TurndownZero {
		return true
	}
	daemons := slices.DeleteFunc(slices.Clone(h.index.apps), func(a *app) bool { return !h.daemon(a) || a.Replicas == 0 })
	borrowed := h.MachineOf(h.record.NightNode)
	switch {
	case borrowed != nil && borrowed.Live():
		l.nightNode = borrowed
	case strategy == spec.TurndownZero && len(h.daemons()) == 0:
		return true
	case strategy == spec.TurndownMasterless && h.foundNode(daemons) != nil:
		h.record.NightNode = ""
		return true
	case strategy == spec.TurndownMasterless && len(l.stay)+len(h.record.FoundNightGroups) == 0 && h.record.NightNode == "" && h.createsGroup(daemons):
		return false
	case strategy == spec.TurndownMasterless && len(h.record.FoundNightGroups) > 0 && len(h.borrowable(daemons)) == 0:
		h.add(h.change("host", report.Update, h.object(), h.times.why).With(h.ExpectWithin("the host of group "+h.record.FoundNightGroups[0]+" to be Ready", stepTime, "check the node")))
		return false
	default:
		l.nightNode = h.borrow(daemons, l)
	}
	if l.nightNode == nil {
		h.add(h.change("host", report.Update, h.object(), h.times.why).With(report.Block("no node of these groups can be the host; let nodetide's pods tolerate %s", snapshot.NightTaint)))
		return false
	}
	h.record.NightNode, l.stay[l.nightNode], h.tainted[l.nightNode] = l.nightNode.Instance.ID, true, true
	if !l.nightNode.Ready() {
		h.add(h.change("host", report.Update, h.object(), h.times.why).With(h.Expect("host "+l.nightNode.Name()+" to be Ready", later(h.record.Since, l.nightNode.Born()).Add(stepTime), "check the node")))
	}
	return l.nightNode.Ready() && (l.short || l.nightNode.Node.HasTaint(snapshot.NightTaint))
}

// foundNode returns a node that is set aside for critical pods and stays up anyway.
func (h *nightNodeFinder) foundNode(daemons []*app) *snapshot.Machine {
	for _, m := range h.awake() {
		if m.Node.HasTaint(snapshot.NightTaint) && allFit(daemons, m) {
			return m
		}
	}
	return nil
}

func (h *nightNodeFinder) borrowable(daemons []*app) (fit []*snapshot.Machine) {
	for _, m := range h.machines {
		// One that has yet to join will do, for it is what a group launches when its host dies. One that launches on demand is stopped
		// at night, and would launch none.
		if m.Live() && !m.Vanished && m.Pool.Group.Sizing != world.OnDemand && (m.Node == nil || allFit(daemons, m, nightTaint)) {
			fit = append(fit, m)
		}
	}
	return fit
}

func (h *nightNodeFinder) borrow(daemons []*app, l *overnight) *snapshot.Machine {
	fit := h.borrowable(daemons)
	if len(fit) == 0 {
		return nil
	}
	score := func(m *snapshot.Machine) (points int) {
		hosts := slices.ContainsFunc(daemons, func(a *app) bool { return a.runsOn(m) })
		for _, merit := range []bool{m.Serving(), l.stay[m], m.Name() == h.World.Self.Node, hosts} {
			points *= 2
			if merit {
				points++
			}
		}
		return points
	}
	return slices.MaxFunc(fit, func(x, y *snapshot.Machine) int { return cmp.Compare(score(x), score(y)) })
}

// createsGroup asks for a group of one small node, and reports whether that is still worth waiting for.
func (h *nightNodeFinder) createsGroup(daemons []*app) bool {
	record := h.record
	if record.NightGroup == nil && !record.NightGroupFailed {
		record.NightGroup = h.groupSpec(daemons)
	}
	if record.NightGroup == nil {
		return false
	}
	at := slices.IndexFunc(h.Pools, func(p *snapshot.Pool) bool { return p.Name == record.NightGroup.From })
	if at < 0 || !record.NightGroup.Copies(h.Pools[at].Spec) || h.cloud.Refused(h.Snapshot, snapshot.NightGroupName(h.name)) || h.Reached(record.Since.Add(h.Pools[at].JoinTimeout())) {
		// Once the groups are down there is nothing to borrow, and the host's group is all that can bring one back.
		if len(h.borrowable(daemons)) > 0 {
			record.NightGroup, record.NightGroupFailed = nil, true
			return false
		}
		h.add(h.change("host", report.Create, h.object(), h.times.why).With(report.Block("the host of group %s is not Ready", snapshot.NightGroupName(h.name))))
		return true
	}
	wait := report.Await(report.Progress, "a host in the new group "+snapshot.NightGroupName(h.name), record.Since.Add(h.Pools[at].JoinTimeout()), "a node is borrowed instead")
	h.add(h.change("host", report.Create, h.object(), h.times.why).With(wait))
	return true
}

// groupSpec copies one of the groups that sleep, if the cloud can and the daemon could run on the copy.
func (h *nightNodeFinder) groupSpec(daemons []*app) *state.NightGroup {
	host := &world.Node{Labels: op.MapEdit{"kubernetes.io/os": new("linux")}.Apply(h.spec.Host.Labels)}
	taken := slices.ContainsFunc(h.Pools, func(p *snapshot.Pool) bool { return p.Name == snapshot.NightGroupName(h.name) })
	if taken || !allFit(daemons, &snapshot.Machine{Node: host}, nightTaint) {
		return nil
	}
	for _, pool := range h.pools {
		if group := h.cloud.NightGroup(h.Snapshot, pool, h.spec.Host); group != nil {
			return group
		}
	}
	return nil
}
