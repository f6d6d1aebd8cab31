package spec

import "github.com/nodetide/nodetide/internal/calendar"

// A NodeGroup is a set of like machines: made by nodetide, made by another tool, or static.
type NodeGroup struct {
	Header
	// The group's settings.
	Spec NodeGroupSpec `json:"spec" required:"true"`
}

// NodeGroupSpec is the body of a NodeGroup. Fields that its provider does not have are zero.
type NodeGroupSpec struct {
	// What provides the machines.
	Provider Provider `json:"provider" required:"true"`
	// Finds a group that another tool made. That tool keeps the template and the sizes.
	Existing *Existing `json:"existing,omitzero" required:"existing" for:"existing"`
	// The nodes of the group.
	NodeSelector *Selector `json:"nodeSelector,omitzero" required:"true" for:"static"`
	// The bounds of the group.
	Size *Size `json:"size,omitzero" required:"true" for:"autoScaling,eksManaged"`
	// The subnets to launch in.
	Subnets []string `json:"subnets,omitzero" required:"true" min:"1" format:"subnet" for:"autoScaling,eksManaged"`
	// AWS tags for the group and its instances.
	Tags map[string]string `json:"tags,omitzero" keys:"tagKey" format:"tagValue" for:"autoScaling,eksManaged"`
	// Whether the group carries the tags by which cluster-autoscaler finds it and scales it from zero.
	ClusterAutoscaler bool `json:"clusterAutoscaler,omitzero" for:"autoScaling"`
	// Hooks that hold an instance while it launches or terminates.
	LifecycleHooks []LifecycleHook `json:"lifecycleHooks,omitzero" max:"50" for:"autoScaling"`
	// Instances kept ready beside the group. Not with spot or several instance types.
	WarmPool *WarmPool `json:"warmPool,omitzero" for:"autoScaling"`
	// Auto Scaling processes to keep suspended.
	SuspendedProcesses []Process `json:"suspendedProcesses,omitzero" for:"autoScaling"`
	// What each machine is made from. A change replaces the nodes.
	Template Template `json:"template,omitzero" required:"true" for:"autoScaling,eksManaged"`
	// How nodes are replaced.
	Rollout Rollout `json:"rollout,omitzero" for:"autoScaling,eksManaged,existing"`
	// Limits that apply to this group besides the cluster's.
	Disruption *GroupDisruption `json:"disruption,omitzero"`
	// Whether the machines join etcd as they start and leave it as they end, or run no etcd. Without it or the Cluster's spec.kubernetes, no control-plane node of the group is retired.
	ManagesEtcdMembership bool `json:"managesEtcdMembership,omitzero" for:"autoScaling,existing"`
	// Where `nodetide promote` finds its next image and version.
	Follows *Follows `json:"follows,omitzero"`
	// What happens to the group when this manifest is removed.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitzero" default:"keep" for:"autoScaling,eksManaged"`
}

// Owned reports whether nodetide creates the group and keeps its template and sizes.
func (s *NodeGroupSpec) Owned() bool { return s.Provider != ProviderStatic && s.Existing == nil }

// A Provider supplies the machines of a group.
type Provider string

// The providers of node groups.
const (
	ProviderAutoScaling Provider = "autoScaling"
	ProviderEKSManaged  Provider = "eksManaged"
	ProviderGKEPool     Provider = "gkePool"
	ProviderStatic      Provider = "static"
	ProviderClusterAPI  Provider = "clusterAPI"
	ProviderKarpenter   Provider = "karpenter"
)

func (Provider) values() []string {
	return texts(ProviderAutoScaling, ProviderEKSManaged, ProviderGKEPool, ProviderStatic, ProviderClusterAPI, ProviderKarpenter)
}

// IsController reports whether the provider is a program in a cluster, whose groups are Kubernetes objects that nodetide never creates.
func (p Provider) IsController() bool { return p == ProviderClusterAPI || p == ProviderKarpenter }

// onlyExisting reports whether no manifest can have the provider create a group.
func (p Provider) onlyExisting() bool { return p.IsController() || p == ProviderGKEPool }

// Existing finds another tool's group, either by name or by tags.
type Existing struct {
	// The name of the group in AWS, of the GKE node pool, of the MachineDeployment or of the NodePool. Give this or tags.
	Name string `json:"name,omitzero" max:"255" format:"line"`
	// Tags that exactly one group in AWS carries.
	Tags map[string]string `json:"tags,omitzero" keys:"line" format:"tagValue"`
}

// Size bounds a group.
type Size struct {
	// The fewest machines.
	Min int `json:"min" required:"true" min:"0"`
	// The most machines.
	Max int `json:"max" required:"true" min:"0"`
	// The number of machines; left to an autoscaler if omitted.
	Desired *int `json:"desired,omitzero" min:"0"`
}

// GroupDisruption narrows the cluster's Disruption for one group. Nothing in it is defaulted.
type GroupDisruption struct {
	// How many of the group's nodes may be out at once. The stricter of this and the cluster's limit wins.
	MaxUnavailable *Amount `json:"maxUnavailable,omitzero"`
	// How long one drain may take; the cluster's if omitted.
	DrainTimeout *Duration `json:"drainTimeout,omitzero" min:"1s"`
	// What follows a drain that runs out of time; the cluster's if omitted.
	OnDrainTimeout DrainTimeoutAction `json:"onDrainTimeout,omitzero"`
	// Voluntary disruption of the group starts only in these windows.
	Allow []Window `json:"allow,omitzero" min:"1" max:"500"`
	// Voluntary disruption of the group never starts in these windows.
	Deny []Window `json:"deny,omitzero" max:"500"`
	// The kinds of data that may be lost with one of the group's nodes, besides those that the cluster names.
	Discard []Discardable `json:"discard,omitzero"`
}

// Schedule returns the times that the group's own windows permit: all of them if d is nil.
func (d *GroupDisruption) Schedule() calendar.Schedule {
	if d == nil {
		return permitted(nil, nil)
	}
	return permitted(d.Allow, d.Deny)
}

// A DeletionPolicy says what becomes of cloud resources whose manifest is removed.
type DeletionPolicy string

// The deletion policies.
const (
	DeletionKeep   DeletionPolicy = "keep"
	DeletionDelete DeletionPolicy = "delete"
)

func (DeletionPolicy) values() []string { return texts(DeletionKeep, DeletionDelete) }

// A LifecycleHook holds an instance of an Auto Scaling group until something completes the hook.
type LifecycleHook struct {
	// The hook's name, unique in the group.
	Name string `json:"name" required:"true" format:"awsName"`
	// When the instance is held.
	Transition HookTransition `json:"transition" required:"true"`
	// How long it is held without a heartbeat.
	HeartbeatTimeout Duration `json:"heartbeatTimeout" default:"5m" min:"30s" max:"2h"`
	// What happens after that time.
	DefaultResult HookResult `json:"defaultResult" default:"abandon"`
	// The SNS topic or SQS queue to notify. Needs roleARN.
	NotificationARN string `json:"notificationARN,omitzero" format:"arn"`
	// The role that lets Auto Scaling notify it.
	RoleARN string `json:"roleARN,omitzero" format:"roleARN"`
	// Text to include in the notification.
	Metadata string `json:"metadata,omitzero" max:"1023"`
}

// A HookTransition is the moment at which a lifecycle hook holds an instance.
type HookTransition string

// The transitions of lifecycle hooks.
const (
	HookLaunch    HookTransition = "launch"
	HookTerminate HookTransition = "terminate"
)

func (HookTransition) values() []string { return texts(HookLaunch, HookTerminate) }

// A HookResult is the outcome of a lifecycle hook that times out.
type HookResult string

// The results of lifecycle hooks.
const (
	HookContinue HookResult = "continue"
	HookAbandon  HookResult = "abandon"
)

func (HookResult) values() []string { return texts(HookContinue, HookAbandon) }

// WarmPool keeps initialised instances beside an Auto Scaling group.
type WarmPool struct {
	// The fewest instances in the pool.
	MinSize int `json:"minSize" default:"0" min:"0"`
	// The most instances in the group and the pool together; the group's maximum if omitted.
	MaxPrepared *int `json:"maxPrepared,omitzero" min:"0"`
	// The state in which they wait.
	State WarmPoolState `json:"state" default:"stopped"`
}

// A WarmPoolState is the state of the instances in a warm pool.
type WarmPoolState string

// The states of a warm pool.
const (
	WarmPoolStopped    WarmPoolState = "stopped"
	WarmPoolRunning    WarmPoolState = "running"
	WarmPoolHibernated WarmPoolState = "hibernated"
)

func (WarmPoolState) values() []string {
	return texts(WarmPoolStopped, WarmPoolRunning, WarmPoolHibernated)
}

// A Process is an Auto Scaling process, spelt as AWS spells it.
type Process string

// The Auto Scaling processes.
const (
	ProcessLaunch            Process = "Launch"
	ProcessTerminate         Process = "Terminate"
	ProcessAddToLoadBalancer Process = "AddToLoadBalancer"
	ProcessAlarmNotification Process = "AlarmNotification"
	ProcessAZRebalance       Process = "AZRebalance"
	ProcessHealthCheck       Process = "HealthCheck"
	ProcessInstanceRefresh   Process = "InstanceRefresh"
	ProcessReplaceUnhealthy  Process = "ReplaceUnhealthy"
	ProcessScheduledActions  Process = "ScheduledActions"
)

func (Process) values() []string {
	return texts(ProcessLaunch, ProcessTerminate, ProcessAddToLoadBalancer, ProcessAlarmNotification, ProcessAZRebalance,
		ProcessHealthCheck, ProcessInstanceRefresh, ProcessReplaceUnhealthy, ProcessScheduledActions)
}
