package state

import (
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Sleep is one Turndown's night, from the first change until everything is back.
type Sleep struct {
	Since time.Time `json:"since"`
	// Until is when waking is to start, for a writer that has no source. It is zero if that is not known.
	Until time.Time `json:"until,omitzero"`
	// Terms holds the settings that cannot change without waking. It is empty for a night that was recovered from its marks.
	Terms    string `json:"terms"`
	Strategy string `json:"strategy"`
	// Groups is keyed by the group's name in the cloud.
	Groups map[string]*SleepingGroup `json:"groups,omitempty"`
	// Workloads is keyed by ObjectRef.String.
	Workloads map[string]*SleepingWorkload `json:"workloads,omitempty"`
	// NodePools holds each Karpenter NodePool's limits as JSON, which is empty if it had none.
	NodePools map[string]string `json:"nodePools,omitempty"`
	// Discards lists the volumes whose pods consented to their loss, since the night takes those pods away.
	Discards []string `json:"discards,omitempty"`
	// Tolerating lists the workloads that we gave the control plane's toleration.
	Tolerating []ObjectRef `json:"tolerating,omitempty"`
	// NightNode is the instance that we borrowed, and HostGroup the group that we asked for in its place.
	NightNode  string      `json:"host,omitempty"`
	NightGroup *NightGroup `json:"hostGroup,omitempty"`
	// FoundNightGroups names the host groups that it has from under another name, or from a record that was lost.
	FoundNightGroups []string `json:"foundHosts,omitempty"`
	// NightGroupFailed means that the group did not come up, so a host is borrowed after all.
	NightGroupFailed bool `json:"hostFailed,omitempty"`
	// Down is set once every node that goes is gone.
	Down bool `json:"down,omitempty"`
	// Waking is when the wake-up began, and Woken when everything had been put back.
	Waking time.Time `json:"waking,omitzero"`
	Woken  time.Time `json:"woken,omitzero"`
}

// MayStrand reports whether the named Turndown or, with no name, any, may yet leave the daemon without a node.
func (r Record) MayStrand(turndown string) bool {
	for name, sleep := range r.Sleeps {
		for _, group := range sleep.Groups {
			if (turndown == "" || turndown == name) && sleep.Strategy == string(spec.TurndownZero) && !group.Restored {
				return true
			}
		}
	}
	return false
}

// SleepingGroup is a group's size as we found it.
type SleepingGroup struct {
	Min     int `json:"min"`
	Max     int `json:"max"`
	Desired int `json:"desired"`
	// Surge is the one that it had besides, which a sleep that is cut short hands back.
	Surge Surge `json:"surge,omitzero"`
	// Scheduling is when a scheduled action was last asked for, until it is read back.
	Scheduling time.Time `json:"arming,omitzero"`
	Restored   bool      `json:"restored,omitempty"`
	// OnDemand and Spot count the machines that it ran, by type, for the saving.
	OnDemand map[string]int `json:"onDemand,omitempty"`
	Spot     map[string]int `json:"spot,omitempty"`
}

// SleepingWorkload is a workload as we found it.
type SleepingWorkload struct {
	Ref        ObjectRef `json:"ref"`
	UID        string    `json:"uid"`
	Generation int64     `json:"generation"`
	Replicas   int       `json:"replicas,omitempty"`
	Ready      int       `json:"ready,omitempty"`
	// Edited means that it is ours to scale down and up. Otherwise only its pods are deleted.
	Edited bool `json:"edited,omitempty"`
	// Undone means that someone has overruled our edit for the night. The morning is still owed.
	Undone bool `json:"undone,omitempty"`
	// Restoring is set once we have set out to scale it up from Generation.
	Restoring bool `json:"restoring,omitempty"`
}

// NightGroup says how to make a host's group from another.
type NightGroup struct {
	From string `json:"from"`
	// Provider is set where From is another tool's group, which that provider copies.
	Provider     spec.Provider     `json:"provider,omitempty"`
	Image        string            `json:"image,omitempty"`
	InstanceType string            `json:"instanceType"`
	Labels       map[string]string `json:"labels,omitempty"`
}

// Copies reports whether the group can be made, given the manifest of From, which may be nil.
func (g *NightGroup) Copies(from *spec.NodeGroupSpec) bool {
	return g.Provider != "" || (from != nil && from.Owned())
}

// Force overrides the schedule of one Turndown or, with none named, of all.
type Force struct {
	Request
	Turndown string    `json:"turndown,omitempty"`
	Asleep   bool      `json:"asleep,omitempty"`
	Until    time.Time `json:"until"`
}

// Summary is the override's line in a plan.
func (f Force) Summary() string {
	text := "awake"
	if f.Asleep {
		text = "asleep"
	}
	if f.Turndown != "" {
		text = "Turndown " + f.Turndown + " " + text
	}
	return text + " until " + f.Until.UTC().Format(time.RFC3339) + ", " + f.Describe()
}
