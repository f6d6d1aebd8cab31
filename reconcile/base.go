package reconcile

import (
	"context"
	"reflect"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// Base is the revision that a request would be merged into. Source is nil if it has a problem.
type Base struct {
	report.Base
	Source *spec.Source
}

// previewed is what the last Preview planned with.
type previewed struct {
	source *spec.Source
	world  *world.World
}

// Compare plans the base against the last Preview's reading, and marks in its report what was already needed.
// A nil base does nothing.
func (r *Reconciler) Compare(ctx context.Context, base *Base, preview *report.Report) {
	if base == nil || r.previewed.world == nil {
		return
	}
	preview.Base = &base.Base
	if base.Source == nil {
		return
	}
	w, err := r.widen(ctx, base.Source)
	if err != nil {
		base.Problem = "what it needs could not be read: " + err.Error()
		return
	}
	p := r.buildReadingHosts(ctx, base.Source, w, preview.At)
	if p.Misplaced != "" {
		base.Problem = "it is not for this cluster: " + p.Misplaced
		return
	}
	base.Dropped = report.Separate(preview.Changes, p.Report.Changes)
}

// widen returns the previewed world. A part is read again only if the source asks other questions of it.
func (r *Reconciler) widen(ctx context.Context, source *spec.Source) (*world.World, error) {
	w, request := *r.previewed.world, r.previewed.source
	query := plan.Query(source, &w.Cluster, w.Record)
	if view := r.providersOf(ctx, source); view.cloud != r.cloudOf(ctx, request) || !query.Equal(plan.Query(request, &w.Cluster, w.Record)) {
		if err := view.read(ctx, query); err != nil {
			return nil, err
		}
		w.Cloud = view.facts()
	}
	if extras := plan.ClusterQuery(source, &w.Cloud, w.Record); !reflect.DeepEqual(extras, plan.ClusterQuery(request, &r.previewed.world.Cloud, w.Record)) {
		r.config.Cluster.Follow(ctx, extras)
		w.Cluster.Extras = r.config.Cluster.Facts().Extras
	}
	r.hosts.follow(source)
	w.Hosts = r.hosts.facts()
	return &w, nil
}
