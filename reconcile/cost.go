package reconcile

import (
	"context"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// price adds money to a preview's forecast.
func (r *Reconciler) price(ctx context.Context, source *spec.Source, w *world.World, p *plan.Plan) {
	if forecast := p.Report.Forecast; forecast != nil && r.config.Prices != nil {
		forecast.Cost = r.cost(ctx, source, w, p)
	}
}

// cost reads only the prices that it needs.
func (r *Reconciler) cost(ctx context.Context, source *spec.Source, w *world.World, p *plan.Plan) *report.Cost {
	cost, unpriced := plan.Cost(source, w, p, nil)
	if len(unpriced) > 0 {
		cost, _ = plan.Cost(source, w, p, r.config.Prices(ctx, siteOf(source), unpriced))
	}
	return cost
}
