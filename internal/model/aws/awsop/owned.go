package awsop

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// The ops in this file manage what nodetide owns. Each is safe to repeat: creating what we have
// created, and deleting what is gone, are done. One that would change or delete a group, template or
// access entry whose world.OwnerTag is not Owner is rejected. For a minute after one is done, the
// same op is stale while reads do not show it yet.

// AddTemplateVersion adds a version with a fingerprint to a launch template, creating the template if need be.
type AddTemplateVersion struct {
	Name        string
	Owner       string
	Fingerprint string
	// Template's Image is resolved. It may be empty for a managed node group.
	Template spec.Template
	// Tuning holds the latency profile's kubelet timings, which only AL2023 can take.
	Tuning state.KubeletTuning
	// Cluster is the managed control plane that the machines join, if there is one.
	Cluster string
	// Managed means that the version is for a managed node group, which supplies the instance profile
	// and types and, unless there is an Image, the image and its bootstrap.
	Managed bool
	awsworld.Edition
	// Renews, in place of a Template, is the version to copy, with the control plane's present certificate authorities.
	Renews int
}

func (AddTemplateVersion) OnCloud()         {}
func (o AddTemplateVersion) Target() string { return "template/" + o.Name }
func (o AddTemplateVersion) String() string {
	return fmt.Sprintf("add version %s to launch template %s", o.Fingerprint, o.Name)
}

// DeleteTemplate deletes a launch template.
type DeleteTemplate struct{ Name, Owner string }

func (DeleteTemplate) OnCloud()         {}
func (o DeleteTemplate) Target() string { return "template/" + o.Name }
func (o DeleteTemplate) String() string { return "delete launch template " + o.Name }

// CreateGroup creates a group. Tags hold its world.OwnerTag, and all tags pass on to new instances.
type CreateGroup struct {
	Name    string
	Size    world.Size
	Launch  state.Launch
	Subnets []string
	Tags    map[string]string
	Hooks   []spec.LifecycleHook
}

func (CreateGroup) OnCloud()         {}
func (o CreateGroup) Target() string { return op.GroupTarget(o.Name) }
func (o CreateGroup) String() string { return "create group " + o.Name }

// UpdateGroup sets those of a group's settings that are not nil. It replaces no machine, but after a
// change of the spot share the group itself replaces those that are not protected, undrained.
type UpdateGroup struct {
	Name, Owner string
	Launch      *state.Launch
	Subnets     []string
}

func (UpdateGroup) OnCloud()         {}
func (o UpdateGroup) Target() string { return op.GroupTarget(o.Name) }
func (o UpdateGroup) String() string {
	if o.Launch != nil {
		return fmt.Sprintf("point group %s at version %s of its template", o.Name, o.Launch.Version)
	}
	return "set the subnets of group " + o.Name
}

// TagGroup edits the tags of a group or, with Cluster, of a managed node group.
type TagGroup struct {
	Name, Owner string
	Cluster     string
	Tags        op.MapEdit
}

func (TagGroup) OnCloud()         {}
func (o TagGroup) Target() string { return "tags/" + o.Name }
func (o TagGroup) String() string { return "edit the tags of group " + o.Name }

// SetHook creates or updates a lifecycle hook of a group or, with no Hook, deletes it.
type SetHook struct {
	Group, Owner string
	Name         string
	Hook         *spec.LifecycleHook
}

func (SetHook) OnCloud()         {}
func (o SetHook) Target() string { return "hook/" + o.Group + "/" + o.Name }
func (o SetHook) String() string {
	return fmt.Sprintf("%s lifecycle hook %s of group %s", setOrDelete(o.Hook != nil), o.Name, o.Group)
}

// SetWarmPool creates or updates a group's warm pool or, with no Pool, deletes it and its instances.
type SetWarmPool struct {
	Group, Owner string
	Pool         *spec.WarmPool
}

func (SetWarmPool) OnCloud()         {}
func (o SetWarmPool) Target() string { return "warm-pool/" + o.Group }
func (o SetWarmPool) String() string {
	return fmt.Sprintf("%s the warm pool of group %s", setOrDelete(o.Pool != nil), o.Group)
}

// DeleteGroup deletes a group, never by force. It is stale while the group has instances.
type DeleteGroup struct{ Name, Owner string }

func (DeleteGroup) OnCloud()         {}
func (o DeleteGroup) Target() string { return op.GroupTarget(o.Name) }
func (o DeleteGroup) String() string { return "delete group " + o.Name }

// SetAccess gives a node role its access entry in a managed control plane, or deletes that.
type SetAccess struct {
	Cluster, Role, Owner string
	Present              bool
}

func (SetAccess) OnCloud()         {}
func (o SetAccess) Target() string { return "access/" + o.Role }
func (o SetAccess) String() string {
	return fmt.Sprintf("%s the access entry of role %s", setOrDelete(o.Present), o.Role)
}

func setOrDelete(set bool) string {
	if set {
		return "set"
	}
	return "delete"
}

// MapRole adds a node role's line to the aws-auth ConfigMap, or removes it, leaving the other lines as they are.
type MapRole struct {
	Role    string
	Present bool
}

func (MapRole) OnCluster()     {}
func (MapRole) Target() string { return "aws-auth" }
func (o MapRole) String() string {
	return fmt.Sprintf("%s the aws-auth line of role %s", setOrDelete(o.Present), o.Role)
}
