package forge

import (
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
)

func inForce(commit string, summary report.Summary) *report.Report {
	return &report.Report{Cluster: "dev", Revision: report.Revision{Origin: "fleet", ID: commit}, Summary: summary}
}

func newMarker(t *testing.T, s *server) *Marker {
	return NewMarker(s.client(t), "apply", "fleet", slog.New(slog.DiscardHandler))
}

func TestEachChangeOfStateIsToldOnce(t *testing.T) {
	s := newServer(t, GitHub)
	m := newMarker(t, s)
	rejecting := inForce(firstPush, report.Summary{})
	rejecting.SourceProblem = &report.SourceProblem{Revision: &report.Revision{Origin: "fleet", ID: laterPush}}
	for _, pass := range []struct {
		report  *report.Report
		settled bool
		told    []mark
	}{
		{&report.Report{SourceProblem: &report.SourceProblem{}}, true, nil},
		{&report.Report{Revision: report.Revision{Origin: "a folder", ID: "digest"}}, true, nil},
		{inForce(firstPush, report.Summary{}), false, nil},
		{inForce(firstPush, report.Summary{Ready: 2}), false, []mark{{firstPush, "apply", "pending"}}},
		{inForce(firstPush, report.Summary{Waiting: 1}), true, nil},
		{inForce(firstPush, report.Summary{Ready: 1, Blocked: 1}), false, []mark{{firstPush, "apply", "failure"}}},
		{inForce(firstPush, report.Summary{Refused: 1}), true, nil},
		{inForce(firstPush, report.Summary{Unsupported: 1}), true, []mark{{firstPush, "apply", "success"}}},
		{inForce(firstPush, report.Summary{}), false, nil},
		{rejecting, true, []mark{{laterPush, "apply", "failure"}}},
		{rejecting, true, nil},
	} {
		s.marks = nil
		m.Observe(pass.report, pass.settled)
		require.NoError(t, m.flush(t.Context()))
		assert.Equal(t, pass.told, s.marks, "after %+v", pass.report)
	}
}

func TestAnOutageHoldsUpNoPassAndLosesNoState(t *testing.T) {
	s := newServer(t, GitHub)
	asked, answer := make(chan struct{}), make(chan struct{})
	s.interfere = func(w http.ResponseWriter, _ *http.Request) bool {
		if len(s.calls) > 1 {
			return false
		}
		close(asked)
		<-answer
		w.Header().Set("Retry-After", "1800")
		refuse(w, http.StatusTooManyRequests, "")
		return true
	}
	m := newMarker(t, s)
	go m.Run(t.Context())
	m.Observe(inForce(firstPush, report.Summary{Ready: 1}), false)
	<-asked
	m.Observe(inForce(firstPush, report.Summary{}), true)
	m.Observe(inForce(laterPush, report.Summary{Ready: 1}), false)
	close(answer)

	require.Eventually(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Equal(s.marks, []mark{{laterPush, "apply", "pending"}, {firstPush, "apply", "success"}})
	}, time.Minute, 5*time.Millisecond)
	assert.Equal(t, []time.Duration{30 * time.Minute}, s.pauses)
}

func TestAStatusEndsWithItsCommitsWork(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		m := newMarker(t, s)
		told := func(commit string, summary report.Summary) []mark {
			s.marks = nil
			m.Observe(inForce(commit, summary), true)
			require.NoError(t, m.flush(t.Context()))
			return s.marks
		}
		told(firstPush, report.Summary{Ready: 1})
		closed := map[Kind]string{GitHub: "success", GitLab: "canceled"}[s.kind]
		assert.ElementsMatch(t, []mark{{firstPush, "apply", closed}, {laterPush, "apply", "success"}}, told(laterPush, report.Summary{}))
		assert.Empty(t, told(laterPush, report.Summary{Blocked: 1}), "routine work is not the commit's")
	})
}
