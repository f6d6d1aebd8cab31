// Package metrics tells Prometheus and the kubelet how the daemon is doing.
// The names and labels of its metrics are a promise to users. No label names a node or a pod.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/reconcile"
)

const done, failed = "done", "failed"

var writeFailures = map[op.Failure]string{op.Outdated: "stale", op.Deferred: "deferred", op.Rejected: "rejected", op.Unknown: "unknown"}

// Config holds what is fixed for the life of a daemon.
type Config struct {
	Version, Commit string
	DryRun          bool
	// Interval is the time between looks at the source.
	Interval time.Duration
	Now      func() time.Time
}

// Monitor is fed by a daemon, and answers scrapes and probes. Any goroutine may call it.
type Monitor struct {
	config   Config
	registry *prometheus.Registry
	plan     planCollector

	leader, lastRead      prometheus.Gauge
	reads, passes, writes *prometheus.CounterVec
	passTime              prometheus.Histogram

	mu    sync.Mutex
	ready bool
	// beat is when the loop last showed life. It is zero while no loop is meant to run.
	beat time.Time
}

// New returns the Monitor of a daemon that is not ready yet.
func New(config Config) *Monitor {
	m := &Monitor{config: config, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(&m.plan, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	// Each outcome starts at zero, or Prometheus would miss its first increase.
	counter := func(name, help string, outcomes ...string) *prometheus.CounterVec {
		vector := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"outcome"})
		for _, outcome := range outcomes {
			vector.WithLabelValues(outcome)
		}
		return vector
	}
	with.NewGauge(prometheus.GaugeOpts{
		Name: "nodetide_build_info", Help: "The build that runs, as labels.",
		ConstLabels: prometheus.Labels{"version": config.Version, "commit": config.Commit},
	}).Set(1)
	gauge("nodetide_dry_run", "1 if this replica only reports.").Set(oneIf(config.DryRun))
	gauge("nodetide_source_interval_seconds", "The time between looks at the source.").Set(config.Interval.Seconds())
	m.leader = gauge("nodetide_leader", "1 if this replica holds the Lease.")
	m.lastRead = gauge("nodetide_source_last_read_timestamp_seconds", "When the source was last fetched or found unchanged; 0 if never.")
	m.reads = counter("nodetide_source_reads_total", "Looks at the source.", done, failed)
	m.passes = counter("nodetide_passes_total", "Passes of the loop.", done, failed)
	m.writes = counter("nodetide_writes_total", "Writes to the cluster, the cloud and machines.", done)
	for _, outcome := range writeFailures {
		m.writes.WithLabelValues(outcome)
	}
	m.passTime = with.NewHistogram(prometheus.HistogramOpts{
		Name: "nodetide_pass_duration_seconds", Help: "How long passes take.",
		Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 60},
	})
	return m
}

// Read notes a look at the source.
func (m *Monitor) Read(candidate reconcile.Candidate) {
	if candidate.Revision.ID == "" {
		m.reads.WithLabelValues(failed).Inc()
		return
	}
	m.reads.WithLabelValues(done).Inc()
	m.lastRead.Set(float64(m.config.Now().Unix()))
}

// Term notes that the loop has started or ended. What it knew of the cluster ends with it.
func (m *Monitor) Term(running bool) {
	m.plan.forget()
	m.leader.Set(oneIf(running && !m.config.DryRun))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.beat = (time.Time{})
	if running {
		m.beat = m.config.Now()
	}
}

// Passed notes the end of a pass. One that failed is a sign of life too.
func (m *Monitor) Passed(took time.Duration, err error) {
	outcome := done
	if err != nil {
		outcome = failed
	}
	m.passes.WithLabelValues(outcome).Inc()
	m.passTime.Observe(took.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.beat = m.config.Now()
}

// Show takes what a pass found and did.
func (m *Monitor) Show(result reconcile.Result) {
	for _, finished := range result.Finished {
		outcome := done
		if finished.Err != nil {
			outcome = writeFailures[op.Classify(finished.Err)]
		}
		m.writes.WithLabelValues(outcome).Inc()
	}
	m.plan.show(&result.Report)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
