package disruption

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// restorer calls drains off, and puts their nodes back in service.
type restorer struct{ *pass }

// withdrawUnwanted calls off the claims that no job continues.
func (r *restorer) withdrawUnwanted() {
	for _, id := range r.claimIDs() {
		m := r.MachineOf(id)
		if m == nil || (!m.Live() && m.Class != snapshot.Static) {
			continue
		}
		if j := r.jobOf[m]; j == nil || j.status == barred {
			r.withdraw(m)
		}
	}
}

// withdraw calls off a machine's claim, if it has one.
func (r *restorer) withdraw(m *snapshot.Machine) {
	id := m.ID()
	claim := r.Record.Retirements[id]
	switch {
	case claim == nil || claim.Halt != nil:
	case r.revocable(m, claim):
		claim.Halt, claim.Ending = &state.Halt{At: r.Now}, nil
	default:
		wait := report.Await(report.Progress, "whether its termination took effect", claim.Ending.At.Add(2*m.Pool.Can.ReadLag), "the node is restored")
		if j := r.jobOf[m]; j != nil {
			j.change.Outcome = wait
		} else {
			r.wants.Add(r.claimChange(id, claim).With(wait))
		}
	}
}

// restore undoes the drain of every machine that stays after all.
func (r *restorer) restore() {
	for _, m := range r.Machines {
		claim := r.ClaimOn(m)
		switch {
		case claim != nil && claim.Halt == nil:
		case m.Class == snapshot.Unread || m.Class == snapshot.Orphaned || (m.Instance != nil && m.Instance.Phase == world.Terminating):
		case claim != nil || !m.Marks.DrainSince.IsZero():
			r.restoreMachine(m, claim)
		}
	}
}

func (r *restorer) restoreMachine(m *snapshot.Machine, claim *state.Retirement) {
	stage, event := report.Lifecycle, m.Event("Uncordoned", "the retirement was called off")
	if claim != nil {
		stage = report.Stage(claim.Stage)
		if claim.Emptied {
			event = m.Event("Uncordoned", "the work on the node is over")
		} else if claim.Halt.Blocker != "" {
			event = m.Event("DrainHalted", "the drain halted: "+claim.Halt.Blocker)
			event.Warning = true
		}
	}
	change := intent.NewChange(stage, report.TopicRestore, report.Update, m.Object(), report.ByPolicy, event.Message)
	if !m.Marks.DrainSince.IsZero() {
		change = change.Do("uncordon the node", event, uncordon(m))
	}
	if claim != nil && len(claim.Left) > 0 {
		change = r.rejoinTargets(m, claim, change)
	}
	if change.Outcome.State != "" {
		r.wants.Add(change)
		return
	}
	// A halt is remembered for as long as something wants the machine, to space out the attempts.
	if (claim.Halt.Blocker == "" || r.jobOf[m] == nil) && !r.Unsettled(m) {
		delete(r.Record.Retirements, m.ID())
	}
}

func uncordon(m *snapshot.Machine) op.PatchNode {
	patch := m.Patch("uncordon", state.Marks{EmptySince: m.Marks.EmptySince, Paused: m.Marks.Paused})
	if m.Marks.Cordon {
		patch.Cordoned = new(false)
	}
	if m.Marks.Excluded {
		patch.Labels[snapshot.ExcludeFromBalancers] = nil
	}
	if m.Marks.Pinned {
		patch.Annotations[snapshot.ScaleDownDisabled] = nil
	}
	return patch
}

func (r *restorer) rejoinTargets(m *snapshot.Machine, claim *state.Retirement, change intent.Change) intent.Change {
	targets, known := r.World.Cloud.TargetsOf(cmp.Or(claim.CloudID, m.Instance.ID))
	if !known {
		if len(change.Tasks) > 0 {
			return change
		}
		return change.With(r.Expect("its target groups to be read", claim.Halt.At.Add(r.DrainTimeout(m.Pool)), r.World.Cloud.TargetsRead.Problem))
	}
	var missing []state.Target
	for _, left := range claim.Left {
		rejoin := op.SetTarget{TargetGroup: left.Group, Instance: cmp.Or(claim.CloudID, m.Instance.ID), Port: left.Port, Registered: true}
		if !slices.Contains(targets, world.Target{Group: left.Group, Port: left.Port}) || r.World.Unsettled[rejoin.Target()] {
			missing = append(missing, left)
			change = change.Do("put the node back in service", m.Event("Registered", "rejoined target group "+left.Group), rejoin)
		}
	}
	claim.Left = missing
	return change
}

// readopt gives each released pod whose drain was called off back to its ReplicaSet, which then drops one too many.
func (r *restorer) readopt() {
	for _, m := range r.Machines {
		if m.Class == snapshot.Unread || r.Claimed(m) {
			continue
		}
		for _, pod := range m.Pods {
			if pod.Released && !pod.Terminating() {
				object := report.Object{Kind: "Pod", Name: pod.String()}
				r.wants.Add(intent.NewChange(report.Lifecycle, report.TopicReadopt, report.Update, object, report.ByPolicy, "the drain of its node was called off").
					Do("return it to its ReplicaSet", op.Event{}, op.SetReleased{Pod: pod.PodRef, UID: pod.UID}))
			}
		}
	}
}
