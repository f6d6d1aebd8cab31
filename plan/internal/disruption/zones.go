package disruption

import (
	"cmp"
	"slices"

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
		if j.status == active {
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
		skew += load * load
		if !slices.Contains(l.zones, zone) {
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
