package metrics

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/scrape"
)

var errAway = errors.New("connection refused")

type fixture struct {
	*Monitor
	t   *testing.T
	now time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, now: time.Unix(1000, 0)}
	f.Monitor = New(Config{Version: "v1.2.3", Commit: "abc", Interval: time.Minute, Now: func() time.Time { return f.now }})
	return f
}

func (f *fixture) samples() scrape.Samples { return scrape.Parse(f.t, scrape.Text(f.t, f.Handler())) }

func (f *fixture) probe(path string) int {
	reply := httptest.NewRecorder()
	f.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code
}

// troubled is a plan with something for every metric, and that many nodes of web whose drain has halted.
func troubled(nodes int) reconcile.Result {
	web := report.Group{Name: "web", CloudName: "web", Nodes: report.Nodes{}, Conditions: []report.Condition{{Type: report.RolloutFailed, Holds: true}}}
	changes := []report.Change{{Stage: report.Turndown, Object: report.Object{Name: "nights"}, Outcome: report.Block("late"), Trouble: report.WakeFailed}}
	for i := range nodes {
		node := report.Object{Kind: "node", Name: fmt.Sprint("node-", i), Group: "web"}
		web.Nodes[report.NodeBlocked] = append(web.Nodes[report.NodeBlocked], node.Name)
		changes = append(changes, report.Change{Stage: report.Lifecycle, Object: node, Outcome: report.Block("held"), Trouble: report.DrainHalted})
	}
	return reconcile.Result{Report: report.Report{
		Revision: report.Revision{ID: "c0ffee"}, SourceProblem: &report.SourceProblem{Revision: &report.Revision{ID: "bad"}},
		Budget: report.Budget{Allowed: 2, Out: 1}, Turndowns: []string{"nights", "weekends"}, Changes: changes,
		Groups: []report.Group{web, {Name: "batch", CloudName: "batch", Asleep: true}}, Ungrouped: report.Nodes{report.NodeReady: {"master"}},
	}}
}

func TestALeaderExportsItsPlanAndWhatItHasDone(t *testing.T) {
	f, result := newFixture(t), troubled(2)
	result.Finished = []apply.Result{{}, {}, {Err: op.Stale("moved")}, {Err: op.Defer(errAway)}, {Err: op.Reject(errAway)}, {Err: errAway}}
	f.Term(true)
	f.Read(reconcile.Candidate{Revision: report.Revision{ID: "bad"}, Faults: []string{"a typo"}})
	f.now = f.now.Add(time.Minute)
	f.Read(reconcile.Candidate{Faults: []string{errAway.Error()}})
	f.Passed(30*time.Second, errAway)
	f.Passed(20*time.Second, nil)
	f.Show(result)
	assert.Equal(t, scrape.Samples{
		`nodetide_build_info{commit="abc",version="v1.2.3"}`: 1,
		`nodetide_leader`:                                     1,
		`nodetide_source_interval_seconds`:                    60,
		`nodetide_source_last_read_timestamp_seconds`:         1000,
		`nodetide_source_reads_total{outcome="done"}`:         1,
		`nodetide_source_reads_total{outcome="failed"}`:       1,
		`nodetide_source_rejected`:                            1,
		`nodetide_revision_info{revision="c0ffee"}`:           1,
		`nodetide_passes_total{outcome="done"}`:               1,
		`nodetide_passes_total{outcome="failed"}`:             1,
		`nodetide_pass_duration_seconds_bucket{le="60"}`:      2,
		`nodetide_pass_duration_seconds_bucket{le="+Inf"}`:    2,
		`nodetide_pass_duration_seconds_sum`:                  50,
		`nodetide_pass_duration_seconds_count`:                2,
		`nodetide_writes_total{outcome="done"}`:               2,
		`nodetide_writes_total{outcome="stale"}`:              1,
		`nodetide_writes_total{outcome="deferred"}`:           1,
		`nodetide_writes_total{outcome="rejected"}`:           1,
		`nodetide_writes_total{outcome="unknown"}`:            1,
		`nodetide_changes{stage="turndown",state="blocked"}`:  1,
		`nodetide_changes{stage="lifecycle",state="blocked"}`: 2,
		`nodetide_budget_allowed_nodes`:                       2,
		`nodetide_budget_out_nodes`:                           1,
		`nodetide_nodes{group="web",state="blocked"}`:         2,
		`nodetide_nodes{group="",state="ready"}`:              1,
		`nodetide_group_asleep{group="batch"}`:                1,
		`nodetide_wake_failed{turndown="nights"}`:             1,
		`nodetide_drains_stuck{group="web",reason="halted"}`:  2,
		`nodetide_rollout_halted{group="web"}`:                1,
	}, f.samples().Raised("nodetide_"))
}

func TestMoreNodesMakeNoMoreSeries(t *testing.T) {
	f := newFixture(t)
	f.Show(troubled(0))
	few := len(f.samples())
	f.Show(troubled(1000))
	assert.Len(t, f.samples(), few)
}

func TestNoSeriesOutlivesItsGroupOrTheLease(t *testing.T) {
	f := newFixture(t)
	following := f.samples()
	f.Term(true)
	f.Show(troubled(1))
	f.Show(reconcile.Result{Report: report.Report{Revision: report.Revision{ID: "next"}}})
	assert.NotRegexp(t, `group=|turndown=|c0ffee`, scrape.Text(t, f.Handler()))
	f.Show(troubled(1))
	f.Term(false)
	assert.Equal(t, following, f.samples())
}

func TestWithNoSourceInForceNothingLooksHealthy(t *testing.T) {
	f := newFixture(t)
	want := f.samples()
	want["nodetide_source_rejected"] = 1
	f.Show(reconcile.Result{Report: report.Report{SourceProblem: troubled(0).Report.SourceProblem}})
	assert.Equal(t, want, f.samples())
}

func TestADryRunIsNoLeader(t *testing.T) {
	f := &fixture{Monitor: New(Config{DryRun: true, Now: time.Now}), t: t}
	f.Term(true)
	assert.Equal(t, scrape.Samples{"nodetide_dry_run": 1}, f.samples().Raised("nodetide_dry_run", "nodetide_leader"))
}

func TestOnlyAWedgedLoopFailsTheLivenessProbe(t *testing.T) {
	f := newFixture(t)
	after := func(d time.Duration) int {
		f.now = f.now.Add(d)
		return f.probe("/healthz")
	}
	assert.Equal(t, http.StatusOK, after(time.Hour), "while the cluster is read")
	assert.Equal(t, http.StatusServiceUnavailable, f.probe("/readyz"))
	f.Ready()
	assert.Equal(t, http.StatusOK, after(time.Hour), "as a follower")
	assert.Equal(t, http.StatusOK, f.probe("/readyz"))

	f.Term(true)
	for range 20 {
		assert.Equal(t, http.StatusOK, after(5*time.Minute), "while passes are slow and fail")
		f.Passed(5*time.Minute, errAway)
	}
	assert.Equal(t, http.StatusServiceUnavailable, after(11*time.Minute))
	f.Term(false)
	assert.Equal(t, http.StatusOK, after(time.Hour), "as a follower again")
	f.Term(true)
	assert.Equal(t, http.StatusServiceUnavailable, after(11*time.Minute), "when the first pass never ends")
}
