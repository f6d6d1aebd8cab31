package lifecycle_test

import (
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/plantest"
)

func policy(fields string) func(*plantest.Site) {
	return func(s *plantest.Site) { s.Set("NodeLifecycle", fields) }
}

// neverJoins adds a member whose kubelet has not been Ready since it started.
func neverJoins(s *plantest.Site, name string, age time.Duration) {
	s.Launch(name, age).Ready = false
	s.Group.Size.Desired++
}

func busy(s *plantest.Site) { s.Deploy("web", "n1", "n2") }

func starting(s *plantest.Site) {
	s.Node("n0").Taints = []world.Taint{{Key: "nodetide.dev/starting", Effect: "NoSchedule"}}
	s.Node("n0").CreatedAt = s.Now
}

func TestExpiry(t *testing.T) {
	plantest.Check(t, policy("expireAfter: 2d"), map[string]plantest.Rule{
		"a young node stays": {
			Given: func(*plantest.Site) {},
			Then:  plantest.Texts("the next node to expire is n0"), Never: plantest.Texts("resize"),
		},
		"an old one is replaced": {
			Given: func(s *plantest.Site) { s.Instance("n1").LaunchedAt = s.Now.Add(-49 * time.Hour) },
			Then:  plantest.Texts("resize group", "expired/node/n1"), Never: plantest.Texts("expired/node/n0"),
		},
		"Karpenter's are left alone": {
			Given: func(s *plantest.Site) {
				s.Now = s.Now.Add(48 * time.Hour)
				s.Node("n0").Labels["karpenter.sh/nodepool"] = "default"
			},
			Then: plantest.Texts("1 node of Karpenter left alone"), Never: plantest.Texts("expired/node/n0"),
		},
		"so is a control node that the policy does not name": {
			Given: func(s *plantest.Site) {
				s.Now = s.Now.Add(48 * time.Hour)
				s.Node("n0").Labels["node-role.kubernetes.io/control-plane"] = ""
			},
			Then: plantest.Texts("leaves control-plane node n0 alone"), Never: plantest.Texts("expired/node/n0"),
		},
	})
}

func TestEmptiness(t *testing.T) {
	plantest.Check(t, policy("emptyAfter: 10m"), map[string]plantest.Rule{
		"an empty node is timed": {
			Given: busy,
			Then:  plantest.Texts("n0 (start the emptiness timer)", "emptyAfter to pass"), Never: plantest.Texts("cordon", "n1"),
		},
		"and then removed for good": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.Wait(10 * time.Minute)
			},
			Then: plantest.Texts("terminate instance i-n0 and shrink"),
		},
		"a pod stops the timer": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.Wait(10 * time.Minute)
				s.Pod("late", "n0")
			},
			Then: plantest.Texts("stop the emptiness timer"), Never: plantest.Texts("cordon"),
		},
		"a DaemonSet's pod does not count": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.Pod("agent", "n0").Owner.Kind = "DaemonSet"
			},
			Then: plantest.Texts("n0 (start the emptiness timer)"),
		},
		"the minimum holds": {
			Given: func(s *plantest.Site) { s.Group.Size.Min = 3 },
			Never: plantest.Texts("timer"),
		},
		"scale-down-disabled holds": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.Node("n0").Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
			},
			Never: plantest.Texts("timer"),
		},
		"a node that is still starting is not empty": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.Node("n0").Taints = []world.Taint{{Key: "node.cilium.io/agent-not-ready"}}
			},
			Never: plantest.Texts("timer"),
		},
		"nor is one with a volume that nothing mounts": {
			Given: func(s *plantest.Site) {
				busy(s)
				s.LocalVolume("n0")
			},
			Then: plantest.Texts("blocked: volume disk"), Never: plantest.Texts("timer"),
		},
	})
}

func TestRepair(t *testing.T) {
	plantest.Check(t, policy("repair: {notReadyFor: 10m}"), map[string]plantest.Rule{
		"a node gets its time to recover": {
			Given: func(s *plantest.Site) { s.Silence(9*time.Minute, "n0") },
			Then:  plantest.Texts("waiting: the node to recover"), Never: plantest.Texts("terminate"),
		},
		"and is then relaunched": {
			Given: func(s *plantest.Site) { s.Silence(11*time.Minute, "n0") },
			Then:  plantest.Texts("terminate instance i-n0"), Never: plantest.Texts("shrink"),
		},
		"not when many are silent": {
			Given: func(s *plantest.Site) { s.Silence(time.Hour, "n0", "n1") },
			Then:  plantest.Texts("more than repair.maxUnhealthy"), Never: plantest.Texts("terminate"),
		},
		"nor when its disk may be fine": {
			Given: func(s *plantest.Site) {
				s.Silence(time.Hour, "n0")
				s.LocalVolume("n0")
			},
			Then: plantest.Texts("blocked: volume disk"), Never: plantest.Texts("terminate"),
		},
		"a Node that outlives its instance is deleted": {
			Given: func(s *plantest.Site) {
				s.Silence(time.Hour, "n0")
				s.Instance("n0").Phase = world.Terminated
			},
			Then: plantest.Texts("delete node n0"),
		},
		"not if that may run in another account": {
			Given: func(s *plantest.Site) {
				s.Silence(time.Hour, "n0")
				s.Instance("n0").Phase = world.Unlisted
			},
			Never: plantest.Texts("delete node"),
		},
	})
}

func TestJoining(t *testing.T) {
	plantest.Check(t, policy("joinTimeout: 10m, maxJoinFailures: 1"), map[string]plantest.Rule{
		"a machine gets its time": {
			Given: func(s *plantest.Site) { neverJoins(s, "new", 9*time.Minute) },
			Never: plantest.Texts("terminate"),
		},
		"and is then relaunched": {
			Given: func(s *plantest.Site) { neverJoins(s, "new", 11*time.Minute) },
			Then:  plantest.Texts("terminate instance i-new"),
		},
		"only so often": {
			Given: func(s *plantest.Site) {
				neverJoins(s, "new", 11*time.Minute)
				s.Play()
				neverJoins(s, "next", 11*time.Minute)
			},
			Then: plantest.Texts("in a row failed to join"), Never: plantest.Texts("terminate instance i-next"),
		},
		"a machine whose Node was deleted had joined": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Cluster.Nodes = s.Cluster.Nodes[1:]
			},
			Then: plantest.Texts("had joined, and its Node was deleted"), Never: plantest.Texts("terminate instance"),
		},
	})
}

func TestReadiness(t *testing.T) {
	plantest.Check(t, policy("readiness: {taint: nodetide.dev/starting, daemonSets: [shop/agent]}"), map[string]plantest.Rule{
		"the DaemonSet must exist": {
			Given: starting,
			Then:  plantest.Texts("blocked: DaemonSet shop/agent does not exist"), Never: plantest.Texts("lift"),
		},
		"its pod must be Ready": {
			Given: func(s *plantest.Site) {
				starting(s)
				agent(s).Ready = false
			},
			Then: plantest.Texts("the pod of DaemonSet shop/agent to be Ready"), Never: plantest.Texts("lift"),
		},
		"and then the taint is lifted": {
			Given: func(s *plantest.Site) {
				starting(s)
				agent(s)
			},
			Then: plantest.Texts("n0 (lift the start-up taint)"),
		},
	})
}

func agent(s *plantest.Site) *world.Pod {
	s.Cluster.DaemonSets = map[string]*world.DaemonSet{"shop/agent": {RunsOn: func(*world.Node) bool { return true }, Tolerates: func(world.Taint) bool { return true }}}
	pod := s.Pod("agent", "n0")
	pod.Owner = world.Owner{Kind: "DaemonSet", Name: "agent"}
	return pod
}

func TestDeletingANode(t *testing.T) {
	plantest.Check(t, policy("onNodeDelete: terminate"), map[string]plantest.Rule{
		"drains and terminates it": {
			Given: func(s *plantest.Site) {
				s.Pod("web", "n0")
				s.Play()
				s.Node("n0").DeletedAt = s.Now
			},
			Then: plantest.Texts("n0 (add the finalizer)", "evict pod", "terminate instance i-n0", "n0 (remove the finalizer)"),
		},
		"not once the policy is gone": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Set("NodeLifecycle", "")
			},
			Then: plantest.Texts("n0 (remove the finalizer)"), Never: plantest.Texts("terminate"),
		},
	})
}
