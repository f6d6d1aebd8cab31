package kube

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Cluster is a watched cluster.
type Cluster struct {
	*Client
	facts     *facts
	watcher   *watcher
	overrides atomic.Pointer[overridesRead]
	following sync.Mutex
	nudges    *nudges
	// life and changed serve the watches that start later.
	life    context.Context
	changed func()
}

type overridesRead struct {
	value  state.Overrides
	err    error
	exists bool
}

// Watch reads the cluster whole, and follows it until ctx ends. It calls changed, which must not
// block, whenever there is something new to plan for.
func (c *Client) Watch(ctx context.Context, changed func()) (*Cluster, error) {
	cluster := &Cluster{Client: c, facts: newFacts(), nudges: newNudges(), life: ctx, changed: changed}
	cluster.overrides.Store(&overridesRead{})
	f, core := cluster.facts, c.api.CoreV1().RESTClient()
	putBudget, dropBudget := keyed(f, f.pdbs)
	putDaemonSet, dropDaemonSet := keyed(f, f.daemonSets)
	putAttachment, dropAttachment := keyed(f, f.attachments)

	w := &watcher{changed: changed, log: c.log, failed: make(chan error, 1)}
	cluster.watcher = w
	err := errors.Join(
		start(ctx, w, feed[*corev1.Node, *world.Node]{
			resource: "nodes", client: core, example: &corev1.Node{},
			trim: trimNode, put: f.putNode, drop: f.dropNode,
		}),
		start(ctx, w, feed[*corev1.Pod, *world.Pod]{
			resource: "pods", client: c.leanPods, example: &corev1.Pod{},
			trim: new(siblings).trimPod, put: f.putPod, drop: f.dropPod,
		}),
		start(ctx, w, feed[*policyv1.PodDisruptionBudget, *versionedPDB]{
			resource: "poddisruptionbudgets", client: c.api.PolicyV1().RESTClient(), example: &policyv1.PodDisruptionBudget{},
			trim: trimPDB, put: putBudget, drop: dropBudget,
		}),
		start(ctx, w, feed[*appsv1.DaemonSet, *world.DaemonSet]{
			resource: "daemonsets", client: c.api.AppsV1().RESTClient(), example: &appsv1.DaemonSet{},
			trim: trimDaemonSet, put: putDaemonSet, drop: dropDaemonSet,
		}),
		start(ctx, w, feed[*storagev1.VolumeAttachment, *attachment]{
			resource: "volumeattachments", client: c.api.StorageV1().RESTClient(), example: &storagev1.VolumeAttachment{},
			trim: trimAttachment, put: putAttachment, drop: dropAttachment,
		}),
		start(ctx, w, feed[*corev1.ConfigMap, *overridesRead]{
			resource: "configmaps", client: core, example: &corev1.ConfigMap{},
			namespace: Namespace, fields: "metadata.name=" + overridesName,
			trim: func(m *corev1.ConfigMap) *overridesRead {
				value, err := decode[state.Overrides](m)
				return &overridesRead{value, err, true}
			},
			put: func(_ string, read *overridesRead) bool {
				cluster.overrides.Store(read)
				cluster.nudges.see(read.value.Nudge)
				return true
			},
			drop: func(string, *overridesRead) bool { cluster.overrides.Store(&overridesRead{}); return true },
		}),
	)
	if err != nil {
		return nil, err
	}
	return cluster, w.awaitSync(ctx)
}

// Facts returns the cluster as last seen, our own writes included.
func (c *Cluster) Facts() world.Cluster {
	behind, cluster := c.watcher.behind(), c.facts.snapshot()
	cluster.UID, cluster.Server, cluster.Behind = c.uid, c.router.current.Load().server, cluster.Behind || behind
	return cluster
}

// Blind fails while a watch that every plan rests on is forbidden.
func (c *Cluster) Blind() error { return c.watcher.refused() }

// Overrides returns the interventions as last seen.
func (c *Cluster) Overrides() (state.Overrides, error) {
	read := c.overrides.Load()
	return read.value, read.err
}
