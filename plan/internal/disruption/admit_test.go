package disruption_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/test/plantest"
)

func TestWhatTakesTheBudgetDuringAnothersRoll(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		s.AddNode("metal", 24*time.Hour)
		s.ClusterSpec = "disruption: {maxUnavailable: 2}"
		s.Group.RolledBy, s.Group.RolledAtOnce = "an instance refresh", 1
		s.Instance("n0").Phase = world.Terminating
		s.Silence(time.Minute, "n0")
		workingOn(s, "metal")
	}, map[string]plantest.Rule{
		"a machine that it is ending has the roll's slot": {Given: func(*plantest.Site) {}, Then: plantest.Texts("metal (cordon)")},
		"a silent node beside it has another": {
			Given: func(s *plantest.Site) { s.Silence(time.Minute, "n1") },
			Then:  plantest.Texts("which has its share of the budget"), Never: plantest.Texts("metal (cordon)"),
		},
		"and so has a second that is ending": {
			Given: func(s *plantest.Site) {
				s.Silence(time.Minute, "n1")
				s.Instance("n1").Phase = world.Terminating
			},
			Then: plantest.Texts("which has its share of the budget"), Never: plantest.Texts("metal (cordon)"),
		},
	})
}

func TestANodeThatSomeoneOpensIsClosedAgainOnlyWithinTheBudget(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		s.ClusterSpec = "disruption: {maxUnavailable: 1}"
		s.Deploy("web", "n0", "n1")
		s.Guard("web", 2, 2, 3)
		workingOn(s, "n0")
		s.Play()
		s.Node("n0").Cordoned = false
	}, map[string]plantest.Rule{
		"its slot is free": {Given: func(*plantest.Site) {}, Then: plantest.Texts("n0 (cordon)", "n0 (cordon)")},
		"another node has taken it": {
			Given: func(s *plantest.Site) { s.Node("n2").Cordoned = true },
			Then:  plantest.Texts("n0 (cordon)", "n0 (uncordon)", "used up by n2 (cordoned)"),
		},
	})
}

func TestAStatefulPodThatIsStoppingKeepsItsNextNode(t *testing.T) {
	s := plantest.New(t, 3)
	s.ClusterSpec = "disruption: {maxUnavailable: 2}"
	db := s.Pod("db", "n0")
	db.Owner, db.DeleteBy = world.Owner{Kind: "StatefulSet", Name: "db"}, s.Now.Add(time.Minute)
	db.Needs.Placement.RunsOn = func(n *world.Node) bool { return n.Name != "n2" }
	workingOn(s, "n0")
	s.Play()
	workingOn(s, "n0", "n1")
	transcript := s.Play()
	assert.Contains(t, transcript, "pod db-0 of StatefulSet shop/db has nowhere to go")
	assert.NotContains(t, transcript, "n1 (cordon)")
}

func TestNoDrainStartsWhileNodesAreAboutToSleep(t *testing.T) {
	s := plantest.New(t, 3)
	s.AddNode("metal", 24*time.Hour)
	standIn(s, func(view *snapshot.Snapshot, wants *intent.Wants) {
		for _, m := range view.Machines {
			request := intent.Retire{Machine: m, Stage: report.Rollout, Reason: "reboot", Manner: intent.InPlace}
			if m.Name() != "metal" {
				request.Stage, request.Reason, request.Manner, request.Sleep = report.Turndown, report.TopicSleep, intent.Shrink, true
				request.Veto = new(intent.AwaitTurn("the workloads to be scaled down"))
			}
			wants.Retire = append(wants.Retire, request)
		}
	})
	transcript := s.Play()
	assert.Contains(t, transcript, "the nodes that are going to sleep")
	assert.NotContains(t, transcript, "(cordon)")
}

func TestASurplusRemovalGoesOnInAFrozenGroupOnceItsCordonIsOnItsWay(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		s.Retire("n0")
		s.Play()
		s.Overrides.Retire = nil
		s.Launch("m0", 0)
		s.Record.Retirements["i-m0"] = &state.Retirement{
			Group: "workers", Node: "m0", NodeUID: "m0", Since: s.Now, Reason: report.TopicSurplus, Manner: string(intent.Shrink), Weight: 1,
		}
		standIn(s, func(view *snapshot.Snapshot, wants *intent.Wants) {
			wants.Pace(view.Pools[0]).Freeze = new(report.Block("its template cannot be read"))
		})
	}, map[string]plantest.Rule{
		"on its way": {Given: func(s *plantest.Site) { s.Unsettled = map[string]bool{op.NodeTarget("m0"): true} }, Then: plantest.Texts("m0 (cordon)")},
		"not sent":   {Given: func(*plantest.Site) {}, Never: plantest.Texts("(cordon)")},
	})
}
