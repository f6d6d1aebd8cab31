package disruption_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/stage/lifecycle"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/plantest"
)

// standIn has the site planned by the lifecycle stage, and by one that the test stands in for.
func standIn(s *plantest.Site, stage func(*snapshot.Snapshot, *intent.Wants)) {
	s.Planner = func(source *spec.Source, w *world.World, now time.Time) (p plan.Plan) {
		view := snapshot.New(aws.Cloud{}, source, w, now)
		view.FollowMoves()
		wants := lifecycle.Plan(view)
		stage(view, wants)
		disruption.Decide(view, wants)
		p.Record, p.Report.Notes = view.Record, wants.Notes
		for _, change := range wants.Changes {
			p.Report.Changes, p.Tasks = append(p.Report.Changes, change.Change), append(p.Tasks, change.Tasks)
		}
		return p
	}
}

// workingOn stands in for a stage that wants nodes emptied. It notes when it may begin.
func workingOn(s *plantest.Site, nodes ...string) {
	standIn(s, func(view *snapshot.Snapshot, wants *intent.Wants) {
		for _, m := range view.Machines {
			if slices.Contains(nodes, m.Name()) {
				wants.Retire = append(wants.Retire, intent.Retire{Machine: m, Stage: report.Rollout, Reason: "reboot", Manner: intent.InPlace})
			}
			if view.Emptied(m) {
				wants.Note("%s is empty", m.Name())
			}
		}
	})
}

func TestADrainAfterWhichTheNodeComesBack(t *testing.T) {
	for _, node := range []string{"n0", "metal"} {
		t.Run(node, func(t *testing.T) { checkInPlace(t, node) })
	}
}

func checkInPlace(t *testing.T, node string) {
	plantest.Check(t, func(s *plantest.Site) {
		s.AddNode("metal", 24*time.Hour)
		s.ClusterSpec = "disruption: {maxUnavailable: 1}"
		workingOn(s, node)
	}, map[string]plantest.Rule{
		"it is emptied, and no machine ends or starts": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", node, "n1")
				s.Play()
				successor := *s.Cluster.Pods["n1"][0]
				successor.Name, successor.UID, successor.Node = "web-2", "web-2", "n2"
				s.Cluster.Pods["n2"] = append(s.Cluster.Pods["n2"], &successor)
			},
			Then: plantest.Texts("(cordon)", "evict pod shop/web-0", "is empty"), Never: plantest.Texts("terminate", "resize", "uncordon"),
		},
		"its stage waits for the pods to be Ready elsewhere": {
			Given: func(s *plantest.Site) { s.Deploy("web", node, "n1") },
			Then:  plantest.Texts("evict pod shop/web-0", "(1 of 2 Ready) to be Ready again"), Never: plantest.Texts("is empty", "uncordon"),
		},
		"it takes pods again when its stage is done": {
			Given: func(s *plantest.Site) {
				s.Play()
				workingOn(s)
			},
			Then: plantest.Texts("(cordon)", "(uncordon)"), Never: plantest.Texts("is empty", "terminate"),
		},
		"its stage waits for the pods to leave": {
			Given: func(s *plantest.Site) {
				s.Deploy("web", node, "n1")
				s.Guard("web", 2, 2, 3)
			},
			Then: plantest.Texts("allows no eviction"), Never: plantest.Texts("is empty"),
		},
		"its disk is no obstacle": {
			Given: func(s *plantest.Site) { s.LocalVolume(node) },
			Then:  plantest.Texts("is empty"),
		},
		"a bare pod is": {
			Given: func(s *plantest.Site) { s.Pod("web", node).Owner = world.Owner{} },
			Then:  plantest.Texts("has no controller"), Never: plantest.Texts("cordon"),
		},
		"so is a pod with nowhere to go": {
			Given: func(s *plantest.Site) { s.Pod("web", node).Needs.Requests.MilliCPU = 4000 },
			Then:  plantest.Texts("has nowhere to go"), Never: plantest.Texts("cordon"),
		},
		"it holds its slot in the budget": {
			Given: func(s *plantest.Site) { workingOn(s, node, "n2") },
			Then:  plantest.Texts("(cordon)", "a slot in the cluster"),
		},
		"a pause does not open it in the middle of the work": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Overrides.Pause(state.Pause{})
			},
			Then: plantest.Texts("is empty"), Never: plantest.Texts("uncordon"),
		},
		"its silence during the work is not death": {
			Given: func(s *plantest.Site) {
				s.Set("NodeLifecycle", "repair: {notReadyFor: 5m}")
				s.Wait(time.Hour)
				s.Silence(30*time.Minute, node)
			},
			Then: plantest.Texts("is empty"), Never: plantest.Texts("terminate", "uncordon"),
		},
		"one that is down is not drained": {
			Given: func(s *plantest.Site) { s.Silence(time.Hour, node) },
			Then:  plantest.Texts("blocked: the node is NotReady"), Never: plantest.Texts("cordon", "terminate"),
		},
	})
}

func TestANodeThatADrainCountsOnIsNotWorkedOnMeanwhile(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		s.ClusterSpec = "disruption: {maxUnavailable: 3}"
		s.Deploy("web", "n0", "n2")
		s.Retire("n0")
		s.Play()
		s.Launch("m0", 0)
	}, map[string]plantest.Rule{
		"it waits for that machine's end": {Given: func(s *plantest.Site) { workingOn(s, "n1") }, Then: plantest.Texts("terminate instance i-n0", "n1 (cordon)")},
	})
}

func TestHealthChecksComeBackOnlyOnceTheNodeIsOpen(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		workingOn(s, "n0")
		s.Play()
		workingOn(s)
	}, map[string]plantest.Rule{
		"open": {Given: func(*plantest.Site) {}, Then: plantest.Texts("suspend HealthCheck", "(uncordon)", "resume HealthCheck")},
		"in doubt": {
			Given: func(s *plantest.Site) { s.Unsettled = map[string]bool{op.NodeTarget("n0"): true} },
			Then:  plantest.Texts("(uncordon)"), Never: plantest.Texts("resume HealthCheck"),
		},
	})
}
