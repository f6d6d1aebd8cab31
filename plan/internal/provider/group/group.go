// Package group is what every provider answers about one group of machines: what it can do, and which write does it.
package group

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Planner turns a neutral request into its provider's write. It is pure, and keeps no state.
type Planner interface {
	Capabilities() Capabilities
	// Resize changes the size for a while, as for a surge or a night. It ends no machine that has not been drained.
	// The token is that of a raise which is to leave a receipt, or empty.
	Resize(g *world.Group, to world.Size, token string) Write
	// Declare sets the size that the source gives a group which has that owner.
	Declare(g *world.Group, to world.Size, owner string) Write
	// Add launches machines on terms that a size cannot express.
	Add(g *world.Group, addition Addition) Write
	// Remove ends exactly that machine. Unless the group shrinks with it, the group launches another.
	Remove(g *world.Group, machine string, shrink bool) Write
	// Suspend switches one of the group's Processes off, or on again.
	Suspend(g *world.Group, process world.Process, suspended bool) Write
	// Schedule has the cloud resize the group by itself at a set time, or takes that back.
	Schedule(g *world.Group, resize world.ScheduledResize, present bool) Write
	// Mark keeps a value on the group itself, or with none removes it.
	Mark(g *world.Group, key, value string) Write
}

// Addition is a launch in one zone or, in an OnDemand group, of one machine in the place of another.
type Addition struct {
	Zone     string
	Capacity int
	// Replaces is the ID of the machine whose place it takes, and Requests what the pods there ask for.
	Replaces string
	Requests world.Resources
	// Token makes a repeat launch nothing more.
	Token string
}

// Write is the op that answers a request or, if there is none, why the provider cannot.
type Write struct {
	Op     op.Op
	Cannot string
}

// Capabilities say what a provider can do, so that no stage asks which one it has.
type Capabilities struct {
	// Terminates is false where machines can only be drained and put back.
	Terminates bool
	// ReadLag is how long reads may go on showing what was there before a write.
	ReadLag   time.Duration
	Processes Processes
	// Controller is nil where the cloud itself keeps the groups.
	Controller *Controller
	// DeclaringEndsMachines means that a lower declared size has the provider pick machines to end, even while it cannot launch.
	DeclaringEndsMachines bool
	// SizedByZone means that each zone has a size of its own, which nothing evens out: world.Group.ZoneSizes.
	SizedByZone bool
	// ExceedsMax means that a group's maximum binds only its autoscaler.
	ExceedsMax bool
	// ReusesNames means that a machine's successor may have its name, and so its Node if that is still there.
	ReusesNames bool
	// KeepsReceipts means that a raise which was made shows in world.Group.Receipts.
	KeepsReceipts bool
	// OfOneCluster means that every group which is read belongs to this cluster, even with no node in it.
	OfOneCluster bool
	// Protects means that op.Protect keeps a group that has more machines than its size from picking those.
	Protects bool
	// CordonsAsItRolls means that its own rolls cordon only the nodes that they drain, and not all old ones at once.
	CordonsAsItRolls bool
	// Reboots means that op.RebootInstance reaches a machine that takes no commands.
	Reboots bool
	// RelabelsInPlace means that a template's labels and taints reach the nodes that run.
	RelabelsInPlace bool
	// FixedTypes means that a group keeps the machine types, and the way of buying them, that it was made with.
	FixedTypes bool
	// TagsForAutoscaler means that every group has cluster-autoscaler's tag, whether or not anything reads it.
	TagsForAutoscaler bool
}

// Controller describes a provider that is a program in a cluster. Of its groups, only those that a NodeGroup names are ours to work on.
type Controller struct {
	Name string
	// Owns recognises its nodes while it cannot be read.
	Owns func(*world.Node) bool
	// RunsIn recognises its own pods by their labels.
	RunsIn func(labels map[string]string) bool
	// PauseAnnotation, set to true on a Node, keeps it from disrupting that node. It is empty if it disrupts none unasked.
	PauseAnnotation string
	// EndsDeletedNodes means that it drains a Node that is deleted, and ends its machine only once the Node has gone.
	EndsDeletedNodes bool
}

// Processes holds the provider's names for what a group does by itself. One that it does not do has none.
type Processes struct {
	// Launch starts machines while the group is short of them, and Schedule carries out scheduled resizes.
	Launch, Schedule world.Process
	// Rebalance evens out the zones, and Replace ends the machines that fail a health check. Neither drains.
	Rebalance, Replace world.Process
}
