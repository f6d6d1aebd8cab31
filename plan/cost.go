package plan

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/cost"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Cost prices a plan that was built from that source and world. It also returns the offers that prices lacks.
// The cost is nil when there is nothing to say about money.
func Cost(desired *spec.Source, w *world.World, p *Plan, prices world.Prices) (*report.Cost, []world.Offer) {
	providers := providersOf(desired, w.Record)
	s := snapshot.New(providers, snapshot.WithNightGroups(desired, w.Record), w, p.Report.At)
	s.Record = p.Record
	return cost.Estimate(s, providers, prices)
}
