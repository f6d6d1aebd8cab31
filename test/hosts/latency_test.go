//go:build hosts

package hosts_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/sandbox"
)

var (
	unset = timings{status: "10s", lease: 40, toleration: 300}
	low   = timings{status: "1m0s", lease: 40, grace: "5m0s", toleration: 60}
	// short keeps Low's tolerations, so that no API server need restart.
	short = timings{status: "10s", lease: 20, grace: "24s", toleration: 60}
)

const lowProfile = "profile: LowUpdateSlowReaction"

// latencyChapters begin and end with the API behind the balancer, and no profile.
func latencyChapters(story *rig) {
	r := *story
	var found map[string]string
	r.chapter("latency as found", func(r *rig) {
		r.commitProfile()
		r.settle()
		r.everythingRuns(unset)
		found = r.tuningFiles()
	})
	// The witness must not lose sight of the nodes while cp1 restarts its API server.
	r.client, r.restarting = r.clientOf(secondName), "kube-proxy|kube-apiserver|kube-controller-manager"
	r.chapter("latency to Low, killed twice", toLow)
	cut := r
	cut.silenced = worker(2).Name
	cut.chapter("latency Custom, with a worker cut off", cutOff)
	r.chapter("latency mends a stale kubelet", mendStaleKubelet)
	r.chapter("latency back to what was found", func(r *rig) {
		r.commitProfile()
		assert.Equal(r.t, "LowUpdateSlowReaction to unset, through MediumUpdateAverageReaction", r.change(r.plan(), "latency").Why)
		r.settle()
		r.everythingRuns(unset)
		assert.Equal(r.t, found, r.tuningFiles())
	})
}

// commitProfile keeps the balancer. Without lines for its spec, there is no profile.
func (r *rig) commitProfile(spec ...string) {
	manifests := []string{balancer(secondName, apiRole, sshRole)}
	if spec != nil {
		manifests = append(manifests, manifest("LatencyProfile", "nodes", spec...))
	}
	r.commit(manifests...)
}

func toLow(r *rig) {
	r.commitProfile(lowProfile)
	assert.Equal(r.t, "unset to LowUpdateSlowReaction, through MediumUpdateAverageReaction", r.change(r.plan(), "latency").Why)
	holds := func(host hosts.Host, path, text string) func() bool {
		return func() bool { return strings.Contains(r.read(host.Path(path)), text) }
	}
	r.killWhen("a kubelet was configured", holds(worker(1), kubeletConfig, "nodeStatusUpdateFrequency: 20s"))
	for _, control := range hosts.Control {
		require.Equal(r.t, "2m0s", r.graceOn(control), "slack is added first")
		require.Equal(r.t, unset.toleration, r.tolerationOn(control), "slack is removed last")
	}
	r.killWhen("an API server was told to restart", holds(cp1, apiServerPod, "toleration-seconds=60"))
	r.settle()
	r.everythingRuns(low)
}

// promised returns a time that the plan foretells.
func (r *rig) promised(change report.Change, field string) time.Duration {
	r.t.Helper()
	at := slices.IndexFunc(change.Fields, func(f report.Field) bool { return f.Name == field })
	require.GreaterOrEqual(r.t, at, 0, "no %s among %+v", field, change.Fields)
	span, err := time.ParseDuration(change.Fields[at].After)
	require.NoError(r.t, err)
	return span
}

func cutOff(r *rig) {
	// Nodes are looked at every 5s, once to be marked and once more to be tainted. The rest is for a busy machine.
	const lateness = 25 * time.Second
	r.commitProfile("profile: Custom", "custom: {nodeLeaseDuration: 20s, nodeMonitorGracePeriod: 24s, notReadyToleration: 1m, unreachableToleration: 1m}")
	change := r.change(r.plan(), "latency")
	toNotReady, toEviction := r.promised(change, "time to NotReady"), r.promised(change, "time to eviction")
	r.settle()
	r.everythingRuns(short)

	ctx, victim := r.t.Context(), worker(2)
	pod := r.runPodOn(victim)
	require.NoError(r.t, victim.SetLink(ctx, false))
	var evicted time.Time
	r.await("the pod to be evicted", func(ctx context.Context) error {
		seen, err := r.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if seen.DeletionTimestamp == nil {
			return fmt.Errorf("it is %s", seen.Status.Phase)
		}
		evicted = seen.DeletionTimestamp.Add(-time.Duration(*seen.DeletionGracePeriodSeconds) * time.Second)
		return nil
	})
	lease, err := r.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, victim.Name, metav1.GetOptions{})
	require.NoError(r.t, err)
	node, err := r.client.CoreV1().Nodes().Get(ctx, victim.Name, metav1.GetOptions{})
	require.NoError(r.t, err)
	ready := node.Status.Conditions[slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })]
	heard := lease.Spec.RenewTime.Truncate(time.Second)
	r.t.Logf("NotReady after %s, planned %s; evicted after %s, planned %s", ready.LastTransitionTime.Sub(heard), toNotReady, evicted.Sub(heard), toEviction)
	assert.Equal(r.t, corev1.ConditionUnknown, ready.Status)
	assert.WithinRange(r.t, ready.LastTransitionTime.Time, heard.Add(toNotReady), heard.Add(toNotReady+lateness))
	assert.WithinRange(r.t, evicted, heard.Add(toEviction), heard.Add(toEviction+lateness))

	require.NoError(r.t, r.client.AppsV1().Deployments(pod.Namespace).Delete(ctx, "till", metav1.DeleteOptions{}))
	require.NoError(r.t, victim.SetLink(ctx, true))
	r.await("the worker to return", hosts.Ready)
	r.await("its pods to go", func(ctx context.Context) error {
		left, err := r.client.CoreV1().Pods(pod.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(metav1.SetAsLabelSelector(pod.Labels))})
		if err == nil && len(left.Items) > 0 {
			err = fmt.Errorf("%d are left", len(left.Items))
		}
		return err
	})
}

// runPodOn goes through a Deployment, so it also waits until one of the restarted controller managers leads.
func (r *rig) runPodOn(node hosts.Host) corev1.Pod {
	till := sandbox.Deployment(metav1.NamespaceDefault, "till", 1)
	pod := &till.Spec.Template.Spec
	pod.Containers[0].Image, pod.NodeSelector, pod.TerminationGracePeriodSeconds = hosts.Busybox, map[string]string{corev1.LabelHostname: node.Name}, new(int64(1))
	_, err := r.client.AppsV1().Deployments(till.Namespace).Create(r.t.Context(), till, metav1.CreateOptions{})
	require.NoError(r.t, err)
	var pods *corev1.PodList
	r.await("a pod to run on "+node.Name, func(ctx context.Context) (err error) {
		pods, err = r.client.CoreV1().Pods(till.Namespace).List(ctx, metav1.ListOptions{
			LabelSelector: metav1.FormatLabelSelector(till.Spec.Selector), FieldSelector: "status.phase=Running",
		})
		if err == nil && len(pods.Items) != 1 {
			err = fmt.Errorf("%d run", len(pods.Items))
		}
		return err
	})
	return pods.Items[0]
}

// mendStaleKubelet returns to Low. One worker's file is right beforehand, but its kubelet has not read it.
func mendStaleKubelet(r *rig) {
	stale := worker(1)
	text := strings.NewReplacer("nodeLeaseDurationSeconds: 20\n", "", "nodeStatusUpdateFrequency: 0s", "nodeStatusUpdateFrequency: 1m0s",
		"nodeStatusReportFrequency: 0s", "nodeStatusReportFrequency: 5m0s").Replace(r.read(stale.Path(kubeletConfig)))
	require.NoError(r.t, stale.Write(kubeletConfig, text))
	r.commitProfile(lowProfile)
	r.settle()
	r.everythingRuns(low)
	assert.Equal(r.t, text, r.read(stale.Path(kubeletConfig)))
}
