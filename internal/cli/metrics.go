package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/nodetide/nodetide/internal/output/metrics"
	"github.com/nodetide/nodetide/reconcile"
)

// serveMetrics comes before the cluster is read, which in a large one takes longer than a probe waits.
func (f *runFlags) serveMetrics(ctx context.Context, log *slog.Logger) (*metrics.Monitor, error) {
	b := describeBuild()
	monitor := metrics.New(metrics.Config{Version: b.Version, Commit: b.Commit, DryRun: f.dryRun, Interval: f.interval.std(), Now: time.Now})
	if f.metricsAddress == "off" || f.metricsAddress == "" {
		return monitor, nil
	}
	return monitor, serve(ctx, log, "metrics", f.metricsAddress, monitor.Handler())
}

// measure has a daemon feed the monitor, and returns what to offer the source's readings to.
func measure(daemon *reconcile.Daemon, monitor *metrics.Monitor) func(reconcile.Candidate) {
	daemon.OnTerm, daemon.Config.OnPass = monitor.Term, monitor.Passed
	daemon.Watch(monitor.Show)
	monitor.Ready()
	return func(candidate reconcile.Candidate) {
		monitor.Read(candidate)
		daemon.Offer(candidate)
	}
}
