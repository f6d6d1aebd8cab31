package simulation

import (
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
)

// versions returns the truth once a source has named a version.
func (s *Sim) versions() (truth invariant.Versions) {
	if !s.judge.versioned {
		return truth
	}
	truth.Kubelets = map[string]int{}
	note := func(name, version string) {
		if minor := world.MinorOf(version); minor != 0 {
			truth.Kubelets[name] = minor
		}
	}
	for _, n := range s.Kube.Facts().Nodes {
		note("node "+n.Name, n.Kubelet)
	}
	for _, g := range s.AWS.Groups() {
		note("group "+g.Name, g.Kubelet)
	}
	if cluster, exists := s.AWS.Cluster(ClusterName); exists && s.Kube.Kubeadm() == nil {
		truth.APIServers = map[string]int{"EKS": world.MinorOf(cluster.Version), "EKS after its update": world.MinorOf(cluster.BecomingVersion())}
	} else if s.Hosts != nil {
		truth.APIServers = s.Hosts.APIServers()
		for node, version := range s.Hosts.NewKubelets() {
			note("node "+node, version)
		}
	}
	return truth
}
