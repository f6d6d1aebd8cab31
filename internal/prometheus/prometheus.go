// Package prometheus answers HealthGates from a server that speaks Prometheus' query API.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const (
	timeout = 20 * time.Second
	// staleAfter is under the five minutes for which Prometheus goes on answering with a series' last sample.
	staleAfter = 3 * time.Minute
)

// Client asks one server.
type Client struct{ api v1.API }

// New makes no call. The transport logs in, and so no redirect is followed.
func New(address string, transport http.RoundTripper) (*Client, error) {
	web := &http.Client{Transport: bounded{transport}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	client, err := api.NewClient(api.Config{Address: address, Client: web})
	return &Client{v1.NewAPI(client)}, err
}

// Ask reads a gate once. Whatever goes wrong makes its answer unknown.
func (c *Client) Ask(ctx context.Context, gate *spec.HealthGateSpec) (reading report.GateReading) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	if gate.Prometheus != nil {
		reading, err = c.bounds(ctx, gate.Prometheus)
	} else {
		reading, err = c.alerts(ctx, gate.Alerts)
	}
	if err != nil {
		reading = report.GateReading{Answer: report.GateUnknown, Detail: err.Error()}
	}
	reading.Detail = fmt.Sprintf("%.300s", reading.Detail)
	return reading
}

func (c *Client) query(ctx context.Context, query string) (model.Vector, error) {
	value, warnings, err := c.api.Query(ctx, query, time.Time{})
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from Prometheus: %w", failed.Err)
	} else if err != nil {
		return nil, fmt.Errorf("the query was refused: %w", err)
	}
	// PromQL remarks on the query itself. Any other warning is of data that could not be reached.
	if at := slices.IndexFunc(warnings, func(text string) bool { return !strings.HasPrefix(text, "PromQL ") }); at >= 0 {
		return nil, errors.New("the answer may be partial: " + warnings[at])
	}
	switch value := value.(type) {
	case model.Vector:
		return value, nil
	case *model.Scalar:
		return model.Vector{{Value: value.Value, Timestamp: value.Timestamp}}, nil
	}
	return nil, errors.New("the query gives no single values; wrap a range in a function such as rate")
}

// checkAge goes by the server's clock. Only a bare series has a time of its own; what is computed over a range runs empty instead.
func (c *Client) checkAge(ctx context.Context, query string) error {
	oldest, err := c.query(ctx, "min(timestamp("+query+"\n))")
	if err != nil || len(oldest) == 0 {
		return cmp.Or(err, errors.New("its series have just ended"))
	}
	if oldest[0].Timestamp.Time().Sub(time.Unix(int64(oldest[0].Value), 0)) > staleAfter {
		return errors.New("the answer is stale: a series has had no sample for over " + spec.Duration(staleAfter).String())
	}
	return nil
}

func (c *Client) bounds(ctx context.Context, gate *spec.QueryGate) (reading report.GateReading, err error) {
	series, err := c.query(ctx, gate.Query)
	if err != nil || len(series) == 0 {
		return reading, cmp.Or(err, errors.New("the query returns no series"))
	}
	if slices.ContainsFunc(series, func(sample *model.Sample) bool { return len(sample.Metric) > 0 }) {
		if err := c.checkAge(ctx, gate.Query); err != nil {
			return reading, err
		}
	}
	return judge(series, gate)
}

// judge lets one series that fails outweigh another that is no number.
func judge(series model.Vector, gate *spec.QueryGate) (reading report.GateReading, err error) {
	low, high := *cmp.Or(gate.Min, new(math.Inf(-1))), *cmp.Or(gate.Max, new(math.Inf(1)))
	excess := func(sample *model.Sample) float64 { return max(low-float64(sample.Value), float64(sample.Value)-high) }
	numbers := slices.DeleteFunc(slices.Clone(series), func(sample *model.Sample) bool {
		return sample.Histogram != nil || math.IsNaN(float64(sample.Value))
	})
	err = errors.New("a value is NaN, as when there is no traffic to divide by")
	if len(numbers) == 0 {
		return reading, err
	}
	worst := slices.MaxFunc(numbers, func(a, b *model.Sample) int {
		return cmp.Or(cmp.Compare(excess(a), excess(b)), strings.Compare(b.Metric.String(), a.Metric.String()))
	})
	// JSON has no infinity.
	value := max(-math.MaxFloat64, min(math.MaxFloat64, float64(worst.Value)))
	switch {
	case value < low || value > high:
		return report.GateReading{Answer: report.GateFails, Value: &value, Detail: strings.TrimPrefix(worst.Metric.String(), "{}")}, nil
	case len(numbers) < len(series):
		return reading, err
	}
	return report.GateReading{Answer: report.GatePasses, Value: &value}, nil
}

// alerts counts pending ones too, since a restart of Prometheus turns those that fire into that.
func (c *Client) alerts(ctx context.Context, gate *spec.AlertsGate) (reading report.GateReading, err error) {
	selector := fmt.Sprintf("alertname!=%q", gate.Watchdog)
	for _, label := range slices.Sorted(maps.Keys(gate.MatchLabels)) {
		selector += fmt.Sprintf(",%s=%q", label, gate.MatchLabels[label])
	}
	active, err := c.query(ctx, "ALERTS{"+selector+"}")
	if err != nil {
		return reading, err
	}
	watchdog := fmt.Sprintf(`ALERTS{alertname=%q,alertstate="firing"}`, gate.Watchdog)
	if firing, err := c.query(ctx, watchdog); err != nil || len(firing) == 0 {
		return reading, cmp.Or(err, errors.New("alert "+gate.Watchdog+" does not fire, so the rules may not be running"))
	}
	reading = report.GateReading{Answer: report.GatePasses, Value: new(float64(len(active)))}
	var names []string
	for _, alert := range active {
		reading.Answer, names = report.GateFails, append(names, string(alert.Metric[model.AlertNameLabel]))
	}
	slices.Sort(names)
	reading.Detail = report.Some(slices.Compact(names))
	return reading, c.checkAge(ctx, watchdog)
}
