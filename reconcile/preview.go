package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// Preview plans for a source as of some time, and writes nothing. It also reports whether
// anything ties the source to this cluster yet.
func (r *Reconciler) Preview(ctx context.Context, source *spec.Source, at time.Time) (p plan.Plan, bound bool, err error) {
	// The region may be a placeholder too, so the cloud is not even read.
	if err := source.Unfilled(); err != nil {
		return p, false, err
	}
	if err := r.loadRecord(ctx); err != nil {
		return p, false, err
	}
	view := r.providersOf(ctx, source)
	cluster := r.config.Cluster.Facts()
	readErr := view.read(ctx, plan.Query(source, &cluster, r.record))
	r.gates.readAll(ctx, source)
	w, _, err := r.observe(ctx, source, view)
	if err != nil {
		return p, false, err
	}
	w.Cluster.Nodes = cluster.Nodes
	if at.IsZero() {
		at = r.config.Now()
	}
	r.buildReadingHosts(ctx, source, w, at)
	p = plan.Preview(source, w, at)
	bound, _ = plan.Identify(source, cluster.UID, r.record)
	if p.Misplaced != "" {
		return p, false, errors.New(p.Misplaced)
	}
	r.previewed = previewed{source, w}
	r.price(ctx, source, w, &p)
	return p, bound, readErr
}

// buildReadingHosts plans until the world answers what the plan asks of machines, since reading one can call for reading more.
func (r *Reconciler) buildReadingHosts(ctx context.Context, source *spec.Source, w *world.World, at time.Time) plan.Plan {
	p := plan.Build(source, w, at)
	for r.hosts.readAll(ctx, p.Hosts) {
		w.Hosts = r.hosts.facts()
		p = plan.Build(source, w, at)
	}
	return p
}
