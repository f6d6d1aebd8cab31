package state

import (
	"slices"
	"strings"
	"time"
)

// Owned is a group in our inventory. It is stored before the group is created, and only what it
// lists is ever deleted or undone.
type Owned struct {
	// Manifest is the NodeGroup's name, and Name the group's in the cloud or, with Cluster, in that managed control plane.
	Manifest string `json:"manifest"`
	Name     string `json:"name"`
	Cluster  string `json:"cluster,omitempty"`
	Template string `json:"template"`
	Role     string `json:"role,omitempty"`
	// Delete is the deletionPolicy as last seen in the source.
	Delete bool `json:"delete,omitempty"`
	// ForNight marks the group of a Turndown's host, which no guard, window or `uninstall` keeps from being deleted.
	ForNight bool `json:"host,omitempty"`
	// Deleting is set once its deletion has passed the guard against mass deletion.
	Deleting bool `json:"deleting,omitempty"`
	// Busy is since when the cloud has been creating, changing or deleting it.
	Busy time.Time `json:"busy,omitzero"`
	// Matched is the digest of the manifest when the group last matched it. A difference under the same digest is drift.
	Matched string `json:"matched,omitempty"`

	Parts  Parts  `json:"parts,omitzero"`
	Image  Pin    `json:"image,omitzero"`
	Advice Advice `json:"advice,omitzero"`
	// Applied is what the group was last seen to launch, and Good the last build whose nodes were healthy.
	Applied *Build `json:"applied,omitempty"`
	Good    *Build `json:"good,omitempty"`
	// Bad is the build that the source asks for, if that failed and was rolled back.
	Bad *Failure `json:"bad,omitempty"`
}

// Key is the entry's place in the inventory.
func (o Owned) Key() string { return strings.TrimPrefix(o.Cluster+"/"+o.Name, "/") }

// Parts names what we have put on a group, to take off again when the manifest drops it.
type Parts struct {
	Tags      []string `json:"tags,omitempty"`
	Hooks     []string `json:"hooks,omitempty"`
	Suspended []string `json:"suspended,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	// Taints are written key:effect.
	Taints   []string `json:"taints,omitempty"`
	WarmPool bool     `json:"warmPool,omitempty"`
}

// Pin is the value at which an image's parameter is held.
type Pin struct {
	Parameter string `json:"parameter"`
	Value     string `json:"value"`
}

// Advice is the last spot recommendation that was followed.
type Advice struct {
	At    time.Time `json:"at"`
	Spot  bool      `json:"spot"`
	Price string    `json:"price,omitempty"`
}

// Build is a template as resolved, and where the cloud keeps it.
type Build struct {
	Fingerprint string `json:"fingerprint"`
	// Fields holds each setting as a plan shows it, with user data only as a digest.
	Fields map[string]string `json:"fields"`
	Launch Launch            `json:"launch"`
	// Tuning is what the latency profile added.
	Tuning KubeletTuning `json:"tuning,omitzero"`
}

// Launch is what a group starts machines from.
type Launch struct {
	Template string `json:"template"`
	// Version is a number, or an alias exactly as the group holds it.
	Version string `json:"version"`
	// InstanceTypes are in order of preference.
	InstanceTypes []string `json:"instanceTypes"`
	SpotPercent   int      `json:"spotPercent,omitempty"`
	OnDemandBase  int      `json:"onDemandBase,omitempty"`
	MaxPrice      string   `json:"maxPrice,omitempty"`
}

// Equal reports whether the two start the same machines.
func (l Launch) Equal(other Launch) bool {
	return l.Template == other.Template && l.Version == other.Version && slices.Equal(l.InstanceTypes, other.InstanceTypes) &&
		l.SpotPercent == other.SpotPercent && l.OnDemandBase == other.OnDemandBase && l.MaxPrice == other.MaxPrice
}

// Admission is the way in which we let a role's nodes join.
type Admission string

// The ways of admitting a role.
const (
	ByAccessEntry Admission = "access entry"
	ByRoleMap     Admission = "aws-auth"
)
