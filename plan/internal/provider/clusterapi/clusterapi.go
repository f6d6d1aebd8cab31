// Package clusterapi is the pure half of the provider of Cluster API's MachineDeployments.
package clusterapi

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/clusterapi"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

// Planner is the provider.
type Planner struct{ group.Plain }

var controller = &group.Controller{
	Name:   "Cluster API",
	Owns:   func(node *world.Node) bool { return node.Annotations[clusterapi.MachineAnnotation] != "" },
	RunsIn: func(labels map[string]string) bool { return labels["cluster.x-k8s.io/provider"] != "" },
}

func (Planner) Capabilities() group.Capabilities {
	// Reads are consistent, so the lag is only for a write whose reply was lost.
	return group.Capabilities{Terminates: true, ReadLag: 5 * time.Second, KeepsReceipts: true, Controller: controller, Processes: group.Processes{Launch: clusterapi.Reconciling}}
}

func (Planner) GroupName(source *spec.Source, name string) string {
	cluster := source.Cluster.Spec.ClusterAPI
	return clusterapi.Ref{Namespace: cluster.Namespace, Cluster: cluster.ClusterName, Name: name}.GroupName()
}

func (Planner) Add(*world.Group, group.Addition) group.Write {
	return group.Write{Cannot: "a MachineDeployment launches where its template says"}
}

func (Planner) Schedule(*world.Group, world.ScheduledResize, bool) group.Write {
	return group.Write{Cannot: "Cluster API resizes nothing at a set time"}
}
