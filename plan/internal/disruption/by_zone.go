package disruption

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Where each zone has a size of its own, a replacement is launched in the zone of the machine that it replaces, which then takes
// the surge away with it. So the zones end as they began.

// surgeByZone is how many machines each zone has beyond its size before the surge, and is not about to lose.
func (g *group) surgeByZone() snapshot.ZoneCount {
	extra := snapshot.ZoneCount{}
	if g.record.ZoneSizes == nil {
		return extra
	}
	for zone, size := range g.Group.ZoneSizes {
		extra[zone] = size - g.record.ZoneSizes[zone]
	}
	for _, j := range g.jobs {
		if j.Machine.Live() && j.claim != nil && j.claim.Ending != nil && j.claim.Ending.Shrink {
			extra[j.Machine.Instance.Zone]--
		}
	}
	return extra
}

// unusedByZone leaves out of that the replacements of the machines that are being drained.
func (g *group) unusedByZone() snapshot.ZoneCount {
	extra := g.surgeByZone()
	for _, j := range g.jobs {
		if j.surges() && j.status == active && j.claim.Ending == nil {
			extra[j.Machine.Instance.Zone]--
		}
	}
	return extra
}

// repaysInZone reports whether the surge is given back where it was taken, if the machine goes for good.
func (g *group) repaysInZone(m *snapshot.Machine) bool {
	extra := g.surgeByZone()
	return extra[m.Instance.Zone] > 0 || !slices.ContainsFunc(slices.Collect(maps.Values(extra)), func(n int) bool { return n > 0 })
}

// zoneToRaise is that of the next job which has no replacement coming in its own. It is empty if there is none.
func (r *resizer) zoneToRaise(g *group) string {
	extra := g.unusedByZone()
	for _, j := range r.waitingToSurge(g) {
		zone := j.Machine.Instance.Zone
		if extra[zone] <= 0 && slices.Contains(g.Group.Zones, zone) {
			return zone
		}
		extra[zone]--
	}
	return ""
}

// replacedFirst orders a group's jobs so that those whose zone has the surge go next.
func (g *group) replacedFirst(jobs []*job) {
	extra := g.unusedByZone()
	replaced := func(j *job) int { return rank(extra[j.Machine.Instance.Zone] > 0) }
	slices.SortStableFunc(jobs, func(x, y *job) int {
		return cmp.Or(cmp.Compare(rank(x.claimed()), rank(y.claimed())), cmp.Compare(replaced(x), replaced(y)))
	})
}

// staysIn is a zone's size once the removals under way are over.
func (g *group) staysIn(zone string) int {
	size := g.Group.ZoneSizes[zone]
	for _, j := range g.jobs {
		if j.status == active && j.Manner == intent.Shrink && j.Machine.Live() && j.Machine.Instance.Zone == zone {
			size--
		}
	}
	return size
}
