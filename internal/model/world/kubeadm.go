package world

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// Kubeadm is what kubeadm keeps in the cluster, and who is pointed at the API endpoint.
type Kubeadm struct {
	// Read is absent in a cluster that has no kubeadm-config.
	Read Read
	// Endpoint is controlPlaneEndpoint, with its port defaulted. It is zero if that is not set.
	Endpoint Address
	// CertSANs are in lower case.
	CertSANs []string
	// Discovery is the server in cluster-info, which joining nodes use. It is zero without that ConfigMap.
	Discovery Address
	// Signed means that every bootstrap token's signature in cluster-info is one of its present text.
	Signed bool
	// Unsigned is when we last asked for the signatures, while they are missing.
	Unsigned time.Time
	// Tuning is from the extraArgs in kubeadm-config and from kubelet-config.
	Tuning state.Tuning
	// MinorVersion is that of kubernetesVersion, or 0, and Version the whole release.
	MinorVersion int
	Version      string
	// Kubelet is what kubelet-config gives a node that joins or is upgraded.
	Kubelet KubeletSettings
	// Clients are sorted by Ref.
	Clients []APIClient
}

// APIClient is an object that names an address of the API server, bypassing the kubernetes Service.
type APIClient struct {
	Ref     state.ObjectRef
	Kind    ClientKind
	Servers []Address
	// ManagedBy names the tool that would put an edit back. Helm means that its next upgrade would.
	ManagedBy string
	Helm      bool
	// RestartedAt is the time in its pod template's restart annotation.
	RestartedAt time.Time
	// Rolled means that all its pods are of the present template, and that they are available on every Ready node.
	Rolled bool
}

// ClientKind says how an APIClient is given its address.
type ClientKind int

const (
	// OtherClient is one that we do not edit.
	OtherClient ClientKind = iota
	// KubeProxy reads it from a ConfigMap when its pods start.
	KubeProxy
	// Cilium has it in the environment of its containers, or in a ConfigMap whose restart is that of its readers.
	Cilium
)
