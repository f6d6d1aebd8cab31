package disruption

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Obstacle is something that keeps a node from being drained.
type Obstacle struct {
	Kind report.FindingKind
	// Pod is nil when it is the node itself. Budgets are the pod's, where they are the obstacle.
	Pod  *world.Pod
	PDBs []*world.PDB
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
			obstacle := Obstacle{Kind: report.BudgetNeverAllows, Pod: pod, PDBs: evicts.pdbsOf(pod)}
			if len(obstacle.PDBs) > 1 {
				obstacle.Kind = report.SeveralBudgets
			}
			obstacles = append(obstacles, obstacle)
		}
	}
	return obstacles
}
