package spec

import (
	"time"

	"github.com/nodetide/nodetide/internal/calendar"
)

// A Cluster names the cluster that a source is for, and holds what all stages share.
type Cluster struct {
	Header
	// The cluster's settings.
	Spec ClusterSpec `json:"spec" required:"true"`
}

// ClusterSpec is the body of a Cluster.
type ClusterSpec struct {
	// What runs the control plane.
	Platform Platform `json:"platform" required:"true"`
	// The UID of the kube-system namespace. nodetide refuses to act on any other cluster.
	ID string `json:"id,omitzero" format:"uid"`
	// Where the cluster's machines are in AWS. Needed by everything that uses AWS.
	AWS *AWS `json:"aws,omitzero"`
	// Where the cluster is in Google Cloud. Needed by groups of provider gkePool.
	GCP *GCP `json:"gcp,omitzero"`
	// The cluster's name in Cluster API. Needed by groups of provider clusterAPI.
	ClusterAPI *ClusterAPI `json:"clusterAPI,omitzero"`
	// The version of Kubernetes, on EKS and kubeadm. On kubeadm it also has nodetide keep etcd's membership.
	Kubernetes *Kubernetes `json:"kubernetes,omitzero"`
	// The IANA time zone of every window that names none.
	TimeZone string `json:"timeZone" default:"UTC" format:"timeZone"`
	// Other folders of the repository to load, relative to this file, or to the
	// repository's root with a leading slash. Loading resolves it away.
	Include []string `json:"include,omitzero" format:"line"`
	// How to reach machines, for nginx balancers, maintenance, reboots and changes to kubeadm hosts.
	Hosts *Hosts `json:"hosts,omitzero"`
	// The one budget and the windows that every stage shares.
	Disruption Disruption `json:"disruption"`
	// Fields of a NodeGroup, merged under every group that nodetide creates. Loading resolves it away.
	NodeGroupDefaults *NodeGroupDefaults `json:"nodeGroupDefaults,omitzero"`
}

// A Platform is a way of running a control plane.
type Platform string

// The platforms.
const (
	PlatformEKS       Platform = "eks"
	PlatformGKE       Platform = "gke"
	PlatformKubeadm   Platform = "kubeadm"
	PlatformOpenShift Platform = "openshift"
	PlatformGeneric   Platform = "generic"
)

func (Platform) values() []string {
	return texts(PlatformEKS, PlatformGKE, PlatformKubeadm, PlatformOpenShift, PlatformGeneric)
}

// AWS locates a cluster in AWS.
type AWS struct {
	// The region.
	Region string `json:"region" required:"true" format:"region"`
	// The account. nodetide refuses to act in any other.
	AccountID string `json:"accountID,omitzero" format:"accountID"`
	// The cluster's name in AWS; metadata.name if omitted.
	ClusterName string `json:"clusterName,omitzero" format:"awsName"`
	// The name or URL of the SQS queue that gets spot, maintenance and termination notices.
	InterruptionQueue string `json:"interruptionQueue,omitzero" format:"queue"`
}

// GCP locates a GKE cluster.
type GCP struct {
	// The project's ID.
	Project string `json:"project" required:"true" format:"project"`
	// The region of a regional cluster, or the zone of a zonal one.
	Location string `json:"location" required:"true" format:"location"`
	// The cluster's name in GKE; metadata.name if omitted.
	ClusterName string `json:"clusterName,omitzero" format:"gkeName"`
	// The service account with which Cloud Scheduler wakes sleeping pools if nodetide cannot. Needed by strategy zero.
	WakeServiceAccount string `json:"wakeServiceAccount,omitzero" format:"serviceAccount"`
}

// ClusterAPI locates a cluster in its management cluster, which --management-kubeconfig names. By default that is the cluster itself.
type ClusterAPI struct {
	// The namespace of its Cluster object.
	Namespace string `json:"namespace" default:"default" format:"namespace"`
	// The name of its Cluster object; metadata.name if omitted.
	ClusterName string `json:"clusterName,omitzero" format:"name"`
}

// Hosts says how to run commands on machines. Keys and known hosts come from flags, never from Git.
type Hosts struct {
	// How commands reach a machine.
	Transport Transport `json:"transport" default:"ssh"`
	// The SSH user.
	User string `json:"user" default:"root" format:"user"`
	// The SSH port.
	Port int `json:"port" default:"22" min:"1" max:"65535"`
	// Whether to run commands through sudo.
	Sudo bool `json:"sudo,omitzero"`
	// An SSH host to connect through, as [user@]host[:port].
	JumpHost string `json:"jumpHost,omitzero" format:"jumpHost"`
	// How many machines to work on at once.
	Concurrency int `json:"concurrency" default:"8" min:"1" max:"1000"`
	// The deadline of one command.
	Timeout Duration `json:"timeout" default:"5m" min:"1s"`
	// How often to try again after a failed connection.
	Retries int `json:"retries" default:"3" min:"0" max:"100"`
}

// HostAccess returns Hosts or, if that is omitted, its defaults.
func (c *ClusterSpec) HostAccess() Hosts {
	if c.Hosts != nil {
		return *c.Hosts
	}
	return Hosts{Transport: TransportSSH, User: "root", Port: 22, Concurrency: 8, Timeout: Duration(5 * time.Minute), Retries: 3}
}

// A Transport carries commands to machines.
type Transport string

// The transports.
const (
	TransportSSH Transport = "ssh"
	TransportSSM Transport = "ssm"
)

func (Transport) values() []string { return texts(TransportSSH, TransportSSM) }

// Disruption limits how many nodes go out of service by choice, and when.
type Disruption struct {
	// How many nodes may be out at once, counting those already unhealthy.
	MaxUnavailable Amount `json:"maxUnavailable" default:"10%"`
	// How long one drain may take.
	DrainTimeout Duration `json:"drainTimeout" default:"15m" min:"1s"`
	// Whether a drain that runs out of time stops and uncordons, or deletes the remaining pods.
	OnDrainTimeout DrainTimeoutAction `json:"onDrainTimeout" default:"halt"`
	// How long a node keeps its pods once it is draining from a target group, which may still send it new connections; 2m if omitted.
	DeregistrationWait *Duration `json:"deregistrationWait,omitzero" max:"1h"`
	// Voluntary disruption starts only in these windows; at any time if omitted.
	Allow []Window `json:"allow,omitzero" min:"1" max:"500"`
	// Voluntary disruption never starts in these windows, whatever allow says.
	Deny []Window `json:"deny,omitzero" max:"500"`
	// The kinds of data that may be lost with a node. A node that holds the only copy of any other kind stays.
	Discard []Discardable `json:"discard,omitzero"`
}

// A Discardable is a kind of data that ends with its node.
type Discardable string

// The kinds of data that end with a node.
const (
	DiscardLocalVolumes Discardable = "localVolumes"
	DiscardBarePods     Discardable = "barePods"
	DiscardHostPaths    Discardable = "hostPaths"
)

func (Discardable) values() []string {
	return texts(DiscardLocalVolumes, DiscardBarePods, DiscardHostPaths)
}

// Schedule returns the times at which voluntary disruption may start.
func (d Disruption) Schedule() calendar.Schedule { return permitted(d.Allow, d.Deny) }

// A DrainTimeoutAction is what follows a drain that runs out of time.
type DrainTimeoutAction string

// The actions after a drain's timeout.
const (
	DrainTimeoutHalt  DrainTimeoutAction = "halt"
	DrainTimeoutForce DrainTimeoutAction = "force"
)

func (DrainTimeoutAction) values() []string { return texts(DrainTimeoutHalt, DrainTimeoutForce) }

// NodeGroupDefaults has the fields of NodeGroupSpec that groups can share.
type NodeGroupDefaults struct {
	// The default bounds of a group.
	Size *Size `json:"size,omitzero"`
	// The default subnets.
	Subnets []string `json:"subnets,omitzero" format:"subnet"`
	// AWS tags for every group.
	Tags map[string]string `json:"tags,omitzero" keys:"tagKey" format:"tagValue"`
	// Whether groups carry cluster-autoscaler's tags.
	ClusterAutoscaler bool `json:"clusterAutoscaler,omitzero"`
	// The default lifecycle hooks.
	LifecycleHooks []LifecycleHook `json:"lifecycleHooks,omitzero"`
	// The default warm pool.
	WarmPool *WarmPool `json:"warmPool,omitzero"`
	// The Auto Scaling processes that are suspended by default.
	SuspendedProcesses []Process `json:"suspendedProcesses,omitzero"`
	// The default template.
	Template Template `json:"template,omitzero"`
	// The default way of replacing nodes.
	Rollout Rollout `json:"rollout,omitzero"`
	// The default limits that a group has besides the cluster's.
	Disruption *GroupDisruption `json:"disruption,omitzero"`
	// The default deletion policy.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitzero"`
}
