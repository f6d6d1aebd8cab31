package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var fragile = kubemodel.Workload{Name: "cart", Replicas: 4, FailsOn: imageB}

func TestAnImageThatBreaksAnApplicationCostsOneCanary(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(s *Sim) (old []string, roll func()){
		"in a group of ours": func(s *Sim) ([]string, func()) {
			g := pool(4)
			g.Surge = "2"
			return create(s, g), func() { g.Image = imageB; s.Commit(Source{Budget: "2", Owned: []Owned{g}}) }
		},
		"in an existing group": func(s *Sim) ([]string, func()) {
			return addWorkers(s, 4), func() { require.NoError(s.t, s.AWS.SetGroupImage("workers", imageB)); s.Commit(declared) }
		},
		"by expiry, in a group with no manifest": func(s *Sim) ([]string, func()) {
			return addWorkers(s, 4), func() { require.NoError(s.t, s.AWS.SetGroupImage("workers", imageB)); s.Commit(expiry) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				s := New(t, Options{})
				old, roll := story(s)
				cart := s.Run(fragile)
				s.Writes = nil
				s.CrashAfter(write)
				roll()
				assert.Equal(t, 3, lowest(s, cart, func() bool { return s.Says(report.Blocked, "Deployment default/cart (3 of 4 Ready) did not come back") }))
				s.Settle()
				s.Wait(2 * time.Hour)
				assert.True(t, s.Says(report.Blocked, "Deployment default/cart"))
				assert.Equal(t, old, s.Ready())
				assert.Empty(t, s.Cordoned())
				assert.Len(t, s.Launched(imageB), 1)
				assert.Equal(t, 4, s.Kube.ReadyPods(cart))
				return len(s.Writes)
			})
		})
	}
}

func TestTheCanarysOldNodeIsKeptUntilItsPodsHaveSoaked(t *testing.T) {
	g := pool(3)
	g.Rollout = "soak: 10m"
	s, _ := owning(t, g)
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 3, StartTime: 4 * time.Minute})
	g.Image = imageB
	s.Commit(only(g))
	s.Converge()
	assert.WithinDuration(t, first(s, "evict").Add(14*time.Minute), first(s, terminate), 10*time.Second)
	assert.True(t, s.When(cordon)[1].After(first(s, terminate)))
	assertRuns(s, g)
}

func TestALoneReplicaNeverLeavesForAnImageThatBreaksIt(t *testing.T) {
	g := pool(1)
	s, old := owning(t, g)
	lone := s.Run(kubemodel.Workload{Name: "lone", Replicas: 1, FailsOn: imageB})
	g.Image = imageB
	s.Commit(only(g))
	assert.Equal(t, 1, lowest(s, lone, func() bool { return s.Says(report.Blocked, notAgain) }))
	s.Settle()
	assert.Equal(t, old, s.Ready())
	assert.Len(t, s.Kube.Processes(lone), 1)
}

func TestAnApplicationThatBreaksAfterTheCanaryRollsBack(t *testing.T) {
	g := pool(4)
	s, old := owning(t, g)
	web(s, 4)
	late := s.Run(kubemodel.Workload{Name: "late", Kind: kubemodel.StatefulSet, Replicas: 1, FailsOn: imageB}, old[3])
	g.Image = imageB
	s.Commit(only(g))
	s.Expect(report.Blocked, "StatefulSet default/late (0 of 1 Ready) did not come back", 2*time.Hour)
	s.Settle()
	assertRuns(s, pool(4))
	assert.Equal(t, 1, s.Kube.ReadyPods(late))
}

// One that stayed would fail the rollout at the first pod to fall, which is only a relapse.
func TestAMovesDeadlineIsForgottenAsItPassesDuringALongSoak(t *testing.T) {
	g := pool(3)
	g.Rollout = "soak: 30m, joinTimeout: 5m30s"
	s, _ := owning(t, g)
	s.Run(kubemodel.Workload{Name: "app", Replicas: 3})
	g.Image = imageB
	s.Commit(only(g))
	s.Until("the canary's load", time.Hour, func() bool { return len(s.When("evict")) > 0 })
	deadline := func() time.Time { return s.Record().Moves["Deployment default/app"].Deadline }
	require.NotZero(t, deadline())
	s.Wait(deadline().Sub(s.Now()) + 6*time.Second)
	assert.Zero(t, deadline())
}
