package latency

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

const (
	// workerPool is the only MachineConfigPool to which OpenShift gives the kubelet's value.
	workerPool = "worker"
	// revisionTime is for a new revision on every control node, and rebootTime for each next worker.
	revisionTime, rebootTime = time.Hour, time.Hour
)

func operandGrace(values state.Tuning) spec.Duration {
	return cmp.Or(span(values.Grace), defaultGrace(0))
}

// lag returns how the cluster falls short of the profile that is set, or nil. A failure is told before any wait.
func (o *openShift) lag() *procedure.Gap {
	wanted := openShiftTimings(o.set)
	operators := []struct {
		world.OpenShiftOperator
		name    string
		differs func(state.Tuning) bool
	}{
		{o.facts.ControllerManager, "kube-controller-manager", func(values state.Tuning) bool { return operandGrace(values) != wanted.Grace }},
		{o.facts.APIServer, "kube-apiserver", func(values state.Tuning) bool { return tolerationsOf(values) != wanted.Tolerations }},
	}
	var wait *procedure.Gap
	for _, operator := range operators {
		if operator.Problem != "" {
			return procedure.Block("the %s operator reports %s", operator.name, operator.Problem)
		}
		if wait == nil && (!operator.Complete || operator.Partial || slices.ContainsFunc(operator.Values, operator.differs)) {
			wait = procedure.Await(fmt.Sprintf("every %s to run %s", operator.name, o.set), "check its operator's conditions, or revert the commit").Within(revisionTime)
		}
	}
	at := slices.IndexFunc(o.facts.Pools, func(pool world.MachineConfigPool) bool { return pool.Name == workerPool })
	if at < 0 {
		return procedure.Block("the cluster has no MachineConfigPool %s", workerPool)
	}
	switch pool := o.facts.Pools[at]; {
	case poolRuns(pool, wanted):
		return wait
	case pool.Problem != "":
		return procedure.Block("MachineConfigPool %s reports %s", pool.Name, pool.Problem)
	case pool.Paused:
		return procedure.Block("MachineConfigPool %s is paused, and cannot move to %s; unpause it", pool.Name, o.set)
	default:
		// The count is part of the wait, so that each worker has the whole limit.
		what := fmt.Sprintf("MachineConfigPool %s to run %s (%d of %d nodes on its latest configuration)", pool.Name, o.set, pool.Updated, pool.Machines)
		return cmp.Or(wait, procedure.Await(what, "check the pool, and that no KubeletConfig sets nodeStatusUpdateFrequency").Within(rebootTime))
	}
}

func poolRuns(pool world.MachineConfigPool, timings state.Timings) bool {
	return pool.Kubelet != nil && kubeletOf(*pool.Kubelet).status == timings.Status && pool.Updated == pool.Machines
}

func (o *openShift) nameOtherPools() {
	goal := openShiftTimings(o.goal)
	var others []string
	for _, pool := range o.facts.Pools {
		if pool.Name != workerPool && pool.Name != "master" && pool.Machines > 0 && goal.Status != defaultStatus && !poolRuns(pool, goal) {
			others = append(others, pool.Name)
		}
	}
	if len(others) > 0 {
		o.add(o.change("kubelets", "it is in the profile").With(report.Cannot(
			"OpenShift gives the status frequency of %s only to MachineConfigPool %s, not to %s; a KubeletConfig can", goal.Status, workerPool, strings.Join(others, ", "))))
	}
}
