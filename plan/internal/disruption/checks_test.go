package disruption_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	. "github.com/nodetide/nodetide/test/plantest"
)

// retiring has n0 replaced, which takes a surge.
func retiring(s *Site) { s.Retire("n0") }

// controlPlane makes nodes part of it.
func controlPlane(s *Site, nodes ...string) {
	for _, name := range nodes {
		s.Node(name).Labels["node-role.kubernetes.io/control-plane"] = ""
	}
}

func TestWhatKeepsADrainFromStarting(t *testing.T) {
	Check(t, retiring, map[string]Rule{
		"nothing": {
			Given: func(*Site) {},
			Then:  Texts("resize group workers (desired 3 -> 4)", "waiting: a replacement to be launched"), Never: Texts("cordon"),
		},
		"a local volume": {
			Given: func(s *Site) { s.LocalVolume("n0") },
			Then:  Texts("blocked: volume disk of claim shop/data is only on this node"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"not one whose claim consents": {
			Given: func(s *Site) { s.LocalVolume("n0").Discard = true },
			Then:  Texts("resize group"),
		},
		"nor one that the source discards": {
			Given: func(s *Site) {
				s.LocalVolume("n0")
				s.ClusterSpec = "disruption: {discard: [localVolumes]}"
			},
			Then: Texts("resize group"),
		},
		"a bare pod": {
			Given: func(s *Site) { s.Pod("web", "n0").Owner = world.Owner{} },
			Then:  Texts("blocked: pod shop/web-0 has no controller"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a hostPath": {
			Given: func(s *Site) { s.Pod("web", "n0").Needs.HostPaths = []world.Mount{{Source: "/srv"}} },
			Then:  Texts("keeps data in /srv"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"volumes that cannot be read": {
			Given: func(s *Site) { s.Cluster.Extras.Volumes.Read = world.Failed(errors.New("forbidden")) },
			Then:  Texts("blocked: what the node holds is unknown: forbidden"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a node that asks to stay": {
			Given: func(s *Site) { s.Node("n0").Annotations["nodetide.dev/do-not-disrupt"] = "true" },
			Then:  Texts("blocked: the node has nodetide.dev/do-not-disrupt"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a pod that asks to stay": {
			Given: func(s *Site) { s.Pod("web", "n0").DoNotDisrupt = "an annotation" },
			Then:  Texts("blocked: pod shop/web-0 has an annotation"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"not once podProtectionEndsAfter has passed": {
			Given: func(s *Site) {
				s.Pod("web", "n0").DoNotDisrupt = "an annotation"
				s.Set("NodeLifecycle", "podProtectionEndsAfter: 12h")
			},
			Then: Texts("resize group"),
		},
		"a PodDisruptionBudget that can never allow it": {
			Given: func(s *Site) {
				s.Deploy("web", "n0", "n1")
				s.Guard("web", 2, 2, 2)
			},
			Then: Texts("can never allow pod web-0"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"two PodDisruptionBudgets": {
			Given: func(s *Site) {
				s.Deploy("web", "n0", "n1")
				s.Guard("web", 1, 2, 2)
				s.Guard("web", 1, 2, 2)
			},
			Then: Texts("under several PodDisruptionBudgets"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a pod with nowhere to go": {
			Given: func(s *Site) { s.Pod("web", "n0").Needs.Requests.MilliCPU = 4000 },
			Then:  Texts("blocked: pod web-0 of Deployment shop/web has nowhere to go"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a pause": {
			Given: func(s *Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  Texts("waiting: paused"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a closed window": {
			Given: func(s *Site) {
				s.ClusterSpec = `disruption: {allow: [{days: [Sat], from: "01:00", to: "05:00"}]}`
			},
			Then: Texts("waiting: a disruption window"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"another controller's roll": {
			Given: func(s *Site) { s.Group.RolledBy = "an instance refresh" },
			Then:  Texts("standing aside while an instance refresh rolls"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"cluster-autoscaler's removal": {
			Given: func(s *Site) { s.Node("n0").Taints = []world.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}} },
			Then:  Texts("standing aside while cluster-autoscaler removes"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a group that cannot launch": {
			Given: func(s *Site) { s.Group.Suspended = []world.Process{"Launch"} },
			Then:  Texts("its Launch process is suspended"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"many silent nodes": {
			Given: func(s *Site) { s.Silence(time.Hour, "n1", "n2") },
			Then:  Texts("2 of 3 nodes are NotReady"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a node that has only just fallen silent": {
			Given: func(s *Site) { s.Silence(time.Minute, "n0") },
			Then:  Texts("waiting: the node to be Ready again"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a budget that others have used up": {
			Given: func(s *Site) {
				s.ClusterSpec = "disruption: {maxUnavailable: 1}"
				s.Node("n1").Cordoned = true
			},
			Then: Texts("budget of 1 node is used up by n1 (cordoned)"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a budget of none": {
			Given: func(s *Site) { s.GroupSpec = "disruption: {maxUnavailable: 0}" },
			Then:  Texts("group workers's disruption.maxUnavailable allows no node"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"an etcd member": {
			Given: func(s *Site) { controlPlane(s, "n0", "n1", "n2") },
			Then:  Texts("its etcd member would stay behind"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a control plane of two": {
			Given: func(s *Site) {
				controlPlane(s, "n0", "n1")
				s.GroupSpec = "managesEtcdMembership: true"
			},
			Then: Texts("a control plane of 2 nodes cannot lose one"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a control plane with no quorum to spare": {
			Given: func(s *Site) {
				controlPlane(s, "n0", "n1", "n2")
				s.GroupSpec = "managesEtcdMembership: true"
				s.Silence(time.Minute, "n1")
			},
			Then: Texts("only 1 of the other 2 control-plane nodes are healthy"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"our own way to the API": {
			Given: func(s *Site) {
				controlPlane(s, "n0", "n1", "n2")
				s.Cluster.Server = world.Address{Host: "n0", Port: 6443}
			},
			Then: Texts("nodetide reaches the API at n0:6443"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
		"a machine outside the cloud": {
			Given: func(s *Site) {
				s.Overrides.Retire = nil
				s.AddNode("metal", time.Hour)
				s.Retire("metal")
			},
			Then: Texts("unsupported: nodetide destroys no static machine"), Never: Texts("(cordon)", "terminate", "resize group"),
		},
	})
}
