package turndown

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// sleep takes the groups down. Every step reads from the world whether it is done.
func (n *night) sleep() {
	if !n.readable() {
		n.standStill("the cluster to be read")
		return
	}
	if n.awaited != nil {
		wait := n.ExpectWithin("another Turndown to put back group "+n.awaited.Name, 2*stepTime, "see its changes")
		n.wants.Add(n.change("await", report.Update, n.object(), n.times.why).With(wait))
	}
	if n.record == nil && (n.awaited != nil || !n.begin()) {
		return
	}
	n.record.Until = n.times.startAt
	if n.gainsDaemon() {
		n.record.Waking = n.Now
		n.wake()
		return
	}
	if !n.saveSizes() {
		n.standStill("the size of every group to be stored")
		return
	}
	l := n.keptNodes()
	// The host is chosen first, since one scheduled action goes on its group.
	n.step("a place for nodetide", func() bool { return n.lodge(l) })
	n.step("the scheduled actions", func() bool { return n.arm(l) })
	n.step("a place for DNS", func() bool { return n.placeNeeds(l) })
	n.findRoom(l)
	var waiting []*app
	n.step("the workloads to be scaled down", func() bool {
		var scaled bool
		waiting, scaled = n.quieten(l)
		return n.limitNodePools() && scaled
	})
	for m := range l.stay {
		n.fenced[m] = (n.fenced[m] || len(waiting) > 0) && !l.short
	}
	n.shut(l, waiting)
}

// standStill keeps the nodes closed that are, for a pass in which the night cannot be planned.
func (n *night) standStill(what string) {
	n.undecided = true
	for _, m := range n.machines {
		if n.record != nil && m.Live() && n.Claimed(m) && n.closedForTheNight(m) {
			wish := n.wish(m, nil, &lodging{})
			wish.Hold = new(n.awaitTurn(what))
			n.wants.Retire = append(n.wants.Retire, wish)
		}
	}
}

// gainsDaemon reports whether the daemon runs on a group that joins a night which has no place for it.
func (n *night) gainsDaemon() bool {
	return n.strategy() == spec.TurndownExternal && slices.ContainsFunc(n.daemons(), func(a *app) bool {
		return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool {
			return n.covers(p.On) && p.On.Live() && n.record.Groups[p.On.Instance.Group] == nil
		})
	})
}

// readable reports whether everything that going down depends on is known, and otherwise says what is not.
func (n *night) readable() bool {
	read := world.AllOf(n.World.Cluster.Extras.SleepRead, n.World.Cluster.Extras.Volumes.Read)
	if problem := read.Problem; problem != "" {
		n.wants.Add(n.change("sleep", report.Update, n.object(), n.times.why).With(report.Block("%s", problem)))
	}
	return read.Known() && !n.World.Cloud.Read.Unknown()
}

func (n *night) begin() bool {
	strategy, why, refusal := n.chooseStrategy()
	if refusal != "" {
		n.refusal(refusal)
		return false
	}
	n.record = &state.Sleep{Since: n.Now, Terms: n.terms(), Strategy: string(strategy)}
	n.Record.Sleeps[n.name] = n.record
	n.wants.Add(n.change("sleep", report.Update, n.object(), n.times.why+"; strategy "+string(strategy)+", "+why).With(report.Do("store what is to be put back")))
	return true
}

// saveSizes stores each group's size, once, less any surge of ours.
func (n *night) saveSizes() bool {
	for _, pool := range n.pools {
		if saved, ok := n.saved(pool); ok {
			// The read that it was saved from may have lagged behind someone's raise.
			if n.Now.Before(n.record.Since.Add(pool.Can.ReadLag)) {
				saved.Desired = max(saved.Desired, min(saved.Max, pool.Group.Size.Desired-saved.Surge.Extra))
			}
			continue
		}
		record, size := n.Record.Group(pool.Group.Name), pool.Group.Size
		unaccounted := !record.Surge.Began.IsZero() && record.Surge.Desired != size.Desired
		if n.resizing(pool) || unaccounted || pool.RolledBy != "" {
			wait := n.Expect("other work on group "+pool.Name+" to end", n.record.Since.Add(stepTime), "see what resizes or rolls it")
			n.wants.Add(n.change("save", report.Update, pool.Object(), n.times.why).With(wait))
			return false
		}
		saved := &state.SleepingGroup{Min: size.Min, Max: size.Max, Desired: max(size.Min, size.Desired-record.Surge.Extra), Surge: record.Surge}
		if ceiling := record.Surge.Ceiling; ceiling != (state.Ceiling{}) {
			saved.Max = ceiling.Original
		}
		saved.Desired = min(saved.Desired, saved.Max)
		if n.record.Groups == nil {
			n.record.Groups = map[string]*state.SleepingGroup{}
		}
		n.record.Groups[pool.Group.Name], record.Surge = saved, state.Surge{}
	}
	return true
}

// resizing reports whether a write of ours to the group's size may be on its way.
func (n *night) resizing(pool *snapshot.Pool) bool {
	for _, claim := range n.Record.Retirements {
		if claim.Group == pool.Group.Name && claim.Ending != nil && !claim.Ending.Seen {
			return true
		}
	}
	return n.World.Unsettled[op.GroupTarget(pool.Group.Name)] || n.Record.Group(pool.Group.Name).Surge.Raise != (state.Raise{})
}
