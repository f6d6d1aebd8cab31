package disruption

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// deregistrar takes a node out of its load balancers.
type deregistrar struct {
	*pass
	deadlines *deadlines
}

func (d *deregistrar) leaveTargets(j *job) bool {
	m := j.Machine
	targets, known := d.targetsOf(m)
	if j.Lost && d.Reached(d.deadlines.drainDeadline(j)) {
		return true
	}
	if !known {
		what := "its target groups to be read"
		if problem := d.World.Cloud.TargetsRead.Problem; problem != "" {
			what += " (" + problem + ")"
		}
		return d.deadlines.awaitOrHalt(j, what, d.deadlines.drainDeadline(j))
	}
	if g := d.groups[m.Pool]; wouldFailChecks(g, j, len(targets) > 0) && (!g.Suspends(g.Can.Processes.Replace) || (j.inPlace() && d.resizing(g))) {
		g.record.SuspendedReplacing = g.record.SuspendedReplacing || !g.Suspends(g.Can.Processes.Replace)
		d.noteSuspending(g)
		return d.deadlines.awaitOrHalt(j, string(g.Can.Processes.Replace)+" to be suspended", d.deadlines.drainDeadline(j))
	}
	for _, target := range targets {
		if target.Draining {
			continue
		}
		if left := (state.Target{Group: target.Group, Port: target.Port}); !slices.Contains(j.claim.Left, left) {
			j.claim.Left, j.claim.Deregistered = append(j.claim.Left, left), d.Now
		}
		leave := op.SetTarget{TargetGroup: target.Group, Instance: m.CloudInstance().ID, Port: target.Port}
		j.do("leave its target groups", m.Event("Deregistered", "left target group "+target.Group), leave)
	}
	if len(j.change.Tasks) > 0 && d.Reached(d.deadlines.drainDeadline(j)) {
		j.change.Tasks = nil
		return d.deadlines.halt(j, "it could not be taken out of its target groups")
	}
	return len(j.change.Tasks) == 0
}

// wouldFailChecks reports whether the machine's group would end it for being out of its balancers, or for rebooting.
func wouldFailChecks(g *group, j *job, targeted bool) bool {
	if g == nil || g.Can.Processes.Replace == "" {
		return false
	}
	return j.inPlace() || (targeted && !j.Lost && g.Group.BalancerChecks)
}

// leaveBalancers waits for the balancers that follow the cordon by themselves.
func (d *deregistrar) leaveBalancers(j *job) bool {
	front := d.wants.InBalancer[j.Machine]
	return front == "" || (j.StaysUp && d.OnlyControlNode(j.Machine)) || (j.Lost && d.Reached(d.deadlines.drainDeadline(j))) || d.deadlines.awaitOrHalt(j, front+" to stop sending it traffic", d.deadlines.drainDeadline(j))
}

func (d *deregistrar) awaitConnections(j *job) bool {
	if j.Lost {
		return true
	}
	if targets, _ := d.targetsOf(j.Machine); len(targets) > 0 {
		return d.deadlines.awaitOrHalt(j, "connections to drain from "+targets[0].Group, j.since().Add(max(deregistrationTime, d.DrainTimeout(j.Machine.Pool))))
	}
	quiet := j.since().Add(bindTime)
	return d.Reached(quiet) || j.wait(report.Await(report.Progress, "the scheduler to notice the cordon", quiet, "it terminates"))
}

// awaitTraffic keeps the pods while the machine drains from a target group, which goes on sending new connections for a while.
func (d *deregistrar) awaitTraffic(j *job) bool {
	targets, _ := d.targetsOf(j.Machine)
	return len(targets) == 0 || j.Machine.Empty() || d.Reached(d.deadlines.trafficEnds(j)) ||
		j.wait(report.Await(report.Progress, "its balancers to stop sending it new connections", d.deadlines.trafficEnds(j), "its pods are evicted"))
}

// guardHealthChecks keeps a group from ending a machine that fails its health checks by our doing.
func (d *deregistrar) guardHealthChecks(g *group) {
	if !g.record.SuspendedReplacing {
		return
	}
	draining := g.Suspends(g.Can.Processes.Replace) && d.betweenNodes(g)
	for _, claim := range d.Record.Retirements {
		draining = draining || (claim.Group == g.Group.Name && (claim.Ending == nil || !claim.Ending.Seen) && (claim.Halt == nil || len(claim.Left) > 0))
	}
	set := g.Provider.Suspend(g.Group, g.Can.Processes.Replace, draining)
	if draining != g.Suspends(g.Can.Processes.Replace) {
		change := intent.NewChange(g.stage(), report.TopicHealthChecks, report.Update, g.Object(), report.ByPolicy, "a node that is out of its balancers, or rebooting, would be terminated")
		d.wants.Add(change.Write("", op.Event{}, set))
	} else if !draining && !d.maySuspend(g) {
		g.record.SuspendedReplacing = false
	}
}

// betweenNodes reports whether more work in place is next, or a node has yet to be opened again, which the next drain may be waiting for.
func (d *deregistrar) betweenNodes(g *group) bool {
	next := func(j *job) bool {
		return j.inPlace() && j.Machine.Pool == g.Pool && (j.change.Outcome.UnderWay() || j.change.Outcome.Awaits == report.Turn)
	}
	closed := func(m *snapshot.Machine) bool { return m.Live() && d.ClaimOn(m) != nil && d.Closed(m) }
	return slices.ContainsFunc(d.jobs, next) || slices.ContainsFunc(g.Machines, closed)
}

// targetsOf returns a machine's places in target groups. A static one is there by its address, which its balancer follows.
func (d *deregistrar) targetsOf(m *snapshot.Machine) (targets []world.Target, known bool) {
	if m.Class == snapshot.Static || m.CloudInstance() == nil {
		return nil, true
	}
	return d.World.Cloud.TargetsOf(m.CloudInstance().ID)
}
