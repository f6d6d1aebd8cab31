package latency

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// apiRestartTime bounds how long an API server usually takes to stop and come back.
const apiRestartTime = time.Minute

// kubeletBatch is how many workers restart their kubelets at once, after the first.
var kubeletBatch = spec.Amount{Value: 25, Percent: true}

// steps adds slack first and removes it last. Each setting goes by its own direction, so the same table serves every hop and its reversal.
// API servers restart under the longer grace period, since a control node's kubelet is silent while its own is down.
func (k *kubeadm) steps() []procedure.Step {
	final := func(_, to state.Tolerations) state.Tolerations { return to }
	return []procedure.Step{
		k.atRest,
		func() *procedure.Gap {
			return k.grace(func(has, to spec.Duration) spec.Duration { return max(has, to) })
		},
		func() *procedure.Gap { return k.tolerations(atLeast) },
		func() *procedure.Gap { return k.runningPods(atLeast) },
		k.kubelets,
		func() *procedure.Gap { return k.tolerations(final) },
		func() *procedure.Gap { return k.grace(func(_, to spec.Duration) spec.Duration { return to }) },
		k.rejoin,
		func() *procedure.Gap { return k.runningPods(final) },
	}
}

func (k *kubeadm) tolerations(choose func(has, to state.Tolerations) state.Tolerations) *procedure.Gap {
	gap := k.flags(op.APIServer, func(has, found state.Tuning) []op.Flag {
		to := choose(tolerationsOf(has), k.target(found).Tolerations)
		if to == tolerationsOf(has) {
			return nil
		}
		return []op.Flag{
			{Name: op.NotReadyFlag, Value: tolerationText(to.NotReady, found.NotReadySeconds)},
			{Name: op.UnreachableFlag, Value: tolerationText(to.Unreachable, found.UnreachableSeconds)},
		}
	})
	if gap == nil {
		return nil
	}
	gap.Showing("not-ready toleration", k.from.NotReady.String(), k.to.NotReady.String()).Showing("unreachable toleration", k.from.Unreachable.String(), k.to.Unreachable.String())
	k.showOutage(gap)
	if grace := max(k.from.Grace, k.to.Grace); grace.Std() < apiRestartTime {
		gap.Showing("control nodes", "Ready", "each may turn NotReady, as its API server can take longer than "+grace.String()+" to restart")
	}
	return gap
}

func (k *kubeadm) grace(choose func(has, to spec.Duration) spec.Duration) *procedure.Gap {
	gap := k.flags(op.ControllerManager, func(has, found state.Tuning) []op.Flag {
		switch to := choose(k.graceOf(has.Grace), k.target(found).Grace); to {
		case k.graceOf(has.Grace):
			return nil
		case k.graceOf(found.Grace):
			return []op.Flag{{Name: op.GraceFlag, Value: found.Grace}}
		default:
			return []op.Flag{{Name: op.GraceFlag, Value: to.Std().String()}}
		}
	})
	if gap != nil {
		gap.Showing(op.GraceFlag, k.from.Grace.String(), k.to.Grace.String())
	}
	return gap
}

// flags edits a component's stored flags, so that a node which joins has them, and then its replicas one at a time.
func (k *kubeadm) flags(component op.Component, edit func(has, found state.Tuning) []op.Flag) *procedure.Gap {
	if flags := edit(k.stored.Tuning, k.record.Found); flags != nil {
		return procedure.Do(op.SetExtraArgs{Component: component, Flags: flags}, op.Event{})
	}
	replicas := slices.Clone(k.control)
	for i, node := range replicas {
		flags := edit(node.Host.Tuning.Running, k.foundOn(node))
		if flags == nil {
			flags = edit(node.Host.Tuning.Written, k.foundOn(node))
		}
		if flags != nil {
			replicas[i].Edit = op.SetStaticPodFlags{OnHost: op.OnHost{Host: node.HostRef()}, Component: component, Flags: flags}
		}
	}
	return k.restartNext(component, replicas)
}

func (k *kubeadm) kubelets() *procedure.Gap {
	has, stored := kubeletOf(k.stored.Tuning.Kubelet), kubeletFor(k.to, k.record.Found.Kubelet)
	if wanted := kubeletOf(stored); has != wanted {
		return procedure.Do(op.SetKubeletConfig{Tuning: stored}, op.Event{}).
			Showing("nodeStatusUpdateFrequency", has.status.String(), wanted.status.String()).Showing("Lease duration", has.lease.String(), wanted.lease.String())
	}
	var workers, control []procedure.Member
	var behind []string
	for _, node := range k.nodes {
		written, tuning := kubeletFor(k.to, k.foundOn(node).Kubelet), &node.Host.Tuning
		if wanted := kubeletOf(written); kubeletOf(tuning.Running.Kubelet) != wanted || kubeletOf(tuning.Written.Kubelet) != wanted {
			node.Edit, behind = op.SetKubelet{OnHost: op.OnHost{Host: node.HostRef()}, Tuning: written}, append(behind, node.Name())
		}
		if node.ControlPlane() {
			control = append(control, node)
		} else {
			workers = append(workers, node)
		}
	}
	began := k.began()
	if len(behind) == 0 && began.IsZero() {
		// An edit under way is another stage's.
		return nil
	}
	gap := procedure.Sweep(k.Snapshot, workers, kubeletBatch.Of(len(workers)), began, "Reconfigured")
	if gap == nil && len(behind) > 0 {
		gap = procedure.Sweep(k.Snapshot, control, 1, began, "Reconfigured")
	}
	if gap != nil && len(behind) > 0 {
		gap.Showing("kubelets to restart", "", report.Some(behind))
	}
	return gap
}

func (k *kubeadm) patches() bool {
	if k.profile == nil {
		return k.record.Patched
	}
	return k.profile.PatchRunningPods
}

func (k *kubeadm) stamped() []state.Tolerations {
	return append([]state.Tolerations{k.from.Tolerations}, k.record.Stamped...)
}

func (k *kubeadm) runningPods(choose func(has, to state.Tolerations) state.Tolerations) *procedure.Gap {
	if !k.patches() {
		return nil
	}
	gap := patchPods(k.stampedPods(k.stamped(), k.to.Tolerations), func(has state.Tolerations) state.Tolerations { return choose(has, k.to.Tolerations) })
	if gap == nil {
		return nil
	}
	return gap.Then(func() { k.record.Patched = true })
}
