package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// group is a pool whose cloud group is known, with our record of it.
type group struct {
	*snapshot.Pool
	record *state.Group
	jobs   []*job
	// unsure is set while the group's size cannot be relied on.
	unsure *report.Outcome
	// awaited is set when some job waits for the group to launch.
	awaited bool
	// guarded is set when this pass writes its size under protection.
	guarded bool
	// forgone is the surge that is not needed, and that the group cannot launch.
	forgone int
	// lacksZone is one in which a pod needs a node that is yet to be asked for, and refills is the surge that such a node takes.
	lacksZone string
	refills   int

	headroom *headroom
	// maxSurge and maxUnavailable are how many machines the group may have beyond its size, and how many below it.
	maxSurge, maxUnavailable int
}

// base is the size that the group would have without us, once the removals under way are over.
func (g *group) base() int {
	base := g.Group.Size.Desired - g.record.Surge.Extra
	for _, j := range g.jobs {
		if j.status == active && j.Manner == intent.Shrink && !j.repays {
			base -= j.weight()
		}
	}
	return base
}

// shrinking is how much the active jobs will lower the group's size.
func (g *group) shrinking() int {
	total := 0
	for _, j := range g.jobs {
		if j.status == active && (j.Manner == intent.Shrink || (j.claim.Ending != nil && j.claim.Ending.Shrink)) {
			total += j.weight()
		}
	}
	return total
}

// stage is the one under which the group's surge is shown: that of the first job which uses it.
func (g *group) stage() report.Stage {
	for _, j := range g.jobs {
		if j.surges() {
			return j.Stage
		}
	}
	return report.Lifecycle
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

// unlaunchable is the part of the group's size that it cannot fill.
func (g *group) unlaunchable() int {
	if g.Group.LaunchError == "" && !g.Suspends(g.Can.Processes.Launch) {
		return 0
	}
	return g.Unfilled()
}

// minimum is the size below which a group may not shrink. A lower one that is about to be set already counts.
func (p *pass) minimum(g *group) int {
	if bounds, ok := p.wants.Bounds[g.Pool]; ok {
		return bounds.Min
	}
	return g.Group.Size.Min
}

func (p *pass) resizing(g *group) bool { return p.World.Unsettled[op.GroupTarget(g.Group.Name)] }

func (p *pass) noteSuspending(g *group) {
	if p.Now.Sub(g.record.Suspending) > g.Can.ReadLag/2 {
		g.record.Suspending = p.Now
	}
}

// maySuspend reports whether a suspension of ours may have been made and not show yet, so that it would be left behind.
func (p *pass) maySuspend(g *group) bool {
	return p.resizing(g) || !p.Reached(g.record.Suspending.Add(2*g.Can.ReadLag))
}

// need is the surge that the jobs of at least that standing call for, leaving one of them out.
func (p *pass) need(g *group, least status, except *job) int {
	limit, total := g.maxSurge, g.refills
	if g.refills > 0 {
		limit--
	}
	for _, j := range g.jobs {
		claimed := j.status == active && j.claim.Manner == string(intent.Replace) && !j.claim.Free
		if limit > 0 && j != except && j.room.zone == "" && (j.surges() || claimed) && j.status >= least && (j.claim == nil || j.claim.Ending == nil) {
			limit, total = limit-1, total+j.weight()
		}
	}
	return total
}

// owed is the surge that no termination is giving back yet.
func (p *pass) owed(g *group) int {
	owed := g.record.Surge.Extra
	for _, claim := range p.Record.Retirements {
		if claim.Group == g.Group.Name && claim.Ending != nil && claim.Ending.Repays && !claim.Ending.Seen {
			owed -= claim.Weight
		}
	}
	return owed
}

// repaid reports whether nothing is left of the group's surge.
func (p *pass) repaid(g *group) bool {
	surge := g.record.Surge
	return surge.Extra == 0 && surge.Raise == state.Raise{} && surge.Ceiling == state.Ceiling{} && g.unsure == nil && p.departing(g) == 0
}

// asked notes that the group is awaited, and returns since when.
func (p *pass) asked(g *group) time.Time {
	g.awaited = true
	if g.record.Asked.IsZero() {
		g.record.Asked = p.Now
	}
	return g.record.Asked
}

// departing counts the group's machines that we have claimed and that are still there.
func (p *pass) departing(g *group) int {
	count := 0
	for _, claim := range p.Record.Retirements {
		if claim.Group == g.Group.Name && claim.Halt == nil && claim.Ending != nil {
			count++
		}
	}
	for _, j := range g.jobs {
		if j.status == active && j.claim.Ending == nil {
			count++
		}
	}
	return count
}
