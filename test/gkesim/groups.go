package gkesim

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// launchRetry is how long a group waits before it tries again to create a VM.
const launchRetry = time.Minute

// group is a zonal managed instance group.
type group struct {
	name, base, zone string
	pool             *pool
	members          []*member
}

// member is a name in a group, with its VM if it has one.
type member struct {
	group  *group
	name   string
	action string
	vm     *VM
	// fault is why its last creation failed.
	fault string
}

func (g *group) target() (size int) {
	for _, m := range g.members {
		if m.action != "DELETING" {
			size++
		}
	}
	return size
}

func (g *group) url() string {
	return "https://www.googleapis.com/compute/v1/projects/" + Project + "/zones/" + g.zone + "/instanceGroupManagers/" + g.name
}

func (m *member) url() string {
	return "https://www.googleapis.com/compute/v1/projects/" + Project + "/zones/" + m.group.zone + "/instances/" + m.name
}

func (g *group) add(name string) *member {
	m := &member{group: g, name: name, action: "CREATING"}
	g.members = append(g.members, m)
	return m
}

func (s *Sim) addGroup(p *pool, zone string) *group {
	prefix := "gke"
	if s.config.Autopilot {
		prefix = "gk3"
	}
	base := fmt.Sprintf("%s-%s-%.20s-%08x", prefix, Cluster, p.Name, s.dice.Uint32())
	g := &group{name: base + "-grp", base: base, zone: zone, pool: p}
	p.groups = append(p.groups, g)
	return g
}

func (s *Sim) freeName(g *group) string {
	s.serial++
	return fmt.Sprintf("%s-v%03d", g.base, s.serial)
}

func (s *Sim) newVM(m *member) *VM {
	p, zone := m.group.pool, m.group.zone
	labels := map[string]string{"cloud.google.com/gke-nodepool": p.Name, "topology.kubernetes.io/zone": zone, "kubernetes.io/os": "linux", "kubernetes.io/hostname": m.name}
	maps.Copy(labels, p.Config.Labels)
	m.vm, m.fault = &VM{
		Name: m.name, Zone: zone, Pool: p.Name, ID: s.dice.Uint64()>>1 | 1<<62, Type: p.Config.MachineType, CreatedAt: s.now(), Status: Staging,
		Labels: labels, Taints: p.Config.Taints, Broken: p.broken,
	}, ""
	s.vms = append(s.vms, m.vm)
	return m.vm
}

// launch gives a member a VM after a moment, and tries again for as long as there is none to be had.
func (s *Sim) launch(m *member, wait time.Duration) {
	s.after(wait, func() {
		if m.action == "DELETING" {
			return
		}
		if m.fault = s.shortages[m.group.zone]; m.fault != "" {
			s.launch(m, launchRetry)
			return
		}
		vm := s.newVM(m)
		// The group is still at its action for a moment after the VM runs.
		s.whileAlive(vm, s.config.BootTime/4, func() { vm.Status = Running })
		s.whileAlive(vm, s.config.BootTime/3, func() { m.action = "NONE" })
		s.whileAlive(vm, s.config.BootTime, func() { vm.Booted = true })
	})
}

func (s *Sim) whileAlive(vm *VM, wait time.Duration, run func()) {
	s.after(wait, func() {
		if vm.End == "" {
			run()
		}
	})
}

func (s *Sim) grow(g *group, name string) { s.launch(g.add(name), s.config.BootTime/20) }

// end deletes a member's VM, undrained. With the action RECREATING another of the same name follows.
func (s *Sim) end(m *member, action string, why End) {
	vm, stopping := m.vm, m.vm != nil && m.vm.End != ""
	m.action = action
	if stopping {
		return
	}
	if vm == nil {
		if action == "DELETING" {
			s.drop(m)
		}
		return
	}
	vm.End, vm.Draining = why, false
	// It runs on for a moment after its end is scheduled.
	s.after(s.config.StopTime/10, func() { vm.Status = Stopping })
	s.after(s.config.StopTime, func() {
		vm.Status, m.vm = Gone, nil
		if m.action == "DELETING" {
			s.drop(m)
		} else {
			m.action = "RECREATING"
			s.launch(m, 0)
		}
	})
}

func (s *Sim) drop(m *member) {
	m.group.members = slices.DeleteFunc(m.group.members, func(other *member) bool { return other == m })
}

// resize ends VMs of the group's own choice when the size is lowered.
func (s *Sim) resize(g *group, size int) {
	for g.target() < size {
		s.grow(g, s.freeName(g))
	}
	for g.target() > size {
		staying := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return m.action == "DELETING" })
		s.end(staying[s.dice.IntN(len(staying))], "DELETING", Picked)
	}
}

func (s *Sim) memberNamed(name string) *member {
	for _, p := range s.pools {
		for _, g := range p.groups {
			if at := slices.IndexFunc(g.members, func(m *member) bool { return m.name == name }); at >= 0 {
				return g.members[at]
			}
		}
	}
	return nil
}

// Preempt takes a Spot VM away. It stops at once, and its group notices later. It reports whether there was one that ran.
func (s *Sim) Preempt(name string) (done bool) {
	s.act(func() {
		if m := s.memberNamed(name); m != nil && m.action == "NONE" && m.vm.End == "" {
			s.end(m, "NONE", Preempted)
			m.vm.Status, done = Stopping, true
		}
	})
	return done
}

// Autoscale adds a VM to a zone of a pool as its autoscaler does, and reports whether that is on and has the room.
func (s *Sim) Autoscale(name string, zone int) (done bool) {
	s.act(func() {
		p := s.pool(name)
		if p == nil || p.autoscaler() == nil {
			return
		}
		g, total := p.groups[zone%len(p.groups)], 0
		for _, each := range p.groups {
			total += each.target()
		}
		if done = int64(g.target()) < p.Autoscaling.MaxNodeCount || int64(total) < p.Autoscaling.TotalMaxNodeCount; done {
			s.grow(g, s.freeName(g))
		}
	})
	return done
}

// Break has a pool's new VMs never become Ready or, with false, work again.
func (s *Sim) Break(name string, broken bool) { s.act(func() { s.pool(name).broken = broken }) }
