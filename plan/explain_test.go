package plan_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/plantest"
)

func TestWhatIsToldOfANode(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*plantest.Site)
		want  string
	}{
		"with no policy": {func(*plantest.Site) {}, "it runs its group's current template; no NodeLifecycle applies to it"},
		"not yet old":    {func(s *plantest.Site) { s.Set("NodeLifecycle", "expireAfter: 3d") }, "expires it at 2027-01-07T12:00:00Z"},
		"behind":         {func(s *plantest.Site) { s.Outdate("n0") }, `version 0, which is not its group's current template","action":"replace","cause":"drift"`},
		"a budget with nothing to spare": {func(s *plantest.Site) {
			s.Deploy("cart", "n0", "n1")
			s.Guard("cart", 2, 2, 3)
		}, `"obstacles":["PodDisruptionBudget shop/cart allows no eviction right now (2 healthy, 2 needed)"]`},
		"the only copy": {func(s *plantest.Site) { s.LocalVolume("n0") }, `"hold":{"state":"blocked"`},
		"paused":        {func(s *plantest.Site) { s.Overrides.Pauses = []state.Pause{{}} }, `"hold":{"state":"waiting","detail":"paused`},
		"in no cloud":   {func(s *plantest.Site) { s.Node("n0").ProviderID = "" }, `so nodetide never replaces it","static":true`},
		"no slot":       {func(s *plantest.Site) { s.Node("n1").Cordoned = true }, "is used up by n1 (cordoned)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := plantest.New(t, 3)
			c.given(s)
			nodes, _ := last(s, plan.Build).Explain()
			told, err := json.Marshal(nodes[0])
			require.NoError(t, err)
			assert.Contains(t, string(told), c.want)
		})
	}
}

func TestAnExplanationSaysWhenItIsOutOfDate(t *testing.T) {
	s := plantest.New(t, 9)
	s.Silence(time.Minute, "n0")
	_, outdated := last(s, plan.Build).Explain()
	assert.Equal(t, s.Node("n0").ReadySince.Add(5*time.Minute), outdated)
}

func last(s *plantest.Site, planner func(*spec.Source, *world.World, time.Time) plan.Plan) (p plan.Plan) {
	s.Planner = func(source *spec.Source, w *world.World, now time.Time) plan.Plan {
		p = planner(source, w, now)
		return p
	}
	s.Play()
	return p
}

func TestTheForecastSeesABudgetThatAllowsNothingNow(t *testing.T) {
	s := plantest.New(t, 3)
	s.Deploy("cart", "n0", "n1")
	s.Guard("cart", 2, 2, 3)
	s.Retire("n0")
	blockers := last(s, plan.Preview).Report.Forecast.Blockers
	require.Len(t, blockers, 1)
	assert.Equal(t, report.BudgetExhausted, blockers[0].Kind)
}

func TestRetiringACordonedNodeCostsNoSlot(t *testing.T) {
	plantest.Check(t, func(s *plantest.Site) {
		s.Node("n0").Cordoned, s.Node("n1").Cordoned = true, true
	}, map[string]plantest.Rule{
		"it goes on":        {Given: func(s *plantest.Site) { s.Retire("n0") }, Then: plantest.Texts("a replacement"), Never: plantest.Texts("used up")},
		"an open one waits": {Given: func(s *plantest.Site) { s.Retire("n2") }, Then: plantest.Texts("used up")},
		"a rollout waits":   {Given: func(s *plantest.Site) { s.Outdate("n0") }, Then: plantest.Texts("used up")},
		"a zero budget holds": {Given: func(s *plantest.Site) {
			s.ClusterSpec = "disruption: {maxUnavailable: 0}"
			s.Retire("n0")
		}, Then: plantest.Texts("allows no node")},
	})
}
