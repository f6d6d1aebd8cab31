package sandbox

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/test/awssim"
)

// heldLabel keeps kwok from starting a pod. A stage cannot see the pod's Node, so FailOn decides for it.
const heldLabel = "sandbox.nodetide.test/held"

// ImageLabel names the image of a Node that is no instance of the simulator's.
const ImageLabel = "sandbox.nodetide.test/image"

// FailOn makes the pods of a Deployment that is yet to be created run unready on the machines of one image, until ctx ends.
func (s *Sandbox) FailOn(ctx context.Context, deployment *appsv1.Deployment, image string) *appsv1.Deployment {
	deployment.Spec.Template.Labels[heldLabel] = "true"
	pods := s.component.CoreV1().Pods(deployment.Namespace)
	held := metav1.ListOptions{LabelSelector: heldLabel + ",app=" + deployment.Name, FieldSelector: "spec.nodeName!="}
	// Whatever fails is left to the next round.
	go repeat(ctx, func() {
		list, err := pods.List(ctx, held)
		if err != nil {
			return
		}
		for _, pod := range list.Items {
			_, _ = pods.Patch(ctx, pod.Name, types.MergePatchType, s.startPatch(ctx, &pod, image), metav1.PatchOptions{})
		}
	})
	return deployment
}

func (s *Sandbox) startPatch(ctx context.Context, pod *corev1.Pod, failsOn string) []byte {
	node, err := s.component.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return []byte("{}")
	}
	if node.Labels[ImageLabel] == failsOn || slices.ContainsFunc(s.AWS.Instances(), func(i awssim.Instance) bool { return NodeName(i) == pod.Spec.NodeName && i.Image == failsOn }) {
		return fmt.Appendf(nil, `{"metadata":{"labels":{%q:null},"annotations":{%q:%q}}}`, heldLabel, ReadyAfter, Never)
	}
	return fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, heldLabel)
}
