package disruption

import (
	"cmp"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// launchesLeft is how many more machines may be launched during a trial, counting those that are as good as asked for.
func (a *arbiter) launchesLeft(g *group, trial *intent.Trial) int {
	raise := g.record.Surge.Raise
	left := trial.Launches - g.Unlaunched() - max(0, raise.To-raise.From)
	for _, j := range g.jobs {
		if j.standing == active && j.Manner != intent.Shrink && j.Machine.Live() {
			left--
		}
	}
	return left
}

// paced returns what a stage's pace holds a replacement back for, or nil. During a trial a canary
// comes from a surge if there is room for one, and only otherwise from taking a node out.
func (a *arbiter) paced(g *group, j *job) *report.Outcome {
	pace := a.wants.Pace(g.Pool)
	switch {
	case j.Manner != intent.Replace:
		return nil
	case pace.Freeze != nil:
		return pace.Freeze
	case j.Lost:
		return nil
	case !g.abandoned(j) && a.stockOf(g).abandoned:
		return new(intent.AwaitTurn("the nodes of the abandoned template to go first"))
	case pace.Trial == nil:
		return nil
	case pace.Trial.Load != "" && (j.Machine.Loaded() || !a.stockOf(g).loaded):
		return nil
	case pace.Trial.Load != "":
		return new(intent.AwaitTurn("a node with pods to try the canary first"))
	case a.stockOf(g).trialRoom:
		return nil
	case pace.Trial.Wait != nil:
		return pace.Trial.Wait
	}
	return a.stockOf(g).replacement()
}

// raiseLimit cuts a raise down to what the pace allows.
func (a *arbiter) raiseLimit(g *group, more int) int {
	switch pace := a.wants.Pace(g.Pool); {
	case g.record.Surge.Extra < 0:
		return more
	case pace.Freeze != nil:
		return 0
	case pace.Trial == nil || len(g.jobs) == 0:
	case pace.Trial.Load != "" && g.record.Surge.Extra == 0:
		// Canaries that the group launched for its own size leave no node to spare for their load.
		return min(more, g.jobs[0].weight())
	default:
		return min(more, a.launchesLeft(g, pace.Trial)*g.jobs[0].weight())
	}
	return more
}

// loadCanary makes a job that has just started the one whose pods try the canaries, if they have none yet.
func (a *arbiter) loadCanary(g *group, j *job) {
	if trial := a.wants.Pace(g.Pool).Trial; trial != nil && trial.Load != "" {
		j.claim.Canary = trial.Load
		trial.Load, trial.Launches, trial.Wait = "", 0, new(intent.AwaitTurn("the canary to take the pods of "+j.Machine.Name()))
	}
}

// canaryOutdated reports whether the job's pods were moved to try a target that is no longer the group's.
func (a *arbiter) canaryOutdated(j *job) bool {
	if j.claim.Canary == "" || j.claim.Ending != nil {
		return false
	}
	rollout := a.Record.Group(j.claim.Group).Rollout
	return rollout == nil || rollout.Target != j.claim.Canary
}

// endCanary lets the kept machine go once its target is proven. What is left of its drain gets its time afresh.
func (a *arbiter) endCanary(j *job) {
	if j.claim.Canary == "" {
		return
	}
	if rollout := a.Record.Group(j.claim.Group).Rollout; rollout != nil && rollout.Proven {
		j.claim.Canary, j.claim.Since = "", a.Now
	}
}

func (a *arbiter) awaitProof(j *job) report.Outcome {
	pace := a.wants.Pace(j.Machine.Pool)
	if pace.Trial != nil && pace.Trial.Wait != nil {
		return *pace.Trial.Wait
	}
	return *cmp.Or(pace.Freeze, new(intent.AwaitTurn("another canary")))
}

// suspect reports whether we launched the machine for a target that has failed, or has yet to be proven.
func (g *group) suspect(m *snapshot.Machine) bool {
	rollout := g.record.Rollout
	return rollout != nil && (rollout.Failed != nil || !rollout.Proven) && m.Instance.Behind == "" && g.added(m)
}

// abandoned reports whether the job's machine is of a template that was given up before its rollout ended. No pods are moved onto one.
func (g *group) abandoned(j *job) bool {
	return j.Undo || (g.added(j.Machine) && j.Machine.Instance.Behind != "")
}

// added reports whether the machine was launched during the group's surge.
func (g *group) added(m *snapshot.Machine) bool {
	return g.record.Surge.Extra > 0 && !m.Born().Before(g.record.Surge.Began.Add(-clockSlack))
}
