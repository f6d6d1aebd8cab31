package simulation

import (
	"fmt"
	"maps"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
)

// gkeNodes does what GKE's kubelets and controllers do to Nodes.
type gkeNodes struct {
	// machines holds, by name, the ID of the VM that last registered a Node.
	machines map[string]string
	// drained holds the IDs of the VMs that GKE has cordoned.
	drained  map[string]bool
	revision int
}

// UseGKE puts the cluster in GKE.
func (s *Sim) UseGKE(config gkesim.Config) {
	config.Now, config.Seed = s.Now, s.options.Seed
	s.GKE, s.gke = gkesim.New(config), gkeNodes{machines: map[string]string{}, drained: map[string]bool{}}
	s.GKE.OnWrite(func(what string) {
		s.readCloud()
		s.wrote(what)
	})
}

// AddPool adds a running node pool, and returns the names of its nodes in order of zones.
func (s *Sim) AddPool(spec gkesim.PoolSpec) []string {
	spec.Labels = map[string]string{"group": spec.Name}
	nodes := s.GKE.AddPool(spec)
	s.stepWorld(true)
	return nodes
}

func (s *Sim) gkeSection(source Source) string {
	section := fmt.Sprintf("project: %s, location: %s, clusterName: %s", gkesim.Project, s.GKE.Location(), gkesim.Cluster)
	if source.WakeJobs {
		section += ", wakeServiceAccount: " + gkesim.WakeAccount
	}
	return "gcp: {" + section + "}, "
}

func (s *Sim) stepGKE() {
	changed := s.GKE.Step()
	if changed {
		s.readCloud()
		s.observe(invariant.Others)
	}
	for changed || s.gke.revision != s.Kube.Revision() {
		changed, s.gke.revision = false, s.Kube.Revision()
		for _, vm := range s.GKE.VMs() {
			if vm.Booted {
				s.followVM(vm)
			}
		}
		s.Kube.Step()
	}
	// Without an API server the daemon loses its Lease.
	if away := s.GKE.Restarting(); away != s.supervisor.away {
		s.Note("the control plane is away: %t", away)
		s.supervisor.away = away
		if s.commits > 0 {
			s.Crash()
		}
	}
}

func (s *Sim) followVM(vm gkesim.VM) {
	own, runs := s.gke.machines[vm.Name] == vm.Machine(), vm.Status == gkesim.Running
	if !own && (!runs || vm.End != "") {
		return
	}
	switch n := s.Node(vm.Name); {
	case !own && n == nil:
		s.registerVM(vm)
	case n == nil:
	case !own && n.Deleting():
		// A finalizer keeps the earlier VM's Node, so the kubelet takes that over.
		s.gke.machines[vm.Name] = vm.Machine()
		s.Kube.StartKubelet(vm.Name)
		s.Kube.EditNode(vm.Name, func(n *world.Node) { n.Annotations[gkesim.InstanceAnnotation] = vm.Number() })
	case !own || (vm.Status == gkesim.Gone && !n.Ready):
		// GKE deletes the Node of an earlier VM before it gives a kubelet its certificate.
		if !n.Deleting() {
			s.Kube.DeleteNode(vm.Name)
			s.observe(invariant.Others)
		}
	case !runs:
		s.Kube.StopKubelet(vm.Name)
	case vm.Draining && !s.gke.drained[vm.Number()]:
		s.gke.drained[vm.Number()] = true
		s.Cordon(vm.Name, true)
	case n.Ready && n.Annotations[gkesim.InstanceAnnotation] == "":
		// A controller adds that some time after the Node has registered.
		s.Kube.EditNode(vm.Name, func(n *world.Node) { n.Annotations[gkesim.InstanceAnnotation] = vm.Number() })
	}
}

func (s *Sim) registerVM(vm gkesim.VM) {
	const longestBoot = 2 * time.Minute
	n := world.Node{Name: vm.Name, ProviderID: vm.ProviderID(), Labels: maps.Clone(vm.Labels), CreatedAt: earliest(s.now, vm.CreatedAt.Add(longestBoot)).Truncate(time.Second)}
	for _, taint := range vm.Taints {
		n.Taints = append(n.Taints, world.Taint{Key: taint.Key, Value: taint.Value, Effect: gkesim.Effects[taint.Effect]})
	}
	s.gke.machines[vm.Name] = vm.Machine()
	s.Kube.AddNode(n)
	if vm.Broken {
		s.Kube.NeverReady(vm.Name)
	}
}
