// Package gke holds the facts and the writes that only GKE has.
package gke

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
)

// CloudName is how plans name the cloud.
const CloudName = "Google Cloud"

// InstanceAnnotation holds, on a Node, the ID of the VM that registered it. A VM that is recreated keeps its name, but not that.
const InstanceAnnotation = "container.googleapis.com/instance_id"

// Query is what the planner asks beyond groups.
type Query struct {
	// Machines holds the MachineID of every Node, sorted.
	Machines []string
	// WakeAccount is the service account for Cloud Scheduler's jobs, if the source has both that and a Turndown.
	WakeAccount string
}

// Equal reports whether the two ask for the same.
func (q Query) Equal(other world.DetailQuery) bool {
	o, same := other.(Query)
	return same && q.WakeAccount == o.WakeAccount && slices.Equal(q.Machines, o.Machines)
}

// Facts is what is known beyond groups.
type Facts struct {
	// CreatesPools means that GKE makes new node pools for pods that wait.
	CreatesPools bool
	// States holds that of each pool that is not simply running.
	States map[string]PoolState
}

// CloudName implements world.Details.
func (*Facts) CloudName() string { return CloudName }

// Of returns the facts in a reading. They are empty unless it is a known one of GKE.
func Of(cloud *world.Cloud) *Facts {
	if facts, ok := cloud.Details.(*Facts); ok {
		return facts
	}
	return &Facts{}
}

// PoolState is what GKE is doing with a pool as a whole.
type PoolState string

// The states of a pool.
const (
	Creating PoolState = "creating"
	Deleting PoolState = "deleting"
	Failed   PoolState = "failed"
)

// VM is a name that one virtual machine after another may have.
type VM struct{ Project, Zone, Name string }

// ID is that of the machine which is the VM with that number.
func (vm VM) ID(number uint64) string {
	return fmt.Sprintf("%s/%s/%s@%d", vm.Project, vm.Zone, vm.Name, number)
}

// SincePrefix starts the incarnation of a Node that does not name its VM's ID yet. The time of its creation follows, in Unix seconds.
const SincePrefix = "since-"

// MachineID identifies the machine of a Node. It is empty for one that is not in Google Cloud.
func MachineID(node *world.Node) string {
	path, inGoogle := strings.CutPrefix(node.ProviderID, "gce://")
	if !inGoogle || strings.Count(path, "/") != 2 {
		return ""
	}
	if number := node.Annotations[InstanceAnnotation]; number != "" {
		return path + "@" + number
	}
	return fmt.Sprint(path, "@", SincePrefix, node.CreatedAt.Unix())
}

// SplitID takes apart what MachineID or VM.ID returned.
func SplitID(id string) (vm VM, incarnation string) {
	path, incarnation, _ := strings.Cut(id, "@")
	vm.Project, path, _ = strings.Cut(path, "/")
	vm.Zone, vm.Name, _ = strings.Cut(path, "/")
	return vm, incarnation
}
