package sandbox

import (
	"context"
	"errors"
	"os"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/gkesim"
)

func (s *Sandbox) gkeEnv() []string { return gkesim.Env(s.gkeEndpoint, s.path(googleCredentialsFile)) }

func (s *Sandbox) writeGoogleCredentials() error {
	return os.WriteFile(s.path(googleCredentialsFile), gkesim.Credentials(s.gkeEndpoint), 0o600)
}

// AddPool adds a node pool to the simulator of GKE, and waits until its VMs are Ready Nodes.
func (s *Sandbox) AddPool(ctx context.Context, spec gkesim.PoolSpec) (nodes []string, err error) {
	nodes = s.GKE.AddPool(spec)
	for _, node := range nodes {
		if err := WaitFor(ctx, node+" to be Ready", s.NodeIs(node, corev1.ConditionTrue)); err != nil {
			return nodes, errors.Join(err, s.Err())
		}
	}
	return nodes, nil
}

// syncGKE does for each VM what sync does for an instance. One waits for the Node of its predecessor to go.
func (b *bridge) syncGKE(ctx context.Context, vms []gkesim.VM) {
	nodes := b.client.CoreV1().Nodes()
	for _, vm := range vms {
		var err error
		phase := b.phases[vm.Machine()]
		switch {
		case phase == unregistered && vm.Booted && vm.End == "":
			_, err = nodes.Create(ctx, nodeOfVM(vm), metav1.CreateOptions{})
		case phase == registered && vm.Status != gkesim.Running:
			err = stopKubelet(ctx, b.client, vm.Name)
		case phase == kubeletStopped && vm.Status == gkesim.Gone:
			err = nodes.Delete(ctx, vm.Name, metav1.DeleteOptions{})
		default:
			continue
		}
		if err == nil || apierrors.IsNotFound(err) {
			b.phases[vm.Machine()] = phase + 1
		}
	}
}

func nodeOfVM(vm gkesim.VM) *corev1.Node {
	machine := Machine{Name: vm.Name, ProviderID: vm.ProviderID(), Labels: vm.Labels, NeverReady: vm.Broken}
	for _, taint := range vm.Taints {
		machine.Taints = append(machine.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(gkesim.Effects[taint.Effect])})
	}
	node := machine.node()
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, gkesim.InstanceAnnotation, vm.Number())
	return node
}
