//go:build hosts

package hosts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/tools"
)

// upgrade is a cluster behind the balancer, whose nodes have their packages from a repository.
type upgrade struct {
	*rig
	to         hosts.Release
	repository string
	manifests  []string
}

// TestUpgrade comes last, since it changes the release and which hosts are control nodes.
func TestUpgrade(t *testing.T) {
	u := &upgrade{rig: newRig(t), manifests: []string{balancer(firstName, apiRole, webRole)}}
	// Each reading of a control node starts etcdctl, and at the usual pace of these tests those would take both cores.
	u.env = append(u.env, "NODETIDE_CLOUD_POLL=1500ms")
	require.NoError(t, lb1.AddName(firstName))
	u.openShop()
	u.openWeb()
	u.publish()
	// A profile takes three more restarts, which only a minor upgrade has time for.
	minor := world.MinorOf(hosts.FirstRelease()) != world.MinorOf(u.to.Version)
	if minor {
		u.manifests = append(u.manifests, manifest("LatencyProfile", "default", "profile: MediumUpdateAverageReaction"))
	}
	u.commit(u.manifests...)
	u.settle()
	u.client = u.clientOf(firstName)

	// An earlier test has left the output of a failed script.
	u.kubectl("delete", "secret/nodetide-output", "--namespace=kube-system", "--ignore-not-found")
	u.editsByHandBlock()
	verdict, heard := u.probe(), u.hearWorkers()
	u.upgradeKilledTwice()
	// An empty plan also shows that the endpoint and the profile are as they were, on every node.
	require.Empty(t, u.plan().Changes)
	u.replaceControlNode()
	heard()
	verdict()
}

func (u *upgrade) publish() {
	ctx, folder := u.t.Context(), u.t.TempDir()
	from, err := hosts.Installed(ctx, hosts.FirstRelease())
	require.NoError(u.t, err)
	u.to, err = hosts.Installed(ctx, tools.KubernetesVersion)
	require.NoError(u.t, err)
	require.NoError(u.t, from.Publish(ctx, folder))
	require.NoError(u.t, u.to.Publish(ctx, folder))
	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(folder)))
	require.NoError(u.t, server.Listener.Close())
	server.Listener, err = net.Listen("tcp", hosts.Gateway+":0")
	require.NoError(u.t, err)
	server.Start()
	u.t.Cleanup(server.Close)
	u.repository = server.URL
	for _, image := range u.to.Images(true) {
		require.NoError(u.t, image.Pack(ctx))
	}
	for _, node := range u.nodes() {
		require.NoError(u.t, node.UsePackages(ctx, u.repository, from))
		for _, image := range u.to.Images(slices.Contains(hosts.Control, node)) {
			if strings.HasSuffix(image.Name, u.to.Version) {
				require.NoError(u.t, node.Import(ctx, image.Archive()))
			}
		}
	}
}

func (u *upgrade) editsByHandBlock() {
	u.access = []string{"kubernetes: {version: " + u.to.Version + ", soak: " + soak.String() + "}"}
	u.commit(u.manifests...)
	edit := func(node hosts.Host, file, before, after string) (undo func()) {
		text := u.read(node.Path(file))
		require.Contains(u.t, text, before)
		require.NoError(u.t, node.Write(file, strings.Replace(text, before, after, 1)))
		return func() { require.NoError(u.t, node.Write(file, text)) }
	}
	defer edit(hosts.Control[1], "/etc/kubernetes/manifests/kube-scheduler.yaml", "- kube-scheduler\n", "- kube-scheduler\n    - --profiling=false\n")()
	defer edit(worker(2), "/var/lib/kubelet/config.yaml", "kind:", "maxPods: 200\nkind:")()
	var findings []string
	plan := u.plan()
	for _, change := range plan.Changes {
		if change.Object.Kind == "finding" {
			findings = append(findings, change.Object.Name)
		}
	}
	require.Equal(u.t, []string{"edit.kube-scheduler.profiling", "edit.kubelet.maxPods"}, findings, "%+v", plan.Changes)
	assert.Equal(u.t, report.Blocked, u.change(plan, "control-plane").Outcome.State)
}

// runUntil starts the daemon, and kills it as soon as something holds.
func (u *upgrade) runUntil(what string, holds func() bool) {
	u.t.Helper()
	daemon := u.start("run")
	defer daemon.wait()
	defer func() { _ = daemon.cmd.Process.Kill() }()
	u.await(what, func(ctx context.Context) error {
		select {
		case <-daemon.ended:
			require.Fail(u.t, "the daemon ended before "+what)
		default:
		}
		if holds() {
			return nil
		}
		_, err := u.client.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "nodetide-output", metav1.GetOptions{})
		if err == nil {
			require.Fail(u.t, "a script has failed", u.kubectl("get", "secret/nodetide-output", "--namespace=kube-system", "--output=go-template={{.data.v1 | base64decode}}"))
		}
		return fmt.Errorf("the daemon still runs")
	})
}

func (u *upgrade) upgradeKilledTwice() {
	started := func(node hosts.Host, run string) func() bool {
		return func() bool {
			_, err := os.Stat(node.Path("/var/lib/nodetide/maintenance/" + run + ".record"))
			return err == nil
		}
	}
	kubelets := func() (versions []string) {
		nodes, err := u.client.CoreV1().Nodes().List(u.t.Context(), metav1.ListOptions{})
		require.NoError(u.t, err)
		for _, node := range nodes.Items {
			if versions = append(versions, node.Status.NodeInfo.KubeletVersion); node.Spec.Unschedulable {
				versions = append(versions, "cordoned")
			}
		}
		return slices.Compact(versions)
	}
	u.runUntil("kubeadm to start on the second control node", started(hosts.Control[1], "Kubernetes.control-plane"))
	assert.Equal(u.t, []string{"v" + hosts.FirstRelease()}, kubelets(), "no kubelet is ahead of an API server")
	u.runUntil("the first worker's kubelet to be changed", started(worker(1), "Kubelet.run"))
	u.runUntil("every kubelet to be new", func() bool { return slices.Equal(kubelets(), []string{"v" + u.to.Version}) })
	u.await("the daemon's Lease to lapse", func(ctx context.Context) error {
		lease, err := u.client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, "nodetide", metav1.GetOptions{})
		if err == nil && time.Since(lease.Spec.RenewTime.Time) < 2*time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second {
			err = errors.New("it is still held")
		}
		return err
	})
	u.settle()

	for _, node := range hosts.Control {
		assert.Contains(u.t, u.on(node, "curl", "--insecure", "https://"+api(node.Address())+"/version"), "v"+u.to.Version, node.Name)
	}
	for _, node := range u.nodes() {
		assert.Equal(u.t, "kubeadm\nkubelet\n", u.on(node, "apt-mark", "showhold"), node.Name)
	}
	assert.Contains(u.t, u.kubectl("get", "daemonset/kube-proxy", "--namespace=kube-system", "--output=wide"), "kube-proxy:v"+u.to.Version)
	status := u.plan().Kubernetes
	_, snapshot, _ := strings.Cut(status.Snapshot, "cp1:")
	restored := filepath.Join(u.t.TempDir(), "etcd")
	u.on(cp1, "etcdutl", "snapshot", "restore", snapshot, "--data-dir", restored)
	assert.Equal(u.t, "600\n", u.on(cp1, "stat", "--format=%a", snapshot))
}

// members returns the healthy ones by name, as etcd's own tool tells them on cp1.
func (u *upgrade) members() (ids map[string]string, listed int) {
	var list struct {
		Members []struct {
			ID         uint64
			Name       string
			ClientURLs []string
			IsLearner  bool
		}
	}
	out, err := u.etcdctl("https://127.0.0.1:2379", "member", "list", "--write-out=json")
	if err != nil || json.Unmarshal([]byte(out), &list) != nil {
		return nil, 0
	}
	ids = map[string]string{}
	for _, member := range list.Members {
		if _, err := u.etcdctl(strings.Join(member.ClientURLs, ","), "endpoint", "health"); err == nil && !member.IsLearner {
			ids[member.Name] = strconv.FormatUint(member.ID, 16)
		}
	}
	return ids, len(list.Members)
}

func (u *upgrade) etcdctl(endpoints string, args ...string) (string, error) {
	const pki = "/etc/kubernetes/pki/etcd/"
	login := []string{"etcdctl", "--endpoints", endpoints, "--cacert", pki + "ca.crt", "--cert", pki + "healthcheck-client.crt", "--key", pki + "healthcheck-client.key"}
	return cp1.Run(u.t.Context(), append(login, args...)...)
}

// replaceControlNode retires the leader.
func (u *upgrade) replaceControlNode() {
	ctx, old, successor := u.t.Context(), hosts.Control[2], hosts.Host{Name: "cp4", Number: 14}
	require.NoError(u.t, successor.BootNode(ctx, u.to.Images(true)))
	require.NoError(u.t, successor.UsePackages(ctx, u.repository, u.to))
	require.NoError(u.t, successor.JoinAsControl(ctx))
	u.await("the new control node to be ready", func(ctx context.Context) error {
		_, err := successor.Run(ctx, "kubectl", "--kubeconfig", hosts.AdminConf, "wait", "--namespace=kube-system", "--for=condition=Ready", "--timeout=1s",
			"pod/etcd-cp4", "pod/kube-apiserver-cp4", "pod/kube-controller-manager-cp4", "pod/kube-scheduler-cp4")
		return err
	})
	ids := u.awaitMembers("cp1", "cp2", "cp3", "cp4")

	require.Zero(u.t, u.start("retire", old.Name).wait())
	assert.Contains(u.t, u.change(u.finish(u.startApply(), awaitsAClock), "node").Outcome.Detail, "deleting its Node takes it out of etcd")
	u.kubectl("delete", "node", old.Name)
	var endpoints []string
	for _, node := range append(slices.Clone(hosts.Control), successor) {
		endpoints = append(endpoints, "https://"+node.Address()+":2379")
	}
	// On a busy machine etcd may elect another leader at any time.
	u.await("a plan to move etcd's leadership", func(context.Context) error {
		if _, err := u.etcdctl(strings.Join(endpoints, ","), "move-leader", ids[old.Name]); err != nil {
			return err
		}
		if detail := u.change(u.plan(), "etcd").Outcome.Detail; !strings.HasPrefix(detail, "move etcd's leadership to") {
			return errors.New(detail)
		}
		return nil
	})
	u.settle()
	u.awaitMembers("cp1", "cp2", "cp4")
}

// awaitMembers waits until etcd has exactly those, all healthy voters.
func (u *upgrade) awaitMembers(names ...string) (ids map[string]string) {
	u.await("etcd's members", func(context.Context) error {
		var listed int
		ids, listed = u.members()
		if healthy := slices.Sorted(maps.Keys(ids)); listed != len(names) || !slices.Equal(healthy, names) {
			return fmt.Errorf("of %d, %v are healthy voters", listed, healthy)
		}
		return nil
	})
	return ids
}
