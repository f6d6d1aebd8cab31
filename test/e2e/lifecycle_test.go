package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

const startupTaint = "nodetide.dev/not-ready"

func TestReadinessFinalizerAndEmptiness(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{
		Name: "workers", Min: 2, Max: 5, Desired: 3, Zones: r.AWS.Zones()[:1],
		Taints: []awssim.Taint{{Key: startupTaint, Effect: "NoSchedule"}},
	})
	r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), StartupTaint: startupTaint, RemovesEmpty: true})
	tainted := func() bool {
		return slices.ContainsFunc(r.nodes(), func(n corev1.Node) bool {
			return slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == startupTaint })
		})
	}
	policy := []string{"readiness: {daemonSets: [kube-system/cni]}", "onNodeDelete: terminate"}
	r.write(r.cluster(), lifecycle(policy...))
	r.nodetide("run")
	r.awaitStatus("the missing DaemonSet to be named", says(report.Blocked, "DaemonSet kube-system/cni does not exist"))
	require.True(t, tainted())
	require.NoError(t, r.Create(r.ctx, sandbox.DaemonSet("kube-system", "cni")))
	r.until("the taints to be lifted", func() bool { return !tainted() })

	r.guarded("web", 1, 0)
	host := r.kubectl("get", "pods", "-n", "shop", "-o", "jsonpath={.items[0].spec.nodeName}")
	r.kubectl("delete", "node", host, "--timeout", "3m")
	require.Len(t, r.instances(ended), 1)
	assert.Equal(t, host, sandbox.NodeName(r.instances(ended)[0]))
	assert.Equal(t, awssim.Terminated, r.instances(ended)[0].State, "the Node outlives its instance")
	r.await("the replacement", r.NodesReady("", 3))
	r.until("its taint to be lifted", func() bool { return !tainted() })
	r.await("the Deployment", r.DeploymentReady("shop", "web"))

	r.write(r.cluster(), lifecycle(append(policy, "emptyAfter: 2s")...))
	r.until("an empty node to go", func() bool { return len(r.nodes()) == 2 })
	r.awaitStatus("the daemon to settle at the minimum", settled)
	assert.Equal(t, [3]int{2, 5, 2}, r.size("workers"))
	r.await("the Deployment", r.DeploymentReady("shop", "web"))
}

func TestRepairAndTheJoinBreaker(t *testing.T) {
	r := newRigWith(t, sandbox.Options{KeepTerminatedNodes: true})
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 3, Max: 3, Desired: 3, Age: day})
	require.NoError(t, r.AddNode(r.ctx, sandbox.Machine{Name: "metal"}))
	r.guarded("web", 4, 3)
	const bad = "ami-0bad0bad0bad0bad0"
	r.AWS.SetImage(bad, awssim.ImageNeverReady)
	require.NoError(t, r.AWS.SetGroupImage("workers", bad))
	r.write(r.cluster("disruption: {drainTimeout: 3s}"), lifecycle("joinTimeout: 4s", "maxJoinFailures: 2", "repair: {notReadyFor: 2s, maxUnhealthy: 2}"))
	r.nodetide("run")

	dead := sandbox.NodeName(r.instances(alive)[0])
	// A node that fails in the second of its registration could not be told from one that never joined.
	r.until("the nodes to have been Ready a while", func() bool { return time.Since(r.node("metal").CreationTimestamp.Time) > 3*time.Second })
	require.NoError(t, r.SetNotReady(r.ctx, dead))
	require.NoError(t, r.SetNotReady(r.ctx, "metal"))
	r.awaitStatus("the breaker to open", says(report.Blocked, "2 machines of group workers in a row failed to join"))
	assert.Nil(t, r.node(dead), "with no cloud controller manager, nodetide deletes the Node")
	assert.Len(t, r.instances(ended), 3)
	assert.True(t, says(report.Unsupported, "destroys no static machine")(r.plan()))
	assert.False(t, r.node("metal").Spec.Unschedulable)

	r.write(r.cluster("disruption: {drainTimeout: 3s}"), lifecycle("joinTimeout: 30s", "maxJoinFailures: 2"))
	require.NoError(t, r.AWS.SetGroupImage("workers", awssim.DefaultImage))
	require.NoError(t, r.SetReady(r.ctx, "metal"))
	r.nodetide("resume").exits(0)
	r.await("a working replacement", r.NodesReady("", 4))
}
