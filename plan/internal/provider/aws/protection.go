package aws

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// exposed lists the instances that the group would replace by itself, undrained, if its spot share changed so.
func (k *keeper) exposed(from, to state.Launch) (ids []string) {
	if from.SpotPercent == to.SpotPercent && from.OnDemandBase == to.OnDemandBase {
		return nil
	}
	record := k.Record.Group(k.owned.Name)
	for _, m := range k.pool.Machines {
		if !m.Live() || m.Instance.Phase != world.InService {
			continue
		}
		// The protection around a resize would be lifted too soon.
		brief := slices.Contains(record.Guard.Instances, m.Instance.ID) && !slices.Contains(record.Protected, m.Instance.ID)
		if (!m.Instance.Protected || brief) && len(ids) < op.ProtectBatch {
			ids = append(ids, m.Instance.ID)
		}
	}
	return ids
}

func (k *keeper) protect(ids []string) op.Op {
	record := k.Record.Group(k.owned.Name)
	record.Protected = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Protected, ids))))
	return op.Protect{Group: k.owned.Name, Instances: ids, Protected: true}
}

// unprotect lifts our protection from the instances that outlast the rollout, as after a rollback.
func (r *account) unprotect(pool *snapshot.Pool) {
	if pool.Group == nil {
		return
	}
	record := r.Record.Group(pool.Group.Name)
	lift := op.Protect{Group: pool.Group.Name}
	if len(record.Protected) == 0 || r.World.Unsettled[lift.Target()] {
		return
	}
	rolling := pool.Spec != nil && pool.Spec.Owned() && (r.wants.Pace(pool).Freeze != nil ||
		slices.ContainsFunc(pool.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Instance.Behind != "" }))
	record.Protected = slices.DeleteFunc(record.Protected, func(id string) bool {
		m := r.MachineOf(id)
		return m == nil || !m.Live() || (!rolling && !m.Instance.Protected)
	})
	if len(record.Protected) == 0 {
		record.Protected = nil
	} else if !rolling {
		lift.Instances = record.Protected[:min(op.ProtectBatch, len(record.Protected))]
		r.wants.Add(intent.GroupChange(pool, report.TopicProtection, report.Update, report.ByPolicy, "its spot share has settled").Do("lift our scale-in protection", op.Event{}, lift))
	}
}
