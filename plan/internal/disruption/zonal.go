package disruption

import (
	"slices"
	"time"

	groups "github.com/nodetide/nodetide/plan/internal/provider/group"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// zonedLaunchTime is how long a launch in a chosen zone is asked for, before the group may choose after all.
	zonedLaunchTime = 2 * time.Minute
	// vacatedTime is how long a pod that waits for a zone is put down to our having ended the last node there.
	vacatedTime = time.Hour
)

// relaunchesIn reports whether the group will fill the machine's place in the same zone.
func (g *group) relaunchesIn(m *snapshot.Machine) bool {
	loads := g.loads()
	loads.of[m.Instance.Zone] -= m.Instance.Weight
	return g.Can.SizedByZone || loads.alone(m.Instance.Zone)
}

// alone reports whether the zone is emptier than every other, so that the group launches there next.
func (l loads) alone(zone string) bool {
	return !slices.ContainsFunc(l.zones, func(other string) bool { return other != zone && l.of[other] <= l.of[zone] })
}

// raiseInZone asks for a machine in the zone that some pods are bound to, once the surge has room and nothing to give back.
func (r *resizer) raiseInZone(g *group) {
	key, zone, weight := g.lacksZone, g.lacksZone, g.loads().step
	at := slices.IndexFunc(g.jobs, func(j *job) bool { return j.status == eligible && j.room.zone != "" })
	if at >= 0 {
		j := g.jobs[at]
		key, zone, weight = j.Machine.Instance.ID, j.room.zone, j.weight()
	}
	extra := g.record.Surge.Extra
	if zone == "" || extra > r.need(g, parked, nil) || extra+weight > g.maxSurge*weight || r.pacer.raiseLimit(g, weight) < weight {
		return
	}
	if at >= 0 {
		g.jobs[at].room.zone = ""
	} else {
		g.lacksZone, g.refills = "", weight
	}
	g.noteAttempt(key, state.Attempt{Since: r.Now})
	r.noteRaise(g, weight)
	if g.Can.SizedByZone || !g.loads().alone(zone) {
		g.record.Surge.Raise.Zone = zone
	}
}

// launchInZone carries out a raise whose zone matters.
func (r *resizer) launchInZone(g *group, to world.Size) {
	raise, size := g.record.Surge.Raise, g.Group.Size
	why := "pods need a node in zone " + raise.Zone + "; the size is put back afterwards"
	if g.Can.SizedByZone {
		why = surgeWhy
	}
	switch {
	case to.Max != size.Max:
		to.Desired = size.Desired
		r.resize(g, why, to)
	case !g.MayRebalance():
		launch := g.Provider.Add(g.Group, groups.Addition{Zone: raise.Zone, Capacity: raise.To - raise.From, Token: token(raise)})
		change := g.sizeChange(why)
		change.Fields = sizeFields(size, to)
		r.wants.Add(change.Write("launch a machine in "+raise.Zone, op.Event{Reason: "GroupResized"}, launch))
	}
}
