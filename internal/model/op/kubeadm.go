package op

import (
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const clusterConfigurationTarget = "kubeadm-config"

// SetCertSANs edits apiServer.certSANs in kubeadm-config, and leaves the rest of the document as it is.
type SetCertSANs struct{ Add, Remove []string }

func (SetCertSANs) OnCluster()     {}
func (SetCertSANs) Target() string { return clusterConfigurationTarget }
func (o SetCertSANs) String() string {
	return "edit certSANs in kubeadm-config" + nameEdits(o.Add, o.Remove)
}

func nameEdits(add, remove []string) string {
	var edits []string
	for _, name := range add {
		edits = append(edits, "+"+name)
	}
	for _, name := range remove {
		edits = append(edits, "-"+name)
	}
	return " (" + strings.Join(edits, " ") + ")"
}

// SetEndpoint sets controlPlaneEndpoint in kubeadm-config.
type SetEndpoint struct{ Server world.Address }

func (SetEndpoint) OnCluster()       {}
func (SetEndpoint) Target() string   { return clusterConfigurationTarget }
func (o SetEndpoint) String() string { return "set controlPlaneEndpoint to " + o.Server.String() }

// SetDiscovery sets the server in cluster-info. It drops the signatures, which the bootstrap signer then makes anew.
type SetDiscovery struct{ Server world.Address }

func (SetDiscovery) OnCluster()       {}
func (SetDiscovery) Target() string   { return "cluster-info" }
func (o SetDiscovery) String() string { return "point cluster-info at " + o.Server.String() }

// PointClient gives kube-proxy's ConfigMap, or every container of a Cilium workload that has one, another API address.
type PointClient struct {
	Ref    state.ObjectRef
	Kind   world.ClientKind
	Server world.Address
}

func (PointClient) OnCluster()       {}
func (o PointClient) Target() string { return ObjectTarget(o.Ref) }
func (o PointClient) String() string { return "point " + o.Ref.String() + " at " + o.Server.String() }

// Restart sets a workload's restart annotation to At, in whole seconds, as `kubectl rollout restart` does.
type Restart struct {
	Ref state.ObjectRef
	At  time.Time
}

func (Restart) OnCluster()       {}
func (o Restart) Target() string { return ObjectTarget(o.Ref) }
func (o Restart) String() string { return "restart " + o.Ref.String() }

// Reconnect moves this process's connection, and the kubeconfig entry that it came from, to another
// address. It is rejected unless the same cluster answers there.
type Reconnect struct{ Server world.Address }

func (Reconnect) OnCluster()       {}
func (Reconnect) Target() string   { return "connection" }
func (o Reconnect) String() string { return "reconnect to " + o.Server.String() }
