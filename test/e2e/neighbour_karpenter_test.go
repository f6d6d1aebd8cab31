//go:build neighbours

package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestNeighbourKarpenter(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "turndown=true", "karpenter=true")
	source := r.lab("disruption: {maxUnavailable: 1}") + controlledGroup("burst", "karpenter", "default")
	r.write(source)
	assert.Contains(t, r.nodetide("plan").exits(1).stderr.String(), "does not serve karpenter.sh/v1; install Karpenter")

	karpenter, err := neighbour.StartKarpenter(r.ctx, r.Sandbox)
	require.NoError(t, err)
	pool := neighbour.Pool{Name: "default", Image: oldImage}
	require.NoError(t, karpenter.Apply(r.ctx, pool))
	r.guarded("web", 2, 1, alone, r.failingOn(failingImage))
	r.guarded("lone", 1, 1)
	r.awaitNodes(2, oldImage)

	t.Log("init finds the pool, and the plan says what hands drift and expiry over")
	folder := t.TempDir()
	assert.Contains(t, r.nodetide("init", folder).exits(0).stdout.String(), "The plan is empty")
	assert.Regexp(t, `(?s)name: default.*provider: karpenter`, r.nodetide("render", folder).exits(0).stdout.String())
	assert.Regexp(t, `(?s)add \{nodes: "0", reasons: \[Drifted\]\} to disruption.budgets.*set expireAfter to Never`, r.nodetide("plan").exits(0).stdout.String())

	t.Log("drift rolls new node first, with no gap for a lone replica")
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), Morning: patience})
	watcher.Follow(r.ctx, karpenter.Truth)
	r.nodetide("run")
	r.settle(watcher)
	gaps := r.watchGaps("lone")
	pool.HandsOver, pool.Image = true, newImage
	require.NoError(t, karpenter.Apply(r.ctx, pool))
	rolled := r.awaitNodes(2, newImage)
	r.settle(watcher)
	assert.Contains(t, r.nodetide("why", rolled[0]).exits(0).stdout.String(), "it runs its group's current template")

	t.Log("drift that breaks the application stops at the canary, which Karpenter may not consolidate meanwhile")
	pool.Image = failingImage
	require.NoError(t, karpenter.Apply(r.ctx, pool))
	r.awaitStatus("the rollout to fail", says(report.Blocked, "Deployment shop/web"))
	assert.Equal(t, rolled, r.awaitNodes(2, newImage))
	pool.Image = newImage
	require.NoError(t, karpenter.Apply(r.ctx, pool))
	r.awaitStatus("the revert", settled)
	r.settle(watcher)

	t.Log("expiry waits for a window, and retire takes exactly its node")
	r.write(r.lab("disruption: {maxUnavailable: 1, allow: ["+farOff+"]}"), controlledGroup("burst", "karpenter", "default"), lifecycle("expireAfter: 1s"))
	r.awaitStatus("the window", says(report.Waiting, "a disruption window"))
	assert.Equal(t, rolled, r.nodeNames(""))
	r.write(source)
	r.awaitStatus("no expiry", settled)
	r.nodetide("retire", rolled[0]).exits(0)
	r.until("it to go", func() bool { return r.node(rolled[0]) == nil })
	r.settle(watcher)
	assert.Contains(t, r.awaitNodes(2, newImage), rolled[1])
	assert.Zero(t, gaps())

	t.Log("it sleeps, and launches nothing for a pod that waits")
	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience, Force: true})
	r.write(source, nightNow("nodeGroups: [burst]"))
	r.await("no node", r.NodesReady("", 0))
	require.NoError(t, r.Create(r.ctx, sandbox.Deployment("shop", "late", 1)))
	r.until("Karpenter to refuse it", func() bool {
		return strings.Contains(r.kubectl("get", "events", "--namespace=shop", "--field-selector=source=karpenter"), "limits")
	})
	r.write(source)
	r.await("web", func(ctx context.Context) error {
		return errors.Join(r.NodesReady("", 2)(ctx), r.DeploymentReady("shop", "web")(ctx))
	})
	r.settle(watcher)
	assert.JSONEq(t, `{"cpu": "100"}`, strings.ReplaceAll(r.kubectl("get", "nodepool", "default", "-o", "jsonpath={.spec.limits}"), ":100", `:"100"`))
	assert.NotContains(t, r.kubectl("get", "nodepools", "--show-managed-fields", "-o", "yaml"), "nodetide.dev")

	t.Log("Karpenter still consolidates")
	watcher.AsOthers(func() {
		r.kubectl("delete", "deployments", "--all", "--namespace=shop")
		r.await("no node", r.NodesReady("", 0))
	})
}

func TestNeighbourKarpentersStaticPool(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "turndown=true", "karpenter=true")
	karpenter, err := neighbour.StartKarpenter(r.ctx, r.Sandbox)
	require.NoError(t, err)
	require.NoError(t, karpenter.Apply(r.ctx, neighbour.Pool{Name: "fixed", Image: oldImage, Replicas: 3, HandsOver: true}))
	old := r.awaitNodes(3, oldImage)
	r.guarded("web", 1, 1)
	source := r.lab("disruption: {maxUnavailable: 1}") + controlledGroup("fixed", "karpenter", "fixed")
	r.write(source)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), MaxSurge: invariant.Count(1), Morning: patience})
	watcher.Follow(r.ctx, karpenter.Truth)
	r.nodetide("run")
	r.settle(watcher)

	t.Log("exactly the chosen node goes, though others are as empty")
	r.nodetide("retire", old[1]).exits(0)
	r.until("it to go", func() bool { return r.node(old[1]) == nil })
	r.settle(watcher)
	assert.Subset(t, r.awaitNodes(3, oldImage), []string{old[0], old[2]})
	assert.Equal(t, 4, watcher.Machines(), "none is launched in vain")

	t.Log("a dead one is repaired, though a budget would hold Karpenter's own drain for ever")
	r.write(r.lab("disruption: {drainTimeout: 5s}"), controlledGroup("fixed", "karpenter", "fixed"), lifecycle("repair: {notReadyFor: 1s, maxUnhealthy: 100%}"))
	dead := r.nodeOf("web")
	require.NoError(t, r.SetNotReady(r.ctx, dead))
	r.until("it to go", func() bool { return r.node(dead) == nil })
	r.awaitNodes(3, oldImage)
	r.settle(watcher)

	t.Log("it sleeps and wakes")
	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience, Force: true})
	r.write(source, nightNow("nodeGroups: [fixed]"))
	r.await("no node", r.NodesReady("", 0))
	r.awaitStatus("the night", settled)
	r.write(source)
	r.awaitNodes(3, oldImage)
	r.settle(watcher)
	assert.Equal(t, "3/", r.kubectl("get", "nodepool", "fixed", "-o", "jsonpath={.spec.replicas}/{.spec.limits}"))
}

func TestNeighbourKarpenterNodePoolsWithNoNodeGroup(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "turndown=true", "karpenterNodePools={default}")
	karpenter, err := neighbour.StartKarpenter(r.ctx, r.Sandbox)
	require.NoError(t, err)
	require.NoError(t, karpenter.Apply(r.ctx, neighbour.Pool{Name: "default", Image: oldImage}))
	r.guarded("web", 2, 1, alone)
	r.write(r.lab(), nightNow("nodeGroups: all", "karpenterNodePools: [default]"))
	r.nodetide("apply", "--yes").exits(0)
	assert.Empty(t, r.nodes())
	r.write(r.lab())
	r.nodetide("apply", "--yes").exits(0)
	r.awaitNodes(2, oldImage)
	assert.Equal(t, "2", r.replicas("web"))
}
