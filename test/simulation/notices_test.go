package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var listening = Source{Queue: "notices"}

// spotWorkers has a pod on each node, and a daemon that listens.
func spotWorkers(t *testing.T) (*Sim, []string, *kubemodel.Workload) {
	s, nodes := workers(t, 3, func(g *awssim.GroupSpec) { g.Spot = true })
	s.AWS.AddQueue(listening.Queue)
	app := web(s, 3)
	s.Commit(listening)
	s.Wait(time.Minute)
	return s, nodes, app
}

func TestANoticeStartsADrainAtOnce(t *testing.T) {
	for name, notify := range map[string]func(s *Sim, node string){
		"spot": func(s *Sim, node string) { require.NoError(s.t, s.AWS.Interrupt(s.InstanceOf(node).ID)) },
		"rebalance, twice": func(s *Sim, node string) {
			s.Advise(node, s.AWS.RecommendRebalance)
			s.Advise(node, s.AWS.RecommendRebalance)
		},
		"maintenance": func(s *Sim, node string) {
			s.Advise(node, func(id string) error { return s.AWS.ScheduleMaintenance(id, Day) })
		},
		"termination hook": func(s *Sim, node string) {
			addHook(s, "nodetide-drain", time.Hour)
			terminateElsewhere(s, node)
		},
	} {
		for crashAfter := range 5 {
			t.Run(fmt.Sprint(name, ", killed after write ", crashAfter), func(t *testing.T) {
				s, nodes, app := spotWorkers(t)
				s.CrashAfter(crashAfter)
				notify(s, nodes[0])
				s.Until("the eviction", 20*time.Second, func() bool { return app.Removed == 1 })
				s.Until("the machine to end", 100*time.Second, func() bool { return s.InstanceOf(nodes[0]).State == awssim.Terminated })
				s.Converge()
				assert.Equal(t, nodes[1:], s.Surviving(nodes))
				assert.Len(t, s.AWS.Instances(), 4)
				assert.Empty(t, s.AWS.Messages(listening.Queue))
			})
		}
	}
}

func TestStrangersAndRubbishAreOnlyAcknowledged(t *testing.T) {
	s, nodes, _ := spotWorkers(t)
	stranger := `{"source":"aws.ec2","detail-type":"EC2 Spot Instance Interruption Warning","detail":{"instance-id":"i-0123456789abcdef0"}}`
	for _, body := range []string{stranger, "not JSON", "{}", `{"detail":7}`} {
		require.NoError(t, s.AWS.Enqueue(listening.Queue, body))
	}
	s.Converge()
	assert.Empty(t, s.AWS.Messages(listening.Queue))
	assert.Equal(t, nodes, s.Ready())
	assert.Empty(t, s.When(cordon))
}

func TestANoticeForKarpenterIsLeftInTheQueue(t *testing.T) {
	s, nodes, _ := spotWorkers(t)
	s.Kube.EditNode(nodes[0], func(n *world.Node) { n.Labels[kubemodel.NodePoolLabel] = "burst" })
	s.Advise(nodes[0], s.AWS.RecommendRebalance)
	s.Wait(5 * time.Minute)
	assert.Len(t, s.AWS.Messages(listening.Queue), 1)
	assert.Empty(t, s.When(cordon))
}
