package rollout

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// describe sets the conditions of a declared cloud group.
func (r *stage) describe(pool *snapshot.Pool) {
	if pool.Spec == nil || pool.Spec.Provider == spec.ProviderStatic || r.ReadOf(pool).Unknown() {
		return
	}
	r.wants.Conditions[pool] = append(r.wants.Conditions[pool], report.Condition{Type: report.Created, Holds: pool.Group != nil})
	if pool.Group == nil {
		return
	}
	r.showHandover(pool)
	live, ready := pool.Unlaunched(), 0
	for _, m := range pool.Machines {
		if m.Live() {
			live++
			if m.Ready() && !m.Joining() {
				ready++
			}
		}
	}
	failed := report.Condition{Type: report.RolloutFailed}
	if failure := r.failure(pool); failure != nil {
		failed.Holds, failed.Message = true, failure.Why
	}
	r.wants.Conditions[pool] = append(r.wants.Conditions[pool], failed,
		report.Condition{Type: report.NodesReady, Holds: ready == live, Message: fmt.Sprintf("%d of %d nodes are ready", ready, live)})
}

func (r *stage) failure(pool *snapshot.Pool) *state.Failure {
	if owned := r.Owned(pool); owned != nil && owned.Bad != nil {
		return owned.Bad
	}
	switch record := r.Record.Group(pool.Group.Name); {
	case record.Rollout != nil:
		return record.Rollout.Failed
	case record.Handover != nil:
		return record.Handover.Failed
	}
	return nil
}
