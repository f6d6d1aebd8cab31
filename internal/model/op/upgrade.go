package op

import "fmt"

// UpgradeAction is one of nodetide's own scripts.
type UpgradeAction string

const (
	// Fetch installs kubeadm and downloads the kubelet, which disturbs nothing that runs.
	Fetch UpgradeAction = "fetch"
	// SaveEtcd takes a snapshot, and proves that it can be restored.
	SaveEtcd UpgradeAction = "snapshot"
	// UpgradeFirst is `kubeadm upgrade apply`, and UpgradeNext is `kubeadm upgrade node` on a further control node.
	UpgradeFirst UpgradeAction = "apply"
	UpgradeNext  UpgradeAction = "node"
	// UpgradeKubelet puts the old one back unless the new one stays healthy.
	UpgradeKubelet UpgradeAction = "kubelet"
)

// UpgradeStep is what a RunScript runs in place of a text of the source's.
type UpgradeStep struct {
	Action  UpgradeAction
	Version string
	// Install is the source's script, or empty for packages. Patches is a folder for kubeadm.
	Install, Patches string
	// File is where SaveEtcd writes.
	File string
}

// RestartAPIServer ends its clients' connections, and the controller manager beside it. It waits for neither to be back.
type RestartAPIServer struct{ OnHost }

func (o RestartAPIServer) String() string { return "restart the API server of " + o.Host.Name }

// RemoveEtcdMember runs on the machine of another member. It is done if there is no such member.
type RemoveEtcdMember struct {
	OnHost
	ID, Name string
	// Where the member leads, LeaderURL is its client URL, and Successor the ID of the member that is to lead first.
	LeaderURL, Successor string
}

func (o RemoveEtcdMember) String() string {
	if o.LeaderURL != "" {
		return fmt.Sprintf("move etcd's leadership to %s, and remove member %s", o.Host.Name, o.Name)
	}
	return "remove etcd member " + o.Name
}

// ControlPlaneTarget is the target of the ops on a control plane that the cloud runs, and on its add-ons.
const ControlPlaneTarget = "control-plane"

// SetClusterVersion has the cloud move its control plane by one minor version, either way. It is stale unless that is still at From.
type SetClusterVersion struct {
	Cluster, From, To string
	// Force goes past the cloud's own checks.
	Force bool
	// Token is the same for repeats of one attempt.
	Token string
}

func (SetClusterVersion) OnCloud() {}

func (SetClusterVersion) Target() string { return ControlPlaneTarget }

func (o SetClusterVersion) String() string {
	return fmt.Sprintf("take the control plane from %s to %s", o.From, o.To)
}

// SetAddonVersion changes nothing else of an add-on. It is stale while that is being changed.
type SetAddonVersion struct{ Cluster, Addon, To, Token string }

func (SetAddonVersion) OnCloud() {}

func (SetAddonVersion) Target() string { return ControlPlaneTarget }

func (o SetAddonVersion) String() string { return "update add-on " + o.Addon + " to " + o.To }
