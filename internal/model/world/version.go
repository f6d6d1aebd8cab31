package world

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// MinorOf returns 34 for a version such as v1.34.3-eks-1a2b, and 0 for what is no version.
func MinorOf(text string) int {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return 0
	}
	return int(parsed.Minor())
}

// MinorVersion returns 1.34 for 34.
func MinorVersion(minor int) string { return fmt.Sprint("1.", minor) }

// ReleaseOf returns 1.34.3 for that same version, and nothing for what is no version.
func ReleaseOf(text string) string {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// DeprecatedAPI is one that something has called.
type DeprecatedAPI struct {
	// Name is its resource, version and group, joined by dots.
	Name string
	// RemovedIn is a minor version, or 0 if none is set.
	RemovedIn int
	// Callers are user agents, where those are known.
	Callers []string
}

// DeprecatedAPIs is what one API server has been asked for since it started.
type DeprecatedAPIs struct {
	Read Read
	APIs []DeprecatedAPI
}

// KubeletSettings holds those that are set in a KubeletConfiguration, by their path.
type KubeletSettings map[string]string

// HostControlPlane is what runs on a control node of kubeadm's.
type HostControlPlane struct {
	// Version is the release that its API server answers with, or empty. Ready means that it passes its own /readyz.
	Version string
	Ready   bool
	Etcd    Etcd
	// Expiries holds when each of kubeadm's certificates ends, by file name.
	Expiries map[string]time.Time
}

// Etcd is the cluster's members, as one machine sees them. Read is absent on one that runs none.
type Etcd struct {
	Read    Read
	Members []EtcdMember
}

// EtcdMember is one of them.
type EtcdMember struct {
	// ID is in hexadecimal, as etcdctl takes it. Name and ClientURL are empty until it has started.
	ID, Name, ClientURL string
	// Host is that of its peer URL.
	Host string
	// Healthy means that it answers, has a leader and raises no alarm.
	Learner, Leader, Healthy bool
	Version                  string
}

func (m EtcdMember) String() string {
	if m.Name == "" {
		return m.ID
	}
	return m.Name
}

// HostUpgrade is what would stand in the way of `kubeadm upgrade` on a node, or be lost to it.
type HostUpgrade struct {
	// Problem is why some of it could not be read.
	Problem    string
	Deprecated []DeprecatedAPI
	// Edits names what differs in the static pods from what kubeadm would write, such as kube-apiserver.audit-log-path.
	Edits   []string
	Kubelet KubeletSettings
}

// ControlPlaneQuery asks about a control plane that the cloud runs, and about the version that it is to have.
type ControlPlaneQuery struct{ Cluster, Target string }

// ManagedControlPlane answers it.
type ManagedControlPlane struct {
	Read    Read
	Version string
	// Busy means that the cloud is changing it, in whatever way.
	Busy bool
	// Update is the latest change of its version, and Upgraded when the one that brought it up to Version began.
	Update   VersionUpdate
	Upgraded time.Time
	// Support holds the versions that the cloud offers.
	Support map[string]Support
	// Addons are sorted by name.
	Addons []Addon
	// Deprecated and Insights are the cloud's own objections to the target. They are read only while that is another version.
	Deprecated []DeprecatedAPI
	Insights   []Insight
}

// VersionUpdate is one asynchronous change of a control plane's version.
type VersionUpdate struct {
	ID, To  string
	Running bool
	// Failure is empty unless it failed or was cancelled.
	Failure string
}

// Support says when a version's usual support ends, and when the cloud upgrades it by itself.
type Support struct{ Ends, ExtendedEnds time.Time }

// Insight is a check of the cloud's that fails.
type Insight struct{ Name, Reason, Cure string }

// Addon is a part of the cluster that the cloud installs.
type Addon struct {
	Name, Version string
	// Busy means that it is being changed, and Failed that the last change did not work.
	Busy, Failed bool
	// Problem is why it is not healthy.
	Problem string
	// Offered lists its versions for the target, and Default is the one that the cloud recommends.
	Offered []string
	Default string
}
