package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/scrape"
)

const terminateAction = "autoscaling:TerminateInstanceInAutoScalingGroup"

// TestOneDrainOutlastsItsLeaders holds a drain twice: between two evictions, and before the termination.
func TestOneDrainOutlastsItsLeaders(t *testing.T) {
	r, git := newRig(t), newRemote(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Cluster: "dev", Min: 2, Max: 4, Desired: 2, Zones: r.AWS.Zones()[:1]})
	victim, refuge := r.nodes()[0].Name, r.nodes()[1].Name
	r.pinPair("web", victim, refuge)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	commit := git.push("Manage the nodes", r.cluster(), lifecycle("onNodeDelete: terminate"))
	start := func(args ...string) replica {
		return startReplica(t, r.command(append([]string{"run", git.URL, "--path", "clusters/dev", "--git-ca-file", git.CAFile, "--interval", "500ms"}, args...)...))
	}

	// This Lease outlasts the test's patience, so only its release lets another lead.
	first := start("--lease-duration", "20m")
	r.awaitStatus("the commit", settledAt(commit))
	second := start()
	r.nodetide("retire", victim).exits(0)
	r.awaitStatus("the drain to be held", says(report.Waiting, "until a new pod of Deployment shop/web"))
	r.until("the first eviction", func() bool {
		return first.samples()[`nodetide_nodes{group="workers",state="draining"}`] == 1 && watcher.Evictions("shop", "web") == 1
	})
	r.until("the follower to be ready", func() bool { return second.probes() == [2]bool{true, true} })
	inForce := fmt.Sprintf("nodetide_revision_info{revision=%q}", commit)
	leading := []string{"nodetide_leader", "nodetide_revision_info", "nodetide_budget_out_nodes"}
	assert.Equal(t, scrape.Samples{"nodetide_leader": 1, inForce: 1, "nodetide_budget_out_nodes": 1}, first.samples().Raised(leading...))
	assert.Empty(t, second.samples().Raised(leading...))

	asked := time.Now()
	assert.Zero(t, first.stop(syscall.SIGTERM))
	stopping := time.Since(asked)
	assert.Less(t, stopping, 15*time.Second, "half of a pod's usual grace period")
	r.until("the follower to lead", second.leads)
	t.Logf("the leader ended %s after SIGTERM, and the follower led after %s", stopping, time.Since(asked))

	r.AWS.Deny(terminateAction)
	r.unbar("web")
	r.awaitStatus("the missing permission", says(report.Blocked, terminateAction))
	r.until("the refusal to be counted", func() bool { return second.samples()[`nodetide_writes_total{outcome="rejected"}`] > 0 })
	// A write that has begun when the leader is frozen may still be sent.
	r.until("the refusal to be in the history", func() bool {
		return strings.Contains(r.nodetide("status", "--history").exits(0).stdout.String(), terminateAction)
	})

	r.depose(second, func() {
		// It will wake to a termination that is due and allowed, and to a finalizer that it would put back.
		r.AWS.ClearFaults()
		r.kubectl("patch", "node", refuge, "--type=merge", "--patch", `{"metadata": {"finalizers": null}}`)
	})
	assert.Empty(t, second.samples().Raised(leading...))
	assert.Equal(t, [2]bool{true, true}, second.probes())

	r.giveLease("")
	r.until("the node to go", func() bool { return r.node(victim) == nil })
	r.awaitStatus("the daemon to settle", settledAt(commit))
	assert.Len(t, r.instances(ended), 1)
	assert.Equal(t, [3]int{2, 4, 2}, r.size("workers"))
	assert.Equal(t, 2, watcher.Evictions("shop", "web"))
	assert.NotEmpty(t, r.node(refuge).Finalizers)
	assert.Len(t, slices.DeleteFunc(r.eventReasons(), func(reason string) bool { return reason != "Cordoned" }), 1, "the drain never began anew")

	git.push("Mistype a field", r.cluster(), lifecycle("expireAftr: 1s"))
	r.until("the rejection to show", func() bool { return second.samples()["nodetide_source_rejected"] == 1 })
	git.Close()
	failures := func() float64 { return second.samples()[`nodetide_source_reads_total{outcome="failed"}`] }
	r.until("the outage to show", func() bool { return failures() > 0 })
	before, failed := second.samples()["nodetide_source_last_read_timestamp_seconds"], failures()
	assert.InDelta(t, time.Now().Unix(), before, patience.Seconds())
	r.until("more than a second of it", func() bool { return failures() > failed+3 })
	assert.Equal(t, before, second.samples()["nodetide_source_last_read_timestamp_seconds"])
	assert.Equal(t, [2]bool{true, true}, second.probes())
}

// pinPair runs two pods on a node, of which one must stay up. The only other node that they may run on is barred to
// them until unbar, by an anti-affinity, which nodetide cannot foresee.
func (r *rig) pinPair(name, node, refuge string) {
	r.kubectl("label", "node", node, refuge, name+"=yes")
	bar := sandbox.DaemonSet("shop", name+"-bar")
	bar.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: r.node(refuge).Labels[corev1.LabelHostname]}
	require.NoError(r.t, r.Create(r.ctx, bar))
	r.until("the bar", func() bool { return len(r.podsOf(bar.Name)) == 1 && r.podsOf(bar.Name)[0].Spec.NodeName != "" })
	r.guarded(name, 2, 1, recreating, func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.NodeSelector = map[string]string{name: "yes"}
		d.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: bar.Spec.Selector}},
		}}
	})
}

func (r *rig) unbar(name string) { r.kubectl("delete", "daemonset", "-n", "shop", name+"-bar") }

// giveLease stands in for a rival that writes nothing, so that any write is known to be the daemon's.
func (r *rig) giveLease(holder string) {
	patch := fmt.Sprintf(`{"spec": {"holderIdentity": %q, "leaseDurationSeconds": 3600, "renewTime": %q}}`, holder, time.Now().Format(metav1.RFC3339Micro))
	_, err := r.Client.CoordinationV1().Leases("kube-system").Patch(r.ctx, "nodetide", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r.t, err)
}

// depose freezes a leader until its Lease has lapsed and been taken, and requires that it writes nothing once it runs again.
func (r *rig) depose(leader replica, meanwhile func()) {
	require.NoError(r.t, leader.cmd.Process.Signal(syscall.SIGSTOP))
	meanwhile()
	r.until("the Lease to lapse", func() bool {
		lease, err := r.Client.CoordinationV1().Leases("kube-system").Get(r.ctx, "nodetide", metav1.GetOptions{})
		return err == nil && time.Since(lease.Spec.RenewTime.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second
	})
	r.giveLease("rival")
	before, err := r.Writes("nodetide")
	require.NoError(r.t, err)
	cloudWrites, logged := len(r.AWS.Writes()), len(leader.stderr.String())

	require.NoError(r.t, leader.cmd.Process.Signal(syscall.SIGCONT))
	r.until("the leader to notice", func() bool { return strings.Contains(leader.stderr.String()[logged:], "lost the Lease") })
	after, err := r.Writes("nodetide")
	require.NoError(r.t, err)
	assert.Empty(r.t, slices.DeleteFunc(after[len(before):], func(w sandbox.Write) bool {
		return w.Resource == "leases" && w.Code == http.StatusConflict
	}), "writes to the cluster, but for refused renewals")
	assert.Empty(r.t, r.AWS.Writes()[cloudWrites:], "writes to the cloud")
}
