package forge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

const (
	firstRetry   = 5 * time.Second
	longestRetry = 10 * time.Minute
	// remembered bounds the commits kept in mind, and so the backlog after an outage of the forge.
	remembered = 8
)

// Marker tells a forge how the daemon's commits stand, once for each change of state.
type Marker struct {
	client       *Client
	name, origin string
	log          *slog.Logger
	news         chan struct{}

	mu sync.Mutex
	// wanted holds the latest status of each commit, oldest first, and told what the forge has accepted.
	wanted []Status
	told   map[string]State
}

// NewMarker returns a Marker that sets statuses of one name, on the commits that come from origin.
func NewMarker(client *Client, name, origin string, log *slog.Logger) *Marker {
	return &Marker{client: client, name: name, origin: origin, log: log, news: make(chan struct{}, 1), told: map[string]State{}}
}

// Observe takes in the result of a pass. It never waits for the forge.
func (m *Marker) Observe(r *report.Report, settled bool) {
	if problem := r.SourceProblem; problem != nil && problem.Revision != nil {
		m.want(*problem.Revision, Failure, "Rejected; `nodetide status` says why.")
		if problem.Revision.ID == r.Revision.ID {
			return
		}
	}
	for _, earlier := range m.standing(Pending) {
		if earlier != r.Revision.ID && r.Revision.ID != "" {
			m.want(report.Revision{ID: earlier, Origin: m.origin}, superseded, "Superseded by "+r.Revision.Short()+" before it had settled.")
		}
	}
	// A pass that finds nothing to do, but has yet to read everything, changes no status.
	switch s := r.Summary; {
	case slices.Contains(m.standing(Success), r.Revision.ID):
		// Later work is routine, and not the commit's. GitHub takes only so many statuses, and GitLab would fail the pipeline.
	case s.Blocked+s.Refused > 0:
		m.want(r.Revision, Failure, fmt.Sprintf("Blocked on cluster %s; `nodetide status` says why.", r.Cluster))
	case s.Pending() > 0:
		m.want(r.Revision, Pending, fmt.Sprintf("In force on cluster %s, with changes to make.", r.Cluster))
	case settled:
		m.want(r.Revision, Success, fmt.Sprintf("In force on cluster %s, and settled.", r.Cluster))
	}
}

// standing lists the commits that are in that state.
func (m *Marker) standing(state State) (commits []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, status := range m.wanted {
		if status.State == state {
			commits = append(commits, status.Commit)
		}
	}
	return commits
}

func (m *Marker) want(revision report.Revision, state State, description string) {
	// The stored source may have come from a folder, or from another repository.
	if revision.ID == "" || revision.Origin != m.origin {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	at := m.index(revision.ID)
	if at >= 0 && m.wanted[at].State == state {
		return
	}
	if at >= 0 {
		m.wanted = slices.Delete(m.wanted, at, at+1)
	}
	m.wanted = append(m.wanted, Status{Commit: revision.ID, Name: m.name, State: state, Description: description})
	m.wanted = m.wanted[max(0, len(m.wanted)-remembered):]
	maps.DeleteFunc(m.told, func(commit string, _ State) bool { return m.index(commit) < 0 })
	select {
	case m.news <- struct{}{}:
	default:
	}
}

func (m *Marker) index(commit string) int {
	return slices.IndexFunc(m.wanted, func(s Status) bool { return s.Commit == commit })
}

// Run sends statuses until ctx ends.
func (m *Marker) Run(ctx context.Context) {
	for pause := firstRetry; ctx.Err() == nil; {
		news, retry := m.news, (<-chan time.Time)(nil)
		if err := m.flush(ctx); err == nil {
			pause = firstRetry
		} else if ctx.Err() == nil {
			wait := pause
			if refused, ok := errors.AsType[*refusal](err); ok && refused.limited > 0 {
				news, wait = nil, refused.limited
			}
			m.log.Warn("a commit was not marked", "error", err, "retryIn", wait)
			retry, pause = m.client.after(wait), min(2*pause, longestRetry)
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-retry:
		}
	}
}

// flush goes from newest to oldest, so that a commit which the forge has lost holds up no later one.
func (m *Marker) flush(ctx context.Context) error {
	m.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(m.wanted), func(s Status) bool { return m.told[s.Commit] == s.State })
	m.mu.Unlock()
	for _, status := range slices.Backward(due) {
		err := m.client.SetStatus(ctx, status)
		m.mu.Lock()
		// A call that failed may still have been carried out.
		delete(m.told, status.Commit)
		if err == nil {
			m.told[status.Commit] = status.State
		}
		m.mu.Unlock()
		if err != nil {
			return err
		}
		m.log.Info("commit marked", "commit", status.Commit, "state", status.State)
	}
	return nil
}
