package reconcile

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

func blocked(ids ...string) *report.Report {
	r := &report.Report{}
	for _, id := range ids {
		r.Changes = append(r.Changes, report.Change{ID: id, Object: report.Object{Kind: "node", Name: id}, Outcome: report.Block("stuck")})
	}
	return r
}

func TestATroubleIsToldOnce(t *testing.T) {
	var told state.Told
	for _, pass := range []struct {
		why    string
		minute time.Duration
		report *report.Report
		fresh  int
	}{
		{"new", 0, blocked("a"), 1},
		{"lasting", 1, blocked("a"), 0},
		{"joined by others", 2, blocked("a", "b", "c"), 2},
		{"over", 3, blocked(), 0},
		{"back soon, as with a drain that is tried again", 33, blocked("a"), 0},
		{"back after an hour", 64, blocked("a", "b"), 1},
		{"a source out of reach", 65, &report.Report{SourceProblem: &report.SourceProblem{Faults: []string{"timeout"}}}, 1},
		{"the same outage in other words", 66, &report.Report{SourceProblem: &report.SourceProblem{Faults: []string{"refused"}}}, 0},
		{"a commit that is rejected", 67, &report.Report{SourceProblem: &report.SourceProblem{Revision: &report.Revision{ID: "ab"}}}, 1},
	} {
		fresh, _ := newTroubles(&told, pass.report, noon.Add(pass.minute*time.Minute))
		assert.Len(t, fresh, pass.fresh, pass.why)
	}
}

func TestChangesThatGetStuckTogetherAreOneNotification(t *testing.T) {
	fresh, _ := newTroubles(&state.Told{}, blocked("a", "b", "c"), noon)
	entries := together(fresh)
	require.Len(t, entries, 1)
	assert.Equal(t, "one of 3 changes that got stuck together", entries[0].Why)
}

func TestACommitIsAppliedOnlyOnceNothingIsLeftOrStuck(t *testing.T) {
	var told state.Told
	for _, pass := range []struct {
		commit  string
		cause   report.Cause
		summary report.Summary
		settled bool
		event   string
	}{
		{commit: "a", settled: true},
		{commit: "a", cause: report.ByPolicy},
		{commit: "b", cause: report.ByCommit, event: "RevisionApplying"},
		{commit: "b", cause: report.ByCommit},
		{commit: "b"},
		{commit: "b", settled: true, summary: report.Summary{Blocked: 1}},
		{commit: "b", settled: true, event: "RevisionApplied"},
		{commit: "b", settled: true},
	} {
		result := &Result{Settled: pass.settled, Report: report.Report{Revision: report.Revision{ID: pass.commit}, Summary: pass.summary, Changes: []report.Change{{Cause: pass.cause}}}}
		var events string
		for _, entry := range tellCommit(&told, result) {
			events += entry.Event
		}
		assert.Equal(t, pass.event, events, "%+v", pass)
	}
}
