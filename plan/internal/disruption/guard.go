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

// guard returns the ops that must come before a write of the group's size. With no compare-and-set, that write may undo a raise
// which no read shows yet. The group then ends a machine of its own choice, which must be the one that it has just launched.
func (r *resizer) guard(g *group, to world.Size) (ops []op.Op) {
	from, most := g.Group.Size, to.Max
	if to.Desired != from.Desired {
		most = to.Desired
	}
	if !g.Can.Protects || from.Max <= most {
		return nil
	}
	guard, write := &g.record.Guard, op.Resize{From: from, To: to}.String()
	var exposed []string
	for _, m := range g.Machines {
		if m.Node != nil && r.protectable(m) && (!m.Instance.Protected || (guard.Lifting() && slices.Contains(guard.Instances, m.Instance.ID))) {
			exposed = append(exposed, m.Instance.ID)
		}
	}
	if len(exposed)+len(guard.Instances) == 0 {
		return nil
	}
	if guard.Write != write || (guard.Lifting() && !guard.Reused) || r.Now.Sub(guard.At) > g.Can.ReadLag/2 {
		guard.At, guard.Write, guard.Reused = r.Now, write, len(guard.Instances) > 0
	}
	g.guarded, guard.Instances = true, slices.Compact(slices.Sorted(slices.Values(slices.Concat(guard.Instances, exposed))))
	for batch := range slices.Chunk(exposed, op.ProtectBatch) {
		ops = append(ops, op.Protect{Group: g.Group.Name, Instances: batch, Protected: true})
	}
	return ops
}

func (r *resizer) protectable(m *snapshot.Machine) bool {
	return m != nil && m.Live() && m.Instance.Phase == world.InService
}

// liftGuard ends the protection once a read would show a machine too many, and shows none.
func (r *resizer) liftGuard(g *group) {
	guard := &g.record.Guard
	guard.Instances = slices.DeleteFunc(guard.Instances, func(id string) bool {
		return !r.protectable(r.MachineOf(id)) || slices.Contains(g.record.Protected, id)
	})
	if len(guard.Instances) == 0 {
		*guard = state.Guard{}
		return
	}
	if g.guarded {
		return
	}
	shown := slices.DeleteFunc(slices.Clone(guard.Instances), func(id string) bool { return !r.MachineOf(id).Instance.Protected })
	change := intent.NewChange(g.stage(), report.TopicGuard, report.Update, g.Object(), report.ByPolicy, "no node is to go undrained, had someone else just raised the group")
	due := guard.At.Add(2 * g.Can.ReadLag)
	seen := !guard.Reused && (guard.Lifting() || len(shown) == len(guard.Instances))
	switch {
	case r.resizing(g) || (!seen && !r.Reached(due)):
		r.wants.Add(change.With(r.Expect("the size of group "+g.Name+" to be read back", due.Add(terminationTime), "see the log for why it cannot be")))
	case len(shown) == 0:
		*guard = state.Guard{}
	case g.overfull() && !r.Reached(due.Add(terminationTime)):
		r.wants.Add(change.With(report.Await(report.Progress, "group "+g.Name+" to end the machine that it has too many", due.Add(terminationTime), "the protection is lifted")))
	case !guard.Lifted.Equal(r.Now) && !r.Reached(guard.Lifted.Add(g.Can.ReadLag/2)):
		r.wants.Add(change.With(r.ExpectWithin("the protection in group "+g.Name+" to show as lifted", terminationTime, "see the log for why it is not")))
	default:
		var ops []op.Op
		for batch := range slices.Chunk(shown, op.ProtectBatch) {
			ops = append(ops, op.Protect{Group: g.Group.Name, Instances: batch})
		}
		guard.Lifted = r.Now
		r.wants.Add(change.Do("lift our scale-in protection", op.Event{}, ops...))
	}
}

// overfill is how far the machines whose end is not decided exceed the group's size.
func (g *group) overfill() int {
	excess := -g.Group.Size.Desired
	for _, m := range g.Machines {
		if m.Live() {
			excess += m.Instance.Weight
		}
	}
	for _, j := range g.jobs {
		if j.Machine.Live() && j.claim != nil && j.claim.Ending != nil && !j.claim.Ending.Shrink {
			excess -= j.weight()
		}
	}
	return excess
}

// overfull reports whether the group is about to end a machine that has no protection.
func (g *group) overfull() bool {
	excess := g.overfill()
	return slices.ContainsFunc(g.Machines, func(m *snapshot.Machine) bool {
		return m.Live() && !m.Instance.Protected && m.Instance.Weight <= excess
	})
}
