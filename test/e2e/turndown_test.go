package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/resident"
	"github.com/nodetide/nodetide/test/sandbox"
)

func forAddonsOnly(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == resident.AddonsOnly })
}

func TestTurndownStandard(t *testing.T) {
	w := newTown(newRig(t), "strategy: standard")
	w.grant("kubeadm=true")
	w.AWS.AddInstanceProfile("nodes", nodeRole)
	require.NoError(t, w.AddNode(w.ctx, sandbox.Machine{Name: "control", ControlPlane: true}))
	w.fixed = append(w.fixed, manifest("Cluster", "dev", "platform: kubeadm", "id: "+w.uid, "aws: {region: us-east-1}"))
	w.image, w.template = firstImage, "bootstrap: custom, userData: '#!/bin/sh', "
	w.open(resident.Deployment())
	require.NotEqual(t, "control", w.kubelet.Node())

	w.nightWithoutGit(func() { assert.Equal(t, "control", w.awaitHost().Name) })
	w.nightWithABadImage()
	w.nightWithUninstall(w.kubelet.Disable)
}

func TestTurndownMasterlessOnAHostOfItsOwn(t *testing.T) {
	w := newEKSTown(t, "strategy: masterless")
	w.image, w.hosts = firstImage, 1
	w.open(resident.Deployment())

	w.nightWithoutGit(func() {
		node, host := w.awaitHost(), w.instances(alive)[0]
		assert.Equal(t, []string{"dev-nights-host", "t3.small", node.Name}, []string{host.Group, host.Type, sandbox.NodeName(host)})
		assert.True(t, forAddonsOnly(node))
	})
	w.nightWithABadImage()
	w.nightWithUninstall(w.kubelet.Disable)
}

func TestTurndownMasterlessOnABorrowedNode(t *testing.T) {
	w := newEKSTown(t, "strategy: masterless")
	w.hosts = 1
	intolerant := resident.Deployment()
	intolerant.Spec.Template.Spec.Tolerations = nil
	w.open(intolerant)

	w.sleepByHand()
	w.awaitStatus("the refusal", says(report.Refused, resident.AddonsOnly))
	assert.Empty(t, w.AWS.Writes())
	assert.Empty(t, w.before.differences(w.dump()))
	w.nodetide("sleep", "--cancel").exits(0)
	w.flux.commit(resident.Name, func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Tolerations = resident.Deployment().Spec.Template.Spec.Tolerations
	})
	w.until("the toleration", func() bool { return slices.Contains(w.flux.takeHealed(), resident.Name) })
	w.await("the new pod", w.DeploymentReady(resident.Namespace, resident.Name))
	w.remember()

	w.sleepByHand()
	w.awaitNight()
	w.meddle()
	assert.True(t, forAddonsOnly(w.awaitHost()))
	w.uninstall(w.kubelet.Disable)
}

func TestTurndownZero(t *testing.T) {
	w := newEKSTown(t, "strategy: zero", "wakeAhead: 5s")
	w.image = firstImage
	w.open(resident.Deployment())

	end := w.sleepByWindow()
	w.git.SetMode(gitserver.Unreachable)
	w.awaitNight()
	w.until("the daemon to die with its node", func() bool { return w.kubelet.Node() == "" })
	w.removeBackstops()
	commit := w.skipNight(end, end.Add(-5*time.Second))
	w.awaitMorning()
	w.awaitRest()
	w.git.SetMode(gitserver.Up)
	w.awaitCommit(commit)

	// With no daemon alive, it is `wake` that does the waking.
	w.nightWithABadImage()

	w.sleepByHand()
	w.awaitNight()
	w.meddle()
	w.uninstall(w.kubelet.Disable)
}

// removeBackstops leaves it to the daemon to restore the groups.
func (w *town) removeBackstops() {
	for _, g := range w.AWS.Groups() {
		_, err := w.AWS.AutoScaling().DeleteScheduledAction(w.ctx, &autoscaling.DeleteScheduledActionInput{
			AutoScalingGroupName: &g.Name, ScheduledActionName: new("nodetide-wake"),
		})
		require.NoError(w.t, err)
	}
}

func TestTurndownExternal(t *testing.T) {
	w := newEKSTown(t, "strategy: external")
	w.image = firstImage
	daemon := w.git.daemon(w.rig)
	w.open(nil)

	end := w.sleepByWindow()
	w.git.SetMode(gitserver.Unreachable)
	w.awaitNight()
	daemon.stop(syscall.SIGKILL)
	commit := w.skipNight(end, end)
	w.await("the backstop to bring the nodes back", w.NodesReady("", 10))
	assert.Equal(t, [][3]int{{2, 10, 4}, {2, 10, 4}}, [][3]int{w.size("plain"), w.size("managed")})
	daemon = w.git.daemon(w.rig)
	w.awaitMorning()
	w.awaitRest()
	w.git.SetMode(gitserver.Up)
	w.awaitCommit(commit)

	w.nightWithABadImage()

	w.sleepByHand()
	w.awaitNight()
	w.meddle()
	w.uninstall(func() { assert.Zero(t, daemon.stop(syscall.SIGTERM)) })
}

func TestTheMorningComesWithDamagedStateAndLeavesNoFieldOurs(t *testing.T) {
	w := newEKSTown(t, "strategy: external")
	daemon := w.git.daemon(w.rig)
	w.open(nil)
	w.sleepByHand()
	w.awaitNight()
	assert.Zero(t, daemon.stop(syscall.SIGTERM))
	w.kubectl("patch", "configmap", "-n", "kube-system", "nodetide-state", "--type=merge", "-p", `{"data": {"data.json": "{"}}`)
	w.kubectl("delete", "secret", "-n", "kube-system", "nodetide-source")

	assert.Contains(t, w.nodetide("wake", "--for", "8h").exits(3).stdout.String(), "it was damaged")
	w.awaitMorning()
	assert.Equal(t, "{", w.kubectl("get", "configmap", "-n", "kube-system", "nodetide-state-damaged", "-o", `jsonpath={.data.data\.json}`))
	managers := w.kubectl("get", "deployments,statefulsets,cronjobs", "-n", "shop", "--show-managed-fields", "-o", "jsonpath={..manager}")
	assert.NotContains(t, managers, "nodetide", "or the owner's next server-side apply would conflict")
}

func TestTurndownWithKeptWorkloadsJobsAndKarpenter(t *testing.T) {
	const grace = 12 * time.Second
	w := newTown(newRig(t), "keep: {namespaces: [monitoring]}", "karpenterNodePools: [burst, unlimited]", "jobGrace: "+grace.String())
	w.fixed, w.hosts = append(w.fixed, w.cluster()), 1
	w.grant("karpenterNodePools={burst,unlimited}")
	w.kubectl("create", "-f", "testdata/karpenter-crd.yaml")
	w.kubectl("wait", "--for=condition=Established", "-f", "testdata/karpenter-crd.yaml")
	w.kubectl("create", "-f", "testdata/karpenter-pools.yaml", "-f", "testdata/webhook.yaml")
	require.NoError(t, w.Create(w.ctx, sandbox.Deployment("monitoring", "metrics", 1)))
	w.await("the kept workload", w.DeploymentReady("monitoring", "metrics"))
	kept := w.pods("metrics", corev1.PodRunning)[0]
	w.launchKarpenterNode()
	w.open(resident.Deployment())

	w.startJob("short", "5s", kept.Spec.NodeName)
	endless := w.startJob("endless", sandbox.Never, kept.Spec.NodeName)
	bedtime := time.Now()
	w.sleepByHand()
	w.until("Karpenter's Node to be deleted", func() bool { return w.node(karpenterNode).DeletionTimestamp != nil })
	assert.Equal(t, "0 0", w.kubectl("get", "nodepools", "-o", "jsonpath={.items[*].spec.limits.cpu}"), "or Karpenter would replace it")
	w.kubectl("patch", "node", karpenterNode, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	w.awaitNight()

	assert.Equal(t, "1/", w.kubectl("get", "job", "-n", "shop", "short", "-o", "jsonpath={.status.succeeded}/{.status.failed}"))
	last := w.instances(func(i awssim.Instance) bool { return sandbox.NodeName(i) == endless })[0]
	assert.GreaterOrEqual(t, last.EndedAt.Sub(bedtime), grace-time.Second)
	assert.Equal(t, kept.Spec.NodeName, w.awaitHost().Name)
	assert.Equal(t, kept.UID, w.pods("metrics", corev1.PodRunning)[0].UID)
	w.await("the webhook", w.DeploymentReady("default", "gate"))
	assert.Len(t, w.pods("gate", corev1.PodRunning), 1)

	require.NoError(t, w.AWS.Kill(w.instances(alive)[0].ID))
	w.until("the kept workload to run on a new node", func() bool {
		return slices.ContainsFunc(w.pods("metrics", corev1.PodRunning), func(p corev1.Pod) bool { return p.UID != kept.UID })
	})
	w.awaitHost()
	w.awaitNight()

	w.kubectl("delete", "jobs", "-n", "shop", "--all")
	w.git.push("Stop sleeping", w.fixed...)
	w.until("the limits to be lifted", func() bool { return w.dump()[burstPool] == w.before[burstPool] })
	w.launchKarpenterNode()
	w.awaitMorning()
	w.awaitRest()
}

const (
	karpenterNode = "karpenter-1"
	burstPool     = "karpenter.sh/v1/nodepools /burst"
)

func (w *town) launchKarpenterNode() {
	require.NoError(w.t, w.AddNode(w.ctx, sandbox.Machine{Name: karpenterNode, Labels: map[string]string{"karpenter.sh/nodepool": "burst"}}))
	w.kubectl("patch", "node", karpenterNode, "--type=merge", "-p", `{"metadata": {"finalizers": ["karpenter.sh/termination"]}}`)
}

// startJob runs a Job on any node of the group "plain" but one, and returns that node.
func (w *town) startJob(name, runsFor, avoid string) string {
	pod := sandbox.Deployment("shop", name, 1).Spec.Template
	pod.Annotations[sandbox.CompleteAfter], pod.Spec.RestartPolicy = runsFor, corev1.RestartPolicyNever
	node := sandbox.NodeName(w.instances(func(i awssim.Instance) bool { return alive(i) && sandbox.NodeName(i) != avoid })[0])
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{Template: pod}}
	_, err := w.Client.BatchV1().Jobs("shop").Create(w.ctx, job, metav1.CreateOptions{})
	require.NoError(w.t, err)
	w.until("Job "+name, func() bool { return len(w.pods(name, corev1.PodRunning)) == 1 })
	return node
}
