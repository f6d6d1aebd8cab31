package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// findBlockers lists all that is in the way, where the plan names only the first thing on each node.
func (c *forecaster) findBlockers() {
	blockers, forced := tally{}, tally{}
	for _, d := range c.departures {
		if !d.Involuntary {
			c.findData(d, blockers)
		}
		if !d.Lost && !d.Sleep && !d.Involuntary {
			c.obstruct(d, blockers, forced)
		}
		if !d.blocked && d.Outcome.State == report.Blocked {
			d.blocked = true
			subject := d.Machine.Object()
			if d.Machine.Pool != nil {
				subject = d.Machine.Pool.Object()
			}
			blockers.add(report.Held, subject.String(), d.Outcome.Detail, d.Machine.WorkloadCount())
		}
		if d.blocked {
			c.out.Blocked++
		}
	}
	c.out.Blockers, c.out.Risks = blockers.sorted(), forced.sorted()
}

func (c *forecaster) obstruct(d *departure, blockers, forced tally) {
	timeout, forces := c.DrainTimeout(d.Machine.Pool), c.ForcesDrain(d.Machine.Pool)
	for _, obstacle := range c.decision.Obstacles(d.Machine, d.delegated) {
		subject, detail, pods := describe(d.Machine, obstacle)
		byBudget := len(obstacle.PDBs) > 0
		switch {
		case d.Irrevocable && obstacle.Pod == nil, d.delegated && !d.Windowed && !byBudget:
			// A controller that has begun is bound by budgets, but not by our annotations.
		case forces && !d.delegated && (byBudget || d.Irrevocable):
			d.forced = true
			forced.add(report.Forced, workloadOf(obstacle.Pod).String(), fmt.Sprintf("cannot be evicted, so it is deleted after %s", spec.Duration(timeout)), pods)
		default:
			d.blocked = true
			blockers.add(obstacle.Kind, subject, detail, pods)
		}
	}
}

func describe(m *snapshot.Machine, obstacle disruption.Obstacle) (subject, detail string, pods int) {
	switch pod := obstacle.Pod; obstacle.Kind {
	case report.ProtectedNode:
		return "node " + m.Name(), "has " + m.Undisturbed(), m.WorkloadCount()
	case report.ProtectedPod:
		detail = "has " + pod.DoNotDisrupt
		if !pod.DoNotDisruptUntil.IsZero() {
			detail += ", which lapses at " + pod.DoNotDisruptUntil.Format(time.RFC3339)
		}
		return "Pod " + pod.String(), detail, 1
	case report.SeveralBudgets:
		var names []string
		for _, budget := range obstacle.PDBs {
			names = append(names, budget.Name)
		}
		return workloadOf(pod).String(), "is under several PodDisruptionBudgets (" + report.Some(names) + "), so Kubernetes never evicts it; keep one", 1
	}
	b := obstacle.PDBs[0]
	if obstacle.Kind == report.BudgetExhausted {
		return "PodDisruptionBudget " + b.String(), fmt.Sprintf("allows no eviction right now (%d healthy, %d needed)", b.Healthy, b.Needed), 1
	}
	return "PodDisruptionBudget " + b.String(), fmt.Sprintf("can never allow an eviction (%d of %d needed); add a replica or relax it", b.Needed, b.Expected), 1
}

func (c *forecaster) findData(d *departure, blockers tally) {
	for _, only := range c.OnlyCopies(d.Machine) {
		if d.inPlace() && only.Kind != spec.DiscardBarePods {
			continue
		}
		d.blocked = true
		switch {
		case only.Volume != nil:
			blockers.add(report.LocalData, "PersistentVolumeClaim "+only.Volume.Claim.String(),
				"is only on node "+d.Machine.Name()+"; "+snapshot.HowToDiscard("it", only.Kind), min(1, d.Machine.WorkloadCount()))
		case only.Path != "":
			blockers.add(report.LocalData, workloadOf(only.Pod).String(), "keeps data in "+only.Path+" on its node; "+snapshot.HowToDiscard("its pods", only.Kind), 1)
		default:
			blockers.add(report.BarePod, workloadOf(only.Pod).String(), "has no controller; "+snapshot.HowToDiscard("it", only.Kind), 1)
		}
	}
}

// Obstacles says, a line each, what could not be evicted if the machine were drained now.
func Obstacles(s *snapshot.Snapshot, decision disruption.Decision, m *snapshot.Machine) (lines []string) {
	const most = 10
	for _, only := range s.OnlyCopies(m) {
		lines = append(lines, only.Describe())
	}
	for _, obstacle := range decision.Obstacles(m, false) {
		subject, detail, _ := describe(m, obstacle)
		lines = append(lines, subject+" "+detail)
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if len(lines) > most {
		return append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return lines
}
