package snapshot

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

const defaultJoinTimeout = 15 * time.Minute

var usualRollout = spec.Rollout{MaxSurge: spec.Amount{Value: 1}, Canary: 1, Soak: spec.Duration(2 * time.Minute), OnFailure: spec.FailureHalt}

// Pool is a group of machines: declared in the source, found in the cloud, or both.
type Pool struct {
	// Name is the manifest's or, without one, the cloud's.
	Name string
	// Spec is nil for a group that was found through its nodes.
	Spec *spec.NodeGroupSpec
	// Group is nil for a static pool, and for one whose group is not there or not known.
	Group    *world.Group
	Machines []*Machine
	// Problem is why the manifest could not be tied to one group.
	Problem string
	// RolledBy names whoever else is replacing its machines, and RolledAtOnce how many they may take out, if that is known.
	RolledBy     string
	RolledAtOnce int
	// ForNight means that it holds the host of a night.
	ForNight bool
	// Provider plans the writes to its group, and Can is what that provider can do.
	Provider group.Planner
	Can      group.Capabilities
}

// PassesGates reports whether a node has the labels that the pool's readiness gates ask for.
func (p *Pool) PassesGates(m *Machine) bool {
	return p.Spec == nil || !slices.ContainsFunc(p.Spec.Rollout.ReadinessGates, func(gate spec.Selector) bool { return !gate.Matches(m.Node.Labels) })
}

// Ours reports whether the pool is known to belong to this cluster.
func (p *Pool) Ours() bool {
	return p.Spec != nil || p.Can.OfOneCluster || slices.ContainsFunc(p.Machines, func(m *Machine) bool { return m.Node != nil })
}

func (p *Pool) live() (machines, units int) {
	for _, m := range p.Machines {
		if m.Live() {
			machines, units = machines+1, units+m.Instance.Weight
		}
	}
	return machines, units
}

// InMachines turns units of the group's size into machines like those that it has, rounding up.
func (p *Pool) InMachines(size int) int {
	machines, units := p.live()
	if units == 0 {
		return size
	}
	return (size*machines + units - 1) / units
}

// Unlaunched is how many machines the group has yet to launch.
func (p *Pool) Unlaunched() int { return p.InMachines(p.Unfilled()) }

// Unfilled is the same in units of the group's size.
func (p *Pool) Unfilled() int {
	_, units := p.live()
	return max(0, p.Group.Size.Desired-units)
}

// BaseNodes is the group's size without our surge, in machines rather than units.
func (p *Pool) BaseNodes(record state.Record) int {
	return p.InMachines(p.Group.Size.Desired - record.Group(p.Group.Name).Surge.Extra)
}

// Object is how a plan refers to the pool.
func (p *Pool) Object() report.Object {
	return report.Object{Kind: "group", Name: p.Name, Group: p.Name}
}

// Within reports whether an intervention for that group, or with none for all, covers the pool.
func (p *Pool) Within(group string) bool {
	if group == "" || p == nil {
		return group == ""
	}
	if p.Name == group || p.Group == nil {
		return p.Name == group
	}
	return p.Group.Name == group || (p.Group.Managed != nil && p.Group.Managed.Name == group)
}

// Disruption returns the pool's own limits, or nil.
func (p *Pool) Disruption() *spec.GroupDisruption {
	if p == nil || p.Spec == nil {
		return nil
	}
	return p.Spec.Disruption
}

// Rollout returns the pool's rollout settings, or for an undeclared one those that a manifest would default to.
func (p *Pool) Rollout() spec.Rollout {
	if p.Spec != nil {
		return p.Spec.Rollout
	}
	return usualRollout
}

// JoinTimeout is how long a replacement may take to serve.
func (p *Pool) JoinTimeout() time.Duration {
	if p.Spec != nil && p.Spec.Rollout.JoinTimeout > 0 {
		return p.Spec.Rollout.JoinTimeout.Std()
	}
	return defaultJoinTimeout
}

// ControlPlane reports whether the pool holds control-plane nodes.
func (p *Pool) ControlPlane() bool { return slices.ContainsFunc(p.Machines, (*Machine).ControlPlane) }

// Suspends reports whether a process of the group is switched off.
func (p *Pool) Suspends(process world.Process) bool {
	return slices.Contains(p.Group.Suspended, process)
}

// MayRebalance reports whether the cloud would even out the group's zones now, by ending a machine undrained.
func (p *Pool) MayRebalance() bool {
	rebalance := p.Can.Processes.Rebalance
	return rebalance != "" && len(p.Group.Zones) > 1 && !p.Suspends(rebalance)
}

// Rebalances reports whether the cloud evens out the group's zones, or will once we are done.
func (p *Pool) Rebalances(record state.Record) bool {
	rebalance := p.Can.Processes.Rebalance
	return rebalance != "" && (record.Group(p.Group.Name).SuspendedRebalance || !p.Suspends(rebalance))
}

// Zones counts, for each of the group's zones, the live machines that stay.
func (p *Pool) Zones(stays func(*Machine) bool) ZoneCount {
	count := ZoneCount{}
	for _, zone := range p.Group.Zones {
		count[zone] = 0
	}
	for _, m := range p.Machines {
		if m.Live() && stays(m) {
			count[m.Instance.Zone]++
		}
	}
	return count
}

// ZoneCount is the number of machines in each zone.
type ZoneCount map[string]int

// Short reports whether the zone has two machines fewer than another, which is when the cloud
// evens them out by terminating one, undrained.
func (c ZoneCount) Short(zone string) bool {
	for _, other := range c {
		if other > c[zone]+1 {
			return true
		}
	}
	return false
}
