//go:build alltools

package e2e

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

var errorGate = manifest("HealthGate", "checkout-errors", "interval: 1s", "failAfter: 5s",
	`prometheus: {max: 0.01, query: 'sum by (job) (rate(http_requests_total{code="500"}[4s])) / sum by (job) (rate(http_requests_total[4s]))'}`)

func (r *rig) prometheus() *sandbox.Prometheus {
	prometheus, err := r.StartPrometheus(r.ctx, badImage)
	require.NoError(r.t, err)
	return prometheus
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func gatesPass(plan report.Report) bool {
	return len(plan.Gates) > 0 && !slices.ContainsFunc(plan.Gates, func(g report.Gate) bool { return g.Answer != report.GatePasses })
}

func rolledBack(plan report.Report) bool {
	return says(report.Blocked, "gate checkout-errors passed before a drain")(plan) && len(plan.Changes) == 1 && gatesPass(plan)
}

func TestARealPrometheusJudgesARollout(t *testing.T) {
	r := newEKSRig(t)
	prometheus, page := r.prometheus(), freeAddress(t)
	alertGate := manifest("HealthGate", "alerts", "interval: 1s", "alerts: {matchLabels: {severity: critical}}")
	source := func(image string) {
		r.write(r.cluster(), r.workers(3, "image: "+image, "rollout: {soak: 5s}"), errorGate, alertGate)
	}
	source(firstImage)
	r.nodetide("run", "--prometheus-url", prometheus.URL, "--page-address", page)
	r.await("three nodes", r.NodesReady("pool=workers", 3))
	r.guarded("web", 6, 4)
	r.awaitStatus("the gates to pass", func(plan report.Report) bool { return settled(plan) && gatesPass(plan) })
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	assert.Contains(t, r.nodetide("plan", "-o", "markdown", "--prometheus-url", prometheus.URL).exits(0).stdout.String(), "checkout-errors passes at 0 (at most 0.01)")

	source(badImage)
	r.awaitStatus("a pending alert to count", func(plan report.Report) bool { return plan.Gates[0].Detail == "CheckoutErrors" })
	r.awaitStatus("the rollback", rolledBack)
	assert.Len(t, r.instances(running(firstImage)), 3)
	assert.Len(t, r.AWS.Instances(), 4, "one canary")
	assert.LessOrEqual(t, watcher.Evictions("shop", "web"), 2*6/3+2, "one node's pods, there and back")
	assert.Contains(t, r.nodetide("why", r.nodes()[0].Name).exits(0).stdout.String(), "checkout-errors passes at 0 (at most 0.01)")
	response, err := http.Get("http://" + page)
	require.NoError(t, err)
	defer response.Body.Close()
	drawn, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)<h3>checkout-errors</h3>.*class="drain".*class="limit".*<polyline`, string(drawn))

	source(secondImage)
	r.until("the first node to be replaced", func() bool { return len(r.instances(running(firstImage))) == 2 })
	prometheus.Stop()
	r.awaitStatus("the hold", says(report.Waiting, "which is unknown"))
	held, began := len(r.instances(running(firstImage))), time.Now()
	r.until("the hold to outlast failAfter", func() bool { return time.Since(began) > 12*time.Second })
	assert.Len(t, r.instances(running(firstImage)), held)
	assert.False(t, r.cordoned())
	assert.Contains(t, r.nodetide("status").exits(0).stdout.String(), "checkout-errors is unknown (at most 0.01): no answer from Prometheus")
	require.NoError(t, prometheus.Start(r.ctx))
	r.awaitStatus("the rollout to end", settled)
	assert.Len(t, r.instances(running(secondImage)), 3)
}

func TestAGateStartsJobsFromACronJob(t *testing.T) {
	r := newEKSRig(t)
	require.NoError(t, r.EnsureNamespace(r.ctx, "storage"))
	r.grant("gateJobNamespaces={storage}")
	source := func(image string) {
		r.write(r.cluster(), r.workers(2, "image: "+image, "rollout: {soak: 1s}"),
			manifest("HealthGate", "in.sync", "interval: 1s", "job: {fromCronJob: {namespace: storage, name: in-sync}}"))
	}
	source(firstImage)
	r.nodetide("apply", "--yes").exits(0)
	source(secondImage)
	assert.True(t, says(report.Blocked, "not given --allow-gate-jobs storage")(r.plan()))
	r.plan("--allow-gate-jobs", "storage")
	r.nodetide("run", "--allow-gate-jobs", "storage")
	r.awaitStatus("the CronJob to be missed", says(report.Blocked, "there is no CronJob storage/in-sync"))
	assert.False(t, r.cordoned())

	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "check", Image: "example.invalid/check"}}}
	_, err := r.Client.BatchV1().CronJobs("storage").Create(r.ctx, &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "in-sync"},
		Spec: batchv1.CronJobSpec{
			Schedule: "@yearly", Suspend: new(true), JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	r.awaitStatus("the rollout to end", settled)
	assert.Len(t, r.instances(running(secondImage)), 2)
	jobs := r.kubectl("get", "jobs", "--namespace=storage", "--no-headers")
	assert.Equal(t, 4, strings.Count(jobs, "Complete"), "before each drain, after the soak, and at the end: %s", jobs)

	r.nodetide("roll", "workers", "--ignore-gates", "--reason", "the fix").exits(0)
	r.until("the roll", func() bool { return len(r.instances(ended)) == 4 })
	assert.Contains(t, r.nodetide("status", "--history").exits(0).stdout.String(), "roll --ignore-gates")
	assert.Equal(t, 4, strings.Count(r.kubectl("get", "jobs", "--namespace=storage", "--no-headers"), "nodetide-in-sync-"))
}
