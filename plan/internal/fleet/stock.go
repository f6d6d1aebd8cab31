package fleet

import (
	"sync"

	"github.com/nodetide/nodetide/internal/report"
)

// stock is what the waiting jobs of a group all go by. It is taken once for all of them, and again when one starts or is parked.
type stock struct {
	// carried is the capacity that stays.
	carried, base, shrinking, departing int
	// trialRoom means that a trial can get its canary only by taking a node out.
	trialRoom bool
	// loaded means that some job that could start has pods to try a canary with, and undoing that a rollback has yet to.
	loaded, undoing bool
	// replacement notes that the group is awaited, so it is worked out only for a job that does.
	replacement func() *report.Outcome
}

func (a *arbiter) stockOf(g *group) *stock {
	if g.stock != nil {
		return g.stock
	}
	g.stock = &stock{base: g.base(), shrinking: g.shrinking(), departing: a.departing(g)}
	g.stock.replacement = sync.OnceValue(func() *report.Outcome { return a.awaitReplacement(g) })
	if trial := a.wants.Pace(g.Pool).Trial; trial != nil {
		g.stock.trialRoom = a.need(g, eligible, nil) <= g.record.Surge.Extra && a.launchesLeft(g, trial) > 0
	}
	for _, j := range g.jobs {
		if j.standing == eligible && j.surges() {
			// The daemon's own node goes after all others, so they cannot wait for it.
			next := j.room.misfit == nil && j.Machine.Name() != a.World.Self.Node
			g.stock.undoing = g.stock.undoing || (next && j.Undo)
			g.stock.loaded = g.stock.loaded || (next && j.Machine.Loaded())
		}
	}
	for _, m := range g.Machines {
		if a.carries(g, m) {
			g.stock.carried += m.Instance.Weight
		}
	}
	return g.stock
}
