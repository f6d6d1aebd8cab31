package gke

import (
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// MarkPool is op.MarkGroup for a pool. With a value, it also notes the size that each zone is to wake to.
type MarkPool struct {
	op.MarkGroup
	ZoneSizes map[string]int
}

// CreatePool makes a pool of one node, which has the identity, the network and the hardening of another pool's. It is stale if there is one of that name.
type CreatePool struct {
	Name, Like  string
	MachineType string
	Labels      map[string]string
	Taints      []world.Taint
	// Owner and Night are the values of world.OwnerTag and state.NightTag.
	Owner, Night string
}

func (CreatePool) OnCloud()         {}
func (o CreatePool) Target() string { return op.GroupTarget(o.Name) }
func (o CreatePool) String() string { return "create node pool " + o.Name }

// DeletePool deletes a pool. It is stale unless that is empty and has that owner, since GKE would drain it without regard to any budget.
type DeletePool struct{ Name, Owner string }

func (DeletePool) OnCloud()         {}
func (o DeletePool) Target() string { return op.GroupTarget(o.Name) }
func (o DeletePool) String() string { return "delete node pool " + o.Name }
