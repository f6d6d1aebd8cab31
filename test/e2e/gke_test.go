package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
)

func TestGKEFromInitToANightAndAMorning(t *testing.T) {
	const pool = "default-pool"
	r := newRig(t)
	r.grant("turndown=true")
	nodes, err := r.AddPool(r.ctx, gkesim.PoolSpec{Name: pool, Sizes: []int{2, 1, 0}, Autoscaling: &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 3}})
	require.NoError(t, err)
	r.guarded("web", 3, 2)
	evening := r.GKE.Pools()

	assert.Contains(t, r.nodetide("init", "dev").exits(1).stderr.String(), "nothing tells which GKE cluster this is")
	assert.Contains(t, r.nodetide("init", "dev", "--name", "other").exits(1).stderr.String(), "404 Not found")
	said := r.nodetide("init", "dev", "--name", gkesim.Cluster).exits(0).stdout.String()
	assert.Contains(t, said, "\n\nThe plan is empty.")
	assert.Contains(t, said, "ignore_changes = [autoscaling]")
	adopted := r.nodetide("render", "dev").exits(0).stdout.String()
	require.NoError(t, os.RemoveAll(filepath.Join(r.source, "dev")))
	assert.Regexp(t, `(?s)platform: gke.*project: example-dev\n +location: europe-west1\n.*provider: gkePool`, adopted)

	r.write(strings.Replace(adopted, gkesim.Project, "example-prod", 1))
	assert.Contains(t, r.nodetide("apply", "--yes", "--bind").exits(1).stderr.String(), "projects/example-prod")
	clusterWrites, _ := r.writes()
	assert.NotContains(t, fmt.Sprint(clusterWrites), "nodes")

	adopted = strings.Replace(adopted, "  gcp:\n", "  gcp:\n    wakeServiceAccount: "+gkesim.WakeAccount+"\n", 1)
	nights := manifest("Turndown", "nights", "strategy: zero", "nodeGroups: all", "sleep: [{days: ["+time.Now().UTC().Add(3*day).Format("Mon")+"]}]")
	r.write(adopted, nights)
	git := newRemote(t)
	commit := git.push("Adopt the pool", adopted, nights)
	_, page := pageDaemon(r, git)
	r.awaitStatus("the first commit", settledAt(commit))
	listed := r.nodetide("nodes").exits(0).stdout.String()
	answer, err := http.Get(page)
	require.NoError(t, err)
	defer answer.Body.Close()
	shown, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	for _, node := range nodes {
		assert.Regexp(t, node+` +`+pool, listed)
		assert.Contains(t, string(shown), node)
	}
	assert.Regexp(t, `(?s)nights will use strategy zero.*saves an unknown amount`, r.nodetide("plan").exits(0).stdout.String())
	r.write(r.nodetide("render").exits(0).stdout.String())
	r.nodetide("validate").exits(0)

	r.watch(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now(), To: time.Now().Add(time.Hour)}}, Force: true})
	r.nodetide("sleep", "--for", "8h").exits(0)
	r.until("the night", func() bool {
		p := r.GKE.Pool(pool)
		return p.Size() == 0 && p.Autoscaling == nil && len(r.nodes()) == 0
	})
	assert.NotEmpty(t, r.GKE.Jobs())
	r.nodetide("wake", "--for", "8h").exits(0)
	r.until("the morning", func() bool { return reflect.DeepEqual(evening, r.GKE.Pools()) && len(r.GKE.Jobs()) == 0 })
	r.await("the workloads", r.DeploymentReady("shop", "web"))
	assert.Empty(t, r.AWS.Calls())
}
