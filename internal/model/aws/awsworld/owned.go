package awsworld

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// OwnedQuery asks about what nodetide creates, or once did. Its lists are sorted.
type OwnedQuery struct {
	// Cluster is the name of the managed control plane, if there is one.
	Cluster string
	// Groups and Templates are names. The groups are among those of CloudQuery.Groups.
	Groups    []string
	Templates []string
	// Managed holds the names of managed node groups of Cluster.
	Managed []string
	// Parameters are the paths of parameters that hold an image.
	Parameters []string
	// Profiles are instance profiles, by name or ARN, whose roles must be able to join Cluster.
	Profiles []string
	// Roles are further roles that must, or that we once let in.
	Roles []string
}

// Equal reports whether the two ask for the same.
func (q OwnedQuery) Equal(other OwnedQuery) bool {
	return q.Cluster == other.Cluster && slices.Equal(q.Groups, other.Groups) && slices.Equal(q.Templates, other.Templates) &&
		slices.Equal(q.Managed, other.Managed) && slices.Equal(q.Parameters, other.Parameters) &&
		slices.Equal(q.Profiles, other.Profiles) && slices.Equal(q.Roles, other.Roles)
}

// Owned answers an OwnedQuery. What was asked for and has no entry does not exist.
type Owned struct {
	Read world.Read
	// Settings, Templates and Managed are keyed by name.
	Settings  map[string]*Settings
	Templates map[string]*Template
	Managed   map[string]*Managed
	// Parameters holds each parameter's value by its path.
	Parameters map[string]string
	// Roles holds the role of each instance profile.
	Roles map[string]string
	// ClusterFirewall is the security group that the managed control plane admits, and Trust a digest of its certificate authorities.
	ClusterFirewall, Trust string
	// Version is the Kubernetes version of the managed control plane, such as 1.34.
	Version string
	// AccessEntries is false where the control plane admits nodes only through its aws-auth ConfigMap.
	AccessEntries bool
	// Access is keyed by role, for the query's roles and those of its profiles.
	Access map[string]Access
}

// Access is a role's entry in a managed control plane.
type Access struct {
	// Owner is the value of its OwnerTag.
	Owner string
	// ForNodes is false for an entry of a type with which no node can join.
	ForNodes bool
}

// Template is a launch template.
type Template struct {
	ID string
	// Owner is the value of its OwnerTag.
	Owner string
	// Versions are those that nodetide made, in order.
	Versions []TemplateVersion
}

// TemplateVersion is one version of a Template.
type TemplateVersion struct {
	Number      int
	Fingerprint string
	Edition
	// Untrusting means that its machines would not trust every certificate authority that the control plane now has.
	Untrusting bool
	// DefaultFirewall means that it names no security group, so that its machines get the network's default one.
	DefaultFirewall bool
}

// Edition is what may differ between versions of one fingerprint: what is no reason to replace a machine.
type Edition struct {
	// Tags go on the instances and their volumes.
	Tags map[string]string
	// Warm is the state in which its machines can wait in a warm pool, with no kubelet. Stopped covers running too.
	Warm spec.WarmPoolState
}

// Equal reports whether the two are the same.
func (e Edition) Equal(other Edition) bool {
	return e.Warm == other.Warm && maps.Equal(e.Tags, other.Tags)
}

// Find returns the first version that matches, or a zero one. The Template may be nil.
func (t *Template) Find(matches func(TemplateVersion) bool) TemplateVersion {
	if t != nil {
		if at := slices.IndexFunc(t.Versions, matches); at >= 0 {
			return t.Versions[at]
		}
	}
	return TemplateVersion{}
}

// Has reports whether a version has that fingerprint and edition.
func (t *Template) Has(fingerprint string, edition Edition) bool {
	return t.Find(func(v TemplateVersion) bool { return v.Fingerprint == fingerprint && v.Equal(edition) }).Number > 0
}

// Settings is what a group has besides what Group tells. Whatever an op wrote reads back equal.
type Settings struct {
	Launch state.Launch
	// Subnets are sorted.
	Subnets []string
	// Hooks are sorted by name.
	Hooks    []spec.LifecycleHook
	WarmPool *spec.WarmPool
	// WarmBehind means that the warm pool holds instances of an earlier template.
	WarmBehind bool
	// Deleting is set once the group's deletion has begun; WarmPoolDeleting likewise for its warm pool.
	Deleting         bool
	WarmPoolDeleting bool
}

// ManagedStatus is what a managed node group is doing.
type ManagedStatus string

// What a managed node group can be doing.
const (
	ManagedCreating ManagedStatus = "creating"
	// ManagedActive includes a degraded group, which has a Problem.
	ManagedActive       ManagedStatus = "active"
	ManagedUpdating     ManagedStatus = "updating"
	ManagedDeleting     ManagedStatus = "deleting"
	ManagedCreateFailed ManagedStatus = "failed to create"
	ManagedDeleteFailed ManagedStatus = "failed to delete"
)

// Managed is a managed node group, as its service describes it.
type Managed struct {
	Status ManagedStatus
	// Problem lists its health issues.
	Problem string
	// Size may lag that of the Group behind it.
	Size world.Size
	Tags map[string]string
	ManagedFixed
	ManagedImage
	Labels map[string]string
	// Taints are sorted by key and effect.
	Taints []spec.Taint
	// MaxUnavailable is how many nodes the service takes out at once. It is 0 if set as a percentage.
	MaxUnavailable int
	// Update is the newest update of its image, or nil.
	Update *ManagedUpdate
}

// ManagedFixed is what cannot change in a managed node group. Its lists are sorted.
type ManagedFixed struct {
	InstanceTypes []string
	Subnets       []string
	NodeRole      string
	// AMIType is empty in an op that leaves it to the service.
	AMIType string
	Spot    bool
}

// ManagedImage is what a managed node group's machines run. Changing it makes the service roll them.
type ManagedImage struct {
	Template        string
	TemplateVersion int
	// Version and ReleaseVersion are empty in an op that does not pin them.
	Version        string
	ReleaseVersion string
}

// ManagedUpdate is one asynchronous update.
type ManagedUpdate struct {
	ID      string
	Running bool
	// Failure is empty unless it failed or was cancelled.
	Failure string
}
