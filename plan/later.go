package plan

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/later"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Later says what the desired source changes about the days to come. The two differ only in their policies.
func Later(before, desired *spec.Source, w *world.World, r *report.Report) *report.Later {
	undisturbed := *w
	undisturbed.Overrides = state.Overrides{}
	side := func(source *spec.Source) later.Side {
		return later.Side{
			Snapshot: snapshot.New(providersOf(source, w.Record), source, w, r.At),
			PlanAt:   func(at time.Time) []report.Change { return Build(source, &undisturbed, at).Report.Changes },
		}
	}
	return later.Compare(before, desired, side, r.Budget.Nodes)
}
