package snapshot

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

// Cloud tells how a cloud names things, and which provider a group has.
type Cloud interface {
	Name() string
	// Provider goes by the group for one that has no manifest. With neither, it is that of static machines.
	Provider(manifest *spec.NodeGroupSpec, g *world.Group) group.Planner
	// Entry returns the names under which a NodeGroup that we own lives in the cloud.
	Entry(source *spec.Source, name string, manifest *spec.NodeGroupSpec) state.Owned
	// EntryOf returns the entry under which a group would be in the inventory, had a NodeGroup of that name made it.
	EntryOf(source *spec.Source, name string, g *world.Group) state.Owned
	// ClusterName is the cluster's name in the cloud.
	ClusterName(source *spec.Source) string
	// MachineID returns the ID of a Node's machine, from the whole of its provider ID and its incarnation. It is empty for another cloud's.
	MachineID(node *world.Node) string
	// VirtualOwner names the service behind a Node that is a single pod rather than a machine.
	VirtualOwner(node *world.Node) string
	// ControlPlane is nil unless the cloud runs it.
	ControlPlane(source *spec.Source) *ControlPlane
	// TakesTuning reports whether a template can carry the kubelet's timings.
	TakesTuning(template *spec.Template) bool
}

// ControlPlane is one that a cloud runs.
type ControlPlane struct {
	// Service names it in messages.
	Service string
	// Timings are those that it comes with. Its grace period cannot be changed.
	Timings state.Timings
	// RollbackTime is for how long an upgrade can be taken back.
	RollbackTime time.Duration
	// ExtendedSupport is what a version costs more an hour, in US dollars, once its usual support has ended.
	ExtendedSupport float64
}

// Entry returns the names under which a declared pool lives in the cloud.
func (s *Snapshot) Entry(pool *Pool) state.Owned {
	return s.Cloud.Entry(s.Source, pool.Name, pool.Spec)
}

// Owned returns a declared pool's entry in the inventory, or nil.
func (s *Snapshot) Owned(pool *Pool) *state.Owned { return s.Record.Owned[s.Entry(pool).Key()] }

// ClusterName is the cluster's name in its cloud.
func (s *Snapshot) ClusterName() string { return s.Cloud.ClusterName(s.Source) }
