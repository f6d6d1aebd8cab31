package kube

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/sandbox"
)

var (
	oldServer = world.Address{Host: "old.example", Port: 6443}
	newServer = world.Address{Host: "new.example", Port: 8443}
)

const joinKubeconfig = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Q0EK
    server: https://old.example:6443
  name: ""
contexts: null
current-context: ""
kind: Config
users: null
`

// bench is a watched sandbox.
type bench struct {
	*testing.T
	box     *sandbox.Sandbox
	cluster *Cluster
}

func TestKubeadm(t *testing.T) {
	box := sandbox.New(t, sandbox.Options{NodeGracePeriod: time.Minute, PodReadyDelay: time.Millisecond, PodStopDelay: time.Millisecond})
	client, err := Connect(t.Context(), Options{Kubeconfig: box.Kubeconfig})
	require.NoError(t, err)
	cluster, err := client.Watch(t.Context(), func() {})
	require.NoError(t, err)
	require.True(t, cluster.Facts().Extras.Kubeadm.Read.Unknown())
	cluster.Follow(t.Context(), world.ClusterQuery{Kubeadm: true})
	require.Equal(t, world.NotThere(), cluster.Facts().Extras.Kubeadm.Read)

	t.Run("configuration", func(t *testing.T) { bench{t, box, cluster}.editsConfiguration() })
	t.Run("timings", func(t *testing.T) { bench{t, box, cluster}.editsTimings() })
	t.Run("discovery", func(t *testing.T) { bench{t, box, cluster}.signsDiscovery() })
	t.Run("clients", func(t *testing.T) { bench{t, box, cluster}.movesClients() })
	t.Run("lease", func(t *testing.T) { bench{t, box, cluster}.givesUpTheLease() })
	t.Run("reconnect", func(t *testing.T) { bench{T: t, box: box}.reconnects() })
}

func (b bench) kubeadm() world.Kubeadm { return b.cluster.Facts().Extras.Kubeadm }

// do repeats an op that meets a controller's write, as the executor would.
func (b bench) do(o op.ClusterOp) {
	b.Helper()
	var err error
	b.until(o.String(), func() bool {
		err = b.cluster.Do(b.Context(), o)
		return op.Classify(err) != op.Outdated
	})
	require.NoError(b, err)
}

func (b bench) until(what string, holds func() bool) {
	b.Helper()
	require.NoError(b, sandbox.WaitFor(b.Context(), what, func(context.Context) error {
		if holds() {
			return nil
		}
		return fmt.Errorf("%+v", b.kubeadm())
	}))
}

func (b bench) store(namespace, name string, data map[string]string) {
	b.Helper()
	configMaps, object := b.box.Client.CoreV1().ConfigMaps(namespace), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
	_, err := configMaps.Update(b.Context(), object, metav1.UpdateOptions{})
	if gone(err) {
		_, err = configMaps.Create(b.Context(), object, metav1.CreateOptions{})
	}
	require.NoError(b, err)
}

func (b bench) stored(namespace, name string) map[string]string {
	b.Helper()
	object, err := b.box.Client.CoreV1().ConfigMaps(namespace).Get(b.Context(), name, metav1.GetOptions{})
	require.NoError(b, err)
	return object.Data
}

func (b bench) editsConfiguration() {
	configure := func(text string) {
		b.store(Namespace, "kubeadm-config", map[string]string{"ClusterConfiguration": text, "other": "kept"})
	}
	configure("apiServer: [")
	b.until("the fault", func() bool { return strings.Contains(b.kubeadm().Read.Problem, "kubeadm-config") })
	for _, text := range []string{"apiVersion: kubeadm.k8s.io/v2\n", "apiVersion: kubeadm.k8s.io/v1beta4\na: &x {}\napiServer: *x\n"} {
		configure(text)
		assert.Equal(b, op.Rejected, op.Classify(b.cluster.Do(b.Context(), op.SetCertSANs{Add: []string{"a"}})))
		assert.Equal(b, text, b.stored(Namespace, "kubeadm-config")["ClusterConfiguration"])
	}

	for _, c := range []struct {
		before, after string
		endpoint      world.Address
		names         []string
	}{
		{
			before: "apiServer: {}\napiVersion: kubeadm.k8s.io/v1beta3\netcd:\n  local:\n    extraArgs:\n      strict: \"on\"\n",
			after: "apiServer:\n  certSANs:\n  - new.example\n  - \"on\"\napiVersion: kubeadm.k8s.io/v1beta3\netcd:\n  local:\n    extraArgs:\n      strict: \"on\"\n" +
				"controlPlaneEndpoint: new.example:8443\n",
			names: []string{"new.example", "on"},
		},
		{
			before: "apiServer:\n  certSANs:\n  - Gone.example\n  - NEW.example # ours\n  extraArgs:\n  - name: v\n    value: \"2\"\n" +
				"apiVersion: kubeadm.k8s.io/v1beta4\ncontrolPlaneEndpoint: Old.example\nfuture: 010\n",
			after: "apiServer:\n  certSANs:\n  - NEW.example # ours\n  - \"on\"\n  extraArgs:\n  - name: v\n    value: \"2\"\n" +
				"apiVersion: kubeadm.k8s.io/v1beta4\ncontrolPlaneEndpoint: new.example:8443\nfuture: 010\n",
			endpoint: oldServer, names: []string{"new.example", "on"},
		},
	} {
		configure(c.before)
		b.do(op.SetCertSANs{Add: []string{"new.example", "on"}, Remove: []string{"gone.example"}})
		assert.Equal(b, c.names, b.kubeadm().CertSANs)
		assert.Equal(b, c.endpoint, b.kubeadm().Endpoint)
		b.do(op.SetEndpoint{Server: newServer})
		assert.Equal(b, newServer, b.kubeadm().Endpoint)
		assert.Equal(b, map[string]string{"ClusterConfiguration": c.after, "other": "kept"}, b.stored(Namespace, "kubeadm-config"))
	}
}

// verifies checks a detached signature as a joining node does.
func verifies(data map[string]string, id, secret string) bool {
	header, signature, _ := strings.Cut(data["jws-kubeconfig-"+id], "..")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(data["kubeconfig"]))))
	got, _ := base64.RawURLEncoding.DecodeString(signature)
	return bytes.Equal(got, mac.Sum(nil))
}

func (b bench) signsDiscovery() {
	const id, secret = "abcdef", "0123456789abcdef"
	b.store("kube-public", "cluster-info", map[string]string{"kubeconfig": joinKubeconfig})
	b.do(op.SetDiscovery{Server: world.Address{Host: "2001:db8::1", Port: 443}})
	assert.Equal(b, world.Address{Host: "2001:db8::1", Port: 443}, b.kubeadm().Discovery)
	assert.True(b, b.kubeadm().Signed, "with no token there is nothing to wait for")

	_, err := b.box.Client.CoreV1().Secrets(Namespace).Create(b.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id}, Type: corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": id, "token-secret": secret, "usage-bootstrap-signing": "true"},
	}, metav1.CreateOptions{})
	require.NoError(b, err)
	b.until("the first signature", func() bool { return verifies(b.stored("kube-public", "cluster-info"), id, secret) })

	history, err := b.box.Client.CoreV1().ConfigMaps("kube-public").Watch(b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=cluster-info"})
	require.NoError(b, err)
	defer history.Stop()
	<-history.ResultChan()
	b.do(op.SetDiscovery{Server: newServer})
	assert.Equal(b, newServer, b.kubeadm().Discovery)
	b.until("the new signature", func() bool { return b.kubeadm().Signed })

	ours, theirs := (<-history.ResultChan()).Object.(*corev1.ConfigMap), (<-history.ResultChan()).Object.(*corev1.ConfigMap)
	assert.NotContains(b, ours.Data, "jws-kubeconfig-"+id, "a joining node would see a stale signature")
	assert.WithinDuration(b, time.Now(), configMapPointer(ours).unsigned, 5*time.Minute)
	assert.True(b, verifies(theirs.Data, id, secret))
	assert.Len(b, theirs.Data, 2)
	assert.Equal(b, strings.Replace(joinKubeconfig, oldServer.String(), newServer.String(), 1), theirs.Data["kubeconfig"])

	b.do(op.SetDiscovery{Server: newServer})
	assert.True(b, b.kubeadm().Signed, "a repeat leaves the signatures")
}
