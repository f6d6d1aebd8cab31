package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// lostDrainTime bounds the drain of a machine that is past saving.
	lostDrainTime = 90 * time.Second
	// deregistrationTime is a little over the longest that a target group may drain.
	deregistrationTime = 65 * time.Minute
	// bindTime lets a pod that the scheduler placed just before the cordon show up.
	bindTime = time.Second
)

// drain plans the first unfinished step of a retirement. Each step reads from the world whether it
// is done, and otherwise sets the job's outcome.
func (a *arbiter) drain(j *job) {
	j.claim.Stage, j.claim.Reason, j.claim.Why = string(j.Stage), j.Reason, j.Why
	if j.claim.Emptied {
		return
	}
	a.KeepConsent(j.Machine, &j.claim.Discards)
	a.endCanary(j)
	defer a.extendHooks(j)
	for _, done := range []func(*job) bool{
		a.unpaused, a.cordon, (*job).unheld, a.sighted, a.leaveTargets, a.leaveFronts, a.awaitTraffic, a.evict, a.awaitProtectors,
		a.awaitVolumes, a.awaitConnections, a.awaitPods, a.end,
	} {
		if !done(j) {
			return
		}
	}
}

// end is the last step. The machine goes, or is left to its stage until that stops asking for it.
func (a *arbiter) end(j *job) bool {
	if !j.inPlace() {
		return a.terminate(j)
	}
	j.claim.Emptied = true
	return j.wait(report.Do("begin the work on the empty node"))
}

func (j *job) wait(outcome report.Outcome) bool {
	j.change.Outcome = outcome
	return false
}

func (j *job) do(step string, event op.Event, ops ...op.Op) bool {
	j.change = j.change.Do(step, event, ops...)
	return false
}

func (j *job) unheld() bool { return j.Hold == nil || j.wait(*j.Hold) }

// since is when the drain began.
func (j *job) since() time.Time { return later(j.claim.Since, j.Machine.Marks.DrainSince) }

func (a *arbiter) drainDeadline(j *job) time.Time {
	timeout := a.DrainTimeout(j.Machine.Pool)
	// A hook gives time, and sets its own limit to it.
	if j.Lost && len(j.Hooks) == 0 {
		timeout = min(timeout, lostDrainTime)
	}
	deadline := later(later(j.since(), j.NotBefore), a.trafficEnds(j)).Add(timeout)
	// A canary's pods must have failed or arrived before its drain gives up, or a bad template would be tried for ever.
	for _, move := range a.Moves {
		if j.claim.Canary != "" && move.Owes(j.Machine.ID()) {
			deadline = later(deadline, move.Record.Deadline.Add(j.Machine.Pool.Can.ReadLag))
		}
	}
	return deadline
}

// sighted holds a drain while what the node holds cannot be read.
func (a *arbiter) sighted(j *job) bool {
	unread := a.Unsighted()
	return unread == nil || j.Doomed || j.Machine.Node == nil || a.awaitOrHalt(j, "volumes and workloads to be read", a.drainDeadline(j))
}

// awaitProtectors waits for the pods that no drain evicts, if they ask not to be disrupted.
func (a *arbiter) awaitProtectors(j *job) bool {
	pods, deadline := a.Protectors(j.Machine), a.drainDeadline(j)
	if len(pods) == 0 || j.Lost || (a.ForcesDrain(j.Machine.Pool) && a.Reached(deadline)) {
		return true
	}
	a.Reached(pods[0].DoNotDisruptUntil)
	return a.awaitOrHalt(j, "pod "+pods[0].String()+", which has "+pods[0].DoNotDisrupt, deadline)
}

// unpaused holds a drain that a pause does not undo. Its time starts afresh afterwards.
func (a *arbiter) unpaused(j *job) bool {
	if j.Doomed {
		return true
	}
	paused := a.Paused(j.Machine.Pool)
	if j.claim.Paused && paused == nil {
		j.claim.Since = a.Now
	}
	j.claim.Paused = paused != nil
	return paused == nil || j.wait(*paused)
}

func (a *arbiter) cordon(j *job) bool {
	m := j.Machine
	if m.Node == nil || (m.Node.Cordoned && !m.Marks.DrainSince.IsZero()) {
		return true
	}
	marks := m.Marks
	if marks.DrainSince.IsZero() {
		marks.DrainSince = a.Now
	}
	_, excluded := m.Node.Labels[snapshot.ExcludeFromBalancers]
	_, pinned := m.Node.Annotations[snapshot.ScaleDownDisabled]
	marks.Cordon, marks.Excluded, marks.Pinned = !m.Node.Cordoned, marks.Excluded || !excluded, marks.Pinned || !pinned
	patch := m.Patch("cordon", marks)
	patch.Cordoned = new(true)
	if !excluded {
		patch.Labels[snapshot.ExcludeFromBalancers] = new("nodetide")
	}
	if !pinned {
		patch.Annotations[snapshot.ScaleDownDisabled] = new("true")
	}
	what := "retiring the node: "
	if j.inPlace() {
		what = "draining the node: "
	}
	return j.do("cordon the node", m.Event("Cordoned", what+j.Why), patch)
}

func (a *arbiter) awaitOrHalt(j *job, what string, deadline time.Time) bool {
	if a.Reached(deadline) {
		return a.halt(j, "still waiting for "+what)
	}
	return j.wait(report.Await(report.Progress, what, deadline, afterDeadline(j, false)))
}

// halt gives the drain up. Restoring the machine is left to restore.
func (a *arbiter) halt(j *job, blocker string) bool {
	if j.Irrevocable || !a.revocable(j.Machine, j.claim) {
		return j.wait(report.Block("%s", blocker))
	}
	j.claim.Halt, j.claim.Ending = &state.Halt{At: a.Now, Blocker: blocker}, nil
	j.claim.Halts++
	j.standing = parked
	outcome, _ := a.halted(j)
	if outcome == nil {
		outcome = new(report.Block("%s", blocker))
	}
	return j.wait(*outcome)
}
