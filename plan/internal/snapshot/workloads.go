package snapshot

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Placed is a pod with its machine.
type Placed struct {
	*world.Pod
	On *Machine
}

// Workload is the pods of one controller that run or are about to.
type Workload struct {
	// Name is that of its WorkloadRef.
	Name string
	// Facts is nil unless it is a Deployment, a StatefulSet or a CronJob.
	Facts       *world.Workload
	Pods        []Placed
	Unscheduled []*world.Pod
}

type workloads struct {
	all    []*Workload
	byName map[string]*Workload
	// byOwner spares all but the first pod of a controller the making of its name.
	byOwner map[controller]*Workload
	// byLabels spares most of them even that look-up.
	byLabels map[uintptr]sibling
}

type sibling struct {
	controller
	workload *Workload
}

type controller struct {
	namespace string
	world.Owner
}

// Workload returns the one of that name, which may have no pod.
func (s *Snapshot) Workload(name string) *Workload { return s.indexWorkloads().named(name) }

// Workloads returns every one: those with Facts by name, and then the rest.
func (s *Snapshot) Workloads() []*Workload { return s.indexWorkloads().all }

// WorkloadOf returns the one that a pod belongs to.
func (s *Snapshot) WorkloadOf(pod *world.Pod) *Workload { return s.indexWorkloads().of(pod) }

func (s *Snapshot) indexWorkloads() *workloads {
	if s.workloads != nil {
		return s.workloads
	}
	x := &workloads{byName: map[string]*Workload{}, byOwner: map[controller]*Workload{}, byLabels: map[uintptr]sibling{}}
	for _, facts := range s.World.Cluster.Extras.Workloads {
		w := x.named(facts.Ref.String())
		w.Facts, w.Pods = facts, make([]Placed, 0, min(max(facts.Ready, 0), len(s.Machines)))
	}
	for _, m := range s.Machines {
		for _, pod := range m.Pods {
			if pod.Workload() && !pod.Terminating() {
				w := x.of(pod)
				w.Pods = append(w.Pods, Placed{pod, m})
			}
		}
	}
	for _, pod := range s.World.Cluster.Unscheduled {
		if pod.Workload() && !pod.Terminating() {
			w := x.of(pod)
			w.Unscheduled = append(w.Unscheduled, pod)
		}
	}
	s.workloads = x
	return x
}

func (x *workloads) named(name string) *Workload {
	if x.byName[name] == nil {
		x.byName[name] = &Workload{Name: name}
		x.all = append(x.all, x.byName[name])
	}
	return x.byName[name]
}

func (x *workloads) of(pod *world.Pod) *Workload {
	key := controller{pod.Namespace, pod.Owner}
	if known, ok := x.byLabels[pod.LabelsID()]; ok && known.controller == key {
		return known.workload
	}
	w := x.byOwner[key]
	if w == nil {
		w = x.named(pod.WorkloadRef().String())
		if pod.Owner.Kind != "" {
			x.byOwner[key], x.byLabels[pod.LabelsID()] = w, sibling{key, w}
		}
	}
	return w
}

// Serves reports whether a pod is Ready, and no eviction of ours is on its way to it.
func (s *Snapshot) Serves(pod Placed) bool {
	return pod.Ready && (pod.Released || len(s.World.Unsettled) == 0 || !s.World.Unsettled[op.Evict{Pod: pod.PodRef}.Target()])
}

// Surges reports whether a new pod of the workload may run beside this one.
func (s *Snapshot) Surges(pod *world.Pod) bool {
	exclusive := func(claim world.Mount) bool {
		volume := s.World.Cluster.Extras.Volumes.Of(pod, claim)
		return !claim.Ephemeral && (volume == nil || volume.Exclusive)
	}
	facts := s.WorkloadOf(pod).Facts
	return facts != nil && facts.Surges && !slices.ContainsFunc(pod.Needs.Claims, exclusive)
}
