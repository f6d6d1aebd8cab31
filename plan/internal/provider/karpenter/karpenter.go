// Package karpenter is the pure half of the provider of Karpenter's NodePools.
package karpenter

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

// Planner is the provider.
type Planner struct{ group.Plain }

var controller = &group.Controller{
	Name:             "Karpenter",
	Owns:             (*world.Node).OfKarpenter,
	RunsIn:           func(labels map[string]string) bool { return labels["app.kubernetes.io/name"] == "karpenter" },
	PauseAnnotation:  "karpenter.sh/do-not-disrupt",
	EndsDeletedNodes: true,
}

func (Planner) Capabilities() group.Capabilities {
	// Reads are consistent, so the lag is only for a write whose reply was lost.
	return group.Capabilities{Terminates: true, ReadLag: 5 * time.Second, KeepsReceipts: true, Controller: controller}
}

func (Planner) GroupName(_ *spec.Source, name string) string {
	return world.Qualify(spec.ProviderKarpenter, name)
}

func (Planner) Add(g *world.Group, a group.Addition) group.Write {
	if g.Sizing != world.OnDemand {
		return group.Write{Cannot: "a static NodePool launches where its template says"}
	}
	return group.Write{Op: op.LaunchFor{Group: g.Name, Instance: a.Replaces, Zone: a.Zone, Requests: a.Requests, From: g.Size, Token: a.Token}}
}

func (Planner) Suspend(*world.Group, world.Process, bool) group.Write {
	return group.Write{Cannot: "a NodePool has no process to suspend"}
}

func (Planner) Schedule(*world.Group, world.ScheduledResize, bool) group.Write {
	return group.Write{Cannot: "Karpenter resizes nothing at a set time"}
}
