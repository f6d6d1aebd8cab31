package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestWhatMustHaltADrainKeepsItFromStarting(t *testing.T) {
	for want, obstruct := range map[string]func(*Sim, string){
		"pod default/batch": func(s *Sim, _ string) { s.Run(kubemodel.Workload{Name: "batch", Replicas: 1, DoNotDisrupt: true}) },
		"default/db can never allow": func(s *Sim, _ string) {
			s.Run(kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, MinAvailable: 1})
		},
		"pod default/agent": func(s *Sim, _ string) {
			s.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet, DoNotDisrupt: true})
		},
		"the node has karpenter.sh/do-not-disrupt": func(s *Sim, node string) {
			s.Kube.EditNode(node, func(n *world.Node) { n.Annotations["karpenter.sh/do-not-disrupt"] = "true" })
		},
	} {
		t.Run(want, func(t *testing.T) {
			s, nodes := workers(t, 1)
			obstruct(s, nodes[0])
			s.Commit(expiry)
			s.Wait(3 * time.Hour)
			assert.True(t, s.Says(report.Blocked, want))
			assert.Empty(t, s.When("node "))
			assert.Len(t, s.AWS.Instances(), 1)
		})
	}
}

// stuck runs three pods on a node, of which the second cannot go because the first one's successor is never Ready.
func stuck(s *Sim, node string) *kubemodel.Workload {
	app := s.Run(kubemodel.Workload{Name: "web", Replicas: 3, MinAvailable: 2, Recreate: true}, node, node, node)
	app.Broken = true
	return app
}

func TestAStuckDrainHaltsIsUndoneAndIsTriedAgain(t *testing.T) {
	s, nodes := guarded(t, time.Minute)
	app := stuck(s, nodes[0])
	s.Commit(expiry)
	s.Expect(report.Waiting, "PodDisruptionBudget default/web allows no eviction", time.Hour)
	s.Wait(20 * time.Minute)
	assert.True(t, s.Says(report.Blocked, "the drain halted: PodDisruptionBudget default/web"))
	assert.Empty(t, s.Cordoned())
	assert.Contains(t, s.AWS.Targets(), awssim.Target{TargetGroup: s.Group("workers").TargetGroups[0], Instance: s.InstanceOf(nodes[0]).ID, Port: 80, State: "healthy"})

	s.Kube.Edit(app, func(w *kubemodel.Workload) { w.Broken = false })
	s.Wait(30 * time.Minute)
	s.Converge()
	assert.WithinDuration(t, first(s, "uncordon").Add(30*time.Minute), s.When(cordon)[1], 10*time.Second)
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
}

func TestForceDeletesAtTheDeadline(t *testing.T) {
	s, nodes := workers(t, 1)
	stuck(s, nodes[0])
	s.Commit(Source{Force: true, Lifecycle: expiry.Lifecycle})
	s.Settle()
	assert.True(t, s.Says(report.Blocked, "Deployment default/web (0 of 3 Ready) has not come back"))
	assert.WithinDuration(t, first(s, cordon).Add(15*time.Minute), first(s, "delete pod"), 3*time.Second)
	assert.Empty(t, s.Surviving(nodes))
}

func TestAPauseUndoesADrainUntilItEnds(t *testing.T) {
	for _, span := range []time.Duration{0, time.Hour} {
		t.Run(span.String(), func(t *testing.T) {
			s, old := workers(t, 3)
			web(s, 9)
			s.Commit(expiry)
			untilDraining(s)
			s.Pause(span)
			s.Wait(59 * time.Minute)
			assert.True(t, s.Says(report.Waiting, "paused"))
			assert.Empty(t, s.Cordoned())
			assert.Equal(t, old, s.Surviving(old))
			if span == 0 {
				s.Resume()
			}
			s.Converge()
			assert.Empty(t, s.Surviving(old))
		})
	}
}
