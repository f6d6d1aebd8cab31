package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

func TestALaggingWatchDoesNotHideOurNodeWrite(t *testing.T) {
	f := newFacts()
	node := func(version string, cordoned bool) *world.Node {
		return &world.Node{Name: "a", UID: "1", Version: version, Cordoned: cordoned}
	}
	assert.True(t, f.putNode("a", node("8", false)))
	f.wroteNode(node("10", true))
	assert.False(t, f.putNode("a", node("9", false)))
	assert.False(t, f.putNode("a", node("11", true)), "a heartbeat is nothing to plan for")
	assert.Equal(t, []*world.Node{node("11", true)}, f.snapshot().Nodes)

	f.dropNode("a", nil)
	f.wroteNode(node("12", true))
	assert.Empty(t, f.snapshot().Nodes, "a late reply does not bring a Node back")
}

func TestTheLaterOfAReplyAndTheWatchTellsOfAWorkload(t *testing.T) {
	web := func(uid types.UID, version string, replicas, ready int32) *versionedWorkload {
		return trimDeployment(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: uid, ResourceVersion: version, Generation: int64(1 + replicas)},
			Spec:       appsv1.DeploymentSpec{Replicas: &replicas}, Status: appsv1.DeploymentStatus{ReadyReplicas: ready},
		})
	}
	asleep, reply, awake, namesake := web("1", "8", 0, 0), web("1", "10", 3, 1), web("1", "11", 3, 3), web("2", "13", 1, 0)
	for name, c := range map[string]struct{ before, after, want *versionedWorkload }{
		"the watch trails":            {asleep, web("1", "9", 3, 0), reply},
		"the watch follows":           {asleep, awake, awake},
		"the watch has overtaken it":  {before: awake, want: awake},
		"a namesake has replaced it":  {before: namesake, want: namesake},
		"the watch has seen it leave": {},
	} {
		f, seen := newFacts(), map[string]*versionedWorkload{}
		f.workloads = &optional[*versionedWorkload]{facts: seen}
		if c.before != nil {
			f.putWorkload(seen, c.before)
		}
		f.wroteWorkload(reply)
		if c.after != nil {
			f.putWorkload(seen, c.after)
		}
		assert.Equal(t, c.want, seen[reply.Ref.String()], name)
	}
}

func TestALateReplyDoesNotBringAPodsLabelsBack(t *testing.T) {
	f := newFacts()
	pod := func(released bool, role string) *world.Pod {
		return &world.Pod{PodRef: world.PodRef{Name: "web"}, UID: "1", Node: "a", Released: released, Labels: map[string]string{"role": role}}
	}
	f.putPod("", pod(false, "replica"))
	f.wroteRelease(pod(true, "replica"))
	assert.Equal(t, pod(true, "replica"), f.snapshot().Pods["a"][0])

	f.putPod("", pod(true, "primary"))
	f.wroteRelease(pod(true, "replica"))
	assert.Equal(t, pod(true, "primary"), f.snapshot().Pods["a"][0])
}

func TestAnEvictionIsSpentBeforeTheWatchesShowIt(t *testing.T) {
	f := newFacts()
	pod := &world.Pod{PodRef: world.PodRef{Namespace: "shop", Name: "web"}, UID: "1", Node: "a", Ready: true}
	f.putPod("", pod)
	selects := func(map[string]string) bool { return true }
	f.pdbs["shop/web"] = &versionedPDB{version: "5", PDB: world.PDB{Namespace: "shop", Selects: selects, Allowed: 1}}
	before := f.snapshot()

	f.removal("a", pod.PodRef, "1")(time.Now())
	f.putPod("", pod)
	after := f.snapshot()
	assert.True(t, after.Pods["a"][0].Terminating())
	assert.Zero(t, after.PDBs["shop"][0].Allowed)
	assert.False(t, before.Pods["a"][0].Terminating(), "a snapshot never changes")
	assert.Equal(t, 1, before.PDBs["shop"][0].Allowed)
}

func TestDoNotDisruptAnnotations(t *testing.T) {
	started := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		key, value string
		protected  bool
	}{
		{"karpenter.sh/do-not-disrupt", "true", true},
		{"karpenter.sh/do-not-disrupt", "false", false},
		{"karpenter.sh/do-not-disrupt", "2h", true},
		{"karpenter.sh/do-not-disrupt", "30m", false},
		{"nodetide.dev/do-not-disrupt", "7d", true},
		{"nodetide.dev/do-not-disrupt", "True", true},
		{"nodetide.dev/do-not-disrupt", "yes", true},
		{"karpenter.sh/do-not-evict", "true", true},
		{"nodetide.dev/do-not-disrupt", "true", true},
		{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false", true},
		{"cluster-autoscaler.kubernetes.io/safe-to-evict", "true", false},
	} {
		pod := trimPod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{c.key: c.value}},
			Status:     corev1.PodStatus{StartTime: &metav1.Time{Time: started}},
		})
		assert.Equal(t, c.protected, pod.Protected(started.Add(time.Hour)), "%s=%s", c.key, c.value)
	}
}
