package disruption

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// handOver lets other controllers start their rolls, on the terms on which we would start our own.
func (a *admission) handOver() {
	for _, h := range a.wants.Handovers {
		if wait := a.holdsBack(h); wait != nil {
			a.wants.Add(h.Change.With(*wait))
			continue
		}
		a.wants.Rolls[h.Pool] = intent.Roll{By: "another controller", AtOnce: a.wants.Rolls[h.Pool].AtOnce}
		for _, l := range a.budget.ledgers(h.Pool) {
			l.ours += h.Slots
		}
		a.wants.Add(h.Start())
	}
}

func (a *admission) holdsBack(h intent.Handover) *report.Outcome {
	g := a.groups[h.Pool]
	if paused := a.Paused(h.Pool); paused != nil {
		return paused
	}
	if h.Windowed {
		if closed := a.NextWindow(h.Pool); closed != nil {
			return closed
		}
	}
	if other := a.wants.RolledBy(h.Pool); other != "" {
		return new(report.Block("standing aside while %s rolls the group", other))
	}
	if a.departing(g) > 0 || !g.record.Surge.Began.IsZero() {
		return new(intent.AwaitTurn("our own replacements in the group to finish"))
	}
	if a.sleeper != nil {
		return new(a.awaitSleep())
	}
	for _, move := range a.Moves {
		if move.Short() {
			return new(awaitMove(move))
		}
	}
	roll := a.RollRequest(h.Pool, false)
	waived := roll.IgnoreGates && slices.ContainsFunc(h.Pool.Machines, func(m *snapshot.Machine) bool { return m.Live() && roll.Covers(m.Born()) })
	if wait := cmp.Or(a.unsafeToHandOver(h.Pool), a.budget.room(h.Pool, h.Slots)); wait != nil || waived {
		return wait
	}
	return a.AwaitGates(a.GatesOf(h.Pool))
}

// unsafeToHandOver returns why one of the pool's machines must stay. The other controller would take them all.
func (a *admission) unsafeToHandOver(pool *snapshot.Pool) *report.Outcome {
	for i := range a.wants.Delegated {
		request := &a.wants.Delegated[i]
		m := request.Machine
		if m.Pool != pool {
			continue
		}
		stop, _ := a.checks.unsafe(&job{Retire: *request})
		stop = cmp.Or(stop, a.Protected(m))
		if stop == nil && m.BindsEtcd() {
			stop = new(strandsMember)
		}
		if pods := fit.PodsOf(a.Snapshot, m); stop == nil && len(pods) > 0 && m.Ready() {
			if misfit := a.placer.misfitLater(request, pods); misfit != nil && !a.placer.autoscalerMakesRoom(misfit) {
				stop = new(a.placer.noRoom(misfit))
			}
		}
		if stop != nil {
			stop.Detail = "node " + m.Name() + ": " + stop.Detail
			return stop
		}
	}
	return nil
}
