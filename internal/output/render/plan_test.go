package render_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

func golden(t *testing.T, name, got string) {
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func sample() *report.Report {
	expired := func(name string, outcome report.Outcome) report.Change {
		return report.Change{
			ID: name, Stage: report.Lifecycle, Action: report.Replace, Object: report.Object{Kind: "node", Name: name, Group: "workers"},
			Why: "older than expireAfter 30d", Impact: report.Impact{Nodes: 1, Pods: 4}, Outcome: outcome,
		}
	}
	window := report.Await(report.Window, "a disruption window", noon.Add(20*time.Hour), "it opens")
	changes := []report.Change{
		expired("a", report.Await(report.Progress, "PodDisruptionBudget shop/cart allows no eviction", noon.Add(time.Hour), "the drain halts")),
		expired("b", window), expired("c", report.Block("pod shop/job has karpenter.sh/do-not-disrupt=true")), expired("d", window),
		{
			ID: "size", Stage: report.Rollout, Action: report.Update, Object: report.Object{Kind: "group", Name: "workers"}, Why: "surge",
			Fields: []report.Field{{Name: "desired", Before: "4", After: "5"}}, Outcome: report.Do("resize the group"),
		},
	}
	return &report.Report{
		Cluster: "dev", At: noon, TimeZone: "Europe/Berlin", Changes: changes, Summary: report.Summarize(changes),
		Revision:  report.Revision{Origin: "https://git.example/fleet", ID: strings.Repeat("ab", 20), Subject: "Clear \x1b[2J the screen"},
		Budget:    report.Budget{Nodes: 4, Allowed: 1, Out: 1},
		Overrides: []string{"pause of group batch until 2027-01-05T14:00:00Z, requested: incident"},
	}
}

func TestPlan(t *testing.T) {
	var out strings.Builder
	render.New(&out).Plan(sample())
	golden(t, "plan.txt", out.String())
	assert.NotContains(t, out.String(), "\x1b")
}

func TestStatusShowsTheLatencyProfile(t *testing.T) {
	for want, status := range map[string]report.LatencyStatus{
		"Default, complete":                 {Profile: "Default", State: report.LatencyComplete},
		"Custom, degraded: c2 was put back": {Profile: "Custom", State: report.LatencyDegraded, Reason: "c2 was put back"},
		"as found, progressing: a window":   {State: report.LatencyProgressing, Reason: "a window"},
	} {
		var out strings.Builder
		r := sample()
		r.Latency = &status
		render.New(&out).Status(&report.Status{Plan: r}, noon)
		assert.Contains(t, out.String(), "Latency   "+want+"\n")
	}
}

func TestPlainProgressTellsEachLastingWaitOnce(t *testing.T) {
	var out strings.Builder
	progress, r := render.NewProgress(&out, noon), sample()
	for second := range 4 {
		r.At = noon.Add(time.Duration(second) * time.Second)
		progress.Update(r, []string{"evict pod shop/cart"}[:1-min(second, 1)])
	}
	golden(t, "progress.txt", out.String())
}
