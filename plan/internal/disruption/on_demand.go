package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	groups "github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// askAgainAfter spaces out launches that the provider drops, as when there is no capacity.
const askAgainAfter = 10 * time.Minute

// launchOnDemand carries out a raise in a group whose machines are each made to measure.
func (r *resizer) launchOnDemand(g *group, to world.Size) {
	j := r.nextToReplace(g)
	if j == nil {
		return
	}
	m := j.Machine
	addition := groups.Addition{Capacity: 1, Replaces: m.Instance.ID, Requests: requestsOn(m), Token: token(g.record.Surge.Raise)}
	// The same zone keeps the pods' spread, but only a volume is worth asking there in vain.
	if g.record.Withdrawn.IsZero() || len(r.ZonalVolumes(m)) > 0 {
		addition.Zone = m.Instance.Zone
	}
	change := g.sizeChange(surgeWhy)
	change.Fields = sizeFields(g.Group.Size, to)
	r.wants.Add(change.Write("launch a machine with room for the pods of "+m.Name(), op.Event{Reason: "GroupResized"}, g.Provider.Add(g.Group, addition)))
}

// nextToReplace returns the first job, in the order of admission, that the surge has no machine for.
func (r *resizer) nextToReplace(g *group) *job {
	spare, waiting := g.record.Surge.Extra, r.waitingToSurge(g)
	for _, j := range g.jobs {
		if j.surges() && j.status == active {
			spare--
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	return waiting[min(max(spare, 0), len(waiting)-1)]
}

// requestsOn adds up what a machine's pods ask for, its agents' too.
func requestsOn(m *snapshot.Machine) world.Resources {
	sum := world.Resources{Other: map[string]int64{}}
	for _, pod := range m.Pods {
		if pod.Finished || pod.Terminating() {
			continue
		}
		requests := &pod.Needs.Requests
		sum.MilliCPU, sum.Memory, sum.Pods = sum.MilliCPU+requests.MilliCPU, sum.Memory+requests.Memory, sum.Pods+1
		for name, amount := range requests.Other {
			sum.Other[name] += amount
		}
	}
	return sum
}

// noteWithdrawal is for a group that has shrunk by itself. If what we were waiting for is not there, that is what went.
func (a *accountant) noteWithdrawal(g *group) {
	asked := g.record.Asked
	launched := func(m *snapshot.Machine) bool { return m.Live() && !m.Born().Before(asked.Add(-clockSlack)) }
	if g.Group.Sizing == world.OnDemand && !asked.IsZero() && !slices.ContainsFunc(g.Machines, launched) {
		g.record.Withdrawn = a.Now
	}
}

// cannotLaunch returns why an OnDemand group is not asked for another machine now, or nil.
func (p *pass) cannotLaunch(g *group) *report.Outcome {
	if g.Group.Sizing != world.OnDemand {
		return nil
	}
	if g.Group.LaunchError != "" {
		return new(report.Block("no replacement can be launched: %s", g.Group.LaunchError))
	}
	retry := g.record.Withdrawn.Add(askAgainAfter)
	if p.ResumedAfter(g.Pool, g.record.Withdrawn) || p.Reached(retry) {
		return nil
	}
	outcome := report.Block("%s dropped the machine that was asked for; see its Events", g.Can.Controller.Name)
	outcome.Until, outcome.Then = retry, "it is asked again (sooner after `nodetide resume`)"
	return &outcome
}

// noReplacement parks a job that needs a machine which its group cannot launch.
func (c *checks) noReplacement(j *job) (*report.Outcome, status) {
	g := c.groups[j.Machine.Pool]
	if !j.surges() || g == nil || g.maxUnavailable > 0 || g.record.Surge.Extra > 0 {
		return nil, parked
	}
	return c.cannotLaunch(g), parked
}
