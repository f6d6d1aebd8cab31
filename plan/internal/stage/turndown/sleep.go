package turndown

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// sleeper takes the groups down, step by step.
type sleeper struct {
	*night
	backstop        *backstop
	closer          *closer
	nightNodeFinder *nightNodeFinder
	keeper          *keeper
	nodePools       *nodePools
	placer          *placer
	scaler          *scaler
	strategist      *strategist
	waker           *waker
}

// sleep takes the groups down. Every step reads from the world whether it is done.
func (s *sleeper) sleep() {
	if !s.readable() {
		s.standStill("the cluster to be read")
		return
	}
	if s.awaited != nil {
		wait := s.ExpectWithin("another Turndown to put back group "+s.awaited.Name, 2*stepTime, "see its changes")
		s.wants.Add(s.change("await", report.Update, s.object(), s.times.why).With(wait))
	}
	if s.record == nil && (s.awaited != nil || !s.begin()) {
		return
	}
	s.record.Until = s.times.startAt
	if s.gainsDaemon() {
		s.record.Waking = s.Now
		s.waker.wake()
		return
	}
	if !s.saveSizes() {
		s.standStill("the size of every group to be stored")
		return
	}
	l := s.keeper.keptNodes()
	// The host is chosen first, since one scheduled action goes on its group.
	s.step("a place for nodetide", func() bool { return s.nightNodeFinder.find(l) })
	s.step("the scheduled actions", func() bool { return s.backstop.scheduleWake(l) })
	s.step("a place for DNS", func() bool { return s.placer.placeNeeds(l) })
	s.placer.findRoom(l)
	var waiting []*app
	s.step("the workloads to be scaled down", func() bool {
		var scaled bool
		waiting, scaled = s.scaler.scaleDown(l)
		return s.nodePools.limitNodePools() && scaled
	})
	for m := range l.stay {
		s.tainted[m] = (s.tainted[m] || len(waiting) > 0) && !l.short && !m.Elastic
	}
	s.closer.drainNodes(l, waiting)
}

// standStill keeps the nodes closed that are, for a pass in which the night cannot be planned.
func (s *sleeper) standStill(what string) {
	s.undecided = true
	for _, m := range s.machines {
		if s.record != nil && m.Live() && s.Claimed(m) && s.closer.closedForTheNight(m) {
			request := s.closer.request(m, nil, &overnight{})
			request.Hold = new(s.awaitTurn(what))
			s.wants.Retire = append(s.wants.Retire, request)
		}
	}
}

// gainsDaemon reports whether the daemon runs on a group that joins a night which has no place for it.
func (s *sleeper) gainsDaemon() bool {
	return s.strategy() == spec.TurndownExternal && slices.ContainsFunc(s.daemons(), func(a *app) bool {
		return slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool {
			return s.covers(p.On) && p.On.Live() && s.record.Groups[p.On.Instance.Group] == nil
		})
	})
}

// readable reports whether everything that going down depends on is known, and otherwise says what is not.
func (s *sleeper) readable() bool {
	read := world.AllOf(s.World.Cluster.Extras.SleepRead, s.World.Cluster.Extras.Volumes.Read)
	if problem := read.Problem; problem != "" {
		s.wants.Add(s.change(report.TopicSleep, report.Update, s.object(), s.times.why).With(report.Block("%s", problem)))
	}
	unread := func(pool *snapshot.Pool) bool {
		return snapshot.Sleeps(s.spec, pool) && pool.Can.Controller != nil && !s.Located(pool)
	}
	return read.Known() && !s.World.Cloud.Read.Unknown() && !slices.ContainsFunc(s.Pools, unread)
}

func (s *sleeper) begin() bool {
	strategy, why, refusal := s.strategist.chooseStrategy()
	if refusal != "" {
		s.strategist.refusal(refusal)
		return false
	}
	s.record = &state.Sleep{Since: s.Now, Terms: s.terms(), Strategy: string(strategy)}
	s.Record.Sleeps[s.name] = s.record
	s.wants.Add(s.change(report.TopicSleep, report.Update, s.object(), s.times.why+"; strategy "+string(strategy)+", "+why).With(report.Do("store what is to be put back")))
	return true
}

// saveSizes stores each group's size, once, less any surge of ours.
func (s *sleeper) saveSizes() bool {
	for _, pool := range s.pools {
		if saved, ok := s.saved(pool); ok {
			// The read that it was saved from may have lagged behind someone's raise.
			if s.Now.Before(s.record.Since.Add(pool.Can.ReadLag)) && pool.Group.Sizing != world.OnDemand {
				saved.Desired = max(saved.Desired, min(saved.Max, pool.Group.Size.Desired-saved.Surge.Extra))
			}
			continue
		}
		record, size := s.Record.Group(pool.Group.Name), pool.Group.Size
		unaccounted := !record.Surge.Began.IsZero() && record.Surge.Desired != size.Desired
		if s.resizing(pool) || unaccounted || pool.RolledBy != "" {
			wait := s.Expect("other work on group "+pool.Name+" to end", s.record.Since.Add(stepTime), "see what resizes or rolls it")
			s.wants.Add(s.change("save", report.Update, pool.Object(), s.times.why).With(wait))
			return false
		}
		saved := &state.SleepingGroup{Min: size.Min, Max: size.Max, Desired: max(size.Min, size.Desired-record.Surge.Extra), Surge: record.Surge}
		if ceiling := record.Surge.Ceiling; ceiling != (state.Ceiling{}) {
			saved.Max = ceiling.Original
		}
		saved.Desired = min(saved.Desired, saved.Max)
		if pool.Group.Sizing == world.OnDemand {
			// The morning's pods bring their own nodes.
			saved.Desired, saved.Surge = 0, state.Surge{}
		}
		saved.OnDemand, saved.Spot = countTypes(pool, false), countTypes(pool, true)
		if s.record.Groups == nil {
			s.record.Groups = map[string]*state.SleepingGroup{}
		}
		s.record.Groups[pool.Group.Name], record.Surge = saved, state.Surge{}
	}
	return true
}

func countTypes(pool *snapshot.Pool, spot bool) map[string]int {
	counts := map[string]int{}
	for _, m := range pool.Machines {
		if m.Live() && m.Instance.Spot == spot && m.Instance.Type != "" {
			counts[m.Instance.Type]++
		}
	}
	return counts
}
