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

// revocable reports whether it is certain that no termination of ours is on its way to the machine.
func (a *arbiter) revocable(m *snapshot.Machine, claim *state.Retirement) bool {
	if claim.Ending == nil {
		return true
	}
	return !claim.Ending.Seen && a.Reached(claim.Ending.At.Add(m.Pool.Can.ReadLag)) && !a.World.Unsettled[op.GroupTarget(claim.Group)]
}

// withdrawUnwanted calls off the claims that no job continues.
func (a *arbiter) withdrawUnwanted() {
	for _, id := range a.claimIDs() {
		m := a.MachineOf(id)
		if m == nil || (!m.Live() && m.Class != snapshot.Static) {
			continue
		}
		if j := a.jobOf[m]; j == nil || j.standing == barred {
			a.withdraw(m)
		}
	}
}

// withdraw calls off a machine's claim, if it has one.
func (a *arbiter) withdraw(m *snapshot.Machine) {
	id := m.ID()
	claim := a.Record.Retirements[id]
	switch {
	case claim == nil || claim.Halt != nil:
	case a.revocable(m, claim):
		claim.Halt, claim.Ending = &state.Halt{At: a.Now}, nil
	default:
		wait := report.Await(report.Progress, "whether its termination took effect", claim.Ending.At.Add(2*m.Pool.Can.ReadLag), "the node is restored")
		if j := a.jobOf[m]; j != nil {
			j.change.Outcome = wait
		} else {
			a.wants.Add(a.claimChange(id, claim).With(wait))
		}
	}
}

// restore undoes the drain of every machine that stays after all.
func (a *arbiter) restore() {
	for _, m := range a.Machines {
		claim := a.ClaimOn(m)
		switch {
		case claim != nil && claim.Halt == nil:
		case m.Class == snapshot.Unread || m.Class == snapshot.Remnant || (m.Instance != nil && m.Instance.Phase == world.Terminating):
		case claim != nil || !m.Marks.DrainSince.IsZero():
			a.restoreMachine(m, claim)
		}
	}
}

func (a *arbiter) restoreMachine(m *snapshot.Machine, claim *state.Retirement) {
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
	change := intent.NewChange(stage, "restore", report.Update, m.Object(), report.ByPolicy, event.Message)
	if !m.Marks.DrainSince.IsZero() {
		change = change.Do("uncordon the node", event, uncordon(m))
	}
	if claim != nil && len(claim.Left) > 0 {
		change = a.rejoinTargets(m, claim, change)
	}
	if change.Outcome.State != "" {
		a.wants.Add(change)
		return
	}
	// A halt is remembered for as long as something wants the machine, to space out the attempts.
	if (claim.Halt.Blocker == "" || a.jobOf[m] == nil) && !a.unsettled(m) {
		delete(a.Record.Retirements, m.ID())
	}
}

func uncordon(m *snapshot.Machine) op.PatchNode {
	patch := m.Patch("uncordon", state.Marks{EmptySince: m.Marks.EmptySince})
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

func (a *arbiter) rejoinTargets(m *snapshot.Machine, claim *state.Retirement, change intent.Change) intent.Change {
	targets, known := a.World.Cloud.TargetsOf(m.Instance.ID)
	if !known {
		if len(change.Tasks) > 0 {
			return change
		}
		return change.With(a.Expect("its target groups to be read", claim.Halt.At.Add(a.DrainTimeout(m.Pool)), a.World.Cloud.TargetsRead.Problem))
	}
	var missing []state.Target
	for _, left := range claim.Left {
		rejoin := op.SetTarget{TargetGroup: left.Group, Instance: m.Instance.ID, Port: left.Port, Registered: true}
		if !slices.Contains(targets, world.Target{Group: left.Group, Port: left.Port}) || a.World.Unsettled[rejoin.Target()] {
			missing = append(missing, left)
			change = change.Do("put the node back in service", m.Event("Registered", "rejoined target group "+left.Group), rejoin)
		}
	}
	claim.Left = missing
	return change
}
