//go:build hosts

package hosts_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	// patience is generous, since all hosts share a few cores. The longest wait, for kubeadm on two control nodes, takes nine minutes.
	patience = 18 * time.Minute
	soak     = 3 * time.Second
)

// rig is the cluster, a folder of manifests, and nodetide's own kubeconfig.
type rig struct {
	t      *testing.T
	config *rest.Config
	client kubernetes.Interface

	binary, source, kubeconfig string
	// env and access are how nodetide reaches hosts: its variables, and lines of the Cluster's spec.
	env, access []string
	// restarting matches the programs whose containers a chapter may restart, and silenced names a node that may turn NotReady.
	restarting, silenced string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, source: t.TempDir(), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), env: sshAccess(), restarting: "kube-proxy"}
	var err error
	r.config, err = hosts.Config()
	require.NoError(t, err)
	r.client, err = kubernetes.NewForConfig(r.config)
	require.NoError(t, err)
	r.binary, err = filepath.Abs(*binary)
	require.NoError(t, err)
	require.NoError(t, hosts.CopyKubeconfig(r.kubeconfig))
	return r
}

// chapter runs a part of an ordered story, which ends at the first failure. Each part must leave the cluster undisturbed.
func (r *rig) chapter(name string, play func(*rig)) {
	passed := r.t.Run(name, func(t *testing.T) {
		part := *r
		part.t = t
		verdict := part.witness()
		play(&part)
		verdict()
	})
	if !passed {
		r.t.FailNow()
	}
}

func manifest(kind, name string, spec ...string) string {
	return fmt.Sprintf("---\napiVersion: nodetide.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n", kind, name, strings.Join(spec, "\n  "))
}

// commit replaces the source with the Cluster, its two groups, and more manifests.
func (r *rig) commit(more ...string) {
	r.t.Helper()
	system, err := r.client.CoreV1().Namespaces().Get(r.t.Context(), metav1.NamespaceSystem, metav1.GetOptions{})
	require.NoError(r.t, err)
	group := func(name, operator string) string {
		return manifest("NodeGroup", name, "provider: static",
			"nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: "+operator+"}]}")
	}
	cluster := manifest("Cluster", "test", append([]string{"platform: kubeadm", "id: " + string(system.UID)}, r.access...)...)
	text := cluster + group("control", "Exists") + group("workers", "DoesNotExist") + strings.Join(more, "")
	require.NoError(r.t, os.WriteFile(filepath.Join(r.source, "cluster.yaml"), []byte(text), 0o600))
}

// useSSM takes away the SSH key, and has a simulated account run commands on the hosts.
func (r *rig) useSSM() *awssim.Sim {
	account, machines := awssim.New(awssim.Config{}), map[string]hosts.Host{}
	for _, host := range slices.Concat(r.nodes(), hosts.Plain) {
		machines[host.Address()] = host
		account.AddInstance(host.Address())
	}
	account.SetAgent(func(on awssim.Instance, script string) (string, string, int) {
		var stdout, stderr bytes.Buffer
		// As the agent does, it runs the script from a file.
		cmd := machines[on.PrivateIP].Command(context.Background(), "sh", "-c", `file=$(mktemp) && cat >"$file" && exec sh "$file"`)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), &stdout, &stderr
		_ = cmd.Run()
		return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
	})
	server := httptest.NewServer(account.Handler())
	r.t.Cleanup(server.Close)
	r.env = []string{"AWS_ENDPOINT_URL=" + server.URL, "AWS_ENDPOINT_URL_STS=" + server.URL}
	r.access = []string{"aws: {region: " + account.Region() + "}", "hosts: {transport: ssm}"}
	return account
}

func worker(n int) hosts.Host { return hosts.Host{Name: fmt.Sprint("w", n), Number: 20 + n} }

// workers includes those that have joined late.
func (r *rig) workers() (all []hosts.Host) {
	for n := 1; worker(n).Booted(); n++ {
		all = append(all, worker(n))
	}
	return all
}

func (r *rig) nodes() []hosts.Host { return slices.Concat(hosts.Control, r.workers()) }

func (r *rig) await(what string, condition sandbox.Condition) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	require.NoError(r.t, sandbox.WaitFor(ctx, what, func(ctx context.Context) error {
		err := condition(ctx)
		if err != nil {
			// Asking more often would take the processor from the hosts.
			time.Sleep(300 * time.Millisecond)
		}
		return err
	}))
}

func (r *rig) on(host hosts.Host, args ...string) string {
	r.t.Helper()
	out, err := host.Run(r.t.Context(), args...)
	require.NoError(r.t, err)
	return out
}

func (r *rig) read(path string) string {
	r.t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(r.t, err)
	return string(text)
}

func (r *rig) configMap(namespace, name, key string) string {
	r.t.Helper()
	stored, err := r.client.CoreV1().ConfigMaps(namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	require.NoError(r.t, err)
	return stored.Data[key]
}
