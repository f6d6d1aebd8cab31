package disruption

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	surplusWhy = "the group was enlarged for a replacement that is not going ahead"
)

// shrinker picks the machines that a group has too many of.
type shrinker struct {
	*pass
	checks  *checks
	chooser *chooser
	pacer   *pacer
	placer  *placer
}

// returnSurplus removes machines from a group whose surge nothing needs any more, as after a revert.
func (s *shrinker) returnSurplus(g *group) {
	if g.record.Surge.Extra <= 0 {
		return
	}
	if s.wants.Pace(g.Pool).Freeze != nil {
		s.finishSurplus(g)
		return
	}
	surplus := s.owed(g) - s.need(g, parked, nil)
	var spare []*snapshot.Machine
	for _, m := range g.Machines {
		j := s.jobOf[m]
		if j != nil && j.Lost && j.mayRepay() && m.Live() && j.status != barred && (j.claim == nil || j.claim.Ending == nil) {
			// It needs no replacement first, and will give the surge back itself.
			surplus -= j.weight()
		}
		if !m.Live() || (j != nil && j.status != barred) {
			continue
		}
		if claim := s.Record.Retirements[m.Instance.ID]; claim != nil && claim.Ending != nil {
			if claim.Reason == report.TopicSurplus {
				s.removeSurplus(g, m)
			}
			continue
		}
		spare = append(spare, m)
	}
	surplus -= s.forgoLaunches(g, surplus)
	if surplus <= 0 || s.keepsCanary(g) {
		return
	}
	zones := g.Zones(func(m *snapshot.Machine) bool { return slices.Contains(spare, m) })
	if g.Can.SizedByZone {
		zones = g.surgeByZone()
	}
	for m := range s.cheapestFirst(g, report.TopicSurplus, spare, zones) {
		zones[m.Instance.Zone]--
		s.removeSurplus(g, m)
		surplus -= m.Instance.Weight
		if surplus <= 0 {
			return
		}
	}
}

// finishSurplus lets the removals under way go on in a frozen group, so that a failed read does not undo them.
func (s *shrinker) finishSurplus(g *group) {
	for _, m := range g.Machines {
		if m.Live() && s.ClaimedFor(m, report.TopicSurplus) && s.Closed(m) {
			s.removeSurplus(g, m)
		}
	}
}

// keepsCanary spares a canary for its soak time when the window shuts before it has had any pods, so that a short gap wastes no launch.
func (s *shrinker) keepsCanary(g *group) bool {
	shut := s.checks.windows[g.Pool]
	shutOut := func(j *job) bool { return j.surges() && shut != nil && j.change.Outcome == *shut }
	until := g.record.Surge.Began.Add(g.Rollout().Soak.Std())
	if s.wants.Pace(g.Pool).Trial == nil || !slices.ContainsFunc(g.jobs, shutOut) || s.Reached(until) {
		return false
	}
	change := intent.NewChange(g.stage(), report.TopicSurplus, report.Update, g.Object(), report.ByPolicy, "the window shut after its canary was launched")
	s.wants.Add(change.With(report.Await(report.Progress, "whether a window opens in time for the canary", until, "the canary is given back")))
	return true
}

// forgoLaunches gives back the surplus that has no machine to drain, and returns how much that is. It waits first, since
// lowering the size just as a launch succeeds, as after a rollback, would let the cloud pick a node to terminate.
func (s *shrinker) forgoLaunches(g *group, surplus int) int {
	surge, desired := &g.record.Surge, g.Group.Size.Desired
	g.forgone = max(0, min(surplus, g.unlaunchable()))
	if g.forgone == 0 || surge.Raise != (state.Raise{}) || g.unsure != nil || s.wants.RolledBy(g.Pool) != "" {
		return g.forgone
	}
	if due := s.asked(g).Add(g.JoinTimeout()); !s.Reached(due) {
		change := intent.NewChange(g.stage(), report.TopicSurplus, report.Update, g.Object(), report.ByPolicy, surplusWhy)
		s.wants.Add(change.With(report.Await(report.Progress, "whether the group can launch after all", due, "its size is put back")))
	} else if !s.resizing(g) && g.shrinking() == 0 {
		surge.Desired, surge.Checked, surge.Raise = desired, s.Now, state.Raise{From: desired, To: desired - g.forgone, At: s.Now}
	}
	return g.forgone
}

func (s *shrinker) removeSurplus(g *group, m *snapshot.Machine) {
	j := s.chooser.addJob(intent.Retire{
		Machine: m, Stage: g.stage(), Reason: report.TopicSurplus, Cause: report.ByPolicy, Manner: intent.Shrink,
		Why: surplusWhy, Windowed: !m.Empty() && m.Ready() && (!g.suspect(m) || g.record.Rollout.Failed == nil), Undo: true,
	})
	j.repays = true
	s.checks.review(j)
	if j.status == active {
		s.budget.take(m)
	}
}

// removeExcess asks for the machines that a group has too many of. Lowering its desired size instead would let the cloud pick them, undrained.
func (s *shrinker) removeExcess(g *group) {
	bounds, ok := s.wants.Bounds[g.Pool]
	if !ok || bounds.Chosen || g.excess(bounds) <= 0 {
		return
	}
	left := slices.DeleteFunc(slices.Clone(g.Machines), func(m *snapshot.Machine) bool { return !m.Live() })
	zones := g.Zones(func(*snapshot.Machine) bool { return true })
	var requests []intent.Retire
	excess := g.excess(bounds)
	for m := range s.cheapestFirst(g, report.TopicResize, left, zones) {
		if m.Instance.Weight <= excess {
			excess -= m.Instance.Weight
			zones[m.Instance.Zone]--
			requests = append(requests, intent.Retire{
				Machine: m, Stage: bounds.Stage, Reason: report.TopicResize, Cause: bounds.Cause, Why: bounds.Why, Manner: intent.Shrink,
				Windowed: !m.Empty() && !bounds.AnyTime,
			})
		}
	}
	// Ahead of the rest, since a machine that is to go for good needs no replacement.
	s.wants.Retire = append(requests, s.wants.Retire...)
}
