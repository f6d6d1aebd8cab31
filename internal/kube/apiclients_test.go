package kube

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/sandbox"
)

func environment(pairs ...string) (variables []corev1.EnvVar) {
	for pair := range slices.Chunk(pairs, 2) {
		variables = append(variables, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
	return variables
}

func (b bench) client(name string) world.APIClient {
	for _, client := range b.kubeadm().Clients {
		if client.Ref.Name == name {
			return client
		}
	}
	return world.APIClient{}
}

func (b bench) addClients() {
	old := environment("FIRST", "1", hostVariable, "old.example", portVariable, "6443", "LAST", "$(FIRST)")
	agent, operator := sandbox.DaemonSet(Namespace, "cilium"), sandbox.Deployment(Namespace, "cilium-operator", 1)
	agent.Labels = map[string]string{"app.kubernetes.io/managed-by": "Helm"}
	agent.Spec.Template.Spec.Containers[0].Env = old
	agent.Spec.Template.Spec.InitContainers = []corev1.Container{
		{Name: "mount", Image: "example.invalid/mount"},
		{Name: "config", Image: "example.invalid/config", Env: environment(hostVariable, "192.0.2.1")},
	}
	operator.Spec.Template.Spec.Containers[0].Env = old
	other, indirect := sandbox.Deployment("default", "other", 0), sandbox.Deployment("default", "indirect", 0)
	other.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "apps"}
	other.Spec.Template.Spec.Containers[0].Env = old
	indirect.Spec.Template.Spec.Containers[0].Env = environment(hostVariable, "$(NODE)")
	require.NoError(b, b.box.AddNode(b.Context(), sandbox.Machine{Name: "one"}))
	require.NoError(b, b.box.Create(b.Context(), indirect, other, sandbox.DaemonSet(Namespace, "kube-proxy"), agent, operator))
	b.store(Namespace, "kube-proxy", map[string]string{"kubeconfig.conf": joinKubeconfig, "config.conf": "mode: ipvs"})
	b.store(Namespace, "cilium-config", map[string]string{"k8s-api-server-urls": "https://old.example:6443 https://192.0.2.1:6443"})
	b.store("default", "kubernetes-services-endpoint", map[string]string{hostVariable: "old.example", portVariable: "6443"})
}

func (b bench) movesClients() {
	b.addClients()
	rolled := func() bool {
		clients := b.kubeadm().Clients
		return len(clients) >= 6 && !slices.ContainsFunc(clients, func(client world.APIClient) bool { return !client.Rolled })
	}
	b.until("the clients to run", rolled)
	workload := func(kind, namespace, name string) state.ObjectRef {
		return state.ObjectRef{APIVersion: "apps/v1", Kind: kind, Namespace: namespace, Name: name}
	}
	old := []world.Address{oldServer}
	require.Equal(b, []world.APIClient{
		{Ref: configMapRef("default", "kubernetes-services-endpoint"), Servers: old, Rolled: true},
		{Ref: configMapRef(Namespace, "cilium-config"), Kind: world.Cilium, Servers: []world.Address{oldServer, {Host: "192.0.2.1", Port: 6443}}, Rolled: true},
		{Ref: workload("DaemonSet", Namespace, "cilium"), Kind: world.Cilium, Servers: []world.Address{oldServer, {Host: "192.0.2.1", Port: 443}}, Helm: true, Rolled: true},
		{Ref: workload("DaemonSet", Namespace, "kube-proxy"), Kind: world.KubeProxy, Servers: old, Rolled: true},
		{Ref: workload("Deployment", "default", "other"), Servers: old, ManagedBy: "Flux", Rolled: true},
		{Ref: workload("Deployment", Namespace, "cilium-operator"), Kind: world.Cilium, Servers: old, Rolled: true},
	}, b.kubeadm().Clients)

	for _, name := range []string{"kube-proxy", "cilium", "cilium-operator", "cilium-config"} {
		client := b.client(name)
		b.do(op.PointClient{Ref: client.Ref, Kind: client.Kind, Server: newServer})
		assert.Equal(b, []world.Address{newServer}, b.client(name).Servers, name)
	}
	assert.Equal(b, op.Rejected, op.Classify(b.cluster.Do(b.Context(), op.PointClient{Ref: b.client("other").Ref, Server: newServer})))
	assert.Equal(b, map[string]string{
		"kubeconfig.conf": strings.Replace(joinKubeconfig, oldServer.String(), newServer.String(), 1), "config.conf": "mode: ipvs",
	}, b.stored(Namespace, "kube-proxy"))
	agent, err := b.box.Client.AppsV1().DaemonSets(Namespace).Get(b.Context(), "cilium", metav1.GetOptions{})
	require.NoError(b, err)
	pod := agent.Spec.Template.Spec
	assert.Equal(b, environment("FIRST", "1", hostVariable, "new.example", portVariable, "8443", "LAST", "$(FIRST)"), pod.Containers[0].Env)
	assert.Empty(b, pod.InitContainers[0].Env)
	assert.Equal(b, environment(hostVariable, "new.example", portVariable, "8443"), pod.InitContainers[1].Env)

	at := time.Now().UTC().Truncate(time.Second)
	b.do(op.Restart{Ref: b.client("kube-proxy").Ref, At: at})
	b.do(op.Restart{Ref: b.client("cilium-config").Ref, At: at})
	for _, name := range []string{"kube-proxy", "cilium", "cilium-operator", "cilium-config"} {
		assert.Equal(b, at, b.client(name).RestartedAt, name)
	}
	b.until("the clients to roll out", rolled)
	pods, err := b.box.Client.CoreV1().Pods(Namespace).List(b.Context(), metav1.ListOptions{})
	require.NoError(b, err)
	for _, pod := range pods.Items {
		assert.True(b, pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Annotations[restartAnnotation] != "", "pod %s is old", pod.Name)
	}
}

func TestRolledPassesOverNodesThatAreDown(t *testing.T) {
	f := newFacts()
	p := pointer{rollout: rollout{updated: true, unavailable: 1}}
	p.Ref = state.ObjectRef{Kind: "DaemonSet", Namespace: Namespace, Name: "cilium"}
	f.pods["one"] = []*world.Pod{{PodRef: world.PodRef{Namespace: Namespace}, Owner: world.Owner{Kind: "DaemonSet", Name: "cilium"}}}
	f.nodes["one"] = &world.Node{Ready: true}
	assert.False(t, f.rolled(p))
	f.nodes["one"] = &world.Node{}
	assert.True(t, f.rolled(p))
	p.rollout.updated = false
	assert.False(t, f.rolled(p))
}

func TestWatchDoesNotUndoOurWrite(t *testing.T) {
	at := func(version, server string) pointer {
		return configMapPointer(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "cluster-info", ResourceVersion: version},
			Data:       map[string]string{"kubeconfig": strings.Replace(joinKubeconfig, "old.example", server, 1)},
		})
	}
	facts := map[string]pointer{}
	assert.True(t, putPointer(facts, at("10", "new.example")))
	assert.False(t, putPointer(facts, at("9", "old.example")))
	assert.False(t, putPointer(facts, at("11", "new.example")), "nothing that planning sees has changed")
	assert.True(t, putPointer(facts, at("12", "old.example")))
}
