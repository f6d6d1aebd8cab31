package reconcile

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan"
)

// LookAhead adds to the last Preview's report what its source changes about the days to come. It compares
// with the base if there is one, and otherwise with the source in force.
func (r *Reconciler) LookAhead(ctx context.Context, base *Base, p *plan.Plan) {
	source, w := r.previewed.source, r.previewed.world
	if w == nil {
		return
	}
	policies, err := r.policiesBefore(ctx, base)
	if err != nil {
		p.Report.Notes = append(p.Report.Notes, "schedules and lifecycles were not compared with those in force: "+err.Error())
		return
	}
	before := policies.In(source)
	later := plan.Later(before, source, w, &p.Report)
	p.Report.Later = later
	if later == nil || !w.Cloud.HasAccount() || r.config.Prices == nil || reflect.DeepEqual(before.Turndowns, source.Turndowns) {
		return
	}
	saving := report.BeforeAfter[*float64]{Before: totalSaving(r.cost(ctx, before, w, p)), After: totalSaving(p.Report.Forecast.Cost)}
	if !reflect.DeepEqual(saving.Before, saving.After) {
		later.Saving = &saving
	}
}

func (r *Reconciler) policiesBefore(ctx context.Context, base *Base) (*state.Policies, error) {
	if base != nil && base.Source != nil {
		return state.PoliciesOf(base.Source), nil
	}
	status, err := r.config.Cluster.LoadStatus(ctx)
	switch {
	case err != nil || status.Policies != nil:
		return status.Policies, err
	case status.Plan.Revision.ID != "":
		return nil, errors.New("an earlier release wrote the status")
	}
	// With nothing in force there is nothing to compare with.
	return state.PoliciesOf(r.previewed.source), nil
}

// totalSaving is nil if any part is unknown.
func totalSaving(cost *report.Cost) *float64 {
	total := 0.0
	for _, saving := range cmp.Or(cost, &report.Cost{}).Savings {
		if saving.Monthly == nil {
			return nil
		}
		total += *saving.Monthly
	}
	return new(math.Round(total*100) / 100)
}
