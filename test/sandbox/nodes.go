package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/tools"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// A Machine is what a kubelet knows when it registers. Only Name is required.
type Machine struct {
	Name         string
	ProviderID   string
	Address      string
	Labels       map[string]string
	Taints       []corev1.Taint
	CPU, Memory  string // quantities; 4 and 16Gi by default
	ControlPlane bool   // adds kubeadm's label and taint
	Kubelet      string // a minor version; the control plane's by default
	NeverReady   bool
}

// Register creates the Node of a machine that the simulator knows nothing of.
func (s *Sandbox) Register(ctx context.Context, machine Machine) error {
	if _, err := s.component.CoreV1().Nodes().Create(ctx, machine.node(), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("registering Node %s: %w", machine.Name, err)
	}
	return nil
}

// AddNode registers a machine and, unless it never will be, waits until it is Ready.
func (s *Sandbox) AddNode(ctx context.Context, machine Machine) error {
	if err := s.Register(ctx, machine); err != nil || machine.NeverReady {
		return err
	}
	return WaitFor(ctx, machine.Name+" to be Ready", s.NodeIs(machine.Name, corev1.ConditionTrue))
}

func (m Machine) node() *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.Name, Labels: map[string]string{
			corev1.LabelHostname: m.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Spec:   corev1.NodeSpec{ProviderID: m.ProviderID, Taints: slices.Clone(m.Taints)},
		Status: m.firstStatus(),
	}
	maps.Copy(node.Labels, m.Labels)
	if m.ControlPlane {
		node.Labels[controlPlaneRole] = ""
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule})
	}
	if m.NeverReady {
		node.Annotations = map[string]string{notReadyAnnotation: "true"}
	}
	return node
}

func (m Machine) firstStatus() corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cmp.Or(m.CPU, "4")),
		corev1.ResourceMemory: resource.MustParse(cmp.Or(m.Memory, "16Gi")),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	now := metav1.Now()
	status := corev1.NodeStatus{
		Capacity: capacity, Allocatable: capacity,
		Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: m.Name}},
		NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: "v" + tools.ControlPlaneVersion(), OperatingSystem: "linux", Architecture: "amd64"},
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastHeartbeatTime: now, LastTransitionTime: now,
			Reason: "KubeletNotReady", Message: "container runtime network not ready",
		}},
	}
	if m.Kubelet != "" {
		status.NodeInfo.KubeletVersion = "v" + m.Kubelet + ".0"
	}
	if m.Address != "" {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: m.Address})
	}
	return status
}

// NodeIs holds when the Node's Ready condition has this status. For True, the node controller must also
// have lifted its taints.
func (s *Sandbox) NodeIs(name string, status corev1.ConditionStatus) Condition {
	return func(ctx context.Context) error {
		node, err := s.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return checkReadiness(node, status)
	}
}

// NodesReady holds when exactly count Nodes match the label selector, which may be empty, and all are Ready.
func (s *Sandbox) NodesReady(selector string, count int) Condition {
	return func(ctx context.Context) error {
		nodes, err := s.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		var unready []string
		for _, node := range nodes.Items {
			if checkReadiness(&node, corev1.ConditionTrue) != nil {
				unready = append(unready, node.Name)
			}
		}
		if len(nodes.Items) != count || len(unready) > 0 {
			return fmt.Errorf("%d Nodes where %d are wanted; not Ready: %v", len(nodes.Items), count, unready)
		}
		return nil
	}
}

func checkReadiness(node *corev1.Node, want corev1.ConditionStatus) error {
	if got := readiness(node); got != want {
		return fmt.Errorf("%s has Ready=%s", node.Name, got)
	}
	for _, taint := range node.Spec.Taints {
		if want == corev1.ConditionTrue && (taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable) {
			return fmt.Errorf("%s is Ready, but still has the taint %s", node.Name, taint.ToString())
		}
	}
	return nil
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}
