package world

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// Site is where in a cloud a cluster is. It is zero for one in none.
type Site struct {
	// Region may be a zone, for a cluster that has only one.
	Region string
	// Project and GKE, which is the cluster's name there, are set in Google Cloud.
	Project, GKE string
}

func (s Site) String() string {
	if s.GKE != "" {
		return "GKE cluster " + s.GKE + " of project " + s.Project + " in " + s.Region
	}
	return "region " + s.Region
}

// CloudQuery says which part of a cloud account matters. Its lists of IDs are sorted.
type CloudQuery struct {
	// Groups are the groups that manifests or stored records name.
	Groups []GroupRef
	// ProviderIDs are those of every Node. An adapter ignores the ones that are not its instances.
	ProviderIDs []string
	// Leaving are the IDs of the instances being retired, whose load balancer targets matter.
	Leaving []string
	// Scheduling names the groups whose scheduled actions matter.
	Scheduling   []string
	ControlPlane ControlPlaneQuery
	Details      DetailQuery
}

// DetailQuery is what one cloud's planner asks of its own adapter.
type DetailQuery interface{ Equal(DetailQuery) bool }

// Details answers a DetailQuery.
type Details interface{ CloudName() string }

// Equal reports whether the two ask for the same.
func (q CloudQuery) Equal(other CloudQuery) bool {
	return slices.EqualFunc(q.Groups, other.Groups, GroupRef.Equal) &&
		slices.Equal(q.ProviderIDs, other.ProviderIDs) && slices.Equal(q.Leaving, other.Leaving) &&
		slices.Equal(q.Scheduling, other.Scheduling) && q.ControlPlane == other.ControlPlane &&
		((q.Details == nil && other.Details == nil) || (q.Details != nil && q.Details.Equal(other.Details)))
}

// GroupRef finds groups by name or, with no name, by carrying all of Tags.
type GroupRef struct {
	// ManagedBy is set when Name and Tags are those of a managed node group of the cluster so named.
	ManagedBy string
	Name      string
	Tags      map[string]string
	// TagKey, in place of all else, finds the groups that have such a tag.
	TagKey string
}

// Equal reports whether the two find the same groups.
func (r GroupRef) Equal(other GroupRef) bool {
	return r.ManagedBy == other.ManagedBy && r.Name == other.Name && r.TagKey == other.TagKey && maps.Equal(r.Tags, other.Tags)
}

// Matches reports whether g is a group that r asks for.
func (r GroupRef) Matches(g *Group) bool {
	if r.TagKey != "" {
		return g.Tags[r.TagKey] != ""
	}
	name, tags := g.Name, g.Tags
	if r.ManagedBy != "" {
		if g.Managed == nil || g.Managed.Cluster != r.ManagedBy {
			return false
		}
		name, tags = g.Managed.Name, g.Managed.Tags
	}
	if r.Name != "" {
		return r.Name == name
	}
	for key, want := range r.Tags {
		if got, ok := tags[key]; !ok || got != want {
			return false
		}
	}
	return len(r.Tags) > 0
}

// Cloud is one reading of a cloud account.
type Cloud struct {
	// Read covers Account, Groups and Instances, which are only ever known together.
	Read Read
	// Controllers holds each provider that is read apart from the cloud. Groups and Instances include those of the known ones.
	Controllers map[spec.Provider]ControllerRead
	// OnlyControllers means that the cluster has no cloud account, though Read is known.
	OnlyControllers bool
	// Query is what was asked. Nothing is known of what it left out.
	Query   CloudQuery
	Account string
	Region  string
	// ReadAt is when the reading began.
	ReadAt time.Time
	// Groups match the query or hold one of its instances. They are sorted by name.
	Groups []*Group
	// Instances holds, by ID, the members of Groups and every instance that the query names.
	Instances map[string]*Instance

	// TargetsRead covers Targets.
	TargetsRead Read
	// Targets lists where each of the query's leaving instances is still registered or draining.
	Targets map[string][]Target
	// Unswept lists those of them that have yet to be looked for in every target group.
	Unswept []string

	ControlPlane ManagedControlPlane
	Details      Details

	// ScheduledRead covers Scheduled, which holds those of ours by group, for the query's Scheduling.
	ScheduledRead Read
	// ScheduledWritten is when we last set or deleted one, by group. Only a later reading can confirm that.
	ScheduledWritten map[string]time.Time
	Scheduled        map[string][]ScheduledResize

	// Notices are in order of arrival, and do not depend on Read.
	Notices []Notice
	// QueueProblem is why the last attempt to listen for notices failed, if it did.
	QueueProblem string
}

// TargetsOf returns an instance's targets, and whether they have been read.
func (c *Cloud) TargetsOf(instance string) ([]Target, bool) {
	_, asked := slices.BinarySearch(c.Query.Leaving, instance)
	return c.Targets[instance], asked && c.TargetsRead.Known() && !slices.Contains(c.Unswept, instance)
}

// Size is a group's capacity, in the units of Instance.Weight.
type Size struct {
	Min     int `json:"min"`
	Max     int `json:"max"`
	Desired int `json:"desired"`
}

// Sizing is what decides how many machines a group has.
type Sizing int

const (
	// Limited groups have a desired size between a minimum and a maximum.
	Limited Sizing = iota
	// Fixed groups have only a desired size. Their Min is always 0, and their Max is NoMax.
	Fixed
	// OnDemand groups launch what waiting pods need, so their Desired only counts their machines, and one that ends is not
	// replaced. Their Max is NoMax unless they are kept from launching.
	OnDemand
)

// NoMax is the maximum of a group that has none.
const NoMax = 1_000_000

// Group is a set of machines that the cloud keeps at a size.
type Group struct {
	Name   string
	Size   Size
	Sizing Sizing
	// Autoscaled means that the group is known to be cluster-autoscaler's, wherever that runs.
	Autoscaled bool
	Zones      []string
	Tags       map[string]string
	// ZoneSizes is each zone's part of the desired size, where every zone has a size of its own.
	ZoneSizes map[string]int
	// ZoneMin is the least that each of those is to keep.
	ZoneMin int
	// Members are the IDs of its instances, sorted. Warm pool instances are not members.
	Members []string
	// Suspended lists the processes that are switched off, under the cloud's own names.
	Suspended []Process
	// Managed is set when the cloud's Kubernetes service runs the group.
	Managed *ManagedGroup
	// Revision identifies what the group launches now, with aliases resolved, in words such as
	// "workers version 7". It is empty if that could not be worked out, and RevisionProblem says why.
	Revision        string
	RevisionProblem string
	// RolledBy names whoever else is replacing or deleting its machines now, such as
	// "instance refresh 1a2b". It is empty when nobody is.
	RolledBy string
	// RolledAtOnce is how many machines they drain at a time, if that is known.
	RolledAtOnce int
	// LeftTo names whoever replaces the machines that fall behind, where the group is not set up to leave that to us.
	LeftTo string
	// Advice says, a sentence each, which of its settings keep us from setting its pace.
	Advice []string
	// Finishing describes the next write of a removal that takes several, once that is due.
	Finishing string
	// Shrinking means that such a removal is under way, and is to lower the size.
	Shrinking bool
	// Receipts holds, where the provider keeps them, how the digest of each raise's token begins.
	Receipts []string
	// BalancerChecks means that the group replaces a member which its load balancers do not find healthy.
	BalancerChecks bool
	// Unscheduled is why the cloud cannot resize it at a set time, where that depends on more than its provider.
	Unscheduled string
	// LaunchError is why the group's newest attempt to launch failed, while it is short of instances.
	LaunchError string
}

// HasReceipt reports whether the raise with that token shows in the group.
func (g *Group) HasReceipt(token string) bool {
	digest := state.Digest(token)
	return slices.ContainsFunc(g.Receipts, func(receipt string) bool { return strings.HasPrefix(digest, receipt) })
}

// ManagedGroup is the managed node group behind a Group.
type ManagedGroup struct {
	Cluster string
	Name    string
	Tags    map[string]string
	// Hook names the lifecycle hook at which the service drains a terminating machine.
	Hook string
}

// Process is something that a group does by itself and that can be suspended.
type Process string

// Phase is how far an instance is through its life.
type Phase string

const (
	// Starting instances count towards their group's size but are not in service yet.
	Starting Phase = "starting"
	// InService instances are running.
	InService Phase = "in service"
	// SetAside instances are on standby or being detached: someone else is handling them.
	SetAside Phase = "set aside"
	// Terminating instances are on their way out and no longer count towards their group's size.
	Terminating Phase = "terminating"
	// Terminated instances are reported by the cloud as ended.
	Terminated Phase = "terminated"
	// Unlisted instances were asked for and not found: ended long ago, or in another account.
	Unlisted Phase = "unlisted"
)

// Gone reports whether no machine runs any more.
func (p Phase) Gone() bool { return p == Terminated || p == Unlisted }

// Instance is one cloud machine.
type Instance struct {
	// ID is never given to another machine. Where a cloud reuses names, it also holds the incarnation.
	ID string
	// ProviderID is that of its Node, for a controller's machine. It is empty until the machine is launched.
	ProviderID string
	// Group is empty when the instance belongs to none.
	Group string
	Phase Phase
	// Initializing means that its provider does not count it as usable yet, whatever its Node says.
	Initializing bool
	Zone         string
	Type         string
	Spot         bool
	// Image is the ID of what it booted from. ImageName is empty if that could not be looked up.
	Image, ImageName string
	// Behind says how the instance differs from what its group would launch now, such as "launched
	// from workers version 6". It is empty if it does not, or if the group has no Revision.
	Behind string
	// Template and TemplateVersion are the name and version of the launch template that it came from.
	Template        string
	TemplateVersion int
	// Protected instances are passed over when their group itself picks one to end.
	Protected bool
	// Hooked means that a lifecycle hook keeps the Terminating instance running.
	Hooked bool
	// Completed names the hooks that this process has completed for it.
	Completed []string
	// Warm instances wait in a group's warm pool, and are not its members.
	Warm bool
	// RunBy names the service that ends the instance once it is empty, and adds others for pods that wait. Such a one is in no group.
	RunBy string
	// Weight is how much of its group's size the instance fills; at least 1.
	Weight int
	// LaunchedAt is zero for a member so new that the cloud does not describe it yet.
	LaunchedAt time.Time
	// PrivateName and PrivateIP find the Node of an instance when that has no provider ID.
	PrivateName string
	PrivateIP   string
}

// Target is an instance's place in one load balancer target group.
type Target struct {
	// Group identifies the target group.
	Group string
	Port  int
	// Draining targets are deregistered, and still finishing their connections.
	Draining bool
}

// OwnerTag holds, on every cloud resource that nodetide creates, "v1:" and the UID of the cluster that owns it.
const OwnerTag = "nodetide.dev/cluster"

// OwnerValue is the value of OwnerTag for the cluster with that UID.
func OwnerValue(uid string) string { return "v1:" + uid }
