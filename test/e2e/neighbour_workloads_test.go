//go:build neighbours

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
)

// twoWorkers is a source with a group of two machines.
func (r *rig) twoWorkers() string {
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 3, Desired: 2, Zones: r.AWS.Zones()[:1]})
	return r.cluster() + existingGroup("workers", "autoScaling")
}

func (r *rig) apply(source ...string) {
	r.t.Helper()
	r.write(source...)
	r.nodetide("apply", "--yes").exits(0)
}

func TestNeighbourFlux(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "turndown=true")
	source := r.twoWorkers()
	repository, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	files := map[string]string{}
	for name, replicas := range map[string]int32{"web": 2, "lone": 1} {
		d := sandbox.Deployment("shop", name, replicas)
		d.APIVersion, d.Kind = "apps/v1", "Deployment"
		text, err := yaml.Marshal(d)
		require.NoError(t, err)
		files[name+".yaml"] = string(text)
	}
	_, err = repository.Commit(files, "Add the shop")
	require.NoError(t, err)
	server, err := repository.StartHTTP(gitserver.HTTPOptions{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.NoError(t, r.EnsureNamespace(r.ctx, "shop"))
	require.NoError(t, neighbour.StartFlux(r.ctx, r.Sandbox, server.URL, ".", 2*time.Second))
	r.await("lone", r.DeploymentReady("shop", "lone"))
	r.await("web", r.DeploymentReady("shop", "web"))
	// Flux puts any difference right, which would raise a generation.
	generations := func() string {
		token := fmt.Sprint(time.Now().UnixNano())
		r.kubectl("annotate", "--overwrite", "kustomization", "apps", "reconcile.fluxcd.io/requestedAt="+token)
		r.kubectl("wait", "kustomization/apps", "--for=jsonpath={.status.lastHandledReconcileAt}="+token, "--timeout=1m")
		return r.kubectl("get", "deployments", "--namespace=shop", "-o", "jsonpath={.items[*].metadata.generation}")
	}
	before := generations()
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), Morning: patience})

	gaps := r.watchGaps("lone")
	r.apply(source)
	r.nodetide("retire", r.nodeOf("lone")).exits(0)
	r.apply(source)
	assert.Len(t, r.instances(ended), 1)
	assert.Zero(t, gaps())

	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience})
	r.apply(source, nightNow("nodeGroups: all"))
	assert.Empty(t, r.instances(alive))
	assert.Equal(t, before, generations())
	r.apply(source)
	r.await("lone", r.DeploymentReady("shop", "lone"))
	r.await("web", r.DeploymentReady("shop", "web"))
	assert.Equal(t, before, generations())
	assert.NotContains(t, r.kubectl("get", "deployments,pods", "--namespace=shop", "-o", "yaml"), "nodetide.dev")
	assert.Empty(t, watcher.Leftovers())
}

func TestNeighbourKEDAAndTheHorizontalPodAutoscaler(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "turndown=true")
	source := r.twoWorkers()
	require.NoError(t, neighbour.StartKEDA(r.ctx, r.Sandbox))
	require.NoError(t, r.Create(r.ctx, sandbox.Deployment("shop", "web", 1), sandbox.Deployment("shop", "queue", 0)))
	require.NoError(t, r.Apply(r.ctx, `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec: {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: queue, namespace: shop}
spec:
  scaleTargetRef: {name: queue}
  pollingInterval: 1
  minReplicaCount: 2
  triggers: [{type: cron, metadata: {timezone: UTC, start: "0 0 1 1 *", end: "59 23 31 12 *", desiredReplicas: "2"}}]
`))
	awake := func(ctx context.Context) error {
		if got := r.replicas("web") + "/" + r.replicas("queue"); got != "3/2" {
			return errors.New("the replicas are " + got)
		}
		return errors.Join(r.DeploymentReady("shop", "web")(ctx), r.DeploymentReady("shop", "queue")(ctx))
	}
	r.await("both to be scaled up", awake)
	watcher := r.watch(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience})

	r.write(source, nightNow("nodeGroups: all"))
	r.nodetide("run")
	r.await("no node", r.NodesReady("", 0))
	r.until("KEDA to scale its workload up again", func() bool { return r.replicas("queue") == "2" })
	r.awaitStatus("the night", settled)
	assert.Equal(t, "0", r.replicas("web"))
	r.write(source)
	r.await("both to be back", awake)
	r.settle(watcher)
	writes, _ := r.writes()
	edits := slices.DeleteFunc(writes, func(w sandbox.Write) bool { return w.Resource != "deployments" || w.Name != "queue" })
	assert.LessOrEqual(t, len(edits), 6, "it is scaled down once, and not again against KEDA")
	assert.NotContains(t, r.kubectl("get", "deployments", "--namespace=shop", "-o", "yaml"), "nodetide.dev")
}
