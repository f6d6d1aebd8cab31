package kube

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// criticalPriority is the value of system-cluster-critical, the lower of the two system classes.
const criticalPriority = 2_000_000_000

func trimNode(node *corev1.Node) *world.Node {
	trimmed := &world.Node{
		Name:          node.Name,
		UID:           string(node.UID),
		Version:       node.ResourceVersion,
		ProviderID:    node.Spec.ProviderID,
		CreatedAt:     node.CreationTimestamp.UTC(),
		Labels:        node.Labels,
		Annotations:   node.Annotations,
		Finalizers:    node.Finalizers,
		Cordoned:      node.Spec.Unschedulable,
		ReadySince:    node.CreationTimestamp.UTC(),
		NeverReported: true,
		Allocatable:   resourcesOf(node.Status.Allocatable),
		Mounts:        len(node.Status.VolumesInUse),
		Kubelet:       node.Status.NodeInfo.KubeletVersion,
		BootID:        node.Status.NodeInfo.BootID,
		System:        node.Status.NodeInfo.OSImage,
	}
	if node.DeletionTimestamp != nil {
		trimmed.DeletedAt = node.DeletionTimestamp.UTC()
	}
	for _, taint := range node.Spec.Taints {
		trimmed.Taints = append(trimmed.Taints, world.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
	for _, address := range node.Status.Addresses {
		trimmed.Addresses = append(trimmed.Addresses, address.Address)
		if address.Type == corev1.NodeInternalIP && trimmed.InternalIP == "" {
			trimmed.InternalIP = address.Address
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady {
			trimmed.Conditions = append(trimmed.Conditions, world.Condition{Type: string(condition.Type), Status: string(condition.Status), Since: condition.LastTransitionTime.UTC()})
			continue
		}
		trimmed.Ready = condition.Status == corev1.ConditionTrue
		trimmed.Unreachable = condition.Status == corev1.ConditionUnknown
		trimmed.NeverReported = condition.Reason == "NodeStatusNeverUpdated"
		if !condition.LastTransitionTime.IsZero() {
			trimmed.ReadySince = condition.LastTransitionTime.UTC()
		}
	}
	return trimmed
}

func trimPod(pod *corev1.Pod) *world.Pod {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	trimmed := &world.Pod{
		PodRef:        world.PodRef{Namespace: pod.Namespace, Name: pod.Name},
		UID:           string(pod.UID),
		Node:          pod.Spec.NodeName,
		Labels:        pod.Labels,
		CreatedAt:     pod.CreationTimestamp.UTC(),
		Tolerations:   trimTolerations(pod),
		Static:        static,
		TemplateHash:  pod.Labels[templateHash],
		Discard:       discards(pod),
		IgnoresCordon: tolerates(pod.Spec.Tolerations, world.Taint{Key: corev1.TaintNodeUnschedulable, Effect: string(corev1.TaintEffectNoSchedule)}),
		Critical:      pod.Spec.Priority != nil && *pod.Spec.Priority >= criticalPriority,
		Pending:       pod.Status.Phase == corev1.PodPending,
		Finished:      pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			trimmed.Ready, trimmed.ReadyChanged = condition.Status == corev1.ConditionTrue, condition.LastTransitionTime.Unix()
		}
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		trimmed.Owner, trimmed.Operated = world.Owner{Kind: owner.Kind, Name: owner.Name}, custom(*owner)
		trimmed.Agent = agent(pod, *owner)
	}
	if release, released := releaseOf(pod); released {
		trimmed.Released, trimmed.Owner, trimmed.TemplateHash = true, world.Owner{Kind: "ReplicaSet", Name: release.ReplicaSet}, release.TemplateHash
	}
	if pod.DeletionTimestamp != nil {
		trimmed.DeleteBy = pod.DeletionTimestamp.UTC()
	}
	trimmed.DoNotDisrupt, trimmed.DoNotDisruptUntil = protection(pod)
	return trimmed
}

// custom reports whether an owner is a custom resource, whose API groups alone have a dot among those of controllers.
func custom(owner metav1.OwnerReference) bool { return strings.Contains(owner.APIVersion, ".") }

// agent reports whether a pod is marked as a daemon pod for cluster-autoscaler, or has a controller like a DaemonSet.
func agent(pod *corev1.Pod, owner metav1.OwnerReference) bool {
	if annotatedTrue(pod.Annotations, "cluster-autoscaler.kubernetes.io/daemonset-pod") {
		return true
	}
	return owner.Kind == "Node" || (custom(owner) && strings.Contains(owner.Kind, "Daemon"))
}

// protection returns the annotation that asks for a pod to be left running, and when that lapses.
func protection(pod *corev1.Pod) (annotation string, until time.Time) {
	if value := strings.ToLower(pod.Annotations[safeToEvict]); value == "false" || value == "on-completion" {
		return safeToEvict + "=" + value, time.Time{}
	}
	for _, key := range []string{"nodetide.dev/do-not-disrupt", "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"} {
		value, present := pod.Annotations[key]
		if !present || strings.EqualFold(value, "false") {
			continue
		}
		// Whoever wrote something that we cannot read still meant to protect the pod.
		var span spec.Duration
		if span.UnmarshalText([]byte(value)) != nil {
			return key + "=" + value, time.Time{}
		}
		started := pod.CreationTimestamp
		if pod.Status.StartTime != nil {
			started = *pod.Status.StartTime
		}
		if lapses := started.UTC().Add(span.Std()); lapses.After(until) {
			annotation, until = key+"="+value, lapses
		}
	}
	return annotation, until
}

func tolerates(tolerations []corev1.Toleration, taint world.Taint) bool {
	native := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)}
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return t.ToleratesTaint(klog.Logger{}, &native, false)
	})
}

// versionedPDB is a PodDisruptionBudget with the version of its status.
type versionedPDB struct {
	world.PDB
	version string
}

func trimPDB(pdb *policyv1.PodDisruptionBudget) *versionedPDB {
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	if err != nil {
		// The Eviction API passes over such a budget too.
		selector = labels.Nothing()
	}
	policy := pdb.Spec.UnhealthyPodEvictionPolicy
	return &versionedPDB{version: pdb.ResourceVersion, PDB: world.PDB{
		Namespace:            pdb.Namespace,
		Name:                 pdb.Name,
		Selects:              func(set map[string]string) bool { return selector.Matches(labels.Set(set)) },
		Current:              pdb.Status.ObservedGeneration >= pdb.Generation,
		Allowed:              int(pdb.Status.DisruptionsAllowed),
		Healthy:              int(pdb.Status.CurrentHealthy),
		Needed:               int(pdb.Status.DesiredHealthy),
		Expected:             int(pdb.Status.ExpectedPods),
		AlwaysEvictUnhealthy: policy != nil && *policy == policyv1.AlwaysAllow,
		Operated:             slices.ContainsFunc(pdb.OwnerReferences, custom),
	}}
}

func trimDaemonSet(set *appsv1.DaemonSet) *world.DaemonSet {
	return new(placementOf(&set.Spec.Template.Spec))
}

func placementOf(template *corev1.PodSpec) world.Placement {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *template})
	tolerations := template.Tolerations
	return world.Placement{
		RunsOn: func(node *world.Node) bool {
			// An affinity that does not parse matches no node in the scheduler either.
			matches, _ := affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
			return matches
		},
		Tolerates: func(taint world.Taint) bool { return tolerates(tolerations, taint) },
	}
}

type attachment struct{ node, volume string }

func trimAttachment(a *storagev1.VolumeAttachment) *attachment {
	trimmed := &attachment{node: a.Spec.NodeName, volume: a.Name}
	if name := a.Spec.Source.PersistentVolumeName; name != nil {
		trimmed.volume = *name
	}
	return trimmed
}
