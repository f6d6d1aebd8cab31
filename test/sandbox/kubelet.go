package sandbox

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// Annotations that set the pace of one pod. Each takes a duration, such as "5s", or Never.
const (
	// ReadyAfter is the time to become Ready. With Never the pod runs unready, even if it was Ready before.
	ReadyAfter = "sandbox.nodetide.test/ready-after"
	// StopAfter is the time from a pod's deletion to its removal.
	StopAfter = "sandbox.nodetide.test/stop-after"
	// CompleteAfter is the time for which the pod of a Job runs.
	CompleteAfter = "sandbox.nodetide.test/complete-after"

	Never = "never"
)

const (
	// stoppedLabel hides a Node from kwok, which then neither renews its Lease nor touches its pods.
	stoppedLabel       = "sandbox.nodetide.test/kubelet-stopped"
	notReadyAnnotation = "sandbox.nodetide.test/not-ready"
)

var pressures = []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure}

//go:embed stages.yaml.tmpl
var stagesTemplate string

func kwokStages(options Options) ([]byte, error) {
	stages, err := template.New("stages").Delims("[[", "]]").Parse(stagesTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = stages.Execute(&text, struct {
		Options
		ReadyAfter, StopAfter, CompleteAfter, Never, NotReady, Held string
		Pressures                                                   []corev1.NodeConditionType
	}{options, ReadyAfter, StopAfter, CompleteAfter, Never, notReadyAnnotation, heldLabel, pressures})
	return text.Bytes(), err
}

// StopKubelet ends a Node's heartbeats and leaves its pods as they are.
// The node controller marks it Unknown after Options.NodeGracePeriod.
func (s *Sandbox) StopKubelet(ctx context.Context, node string) error {
	return stopKubelet(ctx, s.component, node)
}

// SetNotReady has a running kubelet report Ready=False, and waits until it does.
func (s *Sandbox) SetNotReady(ctx context.Context, node string) error {
	if err := patchMetadata(ctx, s.component, node, `{"annotations":{%q:"true"}}`, notReadyAnnotation); err != nil {
		return err
	}
	return WaitFor(ctx, node+" to be NotReady", s.NodeIs(node, corev1.ConditionFalse))
}

// SetReady undoes SetNotReady and StopKubelet, and waits until the Node is Ready.
func (s *Sandbox) SetReady(ctx context.Context, node string) error {
	err := patchMetadata(ctx, s.component, node, `{"annotations":{%q:null},"labels":{%q:null}}`, notReadyAnnotation, stoppedLabel)
	if err != nil {
		return err
	}
	return WaitFor(ctx, node+" to be Ready", s.NodeIs(node, corev1.ConditionTrue))
}

func stopKubelet(ctx context.Context, client kubernetes.Interface, node string) error {
	return patchMetadata(ctx, client, node, `{"labels":{%q:"true"}}`, stoppedLabel)
}

func patchMetadata(ctx context.Context, client kubernetes.Interface, node, format string, args ...any) error {
	patch := `{"metadata":` + fmt.Sprintf(format, args...) + `}`
	if _, err := client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("patching Node %s: %w", node, err)
	}
	return nil
}
