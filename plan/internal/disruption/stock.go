package disruption

import (
	"slices"
	"sync"

	"github.com/nodetide/nodetide/internal/model/report"
)

// stock is what the waiting jobs of a group all go by. It is taken once for all of them, and again when one starts or is parked.
type stock struct {
	// carried is the capacity that stays.
	carried, base, shrinking, departing int
	// trialRoom means that a trial can get its canary only by taking a node out.
	trialRoom bool
	// These say that some job which could start has pods to try a canary with, or is of a template that was given up.
	loaded, abandoned bool
	// replacement notes that the group is awaited, so it is worked out only for a job that does.
	replacement func() *report.Outcome
}

func (a *arbiter) stockOf(g *group) *stock {
	if g.stock != nil {
		return g.stock
	}
	g.stock = &stock{base: g.base(), shrinking: g.shrinking(), departing: a.departing(g)}
	g.stock.replacement = sync.OnceValue(func() *report.Outcome { return a.awaitReplacement(g) })
	trial := a.wants.Pace(g.Pool).Trial
	if trial != nil {
		g.stock.trialRoom = a.need(g, eligible, nil) <= g.record.Surge.Extra && a.launchesLeft(g, trial) > 0
	}
	// The daemon's own node goes after all others, so they cannot wait for it.
	next := func(j *job) bool {
		return j.standing == eligible && j.surges() && j.room.misfit == nil && j.Machine.Name() != a.World.Self.Node
	}
	g.stock.abandoned = slices.ContainsFunc(g.jobs, func(j *job) bool { return next(j) && g.abandoned(j) })
	g.stock.loaded = trial != nil && slices.ContainsFunc(g.jobs, func(j *job) bool {
		return next(j) && g.abandoned(j) == g.stock.abandoned && j.Machine.Loaded()
	})
	for _, m := range g.Machines {
		if a.carries(g, m) {
			g.stock.carried += m.Instance.Weight
		}
	}
	return g.stock
}

// forgetStock is for when a job starts or stops. The machine may have no group.
func (g *group) forgetStock() {
	if g != nil {
		g.stock = nil
	}
}
