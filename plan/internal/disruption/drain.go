package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// lostDrainTime bounds the drain of a machine that is past saving.
	lostDrainTime = 90 * time.Second
	// deregistrationTime is a little over the longest that a target group may drain.
	deregistrationTime = 65 * time.Minute
	// bindTime lets a pod that the scheduler placed just before the cordon show up.
	bindTime = time.Second
	// schedulingTime is how long a pod may be unscheduled before that says anything.
	schedulingTime = 30 * time.Second
)

// drainer takes an admitted job through the steps of its drain.
type drainer struct {
	*pass
	deadlines   *deadlines
	deregistrar *deregistrar
	evictor     *evictor
	terminator  *terminator
}

// drain plans the first unfinished step of a retirement. Each step reads from the world whether it
// is done, and otherwise sets the job's outcome.
func (d *drainer) drain(j *job) {
	if j.claim.Emptied && !d.Emptied(j.Machine) {
		// Someone has uncordoned it, and the second drain gets its time afresh.
		j.claim.Since = d.Now
	}
	j.claim.Emptied = j.inPlace() && d.EmptiedFor(j.Machine, j.Reason)
	j.claim.Stage, j.claim.Reason, j.claim.Why = string(j.Stage), j.Reason, j.Why
	if j.claim.Emptied {
		return
	}
	d.takeOver(j)
	if instance := j.Machine.CloudInstance(); instance != nil && instance != j.Machine.Instance {
		j.claim.CloudID = instance.ID
	}
	d.KeepConsent(j.Machine, &j.claim.Discards)
	d.endCanary(j)
	defer d.terminator.extendHooks(j)
	for _, done := range []func(*job) bool{
		d.unpaused, d.cordon, (*job).unheld, d.awaitWorkloadsRead, d.deregistrar.leaveTargets, d.deregistrar.leaveBalancers, d.deregistrar.awaitTraffic,
		d.awaitControllers, d.evictor.evict, d.awaitProtectors, d.awaitVolumes, d.deregistrar.awaitConnections, d.awaitPods, d.end,
	} {
		if !done(j) {
			return
		}
	}
}

// end is the last step. The machine goes, or is left to its stage until that stops asking for it.
func (d *drainer) end(j *job) bool {
	if !j.inPlace() {
		return d.terminator.terminate(j)
	}
	return d.leaveToStage(j)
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

// awaitWorkloadsRead holds a drain while what the node holds cannot be read.
func (d *drainer) awaitWorkloadsRead(j *job) bool {
	unread := d.WorkloadsUnread()
	return unread == nil || j.Involuntary || j.Machine.Node == nil || d.deadlines.awaitOrHalt(j, "volumes and workloads to be read", d.deadlines.drainDeadline(j))
}

// awaitControllers keeps the pods that serve until the controller manager has answered the cordon with its taint.
// While that has no leader, Services would go on sending to a pod that has stopped, and nothing would replace it.
func (d *drainer) awaitControllers(j *job) bool {
	m := j.Machine
	if j.Lost || j.Involuntary || !m.Loaded() || m.Node.HasTaint(world.CordonTaint) {
		return true
	}
	deadline := d.deadlines.drainDeadline(j)
	return (d.ForcesDrain(m.Pool) && d.Reached(deadline)) || d.deadlines.awaitOrHalt(j, "the controller manager to notice the cordon", deadline)
}

// awaitProtectors waits for the pods that no drain evicts, if they ask not to be disrupted.
func (d *drainer) awaitProtectors(j *job) bool {
	pods, deadline := d.Protectors(j.Machine), d.deadlines.drainDeadline(j)
	if len(pods) == 0 || j.Lost || (d.ForcesDrain(j.Machine.Pool) && d.Reached(deadline)) {
		return true
	}
	d.Reached(pods[0].DoNotDisruptUntil)
	return d.deadlines.awaitOrHalt(j, "pod "+pods[0].String()+", which has "+pods[0].DoNotDisrupt, deadline)
}

// unpaused holds a drain that a pause does not undo. Its time starts afresh afterwards.
func (d *drainer) unpaused(j *job) bool {
	if j.Involuntary {
		return true
	}
	paused := d.Paused(j.Machine.Pool)
	if j.claim.Paused && paused == nil {
		j.claim.Since = d.Now
	}
	j.claim.Paused = paused != nil
	return paused == nil || j.wait(*paused)
}

func (d *drainer) cordon(j *job) bool {
	m := j.Machine
	if m.Node == nil || (m.Node.Cordoned && !m.Marks.DrainSince.IsZero()) {
		return true
	}
	marks := m.Marks
	if marks.DrainSince.IsZero() {
		marks.DrainSince = d.Now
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

// endCanary lets the kept machine go once its target is proven. What is left of its drain gets its time afresh.
func (d *drainer) endCanary(j *job) {
	if j.claim.Canary == "" {
		return
	}
	if rollout := d.Record.Group(j.claim.Group).Rollout; rollout != nil && rollout.Proven {
		j.claim.Canary, j.claim.Since = "", d.Now
	}
}

func (d *drainer) awaitProof(j *job) report.Outcome {
	pace := d.wants.Pace(j.Machine.Pool)
	if pace.Trial != nil && pace.Trial.Wait != nil {
		return *pace.Trial.Wait
	}
	return *cmp.Or(pace.Freeze, new(intent.AwaitTurn("another canary")))
}

// awaitPods keeps a drained node while it may have to be given back: for the canary's soak, or until an autoscaler has made room.
func (d *drainer) awaitPods(j *job) bool {
	if j.Lost || j.claim.Ending != nil || (j.claim.Canary == "" && !j.claim.NeedsAutoscaler) || d.standsInTheWay(j) {
		return true
	}
	if j.claim.Canary != "" {
		return j.wait(d.awaitProof(j))
	}
	for _, move := range d.Moves {
		if move.Owes(j.Machine.ID()) {
			return d.deadlines.awaitOrHalt(j, "an autoscaler to make room for "+move.Describe(), move.Record.Deadline)
		}
	}
	return true
}

// standsInTheWay reports whether some of the machine's pods can start again only once it is gone.
func (d *drainer) standsInTheWay(j *job) bool {
	stuck := func(pod *world.Pod) bool {
		// A cordoned node still counts in a spread.
		spread := slices.Contains(pod.Needs.Unmodelled, world.TopologySpread) && d.Reached(pod.CreatedAt.Add(schedulingTime))
		return spread || d.losesVolume(j.Machine, pod)
	}
	return j.claim.NeedsRelaunch || slices.ContainsFunc(d.Moves, func(move *snapshot.Move) bool {
		return move.Owes(j.Machine.ID()) && slices.ContainsFunc(move.Unscheduled, stuck)
	})
}
