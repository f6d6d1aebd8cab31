package invariant

import (
	"slices"
	"time"
)

// Actor is who brought a state about.
type Actor int

// The actors.
const (
	// Others are people, controllers, the cloud and the clock.
	Others Actor = iota
	Nodetide
)

// State is the truth at one moment. The checker keeps it, so it must not be changed afterwards.
type State struct {
	At        time.Time
	Nodes     []Node
	Pods      []Pod
	Budgets   []PodBudget
	Instances []Instance
	Groups    []Group
	Workloads []Workload
	Access    Access
	Timings   Timings
	Disks     []Disk
	// GateShut is from when a gate over every group has not passed, or zero.
	GateShut time.Time
	Versions Versions
	// Etcd is nil where its members are not modelled.
	Etcd []Member
	// Away means that no nodetide runs.
	Away bool
}

// Node is a Kubernetes Node.
type Node struct {
	Name string
	// Instance is empty for a machine of no cloud.
	Instance                  string
	Ready, Cordoned, Deleting bool
	Labels, Annotations       map[string]string
	// Taints holds their keys.
	Taints     []string
	Finalizers []string
	// Protected means that it, or any pod that runs on it, asks not to be disrupted.
	Protected bool
	// Unwell means that it has a condition for which the source repairs it, which waits for no window.
	Unwell bool
	// Detaching names a volume that is still attached, though its pod is gone.
	Detaching string
}

// Disk is a bound PersistentVolume that only one Node, or one Zone, reaches.
type Disk struct {
	Name, Node, Zone string
	// Discard means that its loss has consent.
	Discard bool
}

// Pod is a pod that a drain must move: no DaemonSet's, static or finished one.
type Pod struct {
	Name, Node string
	// Workload names the one that it is of.
	Workload string
	// Budget names the PodDisruptionBudget that covers it, if one does.
	Budget string
	Ready  bool
	// Released means that it serves on while its successor starts.
	Released bool
	// StopBy is when the grace of a terminating pod ends. It is zero for any other.
	StopBy time.Time
	// Unique means that it has no controller, or keeps data on its node, and that its loss has no consent.
	Unique    bool
	Protected bool
	// Surges means that another like it could run beside it, and Zone is where its volume is.
	Surges bool
	Zone   string
	// Unscalable means that deleting it is the only way to put its workload to sleep.
	Unscalable bool
}

// Workload is a Deployment, a StatefulSet or a CronJob, which has no replicas while it is suspended.
type Workload struct {
	Name     string
	Replicas int
}

// PodBudget is a PodDisruptionBudget.
type PodBudget struct {
	Name   string
	Needed int
}

// End is how an instance ended.
type End string

// The ends.
const (
	Alive End = ""
	// Terminated instances were named in a call.
	Terminated End = "a call"
	ScaledIn   End = "a scale-in"
	Rebalanced End = "a zone rebalance"
	// Lost instances ended in some other way.
	Lost End = "a loss"
)

// Instance is a cloud machine.
type Instance struct {
	ID, Group string
	Image     string
	Weight    int
	End       End
	// Involuntary means that the cloud takes it within minutes, whatever anyone does.
	Involuntary bool
	// Warm ones wait in a pool, and are of no group yet. Cordoned ones are cordoned by the cloud, which has yet to drain them.
	Warm, Cordoned bool
	// EndedInTargets means that it was still registered or draining in a target group at its end.
	EndedInTargets bool
}

// Group is a cloud group.
type Group struct {
	Name              string
	Min, Max, Desired int
	Suspended         []string
	// Scheduled holds the names of its scheduled actions.
	Scheduled []string
	// Rolling is set while the cloud replaces its machines.
	Rolling bool
	// OnDemand groups have no size to return to: their machines come for pods that wait.
	OnDemand bool
}

// Unlimited is the Max of a group that has none.
const Unlimited = 1 << 30

func find[T any](items []T, match func(T) bool) (item T, found bool) {
	if at := slices.IndexFunc(items, match); at >= 0 {
		return items[at], true
	}
	return item, false
}

func (s *State) node(name string) (Node, bool) {
	return find(s.Nodes, func(n Node) bool { return n.Name == name })
}

func (s *State) nodeOf(instance string) (Node, bool) {
	return find(s.Nodes, func(n Node) bool { return n.Instance == instance })
}

func (s *State) instance(id string) (Instance, bool) {
	return find(s.Instances, func(i Instance) bool { return i.ID == id })
}

func (s *State) group(name string) (Group, bool) {
	return find(s.Groups, func(g Group) bool { return g.Name == name })
}

func (s *State) groupOf(n Node) string {
	instance, _ := s.instance(n.Instance)
	return instance.Group
}

// podOn returns a pod that still has a right to run on the node.
func (s *State) podOn(node string) (Pod, bool) {
	return find(s.Pods, func(p Pod) bool { return p.Node == node && (p.StopBy.IsZero() || s.At.Before(p.StopBy)) })
}

// ReadyUnder counts the pods that count towards a PodDisruptionBudget.
func (s *State) ReadyUnder(budget string) int {
	ready := 0
	for _, pod := range s.Pods {
		if pod.Budget == budget && pod.Ready && pod.StopBy.IsZero() {
			ready++
		}
	}
	return ready
}
