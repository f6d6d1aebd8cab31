package sandbox

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/nodetide/nodetide/test/awssim"
)

// phase is what has been done for an instance. It only advances, so a deleted Node is never registered again.
type phase int

const (
	unregistered phase = iota
	registered
	kubeletStopped
	nodeDeleted
)

// bridge does what each instance's kubelet, and the cloud controller manager, would do to its Node.
type bridge struct {
	client    kubernetes.Interface
	keepNodes bool
	phases    map[string]phase // by instance ID
	refusal   atomic.Pointer[error]
}

// sync leaves whatever fails to its next call, as the API server may be restarting.
func (b *bridge) sync(ctx context.Context, instances []awssim.Instance) {
	for _, instance := range instances {
		next, err := b.advance(ctx, instance)
		switch {
		case err == nil, apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
			b.phases[instance.ID] = next
		case apierrors.IsInvalid(err):
			b.refusal.Store(new(fmt.Errorf("registering instance %s: %w", instance.ID, err)))
		}
	}
}

func (b *bridge) advance(ctx context.Context, instance awssim.Instance) (phase, error) {
	nodes, running := b.client.CoreV1().Nodes(), instance.State == awssim.Running
	switch current := b.phases[instance.ID]; {
	case current == unregistered && running && instance.Booted && instance.Behaviour != awssim.ImageNeverRegisters:
		_, err := nodes.Create(ctx, machineOf(instance).node(), metav1.CreateOptions{})
		return registered, err
	case current == registered && !running:
		return kubeletStopped, stopKubelet(ctx, b.client, NodeName(instance))
	case current == kubeletStopped && instance.State == awssim.Terminated && !b.keepNodes:
		return nodeDeleted, nodes.Delete(ctx, NodeName(instance), metav1.DeleteOptions{})
	default:
		return current, nil
	}
}

func (b *bridge) failure() error {
	if err := b.refusal.Load(); err != nil {
		return *err
	}
	return nil
}

func machineOf(instance awssim.Instance) Machine {
	cores := coresOf(instance.Type)
	machine := Machine{
		Name: NodeName(instance), ProviderID: instance.ProviderID(), Address: instance.PrivateIP, Labels: instance.Labels,
		CPU: strconv.Itoa(cores), Memory: strconv.Itoa(4*cores) + "Gi",
		NeverReady: instance.Behaviour == awssim.ImageNeverReady, Kubelet: instance.Kubelet,
	}
	for _, taint := range instance.Taints {
		machine.Taints = append(machine.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	return machine
}

// coresOf sizes every family as a general-purpose one: 2 cores up to large, and 4 for each xlarge.
func coresOf(instanceType string) int {
	_, size, _ := strings.Cut(instanceType, ".")
	multiple, isXLarge := strings.CutSuffix(size, "xlarge")
	if !isXLarge {
		return 2
	}
	times, _ := strconv.Atoi(multiple)
	return 4 * max(1, times)
}
