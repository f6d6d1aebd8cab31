package hosts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// The hosts that Build starts. The API endpoint is at first the address of cp1.
var (
	Control = []Host{{"cp1", 11}, {"cp2", 12}, {"cp3", 13}}
	Workers = []Host{{"w1", 21}, {"w2", 22}}
	Plain   = []Host{{"lb1", 31}, {"lb2", 32}}
)

// Tools are the programs that Build needs, and Helm. Inside the Network they are on PATH.
var Tools = []tools.Tool{tools.Etcd, tools.Etcdctl, tools.Etcdutl, tools.APIServer, tools.ControllerManager, tools.Scheduler, tools.Kubectl, tools.Kubeadm, tools.Kubelet, tools.KubeProxy, tools.Helm}

// FirstRelease is the Kubernetes that Build installs, and that can be upgraded to tools.KubernetesVersion.
func FirstRelease() string { return cmp.Or(os.Getenv("TEST_HOSTS_FROM"), "1.34.0") }

// AdminConf is the administrator's kubeconfig on a control host.
const AdminConf = "/etc/kubernetes/admin.conf"

// Build fills an empty Network, from inside, with the cluster. It takes the paths of Tools.
func Build(ctx context.Context, programs []string) error {
	if err := prepare(ctx, programs); err != nil {
		return err
	}
	if err := each(slices.Concat(Control, Workers, Plain), func(h Host) error {
		if slices.Contains(Plain, h) {
			return h.Boot(ctx)
		}
		return h.BootNode(ctx, first().Images(slices.Contains(Control, h)))
	}); err != nil {
		return err
	}
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	if err := initialise(ctx, key); err != nil {
		return err
	}
	// etcd takes one new member at a time.
	var turn sync.Mutex
	if err := each(slices.Concat(Control[1:], Workers), func(h Host) error {
		if slices.Contains(Workers, h) {
			return h.join(ctx)
		}
		turn.Lock()
		defer turn.Unlock()
		return h.join(ctx, "--control-plane", "--certificate-key", key)
	}); err != nil {
		return err
	}
	return sandbox.WaitFor(ctx, "the cluster to be ready", Ready)
}

func prepare(ctx context.Context, programs []string) error {
	if err := inside(); err != nil {
		return err
	}
	err := errors.Join(os.CopyFS(stateFolder, scripts), os.Mkdir(stateFolder+"/bin", 0o755), makeKey(ctx, SSHKey))
	for _, path := range programs {
		err = errors.Join(err, os.Symlink(path, program(tools.Tool(filepath.Base(path)))))
	}
	return errors.Join(err, each(first().Images(true), func(image Image) error { return image.Pack(ctx) }))
}

func initialise(ctx context.Context, certificateKey string) error {
	host := Control[0]
	template, err := scripts.ReadFile("scripts/kubeadm.yaml")
	if err != nil {
		return err
	}
	values := map[string]string{"ADDRESS": host.Address(), "CERTIFICATE_KEY": certificateKey, "REGISTRY": Registry,
		"VERSION": "v" + FirstRelease(), "ETCD_VERSION": tools.EtcdVersion}
	if err := host.Write("/root/kubeadm.yaml", os.Expand(string(template), func(name string) string { return values[name] })); err != nil {
		return err
	}
	if err := host.kubeadm(ctx, "init", "--config", "/root/kubeadm.yaml", "--upload-certs"); err != nil {
		return err
	}
	return CopyKubeconfig(stateFolder + "/kubeconfig")
}

// CopyKubeconfig writes the administrator's kubeconfig, as it now stands on cp1, to a path.
func CopyKubeconfig(path string) error {
	text, err := os.ReadFile(Control[0].Path(AdminConf))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Config returns the administrator's access to the API server of cp1, wherever the endpoint is.
func Config() (*rest.Config, error) {
	if err := inside(); err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("https://"+Control[0].Address()+":6443", Control[0].Path(AdminConf))
	if err == nil {
		config.QPS = -1
	}
	return config, err
}

// Ready is the condition that every node runs a ready kube-proxy, and every control node its four static pods.
func Ready(ctx context.Context) error {
	const staticPods = 4
	config, err := Config()
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane"})
	if err != nil {
		return err
	}
	proxy, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if !NodeReady(&node) {
			return fmt.Errorf("node %s is not Ready", node.Name)
		}
	}
	ready := 0
	for _, pod := range pods.Items {
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Ready {
			ready++
		}
	}
	if wanted := len(Control) * staticPods; ready < wanted || int(proxy.Status.NumberReady) < len(nodes.Items) {
		return fmt.Errorf("%d of %d static pods are ready, and kube-proxy on %d of %d nodes", ready, wanted, proxy.Status.NumberReady, len(nodes.Items))
	}
	return nil
}

// NodeReady reports whether a Node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// each calls do for all items at once.
func each[T any](items []T, do func(T) error) error {
	failures := make([]error, len(items))
	var calls sync.WaitGroup
	for i, item := range items {
		calls.Go(func() { failures[i] = do(item) })
	}
	calls.Wait()
	return errors.Join(failures...)
}
