//go:build hosts

package hosts_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/sandbox"
)

const webRole = "{name: web, port: 8080, targetPort: 30080, nodeGroups: [workers]}"

// maintenanceChapters need the endpoint on the balancer. They have no witness, since every container ends.
func maintenanceChapters(r *rig) {
	if !r.t.Run("maintenance", func(t *testing.T) {
		part := *r
		part.t = t
		patchEveryNode(&part)
	}) {
		r.t.FailNow()
	}
}

func patch(revision, verify string) string {
	return manifest("Maintenance", "patch", "when: {revision: '"+revision+"'}", "reboot: true", "soak: 3s", "timeout: 5m",
		"prepare: echo "+revision+" >/var/tmp/download", `run: cat /var/tmp/download >>/etc/patches`, "verify: "+verify)
}

func patchEveryNode(r *rig) {
	front := balancer(firstName, apiRole, sshRole, webRole)
	closeWeb := r.openWeb()
	r.commit(front)
	r.settle()
	boots, containers := r.bootIDs(), r.containers()
	verdict := r.probe()

	r.commit(front, patch("1", "echo no such driver; test -e /etc/driver"))
	assert.Contains(r.t, r.change(r.plan(), "node").Fields, report.Field{Name: "patch.run", After: "cat /var/tmp/download >>/etc/patches"})
	assert.NoFileExists(r.t, worker(1).Path("/var/tmp/download"), "plan runs no script")
	r.killWhen("the canary was told to reboot", func() bool { _, err := os.Stat(worker(1).Path("/run/rebooting")); return err == nil })
	left := r.finish(r.startApply(), blocked)
	assert.Contains(r.t, left.Group("workers").Maintenance.Failure, "script patch.verify ended with status 1")
	assert.NotContains(r.t, fmt.Sprint(left.Changes[0].Outcome, left.Groups), "no such driver")
	output, err := r.client.CoreV1().Secrets(metav1.NamespaceSystem).Get(r.t.Context(), "nodetide-output", metav1.GetOptions{})
	require.NoError(r.t, err)
	assert.Contains(r.t, string(output.Data["v1"]), "no such driver")
	canaryBoot := r.bootIDs()["w1"]
	for name, boot := range r.bootIDs() {
		node, err := r.client.CoreV1().Nodes().Get(r.t.Context(), name, metav1.GetOptions{})
		require.NoError(r.t, err)
		assert.Equal(r.t, name == "w1", boot != boots[name], "whether %s has rebooted", name)
		assert.Equal(r.t, name == "w1", node.Spec.Unschedulable, "whether %s is cordoned", name)
	}

	r.commit(front, patch("1", "grep -qx 1 /etc/patches"))
	r.settle()
	verdict()
	r.await("the cluster to be whole", hosts.Ready)
	now := r.bootIDs()
	assert.Equal(r.t, canaryBoot, now["w1"], "the canary reboots once")
	for _, node := range r.nodes() {
		assert.NotEqual(r.t, boots[node.Name], now[node.Name], node.Name)
		assert.Equal(r.t, "1\n", r.read(node.Path("/etc/patches")), node.Name)
	}
	for _, container := range r.containers() {
		assert.NotContains(r.t, containers, container)
	}

	closeWeb()
	r.commit(balancer(firstName, apiRole, sshRole))
	rebootByHand(r)
	retireByHand(r)
	r.awaitShop()
}

func rebootByHand(r *rig) {
	want, asked := r.bootIDs(), time.Now()
	require.Zero(r.t, r.start("reboot", "w2").wait())
	r.settle()
	proxies, err := r.client.CoreV1().Pods(metav1.NamespaceSystem).List(r.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=w2", LabelSelector: "k8s-app=kube-proxy"})
	require.NoError(r.t, err)
	running := proxies.Items[0].Status.ContainerStatuses[0].State.Running
	assert.True(r.t, running != nil && running.StartedAt.After(asked), "kube-proxy runs again before the node is opened: %v", running)
	boots := r.bootIDs()
	assert.NotEqual(r.t, want["w2"], boots["w2"])
	want["w2"] = boots["w2"]
	assert.Equal(r.t, want, boots, "no other node reboots")
}

func retireByHand(r *rig) {
	require.Zero(r.t, r.start("retire", "w2").wait())
	assert.Contains(r.t, r.change(r.finish(r.startApply(), awaitsAClock), "node").Outcome.Detail, "it is drained")
	assert.Contains(r.t, r.kubectl("uncordon", "w2"), "node/w2 uncordoned")
	r.settle()
}

func (r *rig) bootIDs() map[string]string {
	boots := map[string]string{}
	for _, node := range r.nodes() {
		boots[node.Name] = r.on(node, "cat", "/proc/sys/kernel/random/boot_id")
	}
	return boots
}

// openWeb runs two replicas behind a node port. Like any server that loses no request, each outlives its place in the Service.
func (r *rig) openWeb() (closeWeb func()) {
	web := sandbox.Deployment(metav1.NamespaceDefault, "web", 2)
	main := &web.Spec.Template.Spec.Containers[0]
	main.Image, main.Command = hosts.Busybox, []string{"busybox", "sh", "-c", "echo open >/index.html && exec busybox httpd -f -p 80 -h /"}
	main.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
	web.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(10))
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, Selector: web.Spec.Template.Labels, Ports: []corev1.ServicePort{{Port: 80, NodePort: 30080}},
	}}
	deployments, services := r.client.AppsV1().Deployments(web.Namespace), r.client.CoreV1().Services(web.Namespace)
	_, err := deployments.Create(r.t.Context(), web, metav1.CreateOptions{})
	require.NoError(r.t, err)
	_, err = services.Create(r.t.Context(), service, metav1.CreateOptions{})
	require.NoError(r.t, err)
	r.await("the web pods", func(ctx context.Context) error {
		seen, err := deployments.Get(ctx, web.Name, metav1.GetOptions{})
		if err == nil && seen.Status.ReadyReplicas < 2 {
			err = fmt.Errorf("its status is %+v", seen.Status)
		}
		return err
	})
	return func() {
		require.NoError(r.t, deployments.Delete(r.t.Context(), web.Name, metav1.DeleteOptions{}))
		require.NoError(r.t, services.Delete(r.t.Context(), service.Name, metav1.DeleteOptions{}))
		r.await("the web pods to go", func(ctx context.Context) error {
			pods, err := r.client.CoreV1().Pods(web.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(web.Spec.Selector)})
			if err == nil && len(pods.Items) > 0 {
				err = fmt.Errorf("%d are left", len(pods.Items))
			}
			return err
		})
	}
}

// probe asks the API and the application through the balancer, ten times a second each, until the returned function is called.
func (r *rig) probe() (verdict func()) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
	ask := func(context.Context) error {
		response, err := client.Get("http://" + lb1.Address() + ":8080/")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && !strings.HasPrefix(string(body), "open") {
			err = fmt.Errorf("it answered %s: %s", response.Status, body)
		}
		return err
	}
	r.await("the application to answer", ask)
	ctx, cancel := context.WithCancel(r.t.Context())
	var probes sync.WaitGroup
	stop := func() { cancel(); probes.Wait() }
	r.t.Cleanup(stop)
	var ofAPI, ofWeb int
	secure, endpoint := r.freshConnections(), r.published()
	probes.Go(func() { ofAPI = r.follow(ctx, secure, endpoint) })
	probes.Go(func() {
		for ; ctx.Err() == nil; ofWeb++ {
			if err := ask(ctx); err != nil {
				assert.NoError(r.t, err, "a request to the application at %s; nginx last said:\n%s", time.Now().Format(time.TimeOnly), lb1.Log("nginx/error.log", 3))
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	return func() {
		stop()
		r.t.Logf("%d requests went to the API, and %d to the application", ofAPI, ofWeb)
	}
}
