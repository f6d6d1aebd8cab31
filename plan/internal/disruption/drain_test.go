package disruption_test

import (
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/plantest"
)

// replaced has n0 retired, and its replacement Ready.
func replaced(s *plantest.Site) {
	s.Retire("n0")
	s.Play()
	s.Launch("new", 0)
}

func targeted(s *plantest.Site) { s.Cloud.Targets["i-n0"] = []world.Target{{Group: "web", Port: 80}} }

// stuck has a PodDisruptionBudget that allows nothing for now.
func stuck(s *plantest.Site) {
	s.Deploy("web", "n0", "n1")
	s.Guard("web", 2, 2, 3)
}

func TestTheStepsOfADrain(t *testing.T) {
	plantest.Check(t, replaced, map[string]plantest.Rule{
		"in order": {
			Given: func(s *plantest.Site) { s.Deploy("web", "n0", "n1") },
			Then:  plantest.Texts("(cordon)", "evict pod shop/web-0", "terminate instance i-n0 and shrink", "delete node n0"), Never: plantest.Texts("web-1"),
		},
		"a replacement must be Ready": {
			Given: func(s *plantest.Site) { s.Node("new").Ready = false },
			Then:  plantest.Texts("waiting: replacement new to be ready"), Never: plantest.Texts("(cordon)"),
		},
		"critical pods go last": {
			Given: func(s *plantest.Site) {
				s.Pod("dns", "n0").Critical = true
				s.Pod("web", "n0")
			},
			Then: plantest.Texts("evict pod shop/web-0", "evict pod shop/dns-0"),
		},
		"a DaemonSet's pod stays": {
			Given: func(s *plantest.Site) { s.Pod("agent", "n0").Owner.Kind = "DaemonSet" },
			Then:  plantest.Texts("terminate"), Never: plantest.Texts("evict"),
		},
		"a PodDisruptionBudget is waited for": {
			Given: stuck,
			Then:  plantest.Texts("waiting: PodDisruptionBudget shop/web allows no eviction"), Never: plantest.Texts("evict pod", "terminate"),
		},
		"until the drain halts and is undone": {
			Given: func(s *plantest.Site) {
				stuck(s)
				s.Wait(20 * time.Minute)
			},
			Then: plantest.Texts("(uncordon)", "blocked: the drain halted"), Never: plantest.Texts("delete pod", "terminate instance i-n0"),
		},
		"unless it is to be forced": {
			Given: func(s *plantest.Site) {
				stuck(s)
				s.ClusterSpec = "disruption: {onDrainTimeout: force}"
				s.Wait(20 * time.Minute)
			},
			Then: plantest.Texts("delete pod shop/web-0", "terminate instance i-n0"),
		},
		"a last pod serves until another is Ready": {
			Given: func(s *plantest.Site) { s.Deploy("web", "n0").Surges = true },
			Then:  plantest.Texts("release pod shop/web-0", "keeps serving until a new pod"), Never: plantest.Texts("evict pod"),
		},
		"and returns to its ReplicaSet if that is called off": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", "n0").Surges = true
				s.Play()
				s.Overrides.Retire = nil
			},
			Then: plantest.Texts("(uncordon)", "return pod shop/web-0"), Never: plantest.Texts("terminate instance i-n0"),
		},
		"a workload that is not back stays in the plan": {
			Given: func(s *plantest.Site) { s.Deploy("web", "n0", "n1") },
			Then:  plantest.Texts("Deployment shop/web (1 of 2 Ready) to be Ready again"),
		},
		"and then stops other drains": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", "n0", "n1")
				s.Wait(time.Hour)
				s.Retire("n2")
			},
			Then: plantest.Texts("n2 blocked: Deployment shop/web (1 of 2 Ready) has not come back"), Never: plantest.Texts("n2 (cordon)"),
		},
		"even that of a surge node, if it serves the workload well": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", "n0", "n0", "n1", "n2", "new", "newer")
				s.Retire("n1")
				s.Wait(time.Minute)
				s.Launch("newer", 0)
				s.Overrides.Retire = nil
			},
			Then: plantest.Texts("terminate instance i-n0", "surplus/node/new", "to be Ready again"), Never: plantest.Texts("new (cordon)", "newer (cordon)"),
		},
		"traffic ends before pods go": {
			Given: func(s *plantest.Site) {
				targeted(s)
				s.Pod("web", "n0")
			},
			Then: plantest.Texts("deregister instance i-n0", "to stop sending it new connections"), Never: plantest.Texts("evict pod"),
		},
		"connections drain before the machine goes": {
			Given: targeted,
			Then:  plantest.Texts("waiting: connections to drain from web"), Never: plantest.Texts("terminate"),
		},
		"a pause puts it back in its target groups": {
			Given: func(s *plantest.Site) {
				targeted(s)
				s.Play()
				s.Overrides.Pause(state.Pause{})
			},
			Then: plantest.Texts("(uncordon)", "register instance i-n0 with web"),
		},
		"the group's health checks are suspended first": {
			Given: func(s *plantest.Site) {
				targeted(s)
				s.Group.BalancerChecks = true
			},
			Then: plantest.Texts("suspend HealthCheck", "deregister"),
		},
		"volumes detach before the machine goes": {
			Given: func(s *plantest.Site) { s.Cluster.Attachments["n0"] = []string{"disk"} },
			Then:  plantest.Texts("waiting: volume disk to detach"), Never: plantest.Texts("terminate"),
		},
		"data that appears during the drain stops it": {
			Given: func(s *plantest.Site) {
				stuck(s)
				s.Play()
				s.LocalVolume("n0")
			},
			Then: plantest.Texts("(uncordon)", "blocked: volume disk"), Never: plantest.Texts("terminate instance i-n0"),
		},
		"a surge that is not needed is drained away": {
			Given: func(s *plantest.Site) { s.Overrides.Retire = nil },
			Then:  plantest.Texts("new (cordon)", "terminate instance i-new and shrink"), Never: plantest.Texts("n0 (cordon)"),
		},
	})
}

func TestHowAGroupIsResized(t *testing.T) {
	plantest.Check(t, retiring, map[string]plantest.Rule{
		"the maximum gives way, and is put back": {
			Given: func(s *plantest.Site) {
				s.Group.Size.Max = 3
				s.Play()
				s.Launch("new", 0)
			},
			Then: plantest.Texts("(max 3 -> 4, desired 3 -> 4)", "and shrink", "(max 4 -> 3)"),
		},
		"maxSurge bounds the surge": {
			Given: func(s *plantest.Site) {
				s.Retire("n1", "n2")
				s.GroupSpec = "rollout: {maxSurge: 2}"
			},
			Then: plantest.Texts("(desired 3 -> 5)"), Never: plantest.Texts("-> 6"),
		},
		"with none, the node goes first": {
			Given: func(s *plantest.Site) { s.GroupSpec = "rollout: {maxSurge: 0, maxUnavailable: 1}" },
			Then:  plantest.Texts("terminate instance i-n0"), Never: plantest.Texts("resize group", "shrink"),
		},
		"the budget bounds the drains": {
			Given: func(s *plantest.Site) {
				s.Retire("n1")
				s.ClusterSpec = "disruption: {maxUnavailable: 1}"
				s.GroupSpec = "rollout: {maxSurge: 0, maxUnavailable: 2}"
				stuck(s)
			},
			Then: plantest.Texts("n1 waiting: a slot in the cluster's budget"), Never: plantest.Texts("n1 (cordon)"),
		},
		"the daemon's own node goes last": {
			Given: func(s *plantest.Site) {
				s.Retire("n1")
				s.Self.Node = "n0"
				s.Play()
				s.Launch("new", 0)
			},
			Then: plantest.Texts("n1 (cordon)"), Never: plantest.Texts("n0 (cordon)"),
		},
		"the cloud is kept from evening out the zones": {
			Given: func(s *plantest.Site) { s.Group.Zones = []string{"a", "b"} },
			Then:  plantest.Texts("suspend AZRebalance"),
		},
		"the group launches a successor before it shrinks, or its zones would end uneven": {
			Given: func(s *plantest.Site) {
				s.Retire("n1", "n2")
				s.Group.Zones, s.ClusterSpec, s.GroupSpec = []string{"a", "b"}, "disruption: {maxUnavailable: 2}", "rollout: {maxSurge: 2}"
				s.Play()
				s.Launch("new", 0)
				s.Launch("newer", 0)
			},
			Then: plantest.Texts("terminate instance", "waiting: group workers to launch its replacements"), Never: plantest.Texts("and shrink"),
		},
		"pods and cluster-autoscaler are kept off": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Launch("new", 0).Ready = false
			},
			Then: plantest.Texts("n0 (keep new pods off)", "new (keep cluster-autoscaler off)"),
		},
	})
}
