//go:build hosts

package hosts_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/sandbox"
)

// witness watches until the returned function is called. That requires that no request to the published
// endpoint has failed, that no Node has stopped being Ready, and that every container but those of r.restarting still runs.
func (r *rig) witness() (verdict func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var watching sync.WaitGroup
	stop := func() { cancel(); watching.Wait() }
	r.t.Cleanup(stop)
	client, endpoint, before := r.freshConnections(), r.published(), r.containers()
	requests := 0
	watching.Go(func() { requests = r.follow(ctx, client, endpoint) })
	watching.Go(func() { r.watchNodes(ctx) })
	return func() {
		assert.Subset(r.t, r.containers(), before, "the containers that ran before")
		stop()
		assert.Positive(r.t, requests)
		r.t.Logf("%d requests followed the endpoint", requests)
	}
}

// freshConnections returns a client that verifies the certificate for every request, and repeats none.
func (r *rig) freshConnections() *http.Client {
	secure, err := rest.TLSConfigFor(r.config)
	require.NoError(r.t, err)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}, Timeout: time.Minute}
}

var endpointField = regexp.MustCompile(`controlPlaneEndpoint: \W*([\w.:-]+)`)

func (r *rig) published() string {
	r.t.Helper()
	match := endpointField.FindStringSubmatch(r.configMap(metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration"))
	require.NotNil(r.t, match)
	return match[1]
}

// follow keeps asking the endpoint where the endpoint is.
func (r *rig) follow(ctx context.Context, client *http.Client, endpoint string) (requests int) {
	for ; requests == 0 || ctx.Err() == nil; requests++ {
		next, err := askEndpoint(client, endpoint)
		if assert.NoError(r.t, err, "a request at %s", time.Now().Format(time.TimeOnly)) {
			endpoint = next
		}
		time.Sleep(100 * time.Millisecond)
	}
	return requests
}

func askEndpoint(client *http.Client, endpoint string) (string, error) {
	response, err := client.Get("https://" + endpoint + "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	match := endpointField.FindSubmatch(body)
	if match == nil {
		return "", fmt.Errorf("%s answered %s: %s", endpoint, response.Status, body)
	}
	return string(match[1]), nil
}

func (r *rig) watchNodes(ctx context.Context) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(r.client.CoreV1().RESTClient(), "nodes", "", fields.Everything()),
		ObjectType:    &corev1.Node{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
			if node := after.(*corev1.Node); hosts.NodeReady(before.(*corev1.Node)) && !hosts.NodeReady(node) && node.Name != r.silenced {
				r.t.Errorf("node %s turned NotReady at %s", node.Name, time.Now().Format(time.TimeOnly))
			}
		}},
	})
	informer.RunWithContext(ctx)
}

// hearWorkers requires that no worker falls silent, until the returned function has seen each renew its Lease once more.
func (r *rig) hearWorkers() (verdict func()) {
	client, err := kubernetes.NewForConfigAndClient(&rest.Config{Host: "https://" + r.published(), QPS: -1}, r.freshConnections())
	require.NoError(r.t, err)
	var ended atomic.Pointer[time.Time]
	var hearing sync.WaitGroup
	r.t.Cleanup(hearing.Wait)
	for _, worker := range r.workers() {
		hearing.Go(func() {
			for ctx := r.t.Context(); ctx.Err() == nil; time.Sleep(2 * time.Second) {
				renewed, err := lastHeard(ctx, client, worker.Name)
				if end := ended.Load(); !assert.NoError(r.t, err, "at %s", time.Now().Format(time.TimeOnly)) || (end != nil && renewed.After(*end)) {
					return
				}
			}
		})
	}
	return func() {
		ended.Store(new(time.Now()))
		hearing.Wait()
	}
}

// lastHeard judges the Lease too, since a lapse shows on the Node only if the controller manager happens to lead elsewhere.
// It leaves a failed request to the probe.
func lastHeard(ctx context.Context, client kubernetes.Interface, name string) (time.Time, error) {
	asked := time.Now()
	lease, leaseErr := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
	node, nodeErr := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	unknown := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	}
	switch {
	case leaseErr != nil || nodeErr != nil:
		return time.Time{}, nil
	case asked.Sub(lease.Spec.RenewTime.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second:
		return time.Time{}, fmt.Errorf("the Lease of %s has lapsed", name)
	case slices.ContainsFunc(node.Status.Conditions, unknown):
		return time.Time{}, fmt.Errorf("the controller manager takes %s for silent", name)
	}
	return lease.Spec.RenewTime.Time, nil
}

// containers asks each node's runtime, since a kubelet that is cut off would report nothing.
func (r *rig) containers() (running []string) {
	r.t.Helper()
	for _, node := range r.nodes() {
		tasks := r.on(node, "ctr", "--namespace", "k8s.io", "tasks", "list", "--quiet")
		excused := r.on(node, "ctr", "--namespace", "k8s.io", "containers", "list", "--quiet", `labels."io.kubernetes.pod.name"~="^(`+r.restarting+`)-"`)
		for id := range strings.FieldsSeq(tasks) {
			if !strings.Contains(excused, id) {
				running = append(running, node.Name+"/"+id)
			}
		}
	}
	const tasksOfAPod = 2
	podsOfAControlNode := 4 - strings.Count(r.restarting, "|")
	assert.GreaterOrEqual(r.t, len(running), tasksOfAPod*(podsOfAControlNode*len(hosts.Control)+len(r.workers())))
	return running
}

// openShop runs a workload on every worker.
func (r *rig) openShop() {
	shop := sandbox.DaemonSet(metav1.NamespaceDefault, "shop")
	shop.Spec.Template.Spec.Containers[0].Image, shop.Spec.Template.Spec.Tolerations = hosts.Busybox, nil
	if _, err := r.client.AppsV1().DaemonSets(shop.Namespace).Create(r.t.Context(), shop, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		require.NoError(r.t, err)
	}
	r.awaitShop()
}

func (r *rig) awaitShop() {
	r.await("the shop to run on every worker", func(ctx context.Context) error {
		shop, err := r.client.AppsV1().DaemonSets(metav1.NamespaceDefault).Get(ctx, "shop", metav1.GetOptions{})
		if err == nil && int(shop.Status.NumberReady) != len(r.workers()) {
			err = fmt.Errorf("its status is %+v", shop.Status)
		}
		return err
	})
}
