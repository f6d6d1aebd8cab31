package disruption

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Decision is what was settled, beyond the changes.
type Decision struct {
	Budget  report.Budget
	Courses map[*snapshot.Pool]*Course
}

// Course is what is to be done with one cloud group, in this pass and those to come.
type Course struct {
	// Going holds the one wish that counts for each machine.
	Going []Going
	// Size is how many machines the group will have afterwards.
	Size int
	// Pace is how many may be replaced at a time, and Budget how many may be out.
	Pace, Budget int
}

// Going is a retirement, and where it stands.
type Going struct {
	intent.Retire
	Outcome report.Outcome
}

// chart says where a group's jobs lead.
func (a *arbiter) chart(g *group) *Course {
	course := &Course{Pace: max(1, g.maxSurge+g.maxUnavailable), Budget: a.budget.cluster.allowed}
	if own := a.budget.pools[g.Pool]; own != nil {
		course.Budget = min(course.Budget, own.allowed)
	}
	size := g.Group.Size.Desired - g.record.Surge.Extra
	if bounds, ok := a.wants.Bounds[g.Pool]; ok {
		size += max(0, -g.excess(bounds))
	}
	for _, j := range g.jobs {
		course.Going = append(course.Going, Going{Retire: j.Retire, Outcome: j.change.Outcome})
		if j.Manner == intent.Shrink && !j.repays && (j.Veto == nil || j.Sleep) {
			size -= j.weight()
		}
	}
	course.Size = g.InMachines(max(0, size))
	return course
}

// Obstacle is something that keeps a node from being drained.
type Obstacle struct {
	Kind report.FindingKind
	// Pod is nil when it is the node itself. Budgets are the pod's, where they are the obstacle.
	Pod     *world.Pod
	Budgets []*world.Budget
}

// Obstacles lists all that would halt a machine's drain, by us or, if it is delegated, by another controller.
func Obstacles(s *snapshot.Snapshot, m *snapshot.Machine, delegated bool) (obstacles []Obstacle) {
	if m.Undisturbed() != "" {
		obstacles = append(obstacles, Obstacle{Kind: report.ProtectedNode})
	}
	for _, pod := range s.Protectors(m) {
		obstacles = append(obstacles, Obstacle{Kind: report.ProtectedPod, Pod: pod})
	}
	evicts := newEvictions(s)
	for _, pod := range m.Workloads() {
		if evicts.obstructs(pod) != "" || (delegated && evicts.hopeless(pod) != "") {
			obstacle := Obstacle{Kind: report.BudgetNeverAllows, Pod: pod, Budgets: evicts.budgetsOf(pod)}
			if len(obstacle.Budgets) > 1 {
				obstacle.Kind = report.SeveralBudgets
			}
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles
}
