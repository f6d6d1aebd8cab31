package disruption

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// agentTime is how long a replacement that is Ready may take to get the labels and devices that pods ask for.
	agentTime = 3 * time.Minute
	// tryAgainAfter spaces out launches that made no room.
	tryAgainAfter = 8 * time.Hour
)

// launcher follows the launches that are to make room for pods.
type launcher struct {
	*pass
	pacer  *pacer
	placer *placer
}

func attemptFailed(what string, retry time.Time) report.Outcome {
	outcome := report.Block("a new node did not help: %s", what)
	outcome.Until, outcome.Then = retry, "it is tried again (sooner after `nodetide resume`)"
	return outcome
}

func (g *group) noteAttempt(key string, attempt state.Attempt) {
	if g.record.Tried == nil {
		g.record.Tried = map[string]state.Attempt{}
	}
	g.record.Tried[key] = attempt
}

// awaitRoom returns what a job's pods wait for, or nil.
func (l *launcher) awaitRoom(g *group, j *job) *report.Outcome {
	switch {
	case j.room.misfit == nil:
		return nil
	case l.departing(g) > 0:
		return new(intent.AwaitTurn("a replacement with room for its pods, after the nodes ahead of it"))
	case j.room.zone != "":
		return new(l.Expect("a replacement in zone "+j.room.zone, l.asked(g).Add(g.JoinTimeout()), "check the group's other changes"))
	case l.pacer.launching(g):
		return l.pacer.headroomOf(g).replacement()
	}
	return new(l.awaitAgents(g, j.Machine.Instance.ID, describeMisfit(j.room.misfit)))
}

// awaitAgents gives the group's newest node a while to become what the pods need, and then notes that it has not.
func (l *launcher) awaitAgents(g *group, key, what string) report.Outcome {
	attempt := state.Attempt{Since: cmp.Or(g.record.Tried[key].Since, l.Now)}
	since := attempt.Since
	for _, m := range g.Machines {
		if m.Ready() {
			since = later(since, m.Node.ReadySince)
		}
	}
	if l.Reached(since.Add(agentTime)) {
		attempt.Failed = l.Now
	}
	g.noteAttempt(key, attempt)
	// The next pass acts on a failure.
	return report.Await(report.Progress, "the new node to make room, since "+what, later(since.Add(agentTime), l.Now.Truncate(time.Second).Add(time.Second)), "it is given back")
}

// returnToZones brings a node back to a zone that a sleep or a repair has left without one, if a pod waits for its volume there.
// The surge that this takes is given back from another zone.
func (l *launcher) returnToZones(g *group) {
	if l.Asleep(g.Pool) {
		return
	}
	for _, zone := range slices.Sorted(maps.Keys(g.record.Vacated)) {
		served := slices.ContainsFunc(g.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Instance.Zone == zone && m.Serving() })
		since := cmp.Or(g.record.Vacated[zone], l.Now)
		g.record.Vacated[zone] = since
		switch pod := l.strandedIn(g, zone); {
		case l.World.Operator.Dismantle, pod == nil && ((served && l.departing(g) == 0) || l.Reached(since.Add(vacatedTime))):
			delete(g.record.Vacated, zone)
		case pod != nil && g.lacksZone == "" && g.refills == 0:
			what := fmt.Sprintf("pod %s needs a node in zone %s for its volume", pod.PodRef, zone)
			l.wants.Add(intent.NewChange(report.Lifecycle, report.TopicVolume, report.Update, report.Object{Kind: "zone", Name: g.Name + "/" + zone, Group: g.Name}, report.ByPolicy, what).
				With(l.refill(g, zone, what)))
		}
	}
}

// strandedIn returns a pod that no node takes, and that one of the group's in that zone would.
func (l *launcher) strandedIn(g *group, zone string) *world.Pod {
	for _, pod := range l.World.Cluster.Unscheduled {
		if !pod.Workload() || len(pod.Needs.Claims) == 0 || !slices.Contains(g.Group.Zones, zone) {
			continue
		}
		c, needs := l.placer.capacity(), fit.PodOf(l.Snapshot, pod, nil)
		if len(needs.Volumes) > 0 && c.Try([]*fit.Pod{needs}, fit.Choice{}) != nil && c.Addition(g.Pool, slices.Index(g.Group.Zones, zone)).Takes(needs) {
			return pod
		}
	}
	return nil
}

func (l *launcher) refill(g *group, zone, what string) report.Outcome {
	retry, failed := l.placer.failedAttempt(g, zone)
	_, tried := g.record.Tried[zone]
	switch paused := l.Paused(g.Pool); {
	case failed:
		return attemptFailed(what, retry)
	case g.maxSurge == 0:
		return report.Block("launching one takes a rollout.maxSurge above 0")
	case tried:
		g.refills = g.loads().step
	case paused != nil:
		return *paused
	case !l.pacer.launching(g):
		g.lacksZone = zone
	}
	if !tried || l.pacer.launching(g) {
		return l.Expect("a node in zone "+zone, l.asked(g).Add(g.JoinTimeout()), "check the group's scaling activities")
	}
	return l.awaitAgents(g, zone, what)
}
