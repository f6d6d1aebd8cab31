package disruption_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/plantest"
)

// retiring has n0 replaced, which takes a surge.
func retiring(s *plantest.Site) { s.Retire("n0") }

// controlPlane makes nodes part of it.
func controlPlane(s *plantest.Site, nodes ...string) {
	for _, name := range nodes {
		s.Node(name).Labels["node-role.kubernetes.io/control-plane"] = ""
	}
}

func TestWhatKeepsADrainFromStarting(t *testing.T) {
	plantest.Check(t, retiring, map[string]plantest.Rule{
		"nothing": {
			Given: func(*plantest.Site) {},
			Then:  plantest.Texts("resize group workers (desired 3 -> 4)", "waiting: a replacement to be launched"), Never: plantest.Texts("cordon"),
		},
		"a local volume": {
			Given: func(s *plantest.Site) { s.LocalVolume("n0") },
			Then:  plantest.Texts("blocked: volume disk of claim shop/data is only on this node"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"not one whose claim consents": {
			Given: func(s *plantest.Site) { s.LocalVolume("n0").Discard = true },
			Then:  plantest.Texts("resize group"),
		},
		"nor one that the source discards": {
			Given: func(s *plantest.Site) {
				s.LocalVolume("n0")
				s.ClusterSpec = "disruption: {discard: [localVolumes]}"
			},
			Then: plantest.Texts("resize group"),
		},
		"a bare pod": {
			Given: func(s *plantest.Site) { s.Pod("web", "n0").Owner = world.Owner{} },
			Then:  plantest.Texts("blocked: pod shop/web-0 has no controller"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a hostPath": {
			Given: func(s *plantest.Site) { s.Pod("web", "n0").Needs.HostPaths = []world.Mount{{Source: "/srv"}} },
			Then:  plantest.Texts("keeps data in /srv"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"volumes that cannot be read": {
			Given: func(s *plantest.Site) { s.Cluster.Extras.Volumes.Read = world.Failed(errors.New("forbidden")) },
			Then:  plantest.Texts("blocked: what the node holds is unknown: forbidden"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a node that asks to stay": {
			Given: func(s *plantest.Site) { s.Node("n0").Annotations["nodetide.dev/do-not-disrupt"] = "true" },
			Then:  plantest.Texts("blocked: the node has nodetide.dev/do-not-disrupt"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a pod that asks to stay": {
			Given: func(s *plantest.Site) { s.Pod("web", "n0").DoNotDisrupt = "an annotation" },
			Then:  plantest.Texts("blocked: pod shop/web-0 has an annotation"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"not once podProtectionEndsAfter has passed": {
			Given: func(s *plantest.Site) {
				s.Pod("web", "n0").DoNotDisrupt = "an annotation"
				s.Set("NodeLifecycle", "podProtectionEndsAfter: 12h")
			},
			Then: plantest.Texts("resize group"),
		},
		"a PodDisruptionBudget that can never allow it": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", "n0", "n1")
				s.Guard("web", 2, 2, 2)
			},
			Then: plantest.Texts("can never allow pod web-0"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"two PodDisruptionBudgets": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", "n0", "n1")
				s.Guard("web", 1, 2, 2)
				s.Guard("web", 1, 2, 2)
			},
			Then: plantest.Texts("under several PodDisruptionBudgets"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a pod with nowhere to go": {
			Given: func(s *plantest.Site) { s.Pod("web", "n0").Needs.Requests.MilliCPU = 4000 },
			Then:  plantest.Texts("blocked: pod web-0 of Deployment shop/web has nowhere to go"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a pause": {
			Given: func(s *plantest.Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  plantest.Texts("waiting: paused"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a closed window": {
			Given: func(s *plantest.Site) {
				s.ClusterSpec = `disruption: {allow: [{days: [Sat], from: "01:00", to: "05:00"}]}`
			},
			Then: plantest.Texts("waiting: a disruption window"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"another controller's roll": {
			Given: func(s *plantest.Site) { s.Group.RolledBy = "an instance refresh" },
			Then:  plantest.Texts("standing aside while an instance refresh rolls"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"cluster-autoscaler's removal": {
			Given: func(s *plantest.Site) { s.Node("n0").Taints = []world.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}} },
			Then:  plantest.Texts("standing aside while cluster-autoscaler removes"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a group that cannot launch": {
			Given: func(s *plantest.Site) { s.Group.Suspended = []world.Process{"Launch"} },
			Then:  plantest.Texts("its Launch process is suspended"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"many silent nodes": {
			Given: func(s *plantest.Site) { s.Silence(time.Hour, "n1", "n2") },
			Then:  plantest.Texts("2 of 3 nodes are NotReady"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a node that has only just fallen silent": {
			Given: func(s *plantest.Site) { s.Silence(time.Minute, "n0") },
			Then:  plantest.Texts("waiting: the node to be Ready again"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a budget that others have used up": {
			Given: func(s *plantest.Site) {
				s.ClusterSpec = "disruption: {maxUnavailable: 1}"
				s.Node("n1").Cordoned = true
			},
			Then: plantest.Texts("budget of 1 node is used up by n1 (cordoned)"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a budget of none": {
			Given: func(s *plantest.Site) { s.GroupSpec = "disruption: {maxUnavailable: 0}" },
			Then:  plantest.Texts("group workers's disruption.maxUnavailable allows no node"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"an etcd member": {
			Given: func(s *plantest.Site) { controlPlane(s, "n0", "n1", "n2") },
			Then:  plantest.Texts("its etcd member would stay behind"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a control plane of two": {
			Given: func(s *plantest.Site) {
				controlPlane(s, "n0", "n1")
				s.GroupSpec = "managesEtcdMembership: true"
			},
			Then: plantest.Texts("a control plane of 2 nodes cannot lose one"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a control plane with no quorum to spare": {
			Given: func(s *plantest.Site) {
				controlPlane(s, "n0", "n1", "n2")
				s.GroupSpec = "managesEtcdMembership: true"
				s.Silence(time.Minute, "n1")
			},
			Then: plantest.Texts("only 1 of the other 2 control-plane nodes are healthy"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"our own way to the API": {
			Given: func(s *plantest.Site) {
				controlPlane(s, "n0", "n1", "n2")
				s.Cluster.Server = world.Address{Host: "n0", Port: 6443}
			},
			Then: plantest.Texts("nodetide reaches the API at n0:6443"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
		"a machine outside the cloud": {
			Given: func(s *plantest.Site) {
				s.Overrides.Retire = nil
				s.AddNode("metal", 900*24*time.Hour)
				s.Set("NodeLifecycle", "expireAfter: 800d")
			},
			Then: plantest.Texts("unsupported: nodetide destroys no static machine"), Never: plantest.Texts("(cordon)", "terminate", "resize group"),
		},
	})
}

func TestDecidingToEndANodeDoesNotTipTheCountOfSilentOnes(t *testing.T) {
	s := plantest.New(t, 6)
	s.Silence(time.Minute, "n4", "n5")
	s.Retire("n1")
	s.ClusterSpec = "disruption: {maxUnavailable: 4}"
	s.Record.Retirements = map[string]*state.Retirement{"i-n0": {Group: "workers", Manner: "shrink", Ending: &state.Ending{At: s.Now}}}
	assert.NotContains(t, s.Play(), "NotReady, more than")
}
