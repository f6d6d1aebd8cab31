package disruption

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// gatesOf returns the HealthGates that a job waits for. None holds what takes back our work, or mends, or must keep its time.
func (p *pass) gatesOf(j *job) []*snapshot.Gate {
	pool := j.Machine.Pool
	switch {
	case len(p.Gates) == 0, j.Ungated, j.Undo, j.Lost, j.Involuntary, j.Irrevocable, j.Sleep:
	case j.Stage == report.Turndown, pool != nil && pool.ForNight:
	case j.Reason == report.TopicRepair, j.Reason == report.TopicInterrupted:
	default:
		return p.GatesOf(pool)
	}
	return nil
}

// shutGate returns one that cannot be asked, or whose query does not pass.
func (p *pass) shutGate(j *job) *snapshot.Gate {
	for _, g := range p.gatesOf(j) {
		if g.Refusal != "" || (g.Spec.Job == nil && g.Answer != report.GatePasses) {
			return g
		}
	}
	return nil
}

// gateShut keeps anything from being launched for a job that could not start.
func (c *checks) gateShut(j *job) (*report.Outcome, status) {
	if g := c.shutGate(j); g != nil {
		return c.AwaitGate(g), parked
	}
	return nil, parked
}

// noteGates records which gates have let a job start. They can fail its rollout from now on.
func (a *admission) noteGates(j *job) {
	gates := a.gatesOf(j)
	j.claim.Gated = len(gates) > 0
	group := a.Record.Groups[j.Machine.GroupName()]
	if group == nil || group.Rollout == nil || j.Manner != intent.Replace {
		return
	}
	for _, g := range gates {
		if !slices.Contains(group.Rollout.Gates, g.Key) {
			group.Rollout.Gates = append(group.Rollout.Gates, g.Key)
		}
	}
}
