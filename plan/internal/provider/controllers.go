package provider

import (
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

// Controller is a provider that needs no cloud account, since its groups are Kubernetes objects.
type Controller interface {
	group.Planner
	// GroupName returns the name of the group behind a NodeGroup's existing.name.
	GroupName(source *spec.Source, name string) string
}

// WithControllers is a cloud with further providers beside its own.
type WithControllers struct {
	Cloud
	Controllers map[spec.Provider]Controller
}

func (c WithControllers) Provider(manifest *spec.NodeGroupSpec, g *world.Group) group.Planner {
	var name spec.Provider
	if manifest != nil {
		name = manifest.Provider
	} else if g != nil {
		name, _ = world.ControllerOf(g.Name)
	}
	if controller := c.Controllers[name]; controller != nil {
		return controller
	}
	return c.Cloud.Provider(manifest, g)
}

func (c WithControllers) Entry(source *spec.Source, name string, manifest *spec.NodeGroupSpec) state.Owned {
	if controller := c.Controllers[manifest.Provider]; controller != nil {
		return state.Owned{Manifest: name, Name: controller.GroupName(source, manifest.Existing.Name)}
	}
	return c.Cloud.Entry(source, name, manifest)
}
