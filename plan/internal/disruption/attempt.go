package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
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

// expectRoom has a job wait for its replacement to take its pods, unless one has lately failed to.
func (a *arbiter) expectRoom(g *group, j *job, misfit *fit.Misfit, pods []*fit.Pod) {
	m := j.Machine
	if retry, failed := a.failedAttempt(g, m.Instance.ID); failed {
		a.doWithoutRoom(j, misfit, attemptFailed(describeMisfit(misfit), retry))
		return
	}
	j.room.misfit = misfit
	if _, tried := g.record.Tried[m.Instance.ID]; !tried && a.boundToZone(m, pods) {
		j.room.zone = m.Instance.Zone
	}
}

// failedAttempt reports whether a launch has made no room, and until when that holds back the next.
func (a *arbiter) failedAttempt(g *group, key string) (retry time.Time, failed bool) {
	attempt := g.record.Tried[key]
	if attempt.Failed.IsZero() {
		return retry, false
	}
	retry = attempt.Failed.Add(tryAgainAfter)
	if a.ResumedAfter(g.Pool, attempt.Failed) || a.Reached(retry) {
		delete(g.record.Tried, key)
		return retry, false
	}
	return retry, true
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
func (a *arbiter) awaitRoom(g *group, j *job) *report.Outcome {
	switch {
	case j.room.misfit == nil:
		return nil
	case a.departing(g) > 0:
		return new(intent.AwaitTurn("a replacement with room for its pods, after the nodes ahead of it"))
	case j.room.zone != "":
		return new(a.Expect("a replacement in zone "+j.room.zone, a.asked(g).Add(g.JoinTimeout()), "check the group's other changes"))
	case a.launching(g):
		return a.stockOf(g).replacement()
	}
	return new(a.awaitAgents(g, j.Machine.Instance.ID, describeMisfit(j.room.misfit)))
}

// launching reports whether the group has a machine on the way, or is about to be asked for one.
func (a *arbiter) launching(g *group) bool {
	return g.Unfilled() > 0 || g.record.Surge.Raise != state.Raise{} || (g.hasEligible() && a.raiseLimit(g, a.need(g, eligible, nil)-g.record.Surge.Extra) > 0) ||
		slices.ContainsFunc(g.Machines, func(m *snapshot.Machine) bool {
			return m.Live() && m.Joining() && (m.Born().IsZero() || !a.Reached(m.Born().Add(g.JoinTimeout())))
		})
}

// awaitAgents gives the group's newest node a while to become what the pods need, and then notes that it has not.
func (a *arbiter) awaitAgents(g *group, key, what string) report.Outcome {
	attempt := state.Attempt{Since: cmp.Or(g.record.Tried[key].Since, a.Now)}
	since := attempt.Since
	for _, m := range g.Machines {
		if m.Ready() {
			since = later(since, m.Node.ReadySince)
		}
	}
	if a.Reached(since.Add(agentTime)) {
		attempt.Failed = a.Now
	}
	g.noteAttempt(key, attempt)
	// The next pass acts on a failure.
	return report.Await(report.Progress, "the new node to make room, since "+what, later(since.Add(agentTime), a.Now.Truncate(time.Second).Add(time.Second)), "it is given back")
}
