package disruption

import (
	"cmp"
	"sync"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Obstacle is something that keeps a node from being drained.
type Obstacle struct {
	Kind report.FindingKind
	// Pod is nil when it is the node itself. Budgets are the pod's, where they are the obstacle.
	Pod  *world.Pod
	PDBs []*world.PDB
}

// Inspector answers for any machine what its drain would meet. It changes no decision.
type Inspector struct {
	checks *checks
	evicts *evictions
}

// Obstacles lists all that would hold up a machine's drain, by us or, if it is delegated, by another controller.
func (i Inspector) Obstacles(m *snapshot.Machine, delegated bool) (obstacles []Obstacle) {
	if m.Undisturbed() != "" {
		obstacles = append(obstacles, Obstacle{Kind: report.ProtectedNode})
	}
	for _, pod := range i.checks.Protectors(m) {
		obstacles = append(obstacles, Obstacle{Kind: report.ProtectedPod, Pod: pod})
	}
	for _, pod := range m.Pods {
		if !pod.Workload() {
			continue
		}
		obstacle := Obstacle{Kind: report.BudgetNeverAllows, Pod: pod, PDBs: i.evicts.pdbsOf(pod)}
		switch hopeless := i.evicts.hopeless(pod) != ""; {
		case len(obstacle.PDBs) > 1:
			obstacle.Kind = report.SeveralBudgets
		case hopeless && (delegated || i.evicts.obstructs(pod) != ""):
		case !hopeless && i.evicts.exhausted(pod):
			obstacle.Kind = report.BudgetExhausted
		default:
			continue
		}
		obstacles = append(obstacles, obstacle)
	}
	return obstacles
}

// Retirement returns what `nodetide retire` of a live machine would wait for, apart from a window.
func (i Inspector) Retirement(m *snapshot.Machine) *report.Outcome {
	c := i.checks
	j := &job{Retire: intent.Retire{Machine: m, Reason: report.TopicRequested, Manner: intent.Replace, Lost: c.dead(m), Ungated: true}}
	if m.Class == snapshot.Static {
		j.Manner, j.Lost = intent.InPlace, false
	} else if pace := c.wants.Paces[m.Pool]; pace != nil {
		j.Veto = pace.Veto
	}
	c.review(j)
	if j.status != eligible {
		return &j.change.Outcome
	}
	// This is stored for every node, and so must not change with each reading.
	j.Ungated = false
	if g := c.shutGate(j); g != nil {
		return new(report.Block("gate %s does not pass", g.Name))
	}
	return c.budget.shortage(j)
}

// Obstruction returns a test for what someone must mend before a machine can be drained in that manner.
func Obstruction(s *snapshot.Snapshot) func(*snapshot.Machine, intent.Manner) *report.Outcome {
	c := sync.OnceValue(func() *checks { return &checks{pass: &pass{Snapshot: s, evicts: newEvictions(s)}} })
	return func(m *snapshot.Machine, manner intent.Manner) *report.Outcome {
		j := &job{Retire: intent.Retire{Machine: m, Manner: manner}}
		if stop := cmp.Or(c().holdsData(j), c().obstructed(j)); stop != nil && stop.Stuck() {
			return stop
		}
		return nil
	}
}
