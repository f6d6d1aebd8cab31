package gkesim

import (
	"maps"
	"slices"
	"strconv"
	"time"

	container "google.golang.org/api/container/v1"
)

// The statuses of a VM. Compute Engine has no word for one that is Gone.
const (
	Staging  = "STAGING"
	Running  = "RUNNING"
	Stopping = "STOPPING"
	Gone     = ""
)

// End is why a VM ended.
type End string

// The ends.
const (
	// Named VMs were named in deleteInstances or recreateInstances.
	Named End = "named"
	// Picked VMs were their group's own choice, when its size was lowered or its pool deleted.
	Picked    End = "picked"
	Preempted End = "preempted"
	// Rolled VMs were replaced by GKE, in an upgrade or a repair.
	Rolled End = "rolled"
)

// VM is the true state of one incarnation of a name.
type VM struct {
	Name, Zone, Pool string
	ID               uint64
	Type             string
	CreatedAt        time.Time
	Status           string
	// Booted is set once its kubelet has started, and Broken means that it never will be Ready.
	Booted, Broken bool
	Labels         map[string]string
	Taints         []*container.NodeTaint
	// Draining is set while GKE drains it.
	Draining bool
	End      End
}

// ProviderID is its Node's.
func (vm VM) ProviderID() string { return "gce://" + Project + "/" + vm.Zone + "/" + vm.Name }

// Number is its ID as text.
func (vm VM) Number() string { return strconv.FormatUint(vm.ID, 10) }

// Machine tells it from every other VM that there has been.
func (vm VM) Machine() string { return Project + "/" + vm.Zone + "/" + vm.Name + "@" + vm.Number() }

// InstanceAnnotation holds a VM's Number on its Node.
const InstanceAnnotation = "container.googleapis.com/instance_id"

// Effects spells GKE's taint effects as Kubernetes does.
var Effects = map[string]string{"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}

// VMs returns every one that there has been, in order of creation.
func (s *Sim) VMs() (vms []VM) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, vm := range s.vms {
		vms = append(vms, *vm)
	}
	return vms
}

// Pool is the true state of a node pool.
type Pool struct {
	Name string
	// Sizes holds that of each of its zones.
	Sizes []int
	// InitialNodeCount is what Terraform recreates the pool for, if it changes.
	InitialNodeCount int64
	// Autoscaling is nil while it is off. Coming is what it will be once the operations that were accepted have ended.
	Autoscaling, Coming    *container.NodePoolAutoscaling
	HadAutoscaler, Rolling bool
	Metadata               map[string]string
}

// Size is that of all zones together.
func (p Pool) Size() (total int) {
	for _, size := range p.Sizes {
		total += size
	}
	return total
}

// Pools returns them in order of creation.
func (s *Sim) Pools() (pools []Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pools {
		truth := Pool{Name: p.Name, InitialNodeCount: p.InitialNodeCount, Autoscaling: p.autoscaler(), Metadata: maps.Clone(p.Config.Metadata), Sizes: make([]int, len(p.Locations))}
		truth.Coming, truth.HadAutoscaler = truth.Autoscaling, p.Autoscaling != nil
		for _, g := range p.groups {
			truth.Sizes[slices.Index(p.Locations, g.zone)] += g.target()
		}
		for _, o := range s.operations {
			if o.pool == p && o.Status != "DONE" {
				truth.Rolling = truth.Rolling || o.OperationType == "UPGRADE_NODES" || o.OperationType == "AUTO_REPAIR_NODES"
				if o.autoscaling != nil {
					truth.Coming = onlyEnabled(o.autoscaling)
				}
			}
		}
		pools = append(pools, truth)
	}
	return pools
}

// Pool returns the one of that name, which has no zones if there is none.
func (s *Sim) Pool(name string) Pool {
	pools := s.Pools()
	if at := slices.IndexFunc(pools, func(p Pool) bool { return p.Name == name }); at >= 0 {
		return pools[at]
	}
	return Pool{}
}

// Jobs returns the IDs of Cloud Scheduler's jobs.
func (s *Sim) Jobs() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		ids = append(ids, j.id)
	}
	return ids
}
