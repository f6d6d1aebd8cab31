package kube

import (
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const templateHash = appsv1.DefaultDeploymentUniqueLabelKey

// releaseOf returns what puts a pod back, if it is one that we released.
func releaseOf(pod *corev1.Pod) (release state.Release, released bool) {
	encoded, annotated := pod.Annotations[state.ReleaseAnnotation]
	if !annotated || metav1.GetControllerOfNoCopy(pod) != nil {
		return release, false
	}
	release, err := state.Decode[state.Release]([]byte(encoded))
	return release, err == nil
}

// releasePatch is a JSON merge patch, which replaces the owners whole and so must name the version that it was made from.
type releasePatch struct {
	Metadata struct {
		ResourceVersion string                  `json:"resourceVersion"`
		Labels          op.MapEdit              `json:"labels"`
		Annotations     op.MapEdit              `json:"annotations"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
}

// setReleased leaves the ReplicaSet as an owner that is not the controller. The pod is then still
// deleted with its Deployment, and Argo CD does not take it for an object to prune.
func (c *Cluster) setReleased(ctx context.Context, o op.SetReleased) error {
	pods := c.api.CoreV1().Pods(o.Pod.Namespace)
	pod, err := pods.Get(ctx, o.Pod.Name, metav1.GetOptions{})
	if err != nil || string(pod.UID) != o.UID {
		return unwritten(ignoreGone(err))
	}
	fact := trimPod(pod)
	if fact.Released == o.Released {
		c.facts.wroteRelease(fact)
		return nil
	}
	if fact.WorkloadRef().Kind != "Deployment" {
		return op.Stale("pod %s is no longer a Deployment's", o.Pod)
	}
	var patch releasePatch
	edit := &patch.Metadata
	edit.ResourceVersion, edit.OwnerReferences = pod.ResourceVersion, pod.OwnerReferences
	edit.Labels, edit.Annotations = op.MapEdit{templateHash: &fact.TemplateHash}, op.MapEdit{state.ReleaseAnnotation: nil}
	if o.Released {
		edit.Labels[templateHash] = nil
		edit.Annotations[state.ReleaseAnnotation] = new(string(state.Encode(state.Release{ReplicaSet: fact.Owner.Name, TemplateHash: fact.TemplateHash})))
	}
	for i, owner := range edit.OwnerReferences {
		if (world.Owner{Kind: owner.Kind, Name: owner.Name}) == fact.Owner {
			edit.OwnerReferences[i].Controller = new(!o.Released)
		}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return op.Reject(err)
	}
	pod, err = pods.Patch(ctx, o.Pod.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return classify(ignoreGone(err))
	}
	c.facts.wroteRelease(trimPod(pod))
	return nil
}

// wroteRelease shows our write at once, unless the watch has, whose labels may be newer.
func (f *facts) wroteRelease(written *world.Pod) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pods := f.pods[written.Node]
	if at, found := slices.BinarySearchFunc(pods, written.PodRef, byPodName); found && pods[at].UID == written.UID && pods[at].Released != written.Released {
		pod := *pods[at]
		pod.Released, pod.Labels = written.Released, written.Labels
		f.replacePod(&pod, at)
	}
}
