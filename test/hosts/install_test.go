//go:build hosts

package hosts_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/hosts"
)

const (
	gate           = "nodetide.dev/not-ready"
	agentFlag      = "/run/agent/start"
	serviceAccount = "system:serviceaccount:" + release + ":" + release
	// wipeMachine is what docs/install.md tells an operator to run.
	wipeMachine = `rm -rf /var/lib/nodetide /etc/nginx/nodetide
grep -rls /etc/nginx/nodetide/ /etc/nginx | xargs -r sed -i '\|/etc/nginx/nodetide/|d'`
)

// depot serves Git, and becomes a balancer.
var depot = hosts.Host{Name: "depot", Number: 41}

// installation is what the steps of TestInstall share.
type installation struct {
	repo          *gitserver.Repo
	signer        *gitserver.SigningKey
	url, gitKey   string
	authors       *authors
	tag           string
	first, worked string // commits
	leader        string
	marksBefore   []string
}

func TestInstall(t *testing.T) {
	r := newRig(t)
	r.access = []string{"timeZone: Europe/Berlin"}
	i := prepareInstallation(r)
	for _, step := range []struct {
		name string
		play func(*rig)
	}{
		{"build the image", i.build},
		{"install the chart", i.install},
		{"refuse an unsigned commit", i.refuseUnsigned},
		{"begin a signed one", i.beginWork},
		{"finish it without the leader", i.takeOver},
		{"upgrade, and follow a webhook", i.upgrade},
		{"leave no mark", i.uninstall},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			part := *r
			part.t = t
			step.play(&part)
		}) {
			t.FailNow()
		}
	}
}

func prepareInstallation(r *rig) *installation {
	// An earlier test may have left its state.
	require.Zero(r.t, r.start("uninstall", "--yes").wait())
	if !depot.Booted() {
		require.NoError(r.t, depot.Boot(r.t.Context()))
	}
	i := &installation{tag: strings.ToLower(rand.Text()[:12]), authors: r.noteAuthors()}
	i.repo, i.url, i.gitKey = r.serveGit(depot)
	var err error
	i.signer, err = i.repo.NewSigningKey()
	require.NoError(r.t, err)

	r.local("kubectl", "apply", "--filename=testdata/agent.yaml")
	i.marksBefore = r.marks()
	r.t.Cleanup(func() {
		r.removeRelease()
		r.local("kubectl", "delete", "--filename=testdata/agent.yaml")
		for _, node := range r.workers() {
			assert.NoError(r.t, os.RemoveAll(node.Path(agentFlag)))
		}
	})
	return i
}

// push commits the Cluster, its groups and more manifests, signed by key or by none.
func (i *installation) push(r *rig, key *gitserver.SigningKey, more ...string) string {
	r.t.Helper()
	r.commit(more...)
	require.NoError(r.t, i.repo.SignWith(key))
	commit, err := i.repo.Commit(map[string]string{"clusters/test/cluster.yaml": r.read(filepath.Join(r.source, "cluster.yaml"))}, "Describe the cluster")
	require.NoError(r.t, err)
	return commit
}

// work has nginx set up on the depot, and each worker opened once its agent runs.
func work() []string {
	return []string{
		manifest("NodeLifecycle", "workers", "nodeGroups: [workers]", "readiness: {daemonSets: [default/agent]}"),
		manifest("LoadBalancer", "edge", "provider: nginx", "deletionPolicy: delete", "nginx: {hosts: ["+depot.Address()+"]}", "roles: ["+sshRole+"]"),
	}
}

func (i *installation) build(r *rig) {
	archive := r.buildImage(hosts.Registry+"/nodetide:"+i.tag, i.tag)
	for _, node := range r.nodes() {
		require.NoError(r.t, node.Import(r.t.Context(), archive))
	}
}

func (i *installation) install(r *rig) {
	i.first = i.push(r, i.signer)
	// This namespace admits only pods that meet the restricted standard.
	r.kubectl("apply", "--filename=../../deploy/manifests/namespace.yaml")
	r.local("kubectl", "apply", "--dry-run=server", "--filename=../../deploy/manifests")
	r.kubectl("create", "secret", "generic", "git", "--from-file=identity="+i.gitKey, "--from-file=known_hosts="+hosts.KnownHosts)
	r.kubectl("create", "secret", "generic", "machines", "--from-file=identity="+hosts.SSHKey, "--from-file=known_hosts="+hosts.KnownHosts)
	r.kubectl("create", "configmap", "signers", "--from-file=signers="+i.signer.PublicKeyFile)
	r.local("helm", "install", release, "../../deploy/chart", "--namespace", release, "--wait", "--timeout", patience.String(),
		"--set-string", "image.repository="+hosts.Registry+"/nodetide,image.tag="+i.tag,
		"--set", "source.url="+i.url+",source.path=clusters/test,source.interval=2s,source.sshSecret=git,source.trustedKeys.configMap=signers",
		"--set", "hosts.sshSecret=machines",
		// On a busy machine the default Lease could change hands unasked.
		"--set", "extraArgs={--lease-duration=40s}")

	i.leader = r.awaitStatus("the first commit", func(plan *report.Report) bool { return plan.Revision.ID == i.first && len(plan.Changes) == 0 })
	pods := r.daemonPods()
	require.Len(r.t, pods, 2)
	assert.NotEqual(r.t, pods[0].Spec.NodeName, pods[1].Spec.NodeName)
	assert.Contains(r.t, r.kubectl("exec", "deploy/"+release, "--", "nodetide", "version"), "commit "+i.tag)
	assert.Contains(r.t, r.kubectl("exec", "deploy/"+release, "--", "nodetide", "status"), i.first[:12])
}

func (i *installation) refuseUnsigned(r *rig) {
	r.kubectl("taint", "--overwrite", "nodes", worker(1).Name, worker(2).Name, gate+":NoSchedule")
	require.NoError(r.t, worker(1).Write(agentFlag, ""))
	r.kubectl("wait", "pods", "--namespace=default", "--selector=app=agent", "--field-selector=spec.nodeName="+worker(1).Name, "--for=condition=Ready", "--timeout", patience.String())
	i.authors.forget()

	unsigned := i.push(r, nil, work()...)
	var seen *report.Report
	r.awaitStatus("a verdict on the commit", func(plan *report.Report) bool {
		seen = plan
		return plan.Revision.ID == unsigned || (plan.SourceProblem != nil && plan.SourceProblem.Revision != nil)
	})
	require.Equal(r.t, i.first, seen.Revision.ID, "the commit in force")
	assert.Equal(r.t, unsigned, seen.SourceProblem.Revision.ID)
	assert.Contains(r.t, strings.Join(seen.SourceProblem.Faults, "\n"), "not signed")
	assert.Empty(r.t, seen.Changes)
	assert.True(r.t, r.gated(worker(1)))
	assert.NoDirExists(r.t, depot.Path("/etc/nginx/nodetide"))
}

func (i *installation) beginWork(r *rig) {
	require.NoError(r.t, i.repo.ForcePush(i.first))
	i.worked = i.push(r, i.signer, work()...)
	i.leader = r.awaitStatus("all that does not wait for the second agent", func(plan *report.Report) bool {
		return plan.Revision.ID == i.worked && len(plan.Changes) == 1 && plan.Changes[0].Object.Name == worker(2).Name
	})
	assert.Contains(r.t, r.greeting(depot, 2201), "SSH-2.0-")
	assert.False(r.t, r.gated(worker(1)))
	require.True(r.t, r.gated(worker(2)))
	assert.Equal(r.t, []author{{serviceAccount, i.leader}}, i.authors.of(worker(1).Name))
}

func (i *installation) takeOver(r *rig) {
	r.kubectl("delete", "pod", i.leader)
	require.True(r.t, r.gated(worker(2)))
	require.NoError(r.t, worker(2).Write(agentFlag, ""))

	heir := r.awaitStatus("the rest of the work", func(plan *report.Report) bool { return plan.Revision.ID == i.worked && len(plan.Changes) == 0 })
	assert.NotEqual(r.t, i.leader, heir)
	assert.False(r.t, r.gated(worker(2)))
	assert.Equal(r.t, []author{{serviceAccount, heir}}, i.authors.of(worker(2).Name))
	assert.Equal(r.t, []author{{serviceAccount, i.leader}, {serviceAccount, heir}}, i.authors.of("nodetide-status"))
	r.await("nginx to have the second worker", func(ctx context.Context) error {
		_, err := depot.Run(ctx, "grep", "-rF", worker(2).Address()+":22", "/etc/nginx/nodetide")
		return err
	})
	for _, pod := range r.daemonPods() {
		for _, container := range pod.Status.ContainerStatuses {
			assert.Zero(r.t, container.RestartCount, pod.Name)
		}
	}
}

// upgrade leaves the daemon no way to hear of a commit but its webhook.
func (i *installation) upgrade(r *rig) {
	secret := rand.Text()
	r.kubectl("create", "secret", "generic", "hook", "--from-literal=secret="+secret)
	r.local("helm", "upgrade", release, "../../deploy/chart", "--namespace", release, "--reuse-values", "--wait", "--timeout", patience.String(),
		"--set", "source.interval=1h,webhook.secret=hook,consent.massDelete=true,apiServer.host="+hosts.Control[1].Address())
	r.await("the old pods to end", func(context.Context) error {
		if count := len(r.daemonPods()); count != 2 {
			return fmt.Errorf("there are %d pods", count)
		}
		return nil
	})
	bare := i.push(r, i.signer)
	service := r.kubectl("get", "service", release+"-webhook", "--output=jsonpath={.spec.clusterIP}")
	r.await("the Service to take a webhook", func(ctx context.Context) error {
		_, err := worker(1).Run(ctx, "curl", "--fail", "--max-time", "10", "--header", "X-Gitlab-Token: "+secret, "--data", "{}", "http://"+service+"/hooks")
		return err
	})
	r.awaitStatus("the balancer to go", func(plan *report.Report) bool { return plan.Revision.ID == bare && len(plan.Changes) == 0 })
	assert.Empty(r.t, r.on(depot, "find", "/etc/nginx", "-name", "edge*"))
}

func (i *installation) uninstall(r *rig) {
	assert.Contains(r.t, r.marks(), "ConfigMap kube-system/nodetide-state")

	r.kubectl("scale", "deployment", release, "--replicas=0")
	r.kubectl("wait", "pods", "--all", "--for=delete", "--timeout", patience.String())
	require.Zero(r.t, r.start("uninstall", "--yes").wait())
	r.removeRelease()
	assert.ElementsMatch(r.t, i.marksBefore, r.marks())

	require.Contains(r.t, r.read("../../docs/install.md"), wipeMachine)
	require.DirExists(r.t, depot.Path("/var/lib/nodetide"))
	r.on(depot, "sh", "-ec", wipeMachine)
	assert.Empty(r.t, r.on(depot, "sh", "-c", `find / -xdev -name '*nodetide*'; grep -rl nodetide /etc; nginx -t`))
}

func (r *rig) gated(host hosts.Host) bool {
	r.t.Helper()
	node, err := r.client.CoreV1().Nodes().Get(r.t.Context(), host.Name, metav1.GetOptions{})
	require.NoError(r.t, err)
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == gate })
}
