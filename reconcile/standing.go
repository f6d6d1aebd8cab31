package reconcile

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// planned is a plan, with what it was made from.
type planned struct {
	plan.Plan
	source *spec.Source
	world  *world.World
	// record is the plan's in its stored form, if that differs from what is stored.
	record []byte
	// query is what the next reading of the cloud must answer. It is nil until the plan has been acted on.
	query *world.CloudQuery
	// lapses is when it may no longer be used again.
	lapses time.Time
}

// planFor returns the last plan again if that had nothing to write, and nothing that it rests on has changed.
// Most passes are for a poll which finds the same as the one before.
func (r *Reconciler) planFor(source *spec.Source, w *world.World, now time.Time) *planned {
	revision, problem := r.sources.inForce.Revision, r.sources.problem
	if last := r.standing; last != nil && last.source == source && last.Report.Revision == revision && last.Report.SourceProblem == problem &&
		!now.Before(last.Report.At) && now.Before(last.lapses) && last.world.Same(w, last.Timely) {
		last.world = w
		return last
	}
	p := &planned{Plan: plan.Build(source, w, now), source: source, world: w}
	p.Report.Revision, p.Report.SourceProblem = revision, problem
	if record := state.Encode(p.Record); !slices.Equal(record, r.recordText) {
		p.record = record
	}
	r.waitingSince, r.standing = p.WaitingSince, nil
	if !p.wanted() && !slices.ContainsFunc(p.Tasks, func(tasks []op.Task) bool { return len(tasks) > 0 }) {
		r.standing, p.lapses = p, earliest(p.Wake, now.Add(r.config.PlanLasts))
	}
	r.status.untold()
	return p
}

func (p *planned) wanted() bool { return p.Report.Summary.Ready > 0 || p.record != nil }

func underWay(r report.Report) bool {
	return slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Outcome.UnderWay() })
}
