package web

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// storedStatus is the last one read for other programs.
type storedStatus struct {
	mu     sync.Mutex
	at     time.Time
	status report.Status
	err    error
}

func (s *storedStatus) get(ctx context.Context, config *Config) (report.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if config.Now().Sub(s.at) >= freshFor {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		s.status, s.err = config.Status(ctx, config.Now())
		s.at = config.Now()
	}
	return s.status, s.err
}

// serveStatus answers as `nodetide status -o json` does.
func (p *Page) serveStatus(w http.ResponseWriter, r *http.Request) {
	status, err := p.stored.get(r.Context(), &p.config)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(status) // A reader who has gone needs no answer.
}
