//go:build hosts

package hosts_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/hosts"
)

// release names the Helm release, its namespace, its Deployment and its service account.
const release = "nodetide"

// local runs a program in the hosts' network, and returns its trimmed output. It also works during cleanup.
func (r *rig) local(args ...string) string {
	r.t.Helper()
	// A cold build cache takes this long to fill.
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(r.t, err, "%v\n%s%s", args, out, &stderr)
	return strings.TrimSpace(string(out))
}

func (r *rig) kubectl(args ...string) string {
	r.t.Helper()
	return r.local(append([]string{"kubectl", "--namespace", release}, args...)...)
}

// serveGit makes a repository on a host, and returns its URL and a key that can only fetch it.
func (r *rig) serveGit(host hosts.Host) (repo *gitserver.Repo, url, keyFile string) {
	const folder, logins = "/srv/git", "/root/.ssh/authorized_keys"
	require.NoError(r.t, os.RemoveAll(host.Path(folder)))
	repo, err := gitserver.New(host.Path(folder))
	require.NoError(r.t, err)
	bare := filepath.Join(folder, filepath.Base(repo.BareDir))
	keyFile = filepath.Join(r.t.TempDir(), "identity")
	r.local("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keyFile)
	require.NoError(r.t, host.Write(logins, fmt.Sprintf(`%srestrict,command="git-upload-pack %s" %s`, r.read(hosts.SSHKey+".pub"), bare, r.read(keyFile+".pub"))))
	return repo, "ssh://root@" + host.Address() + bare, keyFile
}

func (r *rig) daemonPods() []corev1.Pod {
	r.t.Helper()
	pods, err := r.client.CoreV1().Pods(release).List(r.t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=nodetide"})
	require.NoError(r.t, err)
	return pods.Items
}

// awaitStatus asks as an operator would, until a daemon's stored plan passes the check. It returns that daemon's pod.
func (r *rig) awaitStatus(what string, check func(*report.Report) bool) (leader string) {
	r.t.Helper()
	r.await(what, func(context.Context) error {
		var status report.Status
		asked := r.start("status", "-o", "json")
		if asked.wait() != 0 {
			return fmt.Errorf("status says %s", &asked.stderr)
		}
		require.NoError(r.t, json.Unmarshal(asked.stdout.Bytes(), &status))
		if status.Writer == "" || status.Plan == nil || !check(status.Plan) {
			time.Sleep(time.Second)
			return fmt.Errorf("the status is %s", &asked.stdout)
		}
		leader = strings.Split(status.Writer, "/")[1]
		return nil
	})
	return leader
}

// marks names the objects that mention nodetide, but for Events and statuses, which pass by themselves.
func (r *rig) marks() (names []string) {
	r.t.Helper()
	kinds := slices.DeleteFunc(strings.Fields(r.kubectl("api-resources", "--verbs=list", "--output=name")), func(kind string) bool { return strings.HasPrefix(kind, "events") })
	var all unstructured.UnstructuredList
	require.NoError(r.t, all.UnmarshalJSON([]byte(r.kubectl("get", strings.Join(kinds, ","), "--all-namespaces", "--output=json"))))
	assert.NotEmpty(r.t, all.Items)
	for _, item := range all.Items {
		delete(item.Object, "status")
		if strings.Contains(fmt.Sprint(item.Object), "nodetide") {
			names = append(names, item.GetKind()+" "+item.GetNamespace()+"/"+item.GetName())
		}
	}
	return names
}

// removeRelease may be called twice.
func (r *rig) removeRelease() {
	if r.t.Failed() {
		for _, args := range [][]string{{"describe", "pods"}, {"logs", "--selector=app.kubernetes.io/name=nodetide", "--prefix", "--tail=100"}} {
			out, _ := exec.Command("kubectl", append(args, "--namespace", release)...).CombinedOutput()
			r.t.Logf("%s", out)
		}
	}
	r.local("helm", "uninstall", release, "--namespace", release, "--ignore-not-found")
	r.kubectl("delete", "namespace", release, "--ignore-not-found")
}
