package snapshot

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Protectors lists the machine's pods that ask not to be disrupted. Those of a silent node may not have heard that they are to stop.
func (s *Snapshot) Protectors(m *Machine) (pods []*world.Pod) {
	for _, pod := range m.Pods {
		if pod.DoNotDisrupt != "" && pod.AsksToStay(s.Now) && (!pod.Terminating() || !m.Ready()) && (pod.Workload() || !pod.Pending) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Protected returns why the machine or one of its pods is not to be disrupted, or nil.
func (s *Snapshot) Protected(m *Machine) *report.Outcome {
	if annotation := m.Undisturbed(); annotation != "" {
		return new(report.Block("the node has %s; remove that to let it go", annotation))
	}
	pods := s.Protectors(m)
	if len(pods) == 0 {
		return nil
	}
	if pod := pods[0]; !pod.DoNotDisruptUntil.IsZero() {
		return new(report.Await(report.Timer, "pod "+pod.String()+" has "+pod.DoNotDisrupt, pod.DoNotDisruptUntil, "that lapses"))
	}
	return new(report.Block("pod %s has %s; it must end or lose that first", pods[0].PodRef, pods[0].DoNotDisrupt))
}

// BindsEtcd reports whether ending the machine may leave a dead member in etcd.
func (m *Machine) BindsEtcd() bool {
	return m.ControlPlane() && !m.Node.NeverReady() && !m.Pool.ManagesEtcd()
}

// limitProtection has the annotations of the machine's pods lapse when its policy says, so that no tenant can keep a node for ever.
func (m *Machine) limitProtection() {
	if m.Policy == nil || m.Policy.Spec.PodProtectionEndsAfter == nil || m.Node == nil {
		return
	}
	end := m.Born().Add(m.Policy.Spec.PodProtectionEndsAfter.Std())
	m.Pods = slices.Clone(m.Pods)
	for i, pod := range m.Pods {
		if pod.DoNotDisrupt != "" && (pod.DoNotDisruptUntil.IsZero() || pod.DoNotDisruptUntil.After(end)) {
			m.Pods[i] = new(*pod)
			m.Pods[i].DoNotDisruptUntil = end
		}
	}
}
