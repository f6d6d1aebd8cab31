package state

import "time"

// Kubernetes is how far the cluster's version has come, for as long as the source names one.
type Kubernetes struct {
	// ControlPlane is the version of the oldest API server, as last seen.
	ControlPlane string `json:"controlPlane"`
	// Nodes is the version that kubelets and templates may have. It follows once the control plane has soaked.
	Nodes string `json:"nodes"`
	// Healthy is when that soak began.
	Healthy time.Time `json:"healthy,omitzero"`
	Upgrade *Upgrade  `json:"upgrade,omitempty"`
	// Snapshot is where the latest one of etcd is, as NODE:FILE.
	Snapshot string `json:"snapshot,omitempty"`
	// Addons is keyed by name.
	Addons map[string]*Addon `json:"addons,omitempty"`
}

// Upgrade is a change of the control plane's version that has passed its checks.
type Upgrade struct {
	To    string    `json:"to"`
	Began time.Time `json:"began"`
	// Active means that it is under way, and is not waiting for other work or for a person.
	Active bool `json:"active,omitempty"`
	// Saved means that etcd's snapshot has been taken, and Changed that a control node's upgrade may have started.
	Saved   bool `json:"saved,omitempty"`
	Changed bool `json:"changed,omitempty"`
	// Node is the control node whose turn it is, and Withdrawn whether that is to be out of the API's balancers.
	Node      string  `json:"node,omitempty"`
	Withdrawn bool    `json:"withdrawn,omitempty"`
	Waiting   Waiting `json:"waiting,omitzero"`
	// Before is the ID of the cloud's last update before this one, and Failed is when this one was seen to fail.
	Before string    `json:"before,omitempty"`
	Failed time.Time `json:"failed,omitzero"`
}

// Addon is what one is to run.
type Addon struct {
	// Default is the cloud's recommendation when we first looked, by minor version. A later one needs a commit.
	Default Pin `json:"default,omitzero"`
	// Asked is the version that we last asked for, At.
	Asked string    `json:"asked,omitempty"`
	At    time.Time `json:"at,omitzero"`
}

// EtcdMember ties a member to the machine on which it was seen, so that it can be removed once that has gone.
type EtcdMember struct {
	// Machine is an instance's ID or, for a static machine, "node/" and its Node's UID.
	Machine string `json:"machine"`
	// Retired means that someone has asked for that static machine to be retired.
	Retired bool `json:"retired,omitempty"`
}

// Upgrade returns the one of the control plane that has begun, or a zero one.
func (r Record) Upgrade() Upgrade {
	if r.Kubernetes == nil || r.Kubernetes.Upgrade == nil {
		return Upgrade{}
	}
	return *r.Kubernetes.Upgrade
}

// NodeVersion is the version that nodes may run. It is empty if the version is not ours, or has yet to be read.
func (r Record) NodeVersion() string {
	if r.Kubernetes == nil {
		return ""
	}
	return r.Kubernetes.Nodes
}
