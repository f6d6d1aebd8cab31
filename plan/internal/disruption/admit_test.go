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
		s.Silence(time.Minute, "n0", "n1")
		workingOn(s, "metal")
	}, map[string]plantest.Rule{
		"not a machine that the roll is ending": {Given: func(*plantest.Site) {}, Then: plantest.Texts("metal (cordon)")},
		"but a deleted Node that our finalizer keeps": {
			Given: func(s *plantest.Site) {
				s.Set("NodeLifecycle", "onNodeDelete: terminate")
				s.Node("n0").Finalizers, s.Node("n0").DeletedAt = []string{state.Finalizer}, s.Now
			},
			Then: plantest.Texts("budget of 2 nodes is used up"), Never: plantest.Texts("metal (cordon)"),
		},
	})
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
