package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestTwelveNodesRollAndEachPodMovesOnce(t *testing.T) {
	for name, c := range map[string]struct {
		surge                string
		shortfall, max, peak int
	}{
		"surge 1": {"1", 0, 24, 13}, "surge 25%": {"25%", 0, 24, 15}, "at the maximum": {"1", 0, 12, 13}, "no surge": {"0", 2, 12, 12},
	} {
		t.Run(name, func(t *testing.T) {
			g := pool(12)
			g.Surge, g.Shortfall, g.Max = c.surge, c.shortfall, c.max
			s, _ := owning(t, g)
			app := web(s, 12)
			g.Image = imageB
			s.Commit(Source{Budget: "3", Owned: []Owned{g}})
			peak := 0
			s.Until("the roll", 2*time.Hour, func() bool {
				peak = max(peak, s.Group(g.CloudName()).Desired)
				return len(s.When(terminate)) == 12
			})
			s.Converge()
			assertRuns(s, g)
			assert.Equal(t, c.peak, peak)
			assert.Len(t, s.Launched(imageB), 12)
			if c.shortfall == 0 {
				assert.Equal(t, 12, app.Removed)
			} else {
				assert.Equal(t, 13, app.Removed, "only the first has no new node to go to")
			}
		})
	}
}

func TestOneBlockedNodeHoldsOnlyItsOwnSlot(t *testing.T) {
	g := pool(6)
	g.Surge = "3"
	s, old := owning(t, g)
	stuck := s.Run(kubemodel.Workload{Name: "stuck", Replicas: 1, StopTime: 40 * time.Minute}, old[0])
	g.Image = imageB
	s.Commit(Source{Budget: "3", Disruption: "drainTimeout: 1h", Owned: []Owned{g}})
	s.Wait(20 * time.Minute)
	assert.Equal(t, old[:1], s.Surviving(old))
	s.Converge()
	assertRuns(s, g)
	assert.Equal(t, 1, stuck.Removed)
}

func TestTheCanaryPassesItsGatesAndSoaksFirst(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	g.Image, g.Surge, g.Rollout = imageB, "3", "soak: 10m, readinessGates: [{matchLabels: {checked: ok}}]"
	s.Commit(only(g))
	s.Wait(5 * time.Minute)
	require.Len(t, s.Launched(imageB), 1)
	pass := func() {
		for _, i := range s.Launched(imageB) {
			s.Kube.EditNode(i.PrivateDNSName, func(n *world.Node) { n.Labels["checked"] = "ok" })
		}
	}
	pass()
	s.Wait(10*time.Minute - time.Second)
	assert.Len(t, s.Launched(imageB), 1)
	assert.Len(t, s.Cordoned(), 1)
	assert.Equal(t, old, s.Surviving(old))
	s.Wait(5 * time.Minute)
	assert.Len(t, s.Surviving(old), 2)
	pass()
	s.Converge()
	assertRuns(s, g)
}

func TestACommitMidwayRetargets(t *testing.T) {
	for name, c := range map[string]struct {
		image string
		kept  int
	}{"to a third image": {imageC, 0}, "back to the first": {imageA, 3}} {
		t.Run(name, func(t *testing.T) {
			g := pool(5)
			s, old := owning(t, g)
			web(s, 5)
			g.Image = imageB
			s.Commit(only(g))
			untilTerminated(s, 2)
			g.Image = c.image
			s.Commit(only(g))
			s.Converge()
			assertRuns(s, g)
			assert.Len(t, s.Surviving(old), c.kept)
		})
	}
}

func TestARolloutAwaitsItsWindow(t *testing.T) {
	g := pool(3)
	s, _ := owning(t, g)
	g.Image = imageB
	s.Commit(Source{Disruption: "allow: [{from: '12:00', to: '14:00'}]", Closed: []invariant.Interval{{To: march(2, 12)}}, Owned: []Owned{g}})
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Waiting, "a disruption window"))
	assert.Empty(t, s.Launched(imageB))
	s.Wait(time.Hour)
	s.Converge()
	assertRuns(s, g)
}

func TestAPauseHoldsARollout(t *testing.T) {
	g := pool(4)
	s, old := owning(t, g)
	web(s, 4)
	g.Image = imageB
	s.Commit(only(g))
	untilTerminated(s, 1)
	s.Pause(0)
	s.Wait(2 * time.Hour)
	assert.Len(t, s.Surviving(old), 3)
	s.Resume()
	s.Converge()
	assertRuns(s, g)
}

func TestRollReplacesEveryNodeOnce(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	web(s, 3)
	s.Roll(g.Name, false)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
	assert.Len(t, s.AWS.Instances(), 6)
}

func TestExpiryAndARolloutShareOneBudget(t *testing.T) {
	g := pool(4)
	g.Surge = "2"
	s, _ := owning(t, g)
	old := addWorkers(s, 4)
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 8, StopTime: 2 * time.Minute})
	g.Image = imageB
	s.Commit(Source{Budget: "2", Owned: []Owned{g}, Groups: []Group{{Name: "workers", Surge: "2"}}, Lifecycle: expiry.Lifecycle})
	s.Converge()
	assertRuns(s, g)
	assert.Empty(t, s.Surviving(old))
}

func TestAChangeOfSpotShareIsAnOrdinaryRollout(t *testing.T) {
	for name, image := range map[string]string{"that works": imageA, "that is rolled back": NeverReady} {
		t.Run(name, func(t *testing.T) {
			g := pool(4)
			s, old := owning(t, g)
			web(s, 4)
			g.Image, g.Template = image, "spot: {percent: 100}"
			s.Commit(only(g))
			s.Settle()
			for _, i := range s.AWS.Instances() {
				assert.Contains(t, []awssim.End{"", awssim.EndTerminateInGroup}, i.End)
			}
			require.Len(t, s.Members(g.CloudName()), 4)
			for _, i := range s.Members(g.CloudName()) {
				assert.False(t, i.Protected)
				assert.Equal(t, image == imageA, i.Spot)
				assert.Equal(t, image != imageA, slices.Contains(old, i.PrivateDNSName))
			}
		})
	}
}

func TestAStaleWarmPoolHandsOutNoOldMachine(t *testing.T) {
	g := pool(2)
	g.More = "warmPool: {minSize: 2}"
	s, _ := owning(t, g)
	g.Image = imageB
	s.Commit(only(g))
	s.Converge()
	assertRuns(s, g)
	assert.Len(t, s.When(terminate), 2)
	assert.False(t, slices.ContainsFunc(s.Launched(imageA), awssim.Instance.Warm))
	assert.True(t, slices.ContainsFunc(s.Launched(imageB), awssim.Instance.Warm))
}

func TestARevertTakesOurMarksOffAndLeavesAnAdminsCordon(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	s.Cordon(old[2], true)
	g.Image = imageB
	s.Commit(Source{Budget: "2", Owned: []Owned{g}})
	s.Wait(2 * time.Minute)
	require.NotEmpty(t, s.Node(old[0]).Taints)
	s.Commit(Source{Budget: "2", Owned: []Owned{pool(3)}})
	s.Converge()
	assert.Equal(t, old, s.Ready())
	assert.Equal(t, old[2:], s.Cordoned())
}
