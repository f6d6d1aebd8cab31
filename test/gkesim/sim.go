// Package gkesim simulates one GKE cluster, the managed instance groups of its node pools, and Cloud Scheduler. It is one state
// machine with two fronts: API for direct calls, and Handler for Google's own clients. It imports no product package.
package gkesim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	container "google.golang.org/api/container/v1"
)

// The cluster's place. Links in GKE's answers have the project's number.
const (
	Project       = "example-dev"
	projectNumber = "123456789012"
	Region        = "europe-west1"
	Cluster       = "dev"
	// WakeAccount is the one service account that Cloud Scheduler can act as.
	WakeAccount = "wake@example-dev.iam.gserviceaccount.com"
	version     = "1.34.1-gke.1000"
)

// Zones are those of Region.
var Zones = []string{Region + "-b", Region + "-c", Region + "-d"}

// Config is all optional.
type Config struct {
	Now  func() time.Time
	Seed uint64
	// Zonal puts the control plane in the first zone, where it is away while it restarts.
	Zonal     bool
	Autopilot bool
	// BootTime is from a VM's creation until its kubelet starts, and StopTime from its deletion until it is gone.
	BootTime, StopTime time.Duration
	// OperationTime is how long an operation of GKE's takes, apart from its machines.
	OperationTime time.Duration
}

// Sim is safe for concurrent use.
type Sim struct {
	config Config
	dice   *rand.Rand

	mu         sync.Mutex
	pools      []*pool
	vms        []*VM
	operations []*operation
	jobs       []*job
	// requests holds Compute Engine's operations by name, and answered by the requestId of each.
	requests, answered map[string]*request
	timers             []timer
	serial             int
	changed            bool
	// restartEnds is when the control plane is back.
	restartEnds time.Time
	troubles
	onWrite func(what string)
}

type timer struct {
	at  time.Time
	run func()
}

// New returns a cluster with no pool.
func New(config Config) *Sim {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.BootTime, config.StopTime = cmp.Or(config.BootTime, 50*time.Second), cmp.Or(config.StopTime, 40*time.Second)
	config.OperationTime = cmp.Or(config.OperationTime, 90*time.Second)
	return &Sim{config: config, dice: rand.New(rand.NewPCG(config.Seed, 9)), requests: map[string]*request{}, answered: map[string]*request{}}
}

// Location is the cluster's region or zone.
func (s *Sim) Location() string {
	if s.config.Zonal {
		return Zones[0]
	}
	return Region
}

// OnWrite has a function run between each write of a client's and its reply.
func (s *Sim) OnWrite(hook func(what string)) { s.act(func() { s.onWrite = hook }) }

func (s *Sim) now() time.Time { return s.config.Now() }

func (s *Sim) after(wait time.Duration, run func()) {
	s.timers = append(s.timers, timer{s.now().Add(wait), run})
	slices.SortStableFunc(s.timers, func(a, b timer) int { return a.at.Compare(b.at) })
}

// Step does what is due, and reports whether anything has changed since the last.
func (s *Sim) Step() (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.timers) > 0 && !s.timers[0].at.After(s.now()) {
		due := s.timers[0]
		s.timers, s.changed = s.timers[1:], true
		due.run()
	}
	changed, s.changed = s.changed, false
	return changed
}

// NextEvent is when Step next has something to do, or zero.
func (s *Sim) NextEvent() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.timers) == 0 {
		return time.Time{}
	}
	return s.timers[0].at
}

// act changes the state as someone other than a client does.
func (s *Sim) act(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = true
	change()
}

// Restarting reports whether the API server is away, as that of a zonal cluster is for a while.
func (s *Sim) Restarting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config.Zonal && s.now().Before(s.restartEnds)
}

// PoolSpec describes a node pool that another tool made.
type PoolSpec struct {
	Name string
	// Sizes holds that of each of the first zones.
	Sizes       []int
	Autoscaling *container.NodePoolAutoscaling
	Spot        bool
	Labels      map[string]string
	// Ages holds that of each VM, in order of zones. The last stands for the rest.
	Ages []time.Duration
}

// AddPool adds a pool whose VMs have booted, and returns their names.
func (s *Sim) AddPool(spec PoolSpec) (names []string) {
	s.act(func() {
		p := s.newPool(&container.NodePool{
			Name: spec.Name, Locations: Zones[:len(spec.Sizes)], InitialNodeCount: 1, Autoscaling: spec.Autoscaling, Version: version,
			Config: &container.NodeConfig{MachineType: "e2-standard-4", Spot: spec.Spot, Labels: spec.Labels, ServiceAccount: "nodes@example-dev.iam.gserviceaccount.com"},
		})
		p.Status, spec.Ages = "RUNNING", append(spec.Ages, time.Hour)[:max(1, len(spec.Ages))]
		for i, zone := range p.Locations {
			g := s.addGroup(p, zone)
			for range spec.Sizes[i] {
				m := g.add(s.freeName(g))
				vm := s.newVM(m)
				vm.Status, vm.Booted, vm.CreatedAt, m.action = Running, true, vm.CreatedAt.Add(-spec.Ages[min(len(names), len(spec.Ages)-1)]), "NONE"
				names = append(names, vm.Name)
			}
		}
	})
	return names
}
