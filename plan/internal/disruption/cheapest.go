package disruption

import (
	"cmp"
	"iter"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// candidate is a machine that a group could lose, with what counts for and against that.
type candidate struct {
	*snapshot.Machine
	// first outweighs the balance of the zones, and then settles what that leaves open.
	first [5]int
	then  [2]int
	place int
}

// cheapestFirst yields the machines in the order in which a group had best lose them. The caller keeps zones up to date.
func (s *shrinker) cheapestFirst(g *group, reason report.Topic, machines []*snapshot.Machine, zones snapshot.ZoneCount) iter.Seq[*snapshot.Machine] {
	cheaper := func(x, y *candidate) int {
		return cmp.Or(
			slices.Compare(x.first[:], y.first[:]), cmp.Compare(zones[y.Instance.Zone], zones[x.Instance.Zone]),
			slices.Compare(x.then[:], y.then[:]), y.Born().Compare(x.Born()), cmp.Compare(x.place, y.place),
		)
	}
	// Within a zone the order is fixed, so only the head of each is compared afresh.
	queues := map[string][]*candidate{}
	for i, m := range machines {
		queues[m.Instance.Zone] = append(queues[m.Instance.Zone], s.candidate(g, reason, m, i))
	}
	for _, queue := range queues {
		slices.SortFunc(queue, cheaper)
	}
	return func(yield func(*snapshot.Machine) bool) {
		var stuck []*snapshot.Machine
		for range machines {
			var best *candidate
			for _, queue := range queues {
				if len(queue) > 0 && (best == nil || cheaper(queue[0], best) < 0) {
					best = queue[0]
				}
			}
			queues[best.Instance.Zone] = queues[best.Instance.Zone][1:]
			if s.mustStay(g, best.Machine, reason) {
				stuck = append(stuck, best.Machine)
			} else if !yield(best.Machine) {
				return
			}
		}
		slices.Values(stuck)(yield)
	}
}

// mustStay reports whether choosing the machine would only block, for its data or for want of room. That is too costly to ask of all.
func (s *shrinker) mustStay(g *group, m *snapshot.Machine, reason report.Topic) bool {
	if s.Claimed(m) || g.suspect(m) {
		return false
	}
	if s.LostNode(m) != nil || s.HoldsData(m) != nil {
		return true
	}
	switch {
	case !m.Ready():
		return false
	case reason == report.TopicZones:
		return s.placer.boundToZone(m, s.placer.needsOf(m))
	}
	return s.placer.misfitNow(m, s.placer.needsOf(m)) != nil
}

func (s *shrinker) candidate(g *group, reason report.Topic, m *snapshot.Machine, place int) *candidate {
	claim, carries := s.Record.Retirements[m.Instance.ID], s.pacer.carries(g, m)
	obstacle := s.checks.obstructed(&job{Retire: intent.Retire{Machine: m, Lost: m.Node == nil}})
	return &candidate{Machine: m, place: place, first: [...]int{
		rank(claim != nil && claim.Reason == reason && claim.Halt == nil),
		rank(m.Joining() && m.Empty()),
		rank(!carries && m.Empty()),
		// A replacement that has failed, or is still on trial, goes before any node that works, whatever it carries.
		rank(g.suspect(m) || (!carries && s.wants.Pace(g.Pool).Veto != nil)),
		rank(obstacle == nil && m.Name() != s.World.Self.Node),
	}, then: [...]int{rank(m.Instance.Behind != ""), m.WorkloadCount()}}
}

func rank(preferred bool) int {
	if preferred {
		return 0
	}
	return 1
}
