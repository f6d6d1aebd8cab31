package kube

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// boundedToleration returns the toleration that decides for a taint, if it has that key and a limit.
// One without a key is never a default, and could not be given a value for each taint.
func boundedToleration(pod *corev1.Pod, key string) *corev1.Toleration {
	all := pod.Spec.Tolerations
	for i := range all {
		if tolerates(all[i:i+1], world.Taint{Key: key, Effect: string(corev1.TaintEffectNoExecute)}) {
			if seconds := all[i].TolerationSeconds; all[i].Key == key && seconds != nil && *seconds <= math.MaxInt32 {
				return &all[i]
			}
			break
		}
	}
	return nil
}

func trimTolerations(pod *corev1.Pod) world.PodTolerations {
	notReady, unreachable := boundedToleration(pod, corev1.TaintNodeNotReady), boundedToleration(pod, corev1.TaintNodeUnreachable)
	if _, keep := pod.Annotations[world.KeepTolerations]; keep || notReady == nil || unreachable == nil {
		return world.PodTolerations{}
	}
	seconds := func(t *corev1.Toleration) int32 { return int32(min(max(*t.TolerationSeconds, 0), math.MaxInt32)) }
	return world.PodTolerations{Bounded: true, NotReady: seconds(notReady), Unreachable: seconds(unreachable)}
}

// tolerationsPatch is a JSON merge patch, which replaces the list whole and so must name the version that it was made from.
type tolerationsPatch struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"spec"`
}

func (c *Cluster) setPodTolerations(ctx context.Context, o op.SetPodTolerations) error {
	pods := c.api.CoreV1().Pods(o.Pod.Namespace)
	pod, err := pods.Get(ctx, o.Pod.Name, metav1.GetOptions{})
	if err != nil || string(pod.UID) != o.UID {
		return unwritten(ignoreGone(err))
	}
	before := trimTolerations(pod)
	if !before.Bounded {
		return op.Stale("pod %s now keeps its tolerations", o.Pod)
	}
	boundedToleration(pod, corev1.TaintNodeNotReady).TolerationSeconds = new(int64(o.To.NotReady))
	boundedToleration(pod, corev1.TaintNodeUnreachable).TolerationSeconds = new(int64(o.To.Unreachable))
	var patch tolerationsPatch
	patch.Metadata.ResourceVersion, patch.Spec.Tolerations = pod.ResourceVersion, pod.Spec.Tolerations
	body, err := json.Marshal(patch)
	if err != nil {
		return op.Reject(err)
	}
	pod, err = pods.Patch(ctx, o.Pod.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return classify(ignoreGone(err))
	}
	c.facts.wroteTolerations(trimPod(pod), before)
	return nil
}

// wroteTolerations shows our write at once, unless the watch has moved on from what it replaced.
func (f *facts) wroteTolerations(written *world.Pod, before world.PodTolerations) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pods := f.pods[written.Node]
	if at, found := slices.BinarySearchFunc(pods, written.PodRef, byPodName); found && pods[at].UID == written.UID && pods[at].Tolerations == before {
		pod := *pods[at]
		pod.Tolerations = written.Tolerations
		f.replacePod(&pod, at)
	}
}
