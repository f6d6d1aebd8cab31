package simulation

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// The taints that the daemon's Deployment tolerates. The second is also the label of a control-plane node.
const (
	HostTaint    = "CriticalAddonsOnly"
	ControlPlane = "node-role.kubernetes.io/control-plane"
)

// RunDNS adds the cluster's DNS, with a pod on each of the nodes named.
func (s *Sim) RunDNS(nodes ...string) *kubemodel.Workload {
	s.supervisor.dns = s.Run(kubemodel.Workload{
		Name: "coredns", Namespace: "kube-system", Replicas: 2, Labels: map[string]string{"k8s-app": "kube-dns"}, Critical: true, Tolerates: []string{HostTaint},
	}, nodes...)
	return s.supervisor.dns
}

// Install puts the daemon in a pod on that node. From then on its process lives and dies with that Deployment's pod,
// and with DNS, without which it could not reach the cloud.
func (s *Sim) Install(node string) *kubemodel.Workload {
	s.supervisor.deployment = s.Run(kubemodel.Workload{
		Name: "nodetide", Namespace: "nodetide", Replicas: 1, Labels: map[string]string{"app.kubernetes.io/name": "nodetide"}, Tolerates: []string{HostTaint, ControlPlane},
	}, node)
	s.followPod()
	return s.supervisor.deployment
}

// Alive reports whether the daemon's process runs.
func (s *Sim) Alive() bool { return s.daemon != nil }

func (s *Sim) followPod() {
	v := &s.supervisor
	if v.deployment == nil {
		return
	}
	pods := s.Kube.Processes(v.deployment)
	if v.dns != nil && len(s.Kube.Processes(v.dns)) == 0 {
		pods = nil
	}
	if slices.ContainsFunc(pods, func(p world.Pod) bool { return p.PodRef == s.Self.Pod }) {
		return
	}
	if s.daemon != nil {
		s.Note("the daemon loses its pod or DNS")
		s.Crash()
	}
	s.Self, v.unplaced = (world.Self{}), len(pods) == 0
	if !v.unplaced {
		s.Self.Pod, s.Self.Node = pods[0].PodRef, pods[0].Node
		s.Note("the daemon has a pod on %s", s.Self.Node)
	}
}
