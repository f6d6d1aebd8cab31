package snapshot

import (
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/spec"
)

// Controller describes the provider of that name. It is nil for one of the cloud's.
func (s *Snapshot) Controller(name spec.Provider) *group.Controller {
	return s.Cloud.Provider(&spec.NodeGroupSpec{Provider: name}, nil).Capabilities().Controller
}

// awaitsController reports whether the Node is of a controller that could not be read.
func (s *Snapshot) awaitsController(node *world.Node) bool {
	for name := range s.World.Cloud.Controllers {
		if s.World.Cloud.ReadOf(name).Unknown() && s.Controller(name).Owns(node) {
			return true
		}
	}
	return false
}

// ReadOf returns the Read that covers a pool's group.
func (s *Snapshot) ReadOf(pool *Pool) world.Read {
	switch {
	case pool.Spec == nil:
		return s.World.Cloud.Read
	case pool.Spec.Provider == spec.ProviderStatic:
		return world.Observed()
	}
	return s.World.Cloud.ReadOf(pool.Spec.Provider)
}

// RunsController reports whether pods with those labels are of a controller that some pool cannot be worked on without.
func (s *Snapshot) RunsController(labels map[string]string) bool {
	for name := range s.World.Cloud.Controllers {
		if s.Controller(name).RunsIn(labels) {
			return true
		}
	}
	return false
}

// Released reports whether the pool is a controller's that no NodeGroup names any more. It is known only until our work there is undone.
func (p *Pool) Released() bool { return p != nil && p.Spec == nil && p.Can.Controller != nil }

// CloudInstance is the machine as the cloud's own services know it, or nil.
func (m *Machine) CloudInstance() *world.Instance {
	if m.Instance == nil || world.InCloud(m.Instance.ID) {
		return m.Instance
	}
	if m.underlying != nil && m.underlying.Phase == world.Unlisted {
		return nil
	}
	return m.underlying
}

// NodePoolName is the name by which a Turndown's karpenterNodePools would refer to the pool, or empty.
func (p *Pool) NodePoolName() string {
	if p.Spec != nil && p.Spec.Provider == spec.ProviderKarpenter {
		return p.Spec.Existing.Name
	}
	if p.Group != nil {
		if controller, name := world.ControllerOf(p.Group.Name); controller == spec.ProviderKarpenter {
			return name
		}
	}
	return ""
}
