package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestApplyDoesWhatTheForecastSaid(t *testing.T) {
	r := newEKSRig(t)
	const quick = "rollout: {canary: 0, maxSurge: 2}"
	r.write(r.cluster(), r.workers(3, "image: "+firstImage, quick))
	r.nodetide("apply", "--yes").exits(0)
	r.await("the nodes", r.NodesReady("pool=workers", 3))
	big, picky := sandbox.Deployment("shop", "big", 3), sandbox.Deployment("shop", "picky", 1)
	big.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m")}
	picky.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "workers"}
	require.NoError(t, r.Create(r.ctx, big, picky))
	r.guarded("stuck", 1, 1, recreating)
	r.await("big", r.DeploymentReady("shop", "big"))
	r.await("picky", r.DeploymentReady("shop", "picky"))
	pods := func() []corev1.Pod {
		list, err := r.Client.CoreV1().Pods("shop").List(r.ctx, metav1.ListOptions{})
		require.NoError(t, err)
		return list.Items
	}

	r.write(r.cluster(), strings.Replace(r.workers(2, "image: "+secondImage, quick), "pool: workers", "pool: others", 1))
	f := r.plan().Forecast
	require.Len(t, f.Unplaced, 2)
	assert.Equal(t, []report.FindingKind{report.ByResources, report.BySelector}, []report.FindingKind{f.Unplaced[0].Kind, f.Unplaced[1].Kind})
	assert.Positive(t, f.Blocked)

	r.kubectl("delete", "deployment", "-n", "shop", "picky", "--cascade=foreground")
	r.kubectl("scale", "deployment", "-n", "shop", "big", "--replicas=2")
	r.until("the pods to go", func() bool { return len(pods()) == 3 })
	before := pods()
	f = r.plan().Forecast
	require.Equal(t, [3]int{2, 1, 1}, [3]int{f.Replaced, f.Removed, f.Blocked})
	require.Len(t, f.Blockers, 1)
	assert.Empty(t, f.Unplaced)
	blocked := r.nodetide("apply", "--yes").exits(3).stdout.String()
	_, remainder, _ := strings.Cut(blocked, "Still to do")
	assert.Contains(t, remainder, f.Blockers[0].Subject+" can never allow")
	assert.Len(t, r.instances(ended), f.Replaced+f.Removed-f.Blocked)

	r.kubectl("delete", "pdb", "-n", "shop", "stuck")
	r.nodetide("apply", "--yes").exits(0)
	assert.Len(t, r.instances(ended), f.Replaced+f.Removed)
	foreseen, moved := map[string]int{}, map[string]int{}
	for _, workload := range f.Workloads {
		foreseen[workload.Name] = workload.Pods
	}
	after := pods()
	for _, old := range before {
		if !slices.ContainsFunc(after, func(pod corev1.Pod) bool { return pod.UID == old.UID }) {
			moved[old.Labels["app"]]++
		}
	}
	assert.Equal(t, foreseen, moved)
}
