package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
)

// The write that counts is the first that a commit asks for, on a Node, and not the stored copy of the source.
func BenchmarkReact(b *testing.B) {
	const commits, secret = 40, "a-secret-for-benchmarks"
	l := newLab(b, sandbox.Options{})
	l.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 10, Desired: 10, Age: day})
	repo, err := gitserver.New(b.TempDir())
	require.NoError(b, err)
	server, err := repo.StartHTTP(gitserver.HTTPOptions{TLS: true})
	require.NoError(b, err)
	defer server.Close()
	files := map[string]string{}
	for i := range 200 {
		files[fmt.Sprintf("apps/%d/values.yaml", i)] = strings.Repeat(fmt.Sprintln("setting:", rand.Int()), 50)
	}
	push := func(n int) string {
		files["clusters/dev/cluster.yaml"] = clusterManifest(l.uid, "1") + manifest("NodeLifecycle", "all", []string{"expireAfter: 30d", "onNodeDelete: terminate"}[n%2])
		files["flux/round.yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: round, namespace: default}, data: {round: '%d'}}", n)
		commit, err := repo.Commit(files, fmt.Sprint("Change ", n))
		require.NoError(b, err)
		return commit
	}
	secretFile := filepath.Join(b.TempDir(), "secret")
	require.NoError(b, os.WriteFile(secretFile, []byte(secret), 0o600))
	first := push(0)
	daemon := l.start(program(b, "nodetide"), "run", server.URL, "--path", "clusters/dev", "--git-ca-file", server.CAFile,
		"--interval", "1h", "--webhook-address", "127.0.0.1:0", "--webhook-secret-file", secretFile)
	l.await("the daemon", l.settled(first))
	address := regexp.MustCompile(`server=webhook address=(\S+)`).FindStringSubmatch(daemon.log())[1]

	nudgeFlux := l.startFlux(repo)

	var reactions, applies []time.Duration
	for n := 1; n <= commits; n++ {
		commit := push(n)
		// Commits come to an idle daemon, whose facts about the cloud are at times too old to act on.
		time.Sleep(time.Second)
		request, err := http.NewRequest(http.MethodPost, "http://"+address+"/hooks", strings.NewReader("{}"))
		require.NoError(b, err)
		request.Header.Set("X-Gitlab-Token", secret)
		sent := time.Now()
		response, err := http.DefaultClient.Do(request)
		require.NoError(b, err)
		require.NoError(b, response.Body.Close())
		require.Equal(b, http.StatusAccepted, response.StatusCode)
		l.await("the commit", l.settled(commit))
		writes, err := l.Writes("nodetide")
		require.NoError(b, err)
		at := slices.IndexFunc(writes, func(w sandbox.Write) bool { return w.Resource == "nodes" && w.Time.After(sent) })
		require.GreaterOrEqual(b, at, 0)
		reactions = append(reactions, writes[at].Time.Sub(sent))

		applies = append(applies, nudgeFlux(n))
	}
	for _, percent := range []int{50, 95} {
		ours, theirs := percentile(reactions, percent), percentile(applies, percent)
		row(fmt.Sprintf("push to first write, %dth percentile", percent), millis(ours), "Flux: "+millis(theirs), ratio(ours, theirs, 0.5))
	}
}

// startFlux returns a function that does what Flux's webhook receiver would, and waits until the ConfigMap of that round is applied.
func (l *lab) startFlux(repo *gitserver.Repo) (nudge func(round int) time.Duration) {
	server, err := repo.StartHTTP(gitserver.HTTPOptions{})
	require.NoError(l.b, err)
	l.b.Cleanup(server.Close)
	applied, err := l.Client.CoreV1().ConfigMaps("default").Watch(l.ctx, metav1.ListOptions{FieldSelector: "metadata.name=round", TimeoutSeconds: new(int64(patience.Seconds()))})
	require.NoError(l.b, err)
	l.b.Cleanup(applied.Stop)
	await := func(round int) {
		for event := range applied.ResultChan() {
			if stored, ok := event.Object.(*corev1.ConfigMap); ok && stored.Data["round"] == fmt.Sprint(round) {
				return
			}
		}
		l.b.Fatalf("Flux did not apply round %d", round)
	}
	require.NoError(l.b, neighbour.StartFlux(l.ctx, l.Sandbox, server.URL, "flux", time.Hour))
	await(0)
	return func(round int) time.Duration {
		began := time.Now()
		patch := l.Client.CoreV1().RESTClient().Patch(types.MergePatchType).AbsPath("/apis/source.toolkit.fluxcd.io/v1/namespaces/default/gitrepositories/apps")
		require.NoError(l.b, patch.Body(fmt.Appendf(nil, `{"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"%d"}}}`, round)).Do(l.ctx).Error())
		await(round)
		return time.Since(began)
	}
}
