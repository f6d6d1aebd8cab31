package live

import (
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
)

func (w *Watcher) state() invariant.State {
	state := invariant.State{At: time.Now(), Instances: slices.Concat(w.instances, w.controlled.Instances), Groups: slices.Concat(w.groups, w.controlled.Groups)}
	for _, node := range w.nodes {
		state.Nodes = append(state.Nodes, nodeOf(node))
	}
	selectors := map[string]labels.Selector{}
	for key, budget := range w.budgets {
		state.Budgets = append(state.Budgets, invariant.PodBudget{Name: key, Needed: int(budget.Status.DesiredHealthy)})
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil {
			selectors[key] = selector
		}
	}
	for _, pod := range w.pods {
		if cargo(pod) {
			state.Pods = append(state.Pods, w.podOf(pod, selectors))
		}
	}
	return state
}

func nodeOf(node *corev1.Node) invariant.Node {
	n := invariant.Node{
		Name: node.Name, Ready: nodeReady(node), Cordoned: node.Spec.Unschedulable, Deleting: node.DeletionTimestamp != nil,
		Labels: node.Labels, Annotations: node.Annotations, Finalizers: node.Finalizers,
	}
	if vm, inGoogle := strings.CutPrefix(node.Spec.ProviderID, "gce://"); inGoogle {
		n.Instance = vm + "@" + node.Annotations[gkesim.InstanceAnnotation]
	} else if node.Spec.ProviderID != "" {
		n.Instance = path.Base(node.Spec.ProviderID)
	}
	for _, taint := range node.Spec.Taints {
		n.Taints = append(n.Taints, taint.Key)
	}
	return n
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func cargo(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return !static && !finished && (owner == nil || owner.Kind != "DaemonSet")
}

func (w *Watcher) podOf(pod *corev1.Pod, selectors map[string]labels.Selector) invariant.Pod {
	p := invariant.Pod{Name: keyOf(pod), Node: pod.Spec.NodeName}
	p.Ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	p.Unique = len(pod.OwnerReferences) == 0 && pod.Annotations["nodetide.dev/discard"] != "true"
	p.Protected = pod.Annotations["nodetide.dev/do-not-disrupt"] == "true"
	if pod.DeletionTimestamp != nil {
		p.StopBy = pod.DeletionTimestamp.Time
	}
	for key, selector := range selectors {
		if w.budgets[key].Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) {
			p.Budget = key
		}
	}
	return p
}
