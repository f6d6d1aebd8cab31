package reconcile

import (
	"context"
	"errors"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// Savings prices a source's Turndowns. It reads the cloud for itself and starts no watch, so it may run
// beside a daemon's passes, and in a daemon that makes none.
func Savings(ctx context.Context, config Config, source *spec.Source) ([]report.Saving, error) {
	config.MayWrite = nil
	r := New(config)
	view := r.cloudOf(ctx, source)
	if view == nil {
		return nil, errors.New("the Cluster names no cloud, so its machines have no price")
	}
	if err := r.loadRecord(ctx); err != nil {
		return nil, err
	}
	w := &world.World{Cluster: config.Cluster.Facts(), Record: r.record}
	if err := view.read(ctx, plan.Query(source, &w.Cluster, r.record).For("")); err != nil {
		return nil, err
	}
	w.Cloud = view.facts()
	p := plan.Build(source, w, config.Now())
	cost := r.cost(ctx, source, w, &p)
	if cost == nil {
		return nil, errors.New("the cloud could not be read")
	}
	return cost.Savings, nil
}
