package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/nodetide/nodetide/internal/model/world"
)

func resourcesOf(list corev1.ResourceList) (r world.Resources) {
	for name, quantity := range list {
		switch {
		case name == corev1.ResourceCPU:
			r.MilliCPU = quantity.MilliValue()
		case name == corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case name == corev1.ResourcePods:
			r.Pods = quantity.Value()
		case quantity.IsZero():
		case r.Other == nil:
			r.Other = map[string]int64{string(name): quantity.Value()}
		default:
			r.Other[string(name)] = quantity.Value()
		}
	}
	return r
}

// placements gives equal rules one Placement, so that each is tried on a node once.
type placements map[string]*world.Placement

func (p placements) of(selector map[string]string, required *corev1.NodeSelector, tolerations []corev1.Toleration) *world.Placement {
	rules := corev1.PodSpec{NodeSelector: selector, Tolerations: tolerations}
	if required != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	key, _ := rules.Marshal() // API objects always marshal.
	if p[string(key)] == nil {
		p[string(key)] = new(placementOf(new(rules)))
	}
	return p[string(key)]
}

// needsOf leaves out the placement of a pod that is part of its node, since each has another and none moves.
func (p placements) needsOf(pod *corev1.Pod, moves bool) *world.Needs {
	needs := &world.Needs{Requests: resourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))}
	needs.Requests.Pods = 1
	if moves {
		needs.Placement, needs.Unmodelled = p.of(pod.Spec.NodeSelector, requiredAffinity(pod), pod.Spec.Tolerations), unmodelled(&pod.Spec)
	}
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		needs.Grace = time.Duration(*grace) * time.Second
	}
	noteMounts(needs, pod)
	return needs
}

func requiredAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

func unmodelled(pod *corev1.PodSpec) (names []string) {
	note := func(name string, present bool) {
		if present {
			names = append(names, name)
		}
	}
	if a := pod.Affinity; a != nil {
		note("pod affinity", a.PodAffinity != nil && len(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0)
		note("pod anti-affinity", a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0)
	}
	note(world.TopologySpread, slices.ContainsFunc(pod.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	}))
	note("host ports", slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
	}))
	note("resource claims", len(pod.ResourceClaims) > 0)
	note("another scheduler", pod.SchedulerName != "" && pod.SchedulerName != corev1.DefaultSchedulerName)
	return names
}
