package disruption

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// loads is the capacity that each zone will have once the active jobs are done and the group has launched what it lacks.
type loads struct {
	of map[string]int
	// zones are those that the group launches in, and step is the weight of its heaviest machine.
	zones []string
	step  int
}

func (g *group) loads() loads {
	l := loads{of: map[string]int{}, zones: g.Group.Zones, step: 1}
	missing, weight := g.Group.Size.Desired-g.shrinking(), 1
	going := map[*snapshot.Machine]bool{}
	for _, j := range g.jobs {
		if j.standing == active {
			going[j.Machine] = true
		}
	}
	for _, m := range g.Machines {
		if m.Live() && !going[m] {
			weight = m.Instance.Weight
			l.of[m.Instance.Zone] += weight
			missing, l.step = missing-weight, max(l.step, weight)
		}
	}
	for ; missing > 0 && len(l.zones) > 0; missing -= weight {
		l.of[l.emptiest()] += weight
	}
	return l
}

// emptiest is where the group launches next.
func (l loads) emptiest() string {
	return slices.MinFunc(l.zones, func(x, y string) int { return cmp.Compare(l.of[x], l.of[y]) })
}

// surplus is how much of a zone's capacity the cloud would move elsewhere.
func (l loads) surplus(zone string) int {
	switch {
	case len(l.zones) == 0:
		return 0
	case !slices.Contains(l.zones, zone):
		return l.of[zone]
	}
	return max(0, l.of[zone]-l.of[l.emptiest()]-l.step)
}

// skew is zero when the cloud would leave the zones alone, and falls with each machine that is moved to the emptiest.
func (l loads) skew() (skew int) {
	uneven := false
	for zone, load := range l.of {
		uneven = uneven || l.surplus(zone) > 0
		if skew += load * load; !slices.Contains(l.zones, zone) {
			skew += load * stranded
		}
	}
	if !uneven {
		return 0
	}
	return skew
}

// stranded makes a machine in a zone that the group has left outweigh any imbalance of the others.
const stranded = 1 << 16

// unbalances reports whether shrinking the group by the job's machine, after the jobs that are ahead
// of it, would make the cloud even out the zones.
func (a *arbiter) unbalances(g *group, j *job, ahead func(*job) bool) bool {
	zones := g.Zones(func(m *snapshot.Machine) bool {
		other := a.jobOf[m]
		return other != j && (other == nil || other.standing != active || other.Manner != intent.Shrink || !ahead(other))
	})
	return g.Rebalances(a.Record) && zones.Short(j.Machine.Instance.Zone)
}

// outOfTurn reports whether the job may end its machine only after another that is still draining.
func (a *arbiter) outOfTurn(g *group, j *job) bool {
	return a.unbalances(g, j, func(other *job) bool { return other.claim.Ending != nil })
}

// awaitFullerZone holds a removal that keeps the zones even only once others have started.
func (a *arbiter) awaitFullerZone(g *group, j *job) *report.Outcome {
	if !a.unbalances(g, j, func(*job) bool { return true }) {
		return nil
	}
	const detail = "a node of a fuller zone to go first"
	for _, other := range g.jobs {
		if outcome := other.change.Outcome; other.standing == barred && other.Manner == intent.Shrink && outcome.Awaits == report.Timer {
			return new(report.Await(report.Timer, detail, outcome.Until, "that one is due"))
		}
	}
	return new(intent.AwaitTurn(detail))
}
