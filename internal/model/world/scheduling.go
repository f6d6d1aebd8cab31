package world

import "time"

// Resources is an amount of what pods request.
type Resources struct {
	MilliCPU, Memory, Pods int64
	// Other holds the rest, such as GPUs, by name.
	Other map[string]int64
}

// Needs is what a pod asks of a node. The pods of one owner usually share one.
type Needs struct {
	Requests Resources
	// Placement is shared by the pods that have the same rules. It is nil for a pod that is part of its node.
	Placement *Placement
	Claims    []Mount
	// HostPaths are the directories of the node in which it may keep data.
	HostPaths []Mount
	// EmptyDirs names those of its volumes that are scratch on the node's disk.
	EmptyDirs []string
	Grace     time.Duration
	// Unmodelled names its further constraints.
	Unmodelled []string
}

// TopologySpread is the unmodelled constraint under which even a cordoned node affects where a pod may run.
const TopologySpread = "topology spread"

// Mount is a volume of a pod.
type Mount struct {
	// Source is the name of a claim, or a path on the node.
	Source string
	// Discard means that the pod consents to its loss.
	Discard bool
	// Ephemeral claims are made afresh for each pod.
	Ephemeral bool
}

// DiscardAnnotation on a pod or a claim consents to the loss of what only its node holds.
const DiscardAnnotation = "nodetide.dev/discard"

// ClaimRef names a PersistentVolumeClaim.
type ClaimRef struct{ Namespace, Name string }

func (r ClaimRef) String() string { return r.Namespace + "/" + r.Name }

// Volumes holds the bound PersistentVolumes.
type Volumes struct {
	Read    Read
	ByClaim map[ClaimRef]*Volume
	// Confined lists those that have a node affinity, by name.
	Confined []*Volume
}

// Of returns the volume behind one of a pod's claims, or nil.
func (v *Volumes) Of(pod *Pod, claim Mount) *Volume {
	return v.ByClaim[ClaimRef{Namespace: pod.Namespace, Name: claim.Source}]
}

// Volume is a PersistentVolume with what its claim says.
type Volume struct {
	Name  string
	Claim ClaimRef
	// Local volumes are a path on a node's own disk.
	Local bool
	// Reach is nil without a node affinity. It has only RunsOn, and is shared by the volumes that have the same affinity.
	Reach *Placement
	// Zonal means that the affinity names only what a node shares with its zone.
	Zonal bool
	// Only a node whose label HostKey has one of Hosts can reach it. The key is empty if the affinity has no such label.
	HostKey string
	Hosts   []string
	// Exclusive claims can be mounted on one node at a time.
	Exclusive bool
	// Discard means that the claim consents to its loss, or is ephemeral.
	Discard bool
}
