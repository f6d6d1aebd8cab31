// Package disruption takes every stage's requests to drain machines, and owns the one budget, the groups' surge,
// the safety checks and the one drain. It never asks which stage a request came from.
package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// pass is what the parts of one decision share.
type pass struct {
	*snapshot.Snapshot
	wants  *intent.Wants
	jobs   []*job
	jobOf  map[*snapshot.Machine]*job
	groups map[*snapshot.Pool]*group
	budget *budget
	evicts *evictions
}

// Decide settles which drains go on, and adds their changes to wants.
func Decide(s *snapshot.Snapshot, wants *intent.Wants) Decision {
	p := &pass{Snapshot: s, wants: wants, jobOf: make(map[*snapshot.Machine]*job, len(wants.Retire)), groups: map[*snapshot.Pool]*group{}, evicts: newEvictions(s)}
	x := newParts(p)
	x.accountant.account()
	x.finisher.finishClaims()
	p.eachGroup(x.shrinker.removeExcess)
	x.chooser.chooseJobs()
	x.chooser.endFormerMembers()
	for _, j := range p.jobs {
		x.checks.review(j)
	}
	p.eachGroup(x.placer.lookForRoom)
	p.eachGroup(x.launcher.returnToZones)
	p.eachGroup(x.rebalancer.evenOut)
	x.chooser.orderJobs()
	p.budget = x.census.countBudget()
	p.eachGroup(x.shrinker.returnSurplus)
	x.restorer.withdrawUnwanted()
	x.admission.admit()
	x.admission.handOver()
	p.eachGroup(x.resizer.size)
	p.eachGroup(x.resizer.liftGuard)
	for _, j := range p.jobs {
		if j.status == active {
			x.drainer.drain(j)
		}
	}
	wants.Changes = slices.Grow(wants.Changes, len(p.jobs)+len(p.Pools))
	for _, j := range p.jobs {
		j.change.Trouble = j.trouble()
		// Once a node is emptied, the change is its stage's to show.
		if !j.inPlace() || j.change.Outcome.State != "" {
			wants.Add(j.change)
		}
	}
	x.reporter.showMoves()
	x.reporter.dateTurns()
	x.restorer.restore()
	p.eachGroup(x.deregistrar.guardHealthChecks)
	p.eachGroup((*group).seeSuspensions)
	x.restorer.readopt()
	x.marker.markNodes()
	decision := Decision{Budget: p.budget.report(), Courses: map[*snapshot.Pool]*Course{}, Inspector: Inspector{x.checks, p.evicts}}
	p.eachGroup(func(g *group) { decision.Courses[g.Pool] = x.reporter.course(g) })
	for _, j := range p.jobs {
		if j.inPlace() {
			decision.InPlace = append(decision.InPlace, Going{Retire: j.Retire, Outcome: j.change.Outcome})
		}
	}
	return decision
}

func (p *pass) eachGroup(do func(*group)) {
	for _, pool := range p.Pools {
		if g := p.groups[pool]; g != nil {
			do(g)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
