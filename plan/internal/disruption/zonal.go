package disruption

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// zonedLaunchTime is how long a launch in a chosen zone is asked for, before the group may choose after all.
	zonedLaunchTime = 2 * time.Minute
	// vacatedTime is how long a pod that waits for a zone is put down to our having ended the last node there.
	vacatedTime = time.Hour
)

// boundToZone reports whether the pods would lack room, were the machine's successor to come up in another zone.
func (a *arbiter) boundToZone(m *snapshot.Machine, pods []*fit.Pod) bool {
	c, zones := a.capacity(), m.Pool.Group.Zones
	return slices.Contains(zones, m.Instance.Zone) && slices.ContainsFunc(zones, func(zone string) bool {
		choice := c.besides(m)
		choice.First = c.Successor(m, zone)
		return zone != m.Instance.Zone && c.Try(pods, choice) != nil
	})
}

// relaunchesIn reports whether the group will fill the machine's place in the same zone.
func (g *group) relaunchesIn(m *snapshot.Machine) bool {
	loads := g.loads()
	loads.of[m.Instance.Zone] -= m.Instance.Weight
	return loads.alone(m.Instance.Zone)
}

// alone reports whether the zone is emptier than every other, so that the group launches there next.
func (l loads) alone(zone string) bool {
	return !slices.ContainsFunc(l.zones, func(other string) bool { return other != zone && l.of[other] <= l.of[zone] })
}

// raiseInZone asks for a machine in the zone that some pods are bound to, once the surge has room and nothing to give back.
func (a *arbiter) raiseInZone(g *group) {
	key, zone, weight := g.lacksZone, g.lacksZone, g.loads().step
	at := slices.IndexFunc(g.jobs, func(j *job) bool { return j.standing == eligible && j.room.zone != "" })
	if at >= 0 {
		j := g.jobs[at]
		key, zone, weight = j.Machine.Instance.ID, j.room.zone, j.weight()
	}
	extra := g.record.Surge.Extra
	if zone == "" || extra > a.need(g, parked, nil) || extra+weight > g.maxSurge*weight || a.raiseLimit(g, weight) < weight {
		return
	}
	if at >= 0 {
		g.jobs[at].room.zone = ""
	} else {
		g.lacksZone, g.refills = "", weight
	}
	g.noteAttempt(key, state.Attempt{Since: a.Now})
	a.noteRaise(g, weight)
	if !g.loads().alone(zone) {
		g.record.Surge.Raise.Zone = zone
	}
}

// launchInZone carries out a raise whose zone matters.
func (a *arbiter) launchInZone(g *group, to world.Size) {
	raise, size := g.record.Surge.Raise, g.Group.Size
	why := "pods need a node in zone " + raise.Zone + "; the size is put back afterwards"
	switch {
	case to.Max != size.Max:
		to.Desired = size.Desired
		a.resize(g, why, to)
	case !g.MayRebalance():
		launch := g.Provider.Add(g.Group, raise.Zone, raise.To-raise.From, fmt.Sprint("nodetide-", raise.At.UnixNano()))
		change := g.sizeChange(why)
		change.Fields = sizeFields(size, to)
		a.wants.Add(change.Write("launch a machine in "+raise.Zone, op.Event{Reason: "GroupResized"}, launch))
	}
}

// vacate notes that a machine ends in a zone with volumes, where its group might not launch again.
func (a *arbiter) vacate(g *group, j *job) {
	m, unreplaced := j.Machine, j.Sleep || j.Lost || j.claim.NeedsRelaunch
	if unreplaced && len(g.Group.Zones) > 1 && len(a.ZonalVolumes(m)) > 0 {
		if g.record.Vacated == nil {
			g.record.Vacated = map[string]time.Time{}
		}
		g.record.Vacated[m.Instance.Zone] = time.Time{}
	}
}

// returnToZones brings a node back to a zone that a sleep or a repair has left without one, if a pod waits for its volume there.
// The surge that this takes is given back from another zone.
func (a *arbiter) returnToZones(g *group) {
	if a.Asleep(g.Pool) {
		return
	}
	for _, zone := range slices.Sorted(maps.Keys(g.record.Vacated)) {
		served := slices.ContainsFunc(g.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Instance.Zone == zone && m.Serving() })
		since := cmp.Or(g.record.Vacated[zone], a.Now)
		g.record.Vacated[zone] = since
		switch pod := a.strandedIn(g, zone); {
		case a.World.Operator.Dismantle, pod == nil && ((served && a.departing(g) == 0) || a.Reached(since.Add(vacatedTime))):
			delete(g.record.Vacated, zone)
		case pod != nil && g.lacksZone == "" && g.refills == 0:
			what := fmt.Sprintf("pod %s needs a node in zone %s for its volume", pod.PodRef, zone)
			a.wants.Add(intent.NewChange(report.Lifecycle, "volume", report.Update, report.Object{Kind: "zone", Name: g.Name + "/" + zone, Group: g.Name}, report.ByPolicy, what).
				With(a.refill(g, zone, what)))
		}
	}
}

// strandedIn returns a pod that no node takes, and that one of the group's in that zone would.
func (a *arbiter) strandedIn(g *group, zone string) *world.Pod {
	for _, pod := range a.World.Cluster.Unscheduled {
		if !pod.Workload() || len(pod.Needs.Claims) == 0 || !slices.Contains(g.Group.Zones, zone) {
			continue
		}
		c, needs := a.capacity(), fit.PodOf(a.Snapshot, pod, nil)
		if len(needs.Volumes) > 0 && c.Try([]*fit.Pod{needs}, fit.Choice{}) != nil && c.Addition(g.Pool, slices.Index(g.Group.Zones, zone)).Takes(needs) {
			return pod
		}
	}
	return nil
}

func (a *arbiter) refill(g *group, zone, what string) report.Outcome {
	retry, failed := a.failedAttempt(g, zone)
	_, tried := g.record.Tried[zone]
	switch paused := a.Paused(g.Pool); {
	case failed:
		return attemptFailed(what, retry)
	case g.maxSurge == 0:
		return report.Block("launching one takes a rollout.maxSurge above 0")
	case tried:
		g.refills = g.loads().step
	case paused != nil:
		return *paused
	case !a.launching(g):
		g.lacksZone = zone
	}
	if !tried || a.launching(g) {
		return a.Expect("a node in zone "+zone, a.asked(g).Add(g.JoinTimeout()), "check the group's scaling activities")
	}
	return a.awaitAgents(g, zone, what)
}
