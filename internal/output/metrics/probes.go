package metrics

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// wedgedAfter is far more than the loop's longest sleep, and than a pass whose calls run into their time limits.
const wedgedAfter = 10 * time.Minute

// Ready notes that the cluster has been read, so that this replica could lead.
func (m *Monitor) Ready() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ready = true
}

// Handler serves /metrics, /healthz and /readyz.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", probe(m.wedged))
	mux.Handle("GET /readyz", probe(m.unready))
	return mux
}

// probe answers with what is wrong, if anything is.
func probe(fault func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if why := fault(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// wedged asks nothing of Git, the cloud or the API server: a restart would not bring them back.
func (m *Monitor) wedged() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if silence := m.config.Now().Sub(m.beat); !m.beat.IsZero() && silence > wedgedAfter {
		return "no pass has ended for " + silence.Round(time.Second).String()
	}
	return ""
}

func (m *Monitor) unready() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.ready {
		return "the cluster is still being read"
	}
	return ""
}
