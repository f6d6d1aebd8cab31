package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestLatencyOnOpenShiftStepsBehindItsOperators(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "patchPods=true")
	o := newOperators(r)
	r.grant("openshift=true")
	cluster := func(spec ...string) string {
		return manifest("Cluster", "dev", append(spec, "platform: openshift", "id: "+r.uid)...)
	}
	// A change of the stand-in that should let no step through is made visible by the next reason.
	stays := func(profile string, state report.LatencyState, reason string) {
		t.Helper()
		r.awaitStatus(reason, func(s report.Report) bool {
			return s.Latency != nil && s.Latency.State == state && strings.Contains(s.Latency.Reason, reason)
		})
		require.Equal(t, profile, o.profile())
	}
	_, err := r.Kubectl("patch", "nodes.config.openshift.io/cluster", "--type=merge", "-p", `{"spec":{"workerLatencyProfile":"`+lowProfile+`"}}`)
	require.ErrorContains(t, err, "the jump between the outermost profiles")
	require.NoError(t, r.AddNode(r.ctx, sandbox.Machine{Name: "worker-a"}))
	r.createPod("old", func(pod *corev1.Pod) { pod.Spec.NodeName = "worker-a" })

	r.write(cluster(), latencyProfile("Custom", "custom: {}"))
	assert.Contains(t, r.nodetide("plan").exits(1).stderr.String(), "Custom does not exist on OpenShift")
	r.write(cluster(), latencyProfile(lowProfile, "transition: reject"))
	daemon := r.nodetide("run")
	stays("", report.LatencyDegraded, "is a jump")
	r.write(cluster("disruption: {allow: [{start: 2099-01-01, end: 2099-01-02}]}"), latencyProfile(lowProfile))
	stays("", report.LatencyProgressing, "window")
	r.nodetide("pause").exits(0)
	r.write(cluster(), latencyProfile(lowProfile))
	stays("", report.LatencyProgressing, "paused")
	r.nodetide("resume").exits(0)

	// Both operators say Complete throughout, as it was left over from before.
	stays(mediumProfile, report.LatencyProgressing, "every kube-controller-manager to run "+mediumProfile)
	o.operator(apiServer, mediumProfile, "", profileComplete)
	o.operator(controllerManager, mediumProfile, mediumProfile, profileComplete)
	stays(mediumProfile, report.LatencyProgressing, "every kube-apiserver to run")
	o.operator(apiServer, mediumProfile, mediumProfile, profileComplete)
	stays(mediumProfile, report.LatencyProgressing, "MachineConfigPool worker to run")
	o.pool("worker", mediumProfile, "", `{type: NodeDegraded, status: "True", message: failed to drain}`)
	stays(mediumProfile, report.LatencyDegraded, "failed to drain")

	r.write(cluster())
	o.awaitProfile("")
	o.finish("")
	r.awaitStatus("the profile to be forgotten", func(s report.Report) bool { return settled(s) && s.Latency == nil })

	r.write(cluster(), latencyProfile(lowProfile, "patchRunningPods: true"))
	o.awaitProfile(mediumProfile)
	o.finish(mediumProfile)
	o.awaitProfile(lowProfile)
	o.operator(controllerManager, mediumProfile, mediumProfile, `{type: WorkerLatencyProfileComplete, status: "False", reason: ProfileUpdateProhibited}`)
	stays(lowProfile, report.LatencyDegraded, "ProfileUpdateProhibited")
	o.operator(controllerManager, mediumProfile, mediumProfile, `{type: WorkerLatencyProfileDegraded, status: "True", reason: Error, message: no such revision}`)
	stays(lowProfile, report.LatencyDegraded, "no such revision")
	o.finish(lowProfile)
	stays(lowProfile, report.LatencyComplete, "")
	assert.Equal(t, tolerated{60, 60}, r.tolerations("old"))
	o.pool("infra", "", "", "")
	stays(lowProfile, report.LatencyDegraded, "not to infra")

	daemon.stop(syscall.SIGTERM)
	uninstall := r.nodetide("uninstall", "--yes")
	o.awaitProfile(mediumProfile)
	o.finish(mediumProfile)
	o.awaitProfile("")
	o.finish("")
	uninstall.exits(0)
	assert.Equal(t, map[string]string{"cgroupMode": "v2"}, o.config())
	assert.Equal(t, tolerated{300, 300}, r.tolerations("old"))
}
