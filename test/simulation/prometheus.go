package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/prometheus"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/invariant"
)

// ErrorRate is the one query that Prometheus answers, apart from those about alerts: the share of Ready pods that fail their users.
const ErrorRate = "errors"

// Prometheus stands behind the real client. Its fields may be set at any time.
type Prometheus struct {
	// ErrsOn is an image on which pods are Ready and fail every request. Incident makes all of them do so.
	ErrsOn   string
	Incident bool
	// Down refuses connections, and Answer, if set, is the body of every reply.
	Down   bool
	Answer string
	// Alerts holds the state of each, pending or firing, by its name. Restarted has none evaluated yet.
	Alerts    map[string]string
	Restarted bool

	sim *Sim
	// shutSince is from when the error rate has been above zero, or not to be had.
	shutSince time.Time
}

// AddPrometheus gives the daemon one, from its next start, and leave to start Jobs in the namespace storage.
func (s *Sim) AddPrometheus() *Prometheus {
	s.prometheus = &Prometheus{sim: s, Alerts: map[string]string{}}
	return s.prometheus
}

func (p *Prometheus) wire(config *reconcile.Config) {
	if p != nil {
		client, err := prometheus.New("http://prometheus.invalid", p)
		require.NoError(p.sim.t, err)
		config.AskPrometheus, config.JobNamespaces = client.Ask, []string{"storage"}
	}
}

func (p *Prometheus) errorRate(truth *invariant.State) float64 {
	ready, failing := 0.0, 0.0
	for _, pod := range truth.Pods {
		at := slices.IndexFunc(truth.Nodes, func(n invariant.Node) bool { return n.Name == pod.Node })
		erring := func(i invariant.Instance) bool { return i.ID == truth.Nodes[at].Instance && i.Image == p.ErrsOn }
		if pod.Ready {
			ready++
		}
		if pod.Ready && (p.Incident || slices.ContainsFunc(truth.Instances, erring)) {
			failing++
		}
	}
	return failing / ready
}

// shut is for the checker, and is zero unless the source has a gate on the error rate.
func (p *Prometheus) shut(truth *invariant.State) time.Time {
	switch {
	case p == nil:
		return time.Time{}
	case !strings.Contains(p.sim.inForce.More, "query: "+ErrorRate) || (!p.Down && p.Answer == "" && p.errorRate(truth) == 0):
		p.shutSince = time.Time{}
	case p.shutSince.IsZero():
		p.shutSince = truth.At
	}
	return p.shutSince
}

// RoundTrip answers at once.
func (p *Prometheus) RoundTrip(request *http.Request) (*http.Response, error) {
	if p.Down {
		return nil, errors.New("connection refused")
	}
	now, series := p.sim.now.Unix(), []string{}
	add := func(labels string, value float64) {
		series = append(series, fmt.Sprintf(`{"metric":{%s},"value":[%d,"%v"]}`, labels, now, value))
	}
	switch query := request.FormValue("query"); {
	case query == ErrorRate:
		add("", p.errorRate(&p.sim.judge.state))
	case p.Restarted:
	case strings.HasPrefix(query, "min(timestamp("):
		add("", float64(now))
	case strings.Contains(query, `alertname="Watchdog"`):
		add(`"alertname":"Watchdog"`, 1)
	default:
		for name, state := range p.Alerts {
			if state == "firing" || !strings.Contains(query, `alertstate="firing"`) {
				add(fmt.Sprintf(`"alertname":%q,"alertstate":%q`, name, state), 1)
			}
		}
	}
	reply := httptest.NewRecorder()
	fmt.Fprint(reply, cmp.Or(p.Answer, `{"status":"success","data":{"resultType":"vector","result":[`+strings.Join(series, ",")+`]}}`))
	return reply.Result(), nil
}
