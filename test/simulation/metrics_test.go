package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/metrics"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/scrape"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// monitored reads the metrics that the alerts on the plan go by.
type monitored struct {
	sim     *Sim
	monitor *metrics.Monitor
}

func monitor(s *Sim) monitored { return monitored{s, metrics.New(metrics.Config{Now: s.Now})} }

func (m monitored) alerts() scrape.Samples {
	m.monitor.Show(reconcile.Result{Report: m.sim.Plan()})
	samples := scrape.Parse(m.sim.t, scrape.Text(m.sim.t, m.monitor.Handler()))
	return samples.Raised("nodetide_wake_failed", "nodetide_drains_stuck", "nodetide_rollout_halted")
}

// during lets time pass, and returns the series that are raised in turn, with "" for none.
func (m monitored) during(span time.Duration) (course []string) {
	for end := m.sim.Now().Add(span); m.sim.Now().Before(end); m.sim.Wait(time.Minute) {
		alerts, current := m.alerts(), ""
		require.LessOrEqual(m.sim.t, len(alerts), 1, "%v", alerts)
		for series := range alerts {
			current = series
		}
		if len(course) == 0 || course[len(course)-1] != current {
			course = append(course, current)
		}
	}
	return course
}

func TestAFailedWakeUpShowsInItsMetric(t *testing.T) {
	breakage := map[string]func(*town){
		"a workload stays down":    func(w *town) { w.web.Broken = true },
		"there is no capacity":     func(w *town) { require.NoError(w.t, w.AWS.SetLaunchError(w.group, "no capacity")) },
		"the cloud cannot be read": func(w *town) { w.AWS.Deny("autoscaling:DescribeAutoScalingGroups") },
	}
	for name, breaks := range breakage {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, "external")
			m := monitor(w.Sim)
			w.sleep()
			breaks(w)
			w.waitUntil(w.night.To.Add(-time.Minute))
			failed := `nodetide_wake_failed{turndown="` + w.Plan().Turndowns[0] + `"}`
			assert.Equal(t, []string{"", failed}, m.during(40*time.Minute))

			w.AWS.ClearFaults()
			require.NoError(t, w.AWS.SetLaunchError(w.group, ""))
			w.Kube.Edit(w.web, func(web *kubemodel.Workload) { web.Broken = false })
			assert.Equal(t, []string{failed, ""}, m.during(20*time.Minute))
		})
	}
}

func TestAStuckDrainShowsInItsMetricUntilItIsThrough(t *testing.T) {
	const halted, overdue = `nodetide_drains_stuck{group="workers",reason="halted"}`, `nodetide_drains_stuck{group="workers",reason="overdue"}`
	s, nodes := guarded(t, time.Minute)
	app, m := s.Run(kubemodel.Workload{Name: "web", Replicas: 1}, nodes[0]), monitor(s)
	app.Broken = true
	s.Commit(expiry)
	assert.Equal(t, []string{"", halted, overdue, halted}, m.during(80*time.Minute))
	s.Kube.Edit(app, func(w *kubemodel.Workload) { w.Broken = false })
	s.Resume()
	s.Converge()
	assert.Empty(t, m.alerts())
}

func TestADrainThatCannotStartShowsInItsMetric(t *testing.T) {
	s, _ := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, MinAvailable: 1})
	s.Commit(expiry)
	assert.Equal(t, []string{"", `nodetide_drains_stuck{group="workers",reason="obstructed"}`}, monitor(s).during(10*time.Minute))
}

func TestAHaltedRolloutShowsInItsMetric(t *testing.T) {
	const halted = `nodetide_rollout_halted{group="pool"}`
	for _, onFailure := range []string{"rollback", "halt"} {
		t.Run(onFailure, func(t *testing.T) {
			g := pool(2)
			s, _ := owning(t, g)
			m := monitor(s)
			g.Image, g.Rollout = NeverReady, "onFailure: "+onFailure
			s.Commit(only(g))
			assert.Equal(t, []string{"", halted}, m.during(time.Hour))
			s.AWS.Deny("autoscaling:DescribeAutoScalingGroups")
			assert.Equal(t, []string{halted}, m.during(10*time.Minute), "while the cloud cannot be read")

			s.AWS.ClearFaults()
			g.Image = imageB
			s.Commit(only(g))
			assert.Equal(t, []string{halted, ""}, m.during(30*time.Minute))
		})
	}
}

func TestAFailedRollOfAnUndeclaredGroupShowsInItsMetric(t *testing.T) {
	s, _ := workers(t, 2)
	s.Commit(Source{})
	s.Converge()
	require.NoError(t, s.AWS.SetLaunchError("workers", "no capacity"))
	s.Roll("workers", false)
	s.Expect(report.Blocked, notAgain, time.Hour)
	assert.Equal(t, scrape.Samples{`nodetide_rollout_halted{group="workers"}`: 1}, monitor(s).alerts())
}

func TestWorkThatGoesWellRaisesNoAlert(t *testing.T) {
	t.Run("drains", func(t *testing.T) {
		s, old := workers(t, 3)
		web(s, 6)
		s.Commit(expiry)
		assert.Equal(t, []string{""}, monitor(s).during(time.Hour))
		assert.Empty(t, s.Surviving(old))
	})
	t.Run("a morning", func(t *testing.T) {
		w := townOf(t, "external")
		w.sleep()
		w.waitUntil(w.night.To.Add(-time.Minute))
		assert.Equal(t, []string{""}, monitor(w.Sim).during(time.Hour))
		w.requireAsBefore()
	})
}
