package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var inGroup = map[string]string{"group": "pool"}

func TestARolloutWhosePodsWouldFitNowhereLaunchesNothing(t *testing.T) {
	g := pool(2)
	s, old := owning(t, g)
	front := s.Run(kubemodel.Workload{Name: "front", Replicas: 2, NodeSelector: inGroup})
	g.Template = "taints: [{key: dedicated, effect: NoSchedule}]"
	s.Commit(only(g))
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "of Deployment default/front has nowhere to go"))
	assert.Equal(t, old, s.Ready())
	assert.Len(t, s.AWS.Instances(), 2)
	assert.Zero(t, front.Removed)
}

// full has each node of a group of two run a pod that leaves no room for another, and then asks for one node.
func full(t *testing.T, more func(*Sim)) (*Sim, *kubemodel.Workload) {
	t.Parallel()
	s, g := New(t, Options{}), pool(2)
	s.Kube.MilliCPU, g.Zones = 1000, 1
	create(s, g)
	app := s.Run(kubemodel.Workload{Name: "big", Replicas: 2, MilliCPU: 600, Recreate: true})
	more(s)
	g.Desired = new(1)
	s.Commit(only(g))
	return s, app
}

func TestAGroupDoesNotShrinkPastItsPods(t *testing.T) {
	s, app := full(t, func(*Sim) {})
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "too little CPU"))
	assert.Empty(t, s.When(cordon))
	s.Kube.Edit(app, func(w *kubemodel.Workload) { w.Replicas = 1 })
	s.Converge()
	assert.Len(t, s.Ready(), 1)
}

func TestWhereAnAutoscalerMayAddRoomTheNodeIsKeptUntilItHas(t *testing.T) {
	for name, adds := range map[string]bool{"it does": true, "it does not": false} {
		t.Run(name, func(t *testing.T) {
			s, app := full(t, func(s *Sim) {
				s.AddGroup(awssim.GroupSpec{Name: "spare", Max: 3, Tags: map[string]string{"k8s.io/cluster-autoscaler/enabled": "true"}})
				s.Run(kubemodel.Workload{Name: "karpenter", Replicas: 1})
			})
			s.Expect(report.Waiting, "an autoscaler to make room for Deployment default/big", time.Hour)
			if adds {
				require.True(t, s.Scale("spare", 1))
			}
			s.Wait(25 * time.Minute)
			assert.Equal(t, adds, len(s.When(terminate)) == 1, "whether the node went")
			assert.Equal(t, 2, s.Kube.ReadyPods(app))
			assert.Empty(t, s.Cordoned())
		})
	}
}

func TestAFullClusterIsStillReplaced(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.Kube.MilliCPU = 1000
	old := addWorkers(s, 4)
	app := s.Run(kubemodel.Workload{Name: "big", Replicas: 4, MilliCPU: 900})
	s.Commit(Source{Budget: "2", Lifecycle: expiry.Lifecycle})
	s.Until("all to go", 2*time.Hour, func() bool {
		require.GreaterOrEqual(t, s.Kube.ReadyPods(app), 3)
		return len(s.Surviving(old)) == 0
	})
	s.Converge()
	assert.Equal(t, 4, app.Removed)
}
