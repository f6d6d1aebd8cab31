// Package clusterapi holds the names that both halves of the Cluster API provider use.
package clusterapi

import (
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// The annotations that Cluster API puts on a Node.
const (
	MachineAnnotation   = "cluster.x-k8s.io/machine"
	ClusterAnnotation   = "cluster.x-k8s.io/cluster-name"
	NamespaceAnnotation = "cluster.x-k8s.io/cluster-namespace"
)

// Reconciling is the process that a pause of the MachineDeployment, or of its Cluster, switches off.
const Reconciling world.Process = "reconciling"

// Ref locates a MachineDeployment in the management cluster.
type Ref struct{ Namespace, Cluster, Name string }

// GroupName is what the planner knows the MachineDeployment by.
func (r Ref) GroupName() string {
	return world.Qualify(spec.ProviderClusterAPI, r.Namespace+"/"+r.Cluster+"/"+r.Name)
}

// RefOf undoes GroupName.
func RefOf(group string) (ref Ref) {
	_, rest := world.ControllerOf(group)
	ref.Namespace, rest, _ = strings.Cut(rest, "/")
	ref.Cluster, ref.Name, _ = strings.Cut(rest, "/")
	return ref
}
