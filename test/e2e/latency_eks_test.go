package e2e

import (
	"encoding/base64"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const (
	mediumProfile = "MediumUpdateAverageReaction"
	lowProfile    = "LowUpdateSlowReaction"
)

func latencyProfile(profile string, spec ...string) string {
	return manifest("LatencyProfile", "latency", append(spec, "profile: "+profile)...)
}

func (r *rig) applied(status int) report.Report {
	r.t.Helper()
	return decoded[report.Report](r.nodetide("apply", "--yes", "-o", "json").exits(status))
}

// tolerated holds the seconds of a pod's tolerations of not-ready and unreachable, with -1 for no limit.
type tolerated [2]int64

func toleratedBy(pod *corev1.Pod) (seconds tolerated) {
	for i, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		at := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == key })
		seconds[i] = -1
		if pod.Spec.Tolerations[at].TolerationSeconds != nil {
			seconds[i] = *pod.Spec.Tolerations[at].TolerationSeconds
		}
	}
	return seconds
}

func optOut(pod *corev1.Pod) {
	pod.Annotations = map[string]string{"nodetide.dev/keep-tolerations": ""}
}

// createPod makes a pod in namespace shop. Without a name, it only tries admission.
func (r *rig) createPod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	r.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/app"}}}}
	var options metav1.CreateOptions
	if name == "" {
		pod.Name, options.DryRun = "trial", []string{metav1.DryRunAll}
	}
	for _, edit := range edits {
		edit(pod)
	}
	require.NoError(r.t, r.EnsureNamespace(r.ctx, "shop"))
	pod, err := r.Client.CoreV1().Pods("shop").Create(r.ctx, pod, options)
	require.NoError(r.t, err)
	return pod
}

func (r *rig) tolerations(name string) tolerated {
	r.t.Helper()
	pod, err := r.Client.CoreV1().Pods("shop").Get(r.ctx, name, metav1.GetOptions{})
	require.NoError(r.t, err)
	return toleratedBy(pod)
}

func (r *rig) userData(template string, version int) string {
	r.t.Helper()
	out, err := r.AWS.EC2().DescribeLaunchTemplateVersions(r.ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &template, Versions: []string{strconv.Itoa(version)}})
	require.NoError(r.t, err)
	data, err := base64.StdEncoding.DecodeString(aws.ToString(out.LaunchTemplateVersions[0].LaunchTemplateData.UserData))
	require.NoError(r.t, err)
	return string(data)
}

// servingPolicies turns MutatingAdmissionPolicies on or off. They are beta and off in Kubernetes 1.34, and v1 and on in 1.37.
func servingPolicies(served bool) (options sandbox.Options) {
	const group = "admissionregistration.k8s.io"
	switch beta := tools.ControlPlaneVersion() == tools.KubernetesVersion; {
	case served && beta:
		options.APIServerFlags = []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=" + group + "/v1beta1=true"}
	case !served && !beta:
		options.APIServerFlags = []string{
			"--disable-admission-plugins=MutatingAdmissionPolicy",
			"--runtime-config=" + group + "/v1/mutatingadmissionpolicies=false," + group + "/v1/mutatingadmissionpolicybindings=false",
		}
	}
	return options
}

func TestLatencyOnEKSThroughAPolicyAndTemplates(t *testing.T) {
	r := newRigWith(t, servingPolicies(true), "admissionPolicy=true", "patchPods=true")
	r.AWS.AddCluster("dev")
	r.AWS.AddInstanceProfile("nodes", nodeRole)
	source := func(profile ...string) {
		r.write(append(profile, r.cluster(), r.workers(1, "image: "+firstImage, "rollout: {soak: 1s}"),
			manifest("NodeGroup", "rocket", "provider: autoScaling", "size: {min: 0, max: 1}", r.subnets(),
				"template: {instanceTypes: [m7i.large], instanceProfile: nodes, bootstrap: bottlerocket, image: "+firstImage+"}"))...)
	}
	admits := func(want tolerated) {
		t.Helper()
		r.until("admission to give the tolerations", func() bool { return toleratedBy(r.createPod("")) == want })
	}
	const policy, binding = "mutatingadmissionpolicy/nodetide-tolerations", "mutatingadmissionpolicybinding/nodetide-tolerations"
	source()
	r.applied(0)
	r.await("the node", r.NodesReady("", 1))
	node := r.nodes()[0].Name
	r.createPod("old", func(pod *corev1.Pod) { pod.Spec.NodeName = node })

	source(latencyProfile(lowProfile, "transition: reject"))
	assert.True(t, says(report.Refused, "is a jump")(r.plan()))
	source(latencyProfile(lowProfile))
	low := r.applied(0)
	assert.True(t, says(report.Unsupported, "NotReady after 50s (profile: 5m), and loses its pods after 6m (profile: 6m)")(low))
	assert.True(t, says(report.Unsupported, "so kubelets keep 10s")(low))
	assert.Equal(t, report.LatencyDegraded, low.Latency.State)
	assert.Len(t, r.AWS.Instances(), 1, "nothing changes for the kubelet, so no node is replaced")
	admits(tolerated{60, 310})
	assert.Equal(t, tolerated{300, 300}, r.tolerations("old"))
	assert.Equal(t, tolerated{300, 300}, toleratedBy(r.createPod("", optOut)))
	assert.Equal(t, tolerated{20, -1}, toleratedBy(r.createPod("", func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{
			{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(20))},
			{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
		}
	})))

	r.kubectl("patch", policy, "--type=merge", "-p", `{"spec":{"failurePolicy":"Fail"}}`)
	source(latencyProfile(lowProfile, "patchRunningPods: true"))
	r.applied(0)
	assert.Equal(t, "Ignore", r.kubectl("get", policy, "-o", "jsonpath={.spec.failurePolicy}"))
	assert.Equal(t, tolerated{60, 310}, r.tolerations("old"))
	r.kubectl("delete", "pod", "-n", "shop", "old", "--wait=false")

	source(latencyProfile(mediumProfile))
	plan := r.plan()
	assert.Contains(t, change(t, plan, "latency/profile/latency/profile").Fields, report.Field{Name: "time to eviction", Before: "6m", After: "3m"})
	assert.Equal(t, "this replaces 1 node", change(t, plan, "rollout/template/group/workers").Why)
	assert.Equal(t, report.LatencyProgressing, plan.Latency.State)
	medium := r.applied(0)
	assert.True(t, says(report.Unsupported, "group rocket (bootstrap bottlerocket")(medium))
	assert.Equal(t, report.LatencyDegraded, medium.Latency.State)
	admits(tolerated{60, 130})
	require.Len(t, r.instances(alive), 1)
	data := r.userData("dev-workers", r.instances(alive)[0].TemplateVersion)
	assert.Contains(t, data, "nodeStatusReportFrequency: 5m0s\n      nodeStatusUpdateFrequency: 20s\n")
	assert.NotContains(t, data, "nodeLeaseDurationSeconds")
	assert.Contains(t, r.nodetide("uninstall", "--dry-run").exits(0).stdout.String(), "the kubelets of workers keep their timings")

	r.kubectl("label", binding, "app.kubernetes.io/managed-by=someone", "--overwrite")
	assert.True(t, says(report.Blocked, "is not nodetide's")(r.plan()))
	source()
	assert.Nil(t, r.applied(0).Latency)
	assert.Equal(t, 1, r.instances(alive)[0].TemplateVersion, "the first template's fingerprint is back")
	assert.Equal(t, "mutatingadmissionpolicybinding.admissionregistration.k8s.io/nodetide-tolerations\n",
		r.kubectl("get", policy, binding, "--ignore-not-found", "-o", "name"), "what is not ours stays")
	admits(tolerated{300, 300})
}

func TestLatencyOnEKSWithoutAPolicyPatchesNewPods(t *testing.T) {
	r := newRigWith(t, servingPolicies(false), "patchPods=true")
	r.AWS.AddCluster("dev")
	r.addGroup(awssim.GroupSpec{Name: "theirs", Min: 1, Max: 1, Desired: 1})
	r.await("the node", r.NodesReady("", 1))
	onNode := func(pod *corev1.Pod) { pod.Spec.NodeName = r.nodes()[0].Name }
	old := r.createPod("old", onNode)
	r.until("its second to end", func() bool { return time.Since(old.CreationTimestamp.Time) > time.Second })

	r.write(r.cluster(), latencyProfile(mediumProfile))
	daemon := r.nodetide("run")
	r.awaitStatus("the gap to be named", says(report.Unsupported, "group theirs (its template is not nodetide's)"))
	r.createPod("kept", onNode, optOut)
	r.createPod("new", onNode)
	r.until("the new pod to be patched", func() bool { return r.tolerations("new") == tolerated{60, 130} })
	r.awaitStatus("the daemon to settle", settled)
	assert.Equal(t, []tolerated{{300, 300}, {300, 300}}, []tolerated{r.tolerations("old"), r.tolerations("kept")})

	daemon.stop(syscall.SIGTERM)
	r.nodetide("uninstall", "--yes").exits(0)
	assert.Equal(t, tolerated{300, 300}, r.tolerations("new"))
}
