package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func (a *arbiter) leaveTargets(j *job) bool {
	m := j.Machine
	targets, known := a.targetsOf(m)
	if j.Lost && a.Reached(a.drainDeadline(j)) {
		return true
	}
	if !known {
		what := "its target groups to be read"
		if problem := a.World.Cloud.TargetsRead.Problem; problem != "" {
			what += " (" + problem + ")"
		}
		return a.awaitOrHalt(j, what, a.drainDeadline(j))
	}
	if g := a.groups[m.Pool]; len(targets) > 0 && !j.Lost && g.Group.BalancerChecks && !g.Suspends(g.Can.Processes.Replace) {
		g.record.SuspendedReplacing = true
		a.noteSuspending(g)
		return a.awaitOrHalt(j, string(g.Can.Processes.Replace)+" to be suspended", a.drainDeadline(j))
	}
	for _, target := range targets {
		if target.Draining {
			continue
		}
		if left := (state.Target{Group: target.Group, Port: target.Port}); !slices.Contains(j.claim.Left, left) {
			j.claim.Left, j.claim.Deregistered = append(j.claim.Left, left), a.Now
		}
		leave := op.SetTarget{TargetGroup: target.Group, Instance: m.Instance.ID, Port: target.Port}
		j.do("leave its target groups", m.Event("Deregistered", "left target group "+target.Group), leave)
	}
	if len(j.change.Tasks) > 0 && a.Reached(a.drainDeadline(j)) {
		j.change.Tasks = nil
		return a.halt(j, "it could not be taken out of its target groups")
	}
	return len(j.change.Tasks) == 0
}

// leaveFronts waits for the balancers that follow the cordon by themselves.
func (a *arbiter) leaveFronts(j *job) bool {
	front := a.wants.InBalancer[j.Machine]
	return front == "" || (j.Lost && a.Reached(a.drainDeadline(j))) || a.awaitOrHalt(j, front+" to stop sending it traffic", a.drainDeadline(j))
}

func (a *arbiter) awaitConnections(j *job) bool {
	if j.Lost {
		return true
	}
	if targets, _ := a.targetsOf(j.Machine); len(targets) > 0 {
		return a.awaitOrHalt(j, "connections to drain from "+targets[0].Group, j.since().Add(max(deregistrationTime, a.DrainTimeout(j.Machine.Pool))))
	}
	quiet := j.since().Add(bindTime)
	return a.Reached(quiet) || j.wait(report.Await(report.Progress, "the scheduler to notice the cordon", quiet, "it terminates"))
}

// trafficEnds is when a balancer can be trusted to send the machine no new connection.
func (a *arbiter) trafficEnds(j *job) time.Time {
	if j.Lost || j.claim.Deregistered.IsZero() {
		return time.Time{}
	}
	wait := 2 * time.Minute
	if set := a.Source.Cluster.Spec.Disruption.DeregistrationWait; set != nil {
		wait = set.Std()
	}
	return j.claim.Deregistered.Add(wait)
}

// awaitTraffic keeps the pods while the machine drains from a target group, which goes on sending new connections for a while.
func (a *arbiter) awaitTraffic(j *job) bool {
	targets, _ := a.targetsOf(j.Machine)
	return len(targets) == 0 || j.Machine.Empty() || a.Reached(a.trafficEnds(j)) ||
		j.wait(report.Await(report.Progress, "its balancers to stop sending it new connections", a.trafficEnds(j), "its pods are evicted"))
}

// guardHealthChecks keeps a group whose health checks are its balancers' from ending a machine that we took out of those.
func (a *arbiter) guardHealthChecks(g *group) {
	if !g.record.SuspendedReplacing {
		return
	}
	draining := false
	for _, claim := range a.Record.Retirements {
		draining = draining || (claim.Group == g.Group.Name && (claim.Ending == nil || !claim.Ending.Seen) && (claim.Halt == nil || len(claim.Left) > 0))
	}
	set := g.Provider.Suspend(g.Group, g.Can.Processes.Replace, draining)
	if draining != g.Suspends(g.Can.Processes.Replace) {
		change := intent.NewChange(g.stage(), "health-checks", report.Update, g.Object(), report.ByPolicy, "a node that is out of its balancers would be terminated undrained")
		a.wants.Add(change.Write("", op.Event{}, set))
	} else if !draining && !a.maySuspend(g) {
		g.record.SuspendedReplacing = false
	}
}

// targetsOf returns a machine's places in target groups. A static one is there by its address, which its balancer follows.
func (a *arbiter) targetsOf(m *snapshot.Machine) (targets []world.Target, known bool) {
	if m.Class == snapshot.Static {
		return nil, true
	}
	return a.World.Cloud.TargetsOf(m.Instance.ID)
}
