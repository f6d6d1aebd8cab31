package state

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Record is the writer's memory: what it has claimed, and what it must put back. It holds
// originals, start times and failures, never a step counter, so work resumes from observation.
type Record struct {
	Binding Binding `json:"binding,omitzero"`
	// Damaged is when the record before this one was found damaged and put aside, until someone has taken note.
	Damaged time.Time `json:"damaged,omitzero"`
	// Retirements is keyed by instance ID.
	Retirements map[string]*Retirement `json:"retirements,omitempty"`
	// Groups is keyed by the group's name in the cloud.
	Groups map[string]*Group `json:"groups,omitempty"`
	// Owned is the inventory, by Owned.Key.
	Owned map[string]*Owned `json:"owned,omitempty"`
	// Roles holds the roles that we let into the cluster.
	Roles map[string]Admission `json:"roles,omitempty"`
	// Sleeps is keyed by the Turndown's name.
	Sleeps map[string]*Sleep `json:"sleeps,omitempty"`
	// Interruptions is keyed by instance ID.
	Interruptions map[string]*Interruption `json:"doomed,omitempty"`
	// Balancers is the inventory of load balancers, by Balancer.Key.
	Balancers map[string]*Balancer `json:"balancers,omitempty"`
	Latency   *Latency             `json:"latency,omitempty"`
	Endpoint  *Endpoint            `json:"endpoint,omitempty"`
	// Names is the inventory of DNS names, by zone and name.
	Names map[string]*Name `json:"names,omitempty"`
	// Moves is keyed by the workload's ObjectRef.String.
	Moves map[string]*WorkloadMove `json:"moves,omitempty"`
	// Joined lists, sorted, the members of groups that have had a Ready Node. Unjoined holds when each other one was first seen.
	Joined   []string             `json:"joined,omitempty"`
	Unjoined map[string]time.Time `json:"unjoined,omitempty"`
	// Works and Repairs are keyed by the Node's UID, and Canaries by the name of the Maintenance.
	Works    map[string]*Work     `json:"works,omitempty"`
	Repairs  map[string]*Repair   `json:"repairs,omitempty"`
	Canaries map[string]*Canaries `json:"canaries,omitempty"`
	// Returned holds, by the UID of a static machine's Node, the time of the `retire` that its uncordoning has ended.
	Returned   map[string]time.Time `json:"returned,omitempty"`
	Kubernetes *Kubernetes          `json:"kubernetes,omitempty"`
	// EtcdMembers is keyed by the member's ID.
	EtcdMembers map[string]EtcdMember `json:"etcdMembers,omitempty"`
	// Gates is keyed by world.GateKey.
	Gates map[string]*GateJobs `json:"gates,omitempty"`
}

// Clone returns a copy that shares nothing with r, and whose maps can be written.
func (r Record) Clone() Record {
	unshare(reflect.ValueOf(&r).Elem())
	r.Retirements, r.Groups, r.Owned = writable(r.Retirements), writable(r.Groups), writable(r.Owned)
	r.Roles, r.Interruptions, r.Sleeps = writable(r.Roles), writable(r.Interruptions), writable(r.Sleeps)
	r.Balancers, r.Names, r.Gates = writable(r.Balancers), writable(r.Names), writable(r.Gates)
	r.Moves, r.Unjoined, r.EtcdMembers = writable(r.Moves), writable(r.Unjoined), writable(r.EtcdMembers)
	r.Works, r.Repairs, r.Canaries, r.Returned = writable(r.Works), writable(r.Repairs), writable(r.Canaries), writable(r.Returned)
	return r
}

// Inventory returns what the record says of what we own, what we have suspended and which machines have joined: the part that no mark in the cluster or the cloud tells, and that may be a moment old.
func (r Record) Inventory() Record {
	owned := maps.Clone(r.Owned)
	maps.DeleteFunc(owned, func(_ string, group *Owned) bool { return group.ForNight })
	inventory := Record{Binding: r.Binding, Owned: owned, Roles: r.Roles, Balancers: r.Balancers, Latency: r.Latency, Endpoint: r.Endpoint, Names: r.Names, Joined: r.Joined}
	for name, g := range r.Groups {
		if g.SuspendedRebalance || g.SuspendedReplacing {
			inventory.Groups = writable(inventory.Groups)
			inventory.Groups[name] = &Group{SuspendedRebalance: g.SuspendedRebalance, SuspendedReplacing: g.SuspendedReplacing}
		}
	}
	if k := r.Kubernetes; k != nil {
		inventory.Kubernetes = &Kubernetes{ControlPlane: k.ControlPlane, Nodes: k.Nodes, Snapshot: k.Snapshot}
	}
	return inventory
}

// AsStored returns what the next writer would read, had r been stored.
func (r Record) AsStored() Record {
	stored, err := Decode[Record](Encode(r))
	if err != nil {
		panic(fmt.Sprintf("a record does not survive its own encoding: %v", err))
	}
	return stored
}

func writable[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

// Unfinished lists, sorted, the groups in which something is still to be put back.
func (r Record) Unfinished() []string {
	names := slices.Collect(maps.Keys(r.Groups))
	for _, owned := range r.Owned {
		if owned.ForNight {
			names = append(names, owned.Name)
		}
	}
	for _, sleep := range r.Sleeps {
		names = slices.AppendSeq(names, maps.Keys(sleep.Groups))
	}
	for _, claim := range r.Retirements {
		if claim.Group != "" {
			names = append(names, claim.Group)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GroupNames returns the keys of Groups, sorted.
func (r Record) GroupNames() []string { return slices.Sorted(maps.Keys(r.Groups)) }

// Equal reports whether the two would be stored alike.
func (r Record) Equal(other Record) bool { return bytes.Equal(Encode(r), Encode(other)) }

// Group returns the entry of a group, making it if need be. Compact drops unused ones.
func (r Record) Group(name string) *Group {
	if r.Groups[name] == nil {
		r.Groups[name] = &Group{}
	}
	return r.Groups[name]
}

// Compact drops the entries that hold nothing.
func (r Record) Compact() {
	for name, group := range r.Groups {
		if len(group.Tried) == 0 {
			group.Tried = nil
		}
		if len(group.Vacated) == 0 {
			group.Vacated = nil
		}
		if reflect.ValueOf(*group).IsZero() {
			delete(r.Groups, name)
		}
	}
}

// Binding ties a cluster to the source and the cloud account that manage it.
type Binding struct {
	// Cluster is the Cluster manifest's name.
	Cluster string `json:"cluster"`
	// UID is kube-system's, so that a record restored into another cluster is not obeyed there.
	UID     string `json:"uid"`
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// GKE is the cluster's name there. With it, Account is a project, and Region may be a zone.
	GKE string `json:"gke,omitempty"`
}

// Retirement is a claim on one machine. Until it is halted, it holds a slot of the budget.
type Retirement struct {
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUID,omitempty"`
	Group   string `json:"group"`
	Weight  int    `json:"weight"`
	// CloudID is what the cloud calls a controller's machine, if the cloud has it.
	CloudID string `json:"cloudID,omitempty"`
	// Stage, Reason and Why are those of the change that last asked for it.
	Stage  string       `json:"stage"`
	Reason report.Topic `json:"reason"`
	Why    string       `json:"why"`
	Since  time.Time    `json:"since"`
	// Manner and Free are the terms on which it was admitted; on other terms it must be admitted anew.
	Manner string `json:"manner"`
	Free   bool   `json:"free,omitempty"`
	// Paused is set while a pause holds a drain that cannot be undone.
	Paused bool `json:"paused,omitempty"`
	// Left lists the targets that we deregistered, to register again if the machine stays.
	Left []Target `json:"left,omitempty"`
	// Discards lists the volumes whose pods consented to their loss, since the drain takes those pods away.
	Discards []string `json:"discards,omitempty"`
	// Canary is the target that this drain puts under load. The machine is kept until that is proven.
	Canary string `json:"canary,omitempty"`
	// NeedsAutoscaler means that its pods fit only if an autoscaler adds a node. The machine is kept until they run.
	NeedsAutoscaler bool `json:"needsAutoscaler,omitempty"`
	// NeedsRelaunch means that they fit only on the machine that its group launches once it has ended.
	NeedsRelaunch bool `json:"needsRelaunch,omitempty"`
	// Signalled is when we last asked for evictions that were bound to be refused, for an operator to act on.
	Signalled time.Time `json:"signalled,omitzero"`
	// Heartbeat is when we last extended the hooks that hold it, and Deregistered when we last took it out of a target group.
	Heartbeat    time.Time `json:"heartbeat,omitzero"`
	Deregistered time.Time `json:"deregistered,omitzero"`
	// Drained is when the last pod was seen gone.
	Drained time.Time `json:"drained,omitzero"`
	// Ending is stored before the instance is terminated.
	Ending *Ending `json:"ending,omitempty"`
	// Halt is set once the machine is to stay after all.
	Halt *Halt `json:"halt,omitempty"`
	// Halts counts the attempts that ran out of time.
	Halts int `json:"halts,omitempty"`
	// Emptied means that a drain in place is over, and that its stage may be at work on the machine.
	Emptied bool `json:"emptied,omitempty"`
	// Gated means that the HealthGates were asked before it, and so are after it.
	Gated bool `json:"gated,omitempty"`
	// LeftEtcd is stored before its member is removed. The machine is of no use after that, so it ends whoever still asks.
	LeftEtcd bool `json:"leftEtcd,omitempty"`
}

// Target is a place in a load balancer's target group.
type Target struct {
	Group string `json:"group"`
	Port  int    `json:"port"`
}

// Ending records a decision to terminate.
type Ending struct {
	At time.Time `json:"at"`
	// Shrink lowers the group's size with it.
	Shrink bool `json:"shrink,omitempty"`
	// Repays means that the shrinking gives back part of the group's surge.
	Repays bool `json:"repays,omitempty"`
	// Seen is set once the instance was observed to go, and the surge adjusted for it.
	Seen bool `json:"seen,omitempty"`
	// Hooked is set once a lifecycle hook was seen to hold it.
	Hooked bool `json:"hooked,omitempty"`
	// Undrained means that someone else ended it before our drain was over.
	Undrained bool `json:"undrained,omitempty"`
}

// Halt records that a retirement was given up.
type Halt struct {
	At time.Time `json:"at"`
	// Blocker is what the drain could not get past. It is empty when the retirement was called off.
	Blocker string `json:"blocker,omitempty"`
}

// Guard is the scale-in protection that instances have around a write of their group's size.
type Guard struct {
	Instances []string `json:"instances,omitempty"`
	// At is when the write was last asked for, and Write describes it.
	At    time.Time `json:"at,omitzero"`
	Write string    `json:"write,omitempty"`
	// Reused means that a write came under the protection of an earlier one, so that seeing the protection says nothing of it.
	Reused bool `json:"reused,omitempty"`
	// Lifted is when we last asked for the protection to end.
	Lifted time.Time `json:"lifted,omitzero"`
}

// Lifting reports whether reads may show protection that is gone.
func (g *Guard) Lifting() bool { return !g.Lifted.IsZero() }

// Group is what we changed in a cloud group, and what went wrong there.
type Group struct {
	Surge    Surge     `json:"surge,omitzero"`
	Rollout  *Rollout  `json:"rollout,omitempty"`
	Handover *Handover `json:"handover,omitempty"`
	// Protected lists the instances that we protected from scale-in.
	Protected []string `json:"shielded,omitempty"`
	Guard     Guard    `json:"guard,omitzero"`
	// ZoneSizes is what each zone had before our surge, in a group that is sized by zone.
	ZoneSizes map[string]int `json:"zoneSizes,omitempty"`
	// Asked is when we last caused a launch, for as long as we wait on the group.
	Asked time.Time `json:"asked,omitzero"`
	// Withdrawn is when the provider last dropped a machine that we had asked for, until one has taken another's place.
	Withdrawn time.Time `json:"withdrawn,omitzero"`
	// SuspendedRebalance means that the suspension of zone rebalancing is ours to lift.
	SuspendedRebalance bool `json:"suspendedRebalance,omitempty"`
	// SuspendedReplacing is the same for the health checks by which it replaces instances.
	SuspendedReplacing bool `json:"suspendedReplacing,omitempty"`
	// Suspending is when we last asked for a suspension that has yet to show.
	Suspending  time.Time   `json:"suspending,omitzero"`
	Rebalancing Rebalancing `json:"evening,omitzero"`
	// JoinFailures lists the instances in a row that were given up for not joining.
	JoinFailures    []string  `json:"joinFailures,omitempty"`
	LastJoinFailure time.Time `json:"lastJoinFailure,omitzero"`
	// Tried is keyed by instance ID.
	Tried map[string]Attempt `json:"tried,omitempty"`
	// Vacated holds, for each zone with volumes in which we ended a machine, since when the group has been free to launch there again.
	Vacated map[string]time.Time `json:"vacated,omitempty"`
}

// Rebalancing is the latest replacement that was to even out a group's zones.
type Rebalancing struct {
	Instance string `json:"instance"`
	// Skew is how uneven they were before it.
	Skew int `json:"skew"`
	// At is when the instance was seen gone.
	At time.Time `json:"at,omitzero"`
}

// Surge is capacity that we added to a group and must give back. It is kept as a difference, so
// that an autoscaler may move the desired size meanwhile.
type Surge struct {
	Extra int `json:"extra,omitempty"`
	// Desired is the group's desired size as last accounted for, at Checked.
	Desired int       `json:"desired"`
	Checked time.Time `json:"checked"`
	// Began is when the surge started: later machines are replacements.
	Began time.Time `json:"began"`
	// Raise is a change of the desired size that is decided, and not yet seen.
	Raise Raise `json:"raise,omitzero"`
	// Ceiling is a change of the maximum that made room for it.
	Ceiling Ceiling `json:"ceiling,omitzero"`
}

// Raise is a change of a group's desired size. It is downwards only for a surge that could not be launched.
type Raise struct {
	From int       `json:"from"`
	To   int       `json:"to"`
	At   time.Time `json:"at"`
	// Zone is where the new machine must be, if that matters.
	Zone string `json:"zone,omitempty"`
}

// Ceiling is a group's maximum as we found it and as we set it.
type Ceiling struct {
	Original int `json:"original"`
	Raised   int `json:"raised"`
}
