package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
