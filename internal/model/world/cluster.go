package world

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// Cluster is one reading of the Kubernetes API.
type Cluster struct {
	// UID is that of the kube-system namespace.
	UID string
	// Server is where this process reaches the API server.
	Server Address
	// Behind means that a watch is broken or catching up, so that anything may have changed unseen.
	Behind bool
	// Nodes are sorted by name.
	Nodes []*Node
	// Pods holds each node's pods by the node's name, sorted by namespace and name.
	Pods map[string][]*Pod
	// Unscheduled holds the pods that have no node yet, sorted by namespace and name.
	Unscheduled []*Pod
	// PDBs holds the PodDisruptionBudgets by namespace, sorted by name.
	PDBs map[string][]*PDB
	// DaemonSets is keyed by "namespace/name".
	DaemonSets map[string]*DaemonSet
	// Attachments holds the names of the PersistentVolumes attached to each node.
	Attachments map[string][]string
	Extras      Extras
}

// HasNode reports whether a Node with that UID exists.
func (c *Cluster) HasNode(uid string) bool {
	return slices.ContainsFunc(c.Nodes, func(n *Node) bool { return n.UID == uid })
}

// Node is a Kubernetes Node.
type Node struct {
	Name       string
	UID        string
	Version    string
	ProviderID string
	CreatedAt  time.Time
	// DeletedAt is set on a Node that a finalizer keeps.
	DeletedAt   time.Time
	Labels      map[string]string
	Annotations map[string]string
	Finalizers  []string
	Taints      []Taint
	Cordoned    bool
	Addresses   []string
	InternalIP  string
	// Kubelet is its version, and System its name for the operating system.
	Kubelet, System string
	BootID          string
	// Conditions leaves out Ready.
	Conditions []Condition
	Ready      bool
	// ReadySince is when the Ready condition last changed, whichever way. It is CreatedAt when there is none.
	ReadySince time.Time
	// Unreachable means that the kubelet has stopped reporting, so its pods cannot confirm their end.
	Unreachable bool
	// NeverReported means that the kubelet has not posted a status at all.
	NeverReported bool
	Allocatable   Resources
	// Mounts counts the attachable volumes that the kubelet has not let go of.
	Mounts int
}

// Condition is one of a Node's.
type Condition struct {
	Type, Status string
	Since        time.Time
}

// Deleting reports whether the Node has been deleted.
func (n *Node) Deleting() bool { return !n.DeletedAt.IsZero() }

// ControlPlane reports whether the node has the control plane's label, under either name.
func (n *Node) ControlPlane() bool {
	_, current := n.Labels["node-role.kubernetes.io/control-plane"]
	_, former := n.Labels["node-role.kubernetes.io/master"]
	return current || former
}

// OfKarpenter reports whether Karpenter runs the node.
func (n *Node) OfKarpenter() bool {
	return n.Labels["karpenter.sh/nodepool"] != "" || n.Labels["karpenter.sh/provisioner-name"] != ""
}

// HasTaint reports whether the node carries a taint with that key.
func (n *Node) HasTaint(key string) bool {
	return slices.ContainsFunc(n.Taints, func(t Taint) bool { return t.Key == key })
}

// NeverReady reports that the node's Ready condition has not changed since it registered unready.
func (n *Node) NeverReady() bool {
	return !n.Ready && (n.NeverReported || !n.ReadySince.After(n.CreatedAt.Add(time.Second)))
}

// CordonTaint is the key of the taint that the controller manager gives a cordoned node.
const CordonTaint = "node.kubernetes.io/unschedulable"

// Taint is a node taint.
type Taint struct {
	Key    string
	Value  string
	Effect string
}

// Startup reports whether the taint is one by which a well-known agent keeps pods off a node until it has started there.
func (t Taint) Startup() bool {
	prefix, name, _ := strings.Cut(t.Key, "/")
	return name == "agent-not-ready" || t.Key == "node.kubernetes.io/not-ready" || t.Key == "node.kubernetes.io/network-unavailable" ||
		prefix == "startup-taint.cluster-autoscaler.kubernetes.io" || prefix == "ignore-taint.cluster-autoscaler.kubernetes.io"
}

// PodRef names a pod.
type PodRef struct {
	Namespace string
	Name      string
}

func (r PodRef) String() string { return r.Namespace + "/" + r.Name }

// Owner is the controller of a pod. It is zero for a bare pod.
type Owner struct {
	Kind string
	Name string
}

// Pod is as much of a pod as planning needs.
type Pod struct {
	// What a pass asks of every pod comes first, so that it lies in two lines of the processor's cache.

	Owner Owner
	// DeleteBy is when a terminating pod's grace runs out. It is zero for any other.
	DeleteBy time.Time
	// Static pods mirror a file on the node and cannot be evicted.
	Static bool
	// Agent pods are one to a node, like a DaemonSet's, but of another controller.
	Agent bool
	// IgnoresCordon means that it can be scheduled onto a cordoned node.
	IgnoresCordon bool
	Critical      bool
	Pending       bool
	Ready         bool
	Finished      bool
	// Released pods are out of their ReplicaSet while it makes another. Owner is the one that they return to.
	Released bool
	// Operated means that its controller is not one of Kubernetes' own.
	Operated bool
	// Discard means that it consents to its own loss.
	Discard bool
	Needs   *Needs
	Labels  map[string]string
	// DoNotDisrupt is the annotation by which the pod asks not to be evicted, if it has one.
	DoNotDisrupt string
	PodRef

	UID  string
	Node string
	// TemplateHash is the label by which a Deployment's ReplicaSet selects it, or did before it was released.
	TemplateHash string
	// DoNotDisruptUntil is zero when the annotation holds for good.
	DoNotDisruptUntil time.Time
	CreatedAt         time.Time
	// ReadyChanged is ReadySince in Unix time, which keeps a Pod within 256 bytes.
	ReadyChanged int64
	Tolerations  PodTolerations
}

// ReadySince is when the Ready condition last changed, whichever way, and mostly by the node's clock. It is CreatedAt when there is none.
func (p *Pod) ReadySince() time.Time {
	if p.ReadyChanged <= 0 {
		return p.CreatedAt
	}
	return time.Unix(p.ReadyChanged, 0).UTC()
}

// LabelsID is the same for pods that share one map of labels, as those of one owner mostly do. It is cheaper to look up than any name.
func (p *Pod) LabelsID() uintptr { return reflect.ValueOf(p.Labels).Pointer() }

// Terminating reports whether the pod has been told to go.
func (p *Pod) Terminating() bool { return !p.DeleteBy.IsZero() }

// Workload reports whether the pod is the node's cargo rather than part of the node, or done.
func (p *Pod) Workload() bool { return !p.Static && !p.Finished && !p.Daemon() }

// Daemon reports whether the pod's controller runs one like it on each node.
func (p *Pod) Daemon() bool { return p.Agent || p.Owner.Kind == "DaemonSet" }

// IsDNS reports whether pods of that namespace and those labels are the cluster's DNS.
func IsDNS(namespace string, labels map[string]string) bool {
	return namespace == "kube-system" && labels["k8s-app"] == "kube-dns"
}

// WorkloadRef names the pod's controller, the Deployment behind that, or a bare pod itself. It has no API version.
func (p *Pod) WorkloadRef() state.ObjectRef {
	ref := state.ObjectRef{Kind: p.Owner.Kind, Namespace: p.Namespace, Name: p.Owner.Name}
	if ref.Kind == "" {
		ref.Kind, ref.Name = "Pod", p.Name
	} else if name, hashed := strings.CutSuffix(ref.Name, "-"+p.TemplateHash); hashed && ref.Kind == "ReplicaSet" {
		ref.Kind, ref.Name = "Deployment", name
	}
	return ref
}

// Protected reports whether the pod asks not to be evicted at that time.
func (p *Pod) Protected(now time.Time) bool { return !p.Terminating() && p.AsksToStay(now) }

// AsksToStay is Protected for a pod that may not have heard that it is to stop.
func (p *Pod) AsksToStay(now time.Time) bool {
	return p.DoNotDisrupt != "" && !p.Finished && (p.DoNotDisruptUntil.IsZero() || now.Before(p.DoNotDisruptUntil))
}

// PDB is a PodDisruptionBudget.
type PDB struct {
	Namespace string
	Name      string
	Selects   func(labels map[string]string) bool
	// Current is false while its status describes an earlier spec; the API server then allows nothing.
	Current  bool
	Allowed  int
	Healthy  int
	Needed   int
	Expected int
	// AlwaysEvictUnhealthy is the AlwaysAllow policy for pods that are not Ready.
	AlwaysEvictUnhealthy bool
	// Operated means that it belongs to a custom resource.
	Operated bool
}

func (b *PDB) String() string { return b.Namespace + "/" + b.Name }

// DaemonSet tells which nodes a DaemonSet is meant for.
type DaemonSet = Placement
