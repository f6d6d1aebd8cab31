package gkesim

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	container "google.golang.org/api/container/v1"
)

type pool struct {
	*container.NodePool
	groups []*group
	broken bool
}

// operation is one of GKE's.
type operation struct {
	container.Operation
	pool *pool
	// autoscaling is what it sets, if that.
	autoscaling *container.NodePoolAutoscaling
}

func onlyEnabled(a *container.NodePoolAutoscaling) *container.NodePoolAutoscaling {
	if a == nil || !a.Enabled {
		return nil
	}
	return a
}

func (p *pool) autoscaler() *container.NodePoolAutoscaling { return onlyEnabled(p.Autoscaling) }

func (s *Sim) pool(name string) *pool {
	if at := slices.IndexFunc(s.pools, func(p *pool) bool { return p.Name == name }); at >= 0 {
		return s.pools[at]
	}
	return nil
}

func (s *Sim) newPool(described *container.NodePool) *pool {
	p := &pool{NodePool: described}
	p.Config.ImageType, p.UpgradeSettings = cmp.Or(p.Config.ImageType, "COS_CONTAINERD"), &container.UpgradeSettings{MaxSurge: 1, Strategy: "SURGE"}
	s.pools = append(s.pools, p)
	return p
}

// begin starts an operation on a pool. Only repairs run beside others.
func (s *Sim) begin(kind, name string) (*operation, error) {
	for _, o := range s.operations {
		if o.Status != "DONE" && o.OperationType != "AUTO_REPAIR_NODES" && kind != "AUTO_REPAIR_NODES" {
			return nil, refusal(http.StatusBadRequest, "failedPrecondition", "CLUSTER_ALREADY_HAS_OPERATION", "Cluster is running incompatible operation %s.", o.Name)
		}
	}
	s.serial++
	o := &operation{pool: s.pool(name), Operation: container.Operation{
		Name: fmt.Sprintf("operation-%d-%d", s.now().UnixMilli(), s.serial), OperationType: kind, Status: "RUNNING", StartTime: s.stamp(),
		TargetLink: "https://container.googleapis.com/v1/projects/" + projectNumber + "/locations/" + s.Location() + "/clusters/" + Cluster + "/nodePools/" + name,
	}}
	s.operations = append(s.operations, o)
	return o, nil
}

func (s *Sim) stamp() string { return s.now().UTC().Format(time.RFC3339Nano) }

func (s *Sim) finish(o *operation, fault string) {
	o.Status, o.EndTime = "DONE", s.stamp()
	if fault != "" {
		o.Error = &container.Status{Code: 13, Message: fault}
	}
}

// setAutoscaling shows only once its operation has ended. The first pool to have it on, and the last to have it off, restart the control plane.
func (s *Sim) setAutoscaling(name string, settings *container.NodePoolAutoscaling) (*operation, error) {
	p := s.pool(name)
	switch {
	case p == nil:
		return nil, notFound("node pool " + name)
	case settings == nil:
		return nil, invalid("Autoscaling must be specified.")
	case settings.MinNodeCount+settings.MaxNodeCount > 0 && settings.TotalMinNodeCount+settings.TotalMaxNodeCount > 0:
		return nil, invalid("The total_*_node_count fields are mutually exclusive with the *_node_count fields.")
	case settings.Enabled && settings.MaxNodeCount+settings.TotalMaxNodeCount == 0:
		return nil, invalid("Maximum number of nodes must be at least 1.")
	}
	o, err := s.begin("UPDATE_CLUSTER", name)
	if err != nil {
		return nil, err
	}
	o.autoscaling, p.Status = settings, "RECONCILING"
	others := slices.ContainsFunc(s.pools, func(other *pool) bool { return other != p && other.autoscaler() != nil })
	if !others && settings.Enabled != (p.autoscaler() != nil) {
		s.restartEnds = s.now().Add(s.config.OperationTime)
	}
	s.after(s.config.OperationTime, func() {
		p.Status = "RUNNING"
		if s.failOperations {
			s.finish(o, "Internal error.")
			return
		}
		p.Autoscaling = settings
		s.finish(o, "")
	})
	return o, nil
}

var poolName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`)

// createPool lists the pool at once, and its groups a while later. If no VM is to be had, the pool stays, in ERROR.
func (s *Sim) createPool(described *container.NodePool) (*operation, error) {
	switch {
	case s.config.Autopilot:
		return nil, invalid("Autopilot node pools cannot be accessed or modified.")
	case !poolName.MatchString(described.Name):
		return nil, invalid("Node_pool.name must match %s.", poolName)
	case s.pool(described.Name) != nil:
		return nil, refusal(http.StatusConflict, "alreadyExists", "", "Already exists: node pool %s.", described.Name)
	case !slices.Contains([]string{"e2-small", "e2-medium", "e2-standard-4"}, described.Config.MachineType):
		return nil, invalid("Invalid machine type %s in zone %s.", described.Config.MachineType, Zones[0])
	}
	o, err := s.begin("CREATE_NODE_POOL", described.Name)
	if err != nil {
		return nil, err
	}
	p := s.newPool(described)
	o.pool, p.Status = p, "PROVISIONING"
	if len(p.Locations) == 0 {
		p.Locations = Zones
	}
	s.after(s.config.OperationTime/3, func() {
		for _, zone := range p.Locations {
			s.resize(s.addGroup(p, zone), int(p.InitialNodeCount))
		}
	})
	s.after(s.config.OperationTime+s.config.BootTime, func() {
		p.Status = "RUNNING"
		s.finish(o, s.shortages[p.Locations[0]])
		if o.Error != nil {
			p.Status = "ERROR"
		}
	})
	return o, nil
}

// deletePool heeds no PodDisruptionBudget. The groups go before the pool does.
func (s *Sim) deletePool(name string) (*operation, error) {
	p := s.pool(name)
	if p == nil {
		return nil, notFound("node pool " + name)
	}
	o, err := s.begin("DELETE_NODE_POOL", name)
	if err != nil {
		return nil, err
	}
	p.Status = "STOPPING"
	for _, g := range p.groups {
		s.resize(g, 0)
	}
	s.after(s.config.StopTime+s.config.OperationTime, func() {
		s.pools = slices.DeleteFunc(s.pools, func(other *pool) bool { return other == p })
		s.finish(o, "")
	})
	return o, nil
}

// SetAutoscaling is another tool's call. It reports whether GKE took it.
func (s *Sim) SetAutoscaling(name string, settings *container.NodePoolAutoscaling) (taken bool) {
	s.act(func() {
		_, err := s.setAutoscaling(name, settings)
		taken = err == nil
	})
	return taken
}

// Occupy has GKE upgrade the control plane for that long, and reports whether it was free to.
func (s *Sim) Occupy(span time.Duration) (begun bool) {
	s.act(func() {
		o, err := s.begin("UPGRADE_MASTER", "")
		if begun = err == nil; begun {
			s.after(span, func() { s.finish(o, "") })
		}
	})
	return begun
}

// Upgrade has GKE replace each VM of a pool, a new one first. It reports whether it was free to.
func (s *Sim) Upgrade(name string) (begun bool) {
	s.act(func() {
		o, err := s.begin("UPGRADE_NODES", name)
		if begun = err == nil; !begun {
			return
		}
		var old []*VM
		for _, vm := range s.vms {
			if vm.Pool == name && vm.End == "" {
				old = append(old, vm)
			}
		}
		o.pool.Status, o.pool.Version = "RECONCILING", o.pool.Version+"1"
		s.upgradeNext(o, old)
	})
	return begun
}

func (s *Sim) upgradeNext(o *operation, old []*VM) {
	old = slices.DeleteFunc(old, func(vm *VM) bool { return vm.End != "" })
	if len(old) == 0 {
		o.pool.Status = "RUNNING"
		s.finish(o, "")
		return
	}
	vm, m := old[0], s.memberNamed(old[0].Name)
	s.grow(m.group, s.freeName(m.group))
	s.after(2*s.config.BootTime, func() { vm.Draining = vm.End == "" })
	s.after(2*s.config.BootTime+s.config.OperationTime, func() {
		s.end(m, "DELETING", Rolled)
		s.upgradeNext(o, old[1:])
	})
}

// Repair has GKE recreate one VM, and reports whether there was one that ran.
func (s *Sim) Repair(name string) (begun bool) {
	s.act(func() {
		m := s.memberNamed(name)
		if begun = m != nil && m.action == "NONE" && m.vm.End == ""; !begun {
			return
		}
		o, _ := s.begin("AUTO_REPAIR_NODES", m.group.pool.Name)
		o.TargetLink += "/node/" + name
		s.whileAlive(m.vm, s.config.OperationTime, func() { s.end(m, "RECREATING", Rolled) })
		s.after(s.config.OperationTime+s.config.StopTime+2*s.config.BootTime, func() { s.finish(o, "") })
	})
	return begun
}
