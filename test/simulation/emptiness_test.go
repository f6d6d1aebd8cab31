package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var emptiness = Source{Lifecycle: "emptyAfter: 10m"}

func TestEmptyNodesGoDownToTheMinimum(t *testing.T) {
	s, nodes := workers(t, 6, func(g *awssim.GroupSpec) { g.Min = 2 })
	s.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet})
	s.Run(kubemodel.Workload{Name: "job", Kind: kubemodel.Finished}, nodes...)
	s.Run(kubemodel.Workload{Name: "proxy", Kind: kubemodel.Static}, nodes...)
	s.Commit(emptiness)
	s.Wait(10 * time.Minute)
	assert.Empty(t, s.When(cordon))
	s.Converge()
	assert.Len(t, s.Surviving(nodes), 2)
	assert.Len(t, s.AWS.Instances(), 6)
}

func TestAPodThatArrivesKeepsItsNode(t *testing.T) {
	for name, arrival := range map[string]func(*Sim){
		"while it is timed":     func(s *Sim) { s.Wait(9 * time.Minute) },
		"just after its cordon": func(s *Sim) { untilDraining(s) },
	} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 2, oneZone)
			app := s.Run(kubemodel.Workload{Name: "app", Kind: kubemodel.Bare}, nodes[0])
			s.Commit(emptiness)
			arrival(s)
			s.Kube.Place(app, nodes[1])
			s.Wait(time.Hour)
			s.Converge()
			assert.Equal(t, nodes, s.Surviving(nodes))
			assert.Zero(t, app.Removed)
		})
	}
}

func TestAnEmptyNodeStaysIfItsZoneWouldBeRebalanced(t *testing.T) {
	s, nodes := workers(t, 4, func(g *awssim.GroupSpec) { g.Zones = []string{"us-east-1a", "us-east-1b"} })
	app := s.Kube.Run(kubemodel.Workload{Name: "app", Kind: kubemodel.Bare})
	for _, node := range nodes {
		if s.InstanceOf(node).Zone == "us-east-1a" {
			s.Kube.Place(app, node)
		}
	}
	s.Commit(emptiness)
	s.Wait(time.Hour)
	s.Converge()
	assert.Len(t, s.Surviving(nodes), 3)
}

func TestEmptyNodesGoInAnOrderThatKeepsZonesEven(t *testing.T) {
	s, nodes := workers(t, 6, func(g *awssim.GroupSpec) { g.Zones = []string{"us-east-1a", "us-east-1b"} })
	s.Run(kubemodel.Workload{Name: "app", Kind: kubemodel.Bare}, nodes[0], nodes[1])
	job := s.Run(kubemodel.Workload{Name: "job", Replicas: 2}, nodes[2], nodes[4])
	s.Commit(emptiness)
	s.Wait(5 * time.Minute)
	s.Kube.Edit(job, func(w *kubemodel.Workload) { w.Replicas = 0 })
	s.Wait(time.Hour)
	s.Converge()
	assert.Equal(t, nodes[:2], s.Surviving(nodes))
	assert.Len(t, s.AWS.Instances(), 6)
}

func TestANodeThatIsStillStartingIsNotEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		taints []awssim.Taint
		agent  time.Duration
		wanted bool
	}{
		"it has a start-up taint": {taints: []awssim.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: "NoSchedule"}}},
		"its agent is not Ready":  {agent: time.Hour},
		"a pod waits for it":      {taints: []awssim.Taint{{Key: "example.com/driver", Effect: "NoSchedule"}}, wanted: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 1, func(g *awssim.GroupSpec) { g.Min, g.Age, g.Taints = 0, 3*time.Minute, c.taints })
			s.Kube.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet, StartTime: c.agent})
			if c.wanted {
				s.Kube.Run(kubemodel.Workload{Name: "training", Replicas: 1})
			}
			s.Commit(Source{Lifecycle: "emptyAfter: 1m"})
			s.Wait(10 * time.Minute)
			assert.Equal(t, nodes, s.Surviving(nodes))
		})
	}
}

func TestAnotherControllersDaemonPodsKeepNoNodeFull(t *testing.T) {
	s, nodes := workers(t, 3, oneZone)
	s.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.Agent})
	s.Commit(emptiness)
	s.Wait(15 * time.Minute)
	s.Converge()
	assert.Len(t, s.Surviving(nodes), 1)
}
