package world

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// ClusterQuery asks for the parts of a cluster that are read only when a manifest needs them.
type ClusterQuery struct {
	Objects []ObjectQuery
	// Schemas names kinds, with no name or namespace.
	Schemas    []state.ObjectRef
	SpotAdvice bool
	RoleMap    bool
	// Sleep asks for CronJobs and webhooks.
	Sleep   bool
	Kubeadm bool
	// Deprecated asks for the API server's metrics, which are large.
	Deprecated bool
	// These are for a latency profile.
	TolerationPolicy, OpenShift bool
}

// ObjectQuery asks whether an object exists, and for the value at a JSONPath in it.
type ObjectQuery struct {
	Ref        state.ObjectRef
	StatusPath string
}

// Extras holds what planning can go on without. Volumes and workloads are always asked for, and the rest answers a ClusterQuery.
type Extras struct {
	Objects map[state.ObjectRef]Object
	Schemas map[state.ObjectRef]Schema

	AdviceRead Read
	Advice     []SpotAdvice

	Volumes Volumes
	// WorkloadsRead covers the Deployments and StatefulSets among Workloads, which are sorted.
	WorkloadsRead Read
	Workloads     []*Workload
	// SleepRead covers all of Workloads, and Webhooks.
	SleepRead Read
	Webhooks  []Webhook

	Kubeadm          Kubeadm
	TolerationPolicy TolerationPolicy
	OpenShift        OpenShift

	Deprecated  DeprecatedAPIs
	RoleMapRead Read
	// MappedRoles are the roles that the control plane's own map lets nodes join with.
	MappedRoles []string
}

// Schema is what the cluster publishes of a kind.
type Schema struct {
	Read Read
	// Check is set once it is Known. It says why the API server would refuse to create an object, which is given in JSON.
	Check func(object []byte) error
}

// Object is a custom resource.
type Object struct {
	Read   Read
	Exists bool
	Status string
	// Original is set while it carries the mark of a night.
	Original *state.Original
	// Replicated means that it has spec.replicas.
	Replicated bool
}

// SpotAdvice is a well-formed SpotRecommendationGiven Event.
type SpotAdvice struct {
	// Group is the name of the object that the Event is about.
	Group string
	state.Advice
}

// Fresh reports whether the advice is recent enough to follow.
func (a SpotAdvice) Fresh(now time.Time) bool {
	const life = 10 * time.Minute
	return now.Sub(a.At) < life && a.At.Sub(now) < time.Minute
}

// Operator is what the person who started this process allows. It never comes from Git.
type Operator struct {
	// Kinds are those of the custom resources that may be created, as Kind.group.
	Kinds []string
	// Bind accepts a source that nothing ties to this cluster.
	Bind bool
	// MassDelete lets a commit delete most of the inventory.
	MassDelete bool
	// SingleEndpoint lets the API endpoint leave a balancer whose manifest is gone for one control node.
	SingleEndpoint bool
	// Playbooks lets a source run Ansible playbooks.
	Playbooks bool
	// Scripts lets a Maintenance run its own.
	Scripts bool
	// Prometheus means that there is one to ask, and JobNamespaces are where a HealthGate may start Jobs.
	Prometheus    bool
	JobNamespaces []string
	// WakeOnly is set when there is no source, and so nothing to do but to end the nights that have begun.
	WakeOnly bool
	// Dismantle is set by `uninstall`, under which a missing manifest deletes no group.
	Dismantle bool
}
