package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestTheForecastComesTrue(t *testing.T) {
	for name, edit := range map[string]func(*Owned, *Source){
		"an image":            func(g *Owned, _ *Source) { g.Image = imageB },
		"a wider surge":       func(g *Owned, source *Source) { g.Image, g.Surge, source.Budget = imageB, "3", "3" },
		"an image and a cut":  func(g *Owned, _ *Source) { g.Image, g.Desired = imageB, new(4) },
		"an image and growth": func(g *Owned, _ *Source) { g.Image, g.Desired = imageB, new(8) },
		"a cut":               func(g *Owned, _ *Source) { g.Desired = new(3) },
		"expiry":              func(_ *Owned, source *Source) { source.Lifecycle = "expireAfter: 1h" },
	} {
		t.Run(name, func(t *testing.T) {
			g, source := pool(6), Source{}
			s, old := owning(t, g)
			app := s.Run(kubemodel.Workload{Name: "web", Replicas: 12, StopTime: 30 * time.Second})
			s.Wait(time.Hour)
			before := s.Kube.Processes(app)
			edit(&g, &source)
			source.Owned = []Owned{g}
			f, began := s.Preview(source).Forecast, s.Now()
			require.Len(t, f.Groups, 1)

			s.Commit(source)
			s.Converge()
			left := s.Surviving(old)
			assert.Len(t, left, len(old)-f.Replaced-f.Removed)
			// A shrink chooses afresh as pods land, so only then may the names differ.
			if f.Removed == 0 {
				assert.ElementsMatch(t, old, append(left, f.Groups[0].Nodes...))
			}
			assert.Len(t, s.Ready(), len(old)-f.Removed+f.Added)
			moved := len(before)
			for _, pod := range before {
				moved -= len(s.Surviving([]string{pod.Node}))
			}
			assert.Equal(t, []report.MovedWorkload{{WorkloadRef: report.WorkloadRef{Kind: "Deployment", Namespace: "default", Name: "web"}, Pods: moved, Of: 12}}, f.Workloads)
			ends := s.When(terminate)
			took := ends[len(ends)-1].Sub(began).Seconds()
			t.Logf("forecast %d s, took %.0f s", f.Timing.Seconds, took)
			assert.InEpsilon(t, took, f.Timing.Seconds, 0.5)
			assert.True(t, s.Preview(source).Forecast.Quiet())
		})
	}
}

func TestAForecastInMidRolloutCountsWhatIsLeft(t *testing.T) {
	g := pool(4)
	s, old := owning(t, g)
	g.Image = imageB
	s.Commit(only(g))
	untilTerminated(s, 2)
	for s.Wait(5 * time.Second); len(s.When(terminate)) == 2; s.Wait(5 * time.Second) {
		f := s.Preview(only(g)).Forecast
		require.Equal(t, [3]int{2, 0, 0}, [3]int{f.Replaced, f.Removed, f.Added})
		require.Subset(t, old, f.Groups[0].Nodes)
	}
}

func TestAForecastOfMovingToANewGroup(t *testing.T) {
	blue, green := pool(2), pool(3)
	blue.Delete, green.Name = true, "green"
	s, _ := owning(t, blue)
	s.Run(kubemodel.Workload{Name: "web", Replicas: 2})
	picky := s.Run(kubemodel.Workload{Name: "picky", Replicas: 2, NodeSelector: map[string]string{"group": "pool"}})
	s.Wait(time.Minute)
	refused := s.Preview(only(green)).Forecast
	assert.Zero(t, refused.Removed)
	assert.Contains(t, refused.Caveats, "the deletion of group pool is refused, so its 2 nodes are not counted")

	spare := pool(3)
	spare.Name = "spare"
	create(s, blue, spare)
	f := s.Preview(only(green, spare)).Forecast
	assert.Equal(t, [3]int{0, 2, 3}, [3]int{f.Replaced, f.Removed, f.Added})
	require.Len(t, f.Unplaced, 1)
	assert.Equal(t, "Deployment default/picky", f.Unplaced[0].Subject)
	s.Commit(only(green, spare))
	s.Settle()
	assert.True(t, s.Says(report.Blocked, "Deployment default/picky has nowhere to go"))
	assert.Equal(t, 2, s.Kube.ReadyPods(picky))
	s.Kube.Edit(picky, func(w *kubemodel.Workload) { w.Replicas = 0 })
	assert.Len(t, create(s, green, spare), 6)
}

func TestAForecastCountsTheNodesThatALatencyProfileReplaces(t *testing.T) {
	g := pool(2)
	g.Template = "bootstrap: al2023"
	s, old := owning(t, g)
	source := only(g)
	source.More = "---\n{apiVersion: nodetide.dev/v1alpha1, kind: LatencyProfile, metadata: {name: slow}, spec: {profile: MediumUpdateAverageReaction}}"
	groups := s.Preview(source).Forecast.Groups
	require.Len(t, groups, 1)
	assert.ElementsMatch(t, old, groups[0].Nodes)
	s.Commit(source)
	s.Until("the old nodes to go", time.Hour, func() bool { return len(s.Surviving(old)) == 0 })
}
