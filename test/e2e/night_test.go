package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/resident"
	"github.com/nodetide/nodetide/test/sandbox"
)

// farOff is a window that leaves it to `nodetide sleep`.
const farOff = "{start: 2099-01-01, end: 2099-01-02}"

// town is a cluster with something of everything that a sleep must put back.
type town struct {
	*rig
	git     *remote
	flux    *healer
	kubelet *resident.Kubelet
	log     stream

	// fixed are the manifests that never change. The group that nodetide owns exists if it has an image.
	fixed           []string
	image, template string
	window          string
	turndown        []string

	// hosts is the number of instances that stay up at night.
	hosts  int
	before dump
}

func existingGroup(name, provider string) string {
	return manifest("NodeGroup", name, "provider: "+provider, "existing: {name: "+name+"}")
}

// newTown has the existing group "plain", at 2/10/4.
func newTown(r *rig, turndown ...string) *town {
	r.grant("turndown=true")
	w := &town{rig: r, git: newRemote(r.t), window: farOff, turndown: turndown}
	w.flux = w.startHealer()
	w.AWS.SetImage(badImage, awssim.ImageNeverRegisters)
	w.addGroup(awssim.GroupSpec{Name: "plain", Min: 2, Max: 10, Desired: 4, Labels: map[string]string{"pool": "plain"}})
	w.fixed = []string{existingGroup("plain", "autoScaling")}
	return w
}

// newEKSTown also has the existing managed group "managed", at 2/10/4.
func newEKSTown(t *testing.T, turndown ...string) *town {
	w := newTown(newEKSRig(t), turndown...)
	w.addGroup(awssim.GroupSpec{Name: "managed", Cluster: "dev", Min: 2, Max: 10, Desired: 4})
	w.fixed = append(w.fixed, w.cluster(), existingGroup("managed", "eksManaged"))
	return w
}

func (w *town) push(message string) string {
	turndown := append([]string{"nodeGroups: all", "sleep: [" + w.window + "]"}, w.turndown...)
	manifests := append(slices.Clone(w.fixed), manifest("Turndown", "nights", turndown...))
	if w.image != "" {
		manifests = append(manifests, w.workers(2, w.template+"image: "+w.image, "rollout: {soak: 1s, joinTimeout: 30s}"))
	}
	return w.git.push(message, manifests...)
}

func (w *town) awaitCommit(commit string) {
	w.t.Helper()
	w.awaitStatus("the commit to be in force", func(s report.Report) bool { return s.Revision.ID == commit })
}

// open starts the workloads and, unless it is nil, the daemon's Deployment.
func (w *town) open(daemon *appsv1.Deployment) {
	dns := sandbox.Deployment("kube-system", "coredns", 2)
	dns.Labels = map[string]string{"k8s-app": "kube-dns"}
	dns.Spec.Template.Labels["k8s-app"] = "kube-dns"
	dns.Spec.Template.Spec.PriorityClassName = "system-cluster-critical"
	dns.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: resident.AddonsOnly, Operator: corev1.TolerationOpExists}}
	budgets := []metav1.Object{sandbox.PodDisruptionBudget("kube-system", "coredns", 1), sandbox.PodDisruptionBudget("shop", "cart", 2)}
	require.NoError(w.t, w.Create(w.ctx, append(budgets, dns, sandbox.DaemonSet("kube-system", "agent"))...))
	// Its budget allows no eviction, which must not stop a sleep, but would stop a rollout of its group.
	cart := sandbox.Deployment("shop", "cart", 2)
	cart.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "plain"}
	w.flux.own(cart)
	w.kubectl("create", "-f", "testdata/shop.yaml")
	if daemon != nil {
		w.flux.own(daemon)
		w.startKubelet()
	}
	w.guarded("web", 3, 2)
	commit := w.push("Sleep at night")
	w.awaitStatus("the first commit", settledAt(commit))
	w.remember()
}

func (w *town) startKubelet() {
	template := w.command("run", w.git.URL, "--path", "clusters/dev", "--git-ca-file", w.git.CAFile, "--interval", "500ms", "--git-timeout", "5s")
	w.kubelet = resident.Start(w.ctx, w.Sandbox, &w.log, func() *exec.Cmd {
		return &exec.Cmd{Path: template.Path, Args: template.Args, Dir: template.Dir, Env: slices.Clone(template.Env)}
	})
	w.t.Cleanup(func() {
		w.kubelet.Stop()
		assert.Empty(w.t, w.kubelet.Crashes())
		assert.NotContains(w.t, w.log.String(), "DATA RACE")
		if w.t.Failed() {
			w.t.Logf("the daemon's pods\n%s", &w.log)
		}
	})
}

// remember takes the dump that every morning must equal, once nothing is under way.
func (w *town) remember() {
	w.t.Helper()
	var since time.Time
	w.awaitSlowly("a quiet cluster", func() []string {
		last := w.before
		w.before = w.dump()
		if changed := last.differences(w.before); len(changed) > 0 || len(w.pods("", corev1.PodPending)) > 0 {
			since = time.Now()
			return append(changed, "pods or objects are changing")
		}
		if time.Since(since) < time.Second {
			return []string{"it has only just come to rest"}
		}
		return nil
	})
}

// pods lists those of an app, or of all, in a phase.
func (w *town) pods(app string, phase corev1.PodPhase) []corev1.Pod {
	options := metav1.ListOptions{FieldSelector: "status.phase=" + string(phase)}
	if app != "" {
		options.LabelSelector = "app=" + app
	}
	list, err := w.Client.CoreV1().Pods("").List(w.ctx, options)
	require.NoError(w.t, err)
	return list.Items
}

func (w *town) sleepByHand() { w.nodetide("sleep", "--for", "8h").exits(0) }
func (w *town) wakeByHand()  { w.nodetide("wake", "--for", "8h").exits(0) }

func (w *town) awaitNight() {
	w.t.Helper()
	w.awaitSlowly("the night", func() (faults []string) {
		expect := func(what string, got, want int) {
			if got != want {
				faults = append(faults, fmt.Sprintf("%s: %d, not %d", what, got, want))
			}
		}
		var members, room int
		for _, g := range w.AWS.Groups() {
			members, room = members+len(g.Members), room+g.Max
		}
		expect("instances", members, w.hosts)
		// Under strategy zero, nobody is left to lower the last node's maximum.
		if w.kubelet == nil || w.hosts > 0 || w.kubelet.Node() != "" || room != 1 {
			expect("the sum of the groups' maximums", room, w.hosts)
		}
		for app, pending := range map[string]int{"web": 0, "db": 0, "cart": 2} {
			expect("Running pods of "+app, len(w.pods(app, corev1.PodRunning)), 0)
			expect("Pending pods of "+app, len(w.pods(app, corev1.PodPending)), pending)
		}
		return faults
	})
	assert.Equal(w.t, "true true", w.kubectl("get", "cronjobs", "-n", "shop", "-o", "jsonpath={.items[*].spec.suspend}"))
	plain, _ := w.AWS.Group("plain")
	assert.True(w.t, slices.ContainsFunc(plain.Scheduled, func(a awssim.ScheduledAction) bool { return a.Name == "nodetide-wake" }), "the backstop is set")
}

// awaitHost returns the node on which the daemon and DNS spend the night.
func (w *town) awaitHost() *corev1.Node {
	w.t.Helper()
	w.until("the daemon and DNS to be running", func() bool {
		return w.node(w.kubelet.Node()) != nil && len(w.pods("coredns", corev1.PodRunning)) > 0
	})
	return w.node(w.kubelet.Node())
}

func (w *town) awaitMorning() {
	w.t.Helper()
	w.awaitDump("the morning", w.before)
	assert.Empty(w.t, w.flux.takeHealed(), "nothing that another tool owns was edited")
}

func (w *town) awaitRest() {
	w.t.Helper()
	w.awaitStatus("the daemon to settle", settled)
	assert.Empty(w.t, w.before.differences(w.dump()))
}

// meddle restores a minimum as Terraform would, and waits until that is undone.
func (w *town) meddle() {
	w.t.Helper()
	launched := len(w.AWS.Instances())
	_, err := w.AWS.AutoScaling().UpdateAutoScalingGroup(w.ctx, &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: new("plain"), MinSize: new(int32(2)), MaxSize: new(int32(10)),
	})
	require.NoError(w.t, err)
	w.until("the other tool's machines", func() bool { return len(w.AWS.Instances()) > launched || w.size("plain")[0] < 2 })
	w.awaitNight()
}

// nightWithoutGit has another tool meddle at midnight. atNight makes the strategy's own checks.
func (w *town) nightWithoutGit(atNight func()) {
	w.t.Helper()
	w.git.SetMode(gitserver.Unreachable)
	w.sleepByHand()
	w.awaitNight()
	atNight()
	w.meddle()
	atNight()
	w.wakeByHand()
	w.awaitMorning()
	w.awaitRest()
	w.git.SetMode(gitserver.Up)
}

func (w *town) nightWithABadImage() {
	w.t.Helper()
	w.sleepByHand()
	w.awaitNight()
	w.image = badImage
	commit := w.push("Use an image that never joins")
	if w.kubelet == nil || w.kubelet.Node() != "" {
		w.awaitCommit(commit)
	}
	w.wakeByHand()

	bad := func(i awssim.Instance) bool { return i.Image == badImage }
	w.until("the bad image's canary", func() bool { return len(w.instances(bad)) > 0 })
	assert.Len(w.t, w.instances(func(i awssim.Instance) bool { return running(firstImage)(i) && i.Group == "dev-workers" }), 2)
	w.await("the plain workload", w.DeploymentReady("shop", "web"))
	w.await("Flux's workload", w.DeploymentReady("shop", "cart"))
	assert.Len(w.t, w.pods("web", corev1.PodRunning), 3)
	assert.Len(w.t, w.instances(bad), 1)

	w.image = firstImage
	w.awaitCommit(w.push("Revert the image"))
	w.awaitMorning()
	w.awaitRest()
}

// nightWithUninstall comes last. stop ends the daemon, as uninstall demands.
func (w *town) nightWithUninstall(stop func()) {
	w.t.Helper()
	w.sleepByHand()
	w.awaitNight()
	w.uninstall(stop)
}

func (w *town) uninstall(stop func()) {
	w.t.Helper()
	stop()
	w.nodetide("uninstall", "--yes").exits(0)
	w.awaitMorning()
	assert.NotContains(w.t, w.kubectl("get", "configmaps,secrets,leases", "-n", "kube-system", "-o", "name"), "nodetide")
}
