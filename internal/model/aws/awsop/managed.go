package awsop

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// The ops in this file follow the rules of owned.go. They are done once the service has accepted
// them, and stale while it is busy with another.

// ManagedRef names a managed node group that we own.
type ManagedRef struct{ Cluster, Name, Owner string }

func (ManagedRef) OnCloud() {}

// Target is the same for every op on the group.
func (r ManagedRef) Target() string { return "managed/" + r.Name }

// CreateManaged creates a managed node group. Tags hold its world.OwnerTag.
type CreateManaged struct {
	ManagedRef
	Size   world.Size
	Fixed  awsworld.ManagedFixed
	Image  awsworld.ManagedImage
	Labels map[string]string
	Taints []spec.Taint
	Tags   map[string]string
	// MaxUnavailable is how many nodes the service takes out at once when it rolls the group.
	MaxUnavailable int
}

func (o CreateManaged) String() string { return "create managed node group " + o.Name }

// ConfigureManaged changes a managed node group in place. What is nil or empty stays as it is.
type ConfigureManaged struct {
	ManagedRef
	// Size never lowers the desired size of the group behind it, which would end nodes undrained: it is then stale.
	Size           *world.Size
	Labels         op.MapEdit
	SetTaints      []spec.Taint
	RemoveTaints   []spec.Taint
	MaxUnavailable int
}

func (o ConfigureManaged) String() string { return "configure managed node group " + o.Name }

// RollManaged has the service replace a managed node group's machines, never by force. Where Image
// pins no Version, the group keeps the Kubernetes version that it has.
type RollManaged struct {
	ManagedRef
	Image awsworld.ManagedImage
	// Token is the same for repeats of one attempt.
	Token string
}

func (o RollManaged) String() string {
	return fmt.Sprintf("start the update of managed node group %s to version %d of its template", o.Name, o.Image.TemplateVersion)
}

// DeleteManaged deletes a managed node group. It is stale while the group has instances.
type DeleteManaged struct{ ManagedRef }

func (o DeleteManaged) String() string { return "delete managed node group " + o.Name }
