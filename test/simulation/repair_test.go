package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

var repair = Source{Lifecycle: "repair: {notReadyFor: 10m}"}

func TestADeadNodeIsReplacedWhateverTheWindowsAndBudgetsSay(t *testing.T) {
	s, nodes := workers(t, 3)
	web(s, 3)
	s.Commit(Source{Budget: "0", Disruption: "allow: [{days: [Sun]}]", Lifecycle: repair.Lifecycle})
	s.Kube.StopKubelet(nodes[0])
	s.Wait(10 * time.Minute)
	assert.Equal(t, nodes, s.Surviving(nodes))
	s.Wait(3 * time.Minute)
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
	s.Converge()
	assert.Len(t, s.Ready(), 3)
}

func TestANodeThatRecoversStays(t *testing.T) {
	s, nodes := workers(t, 3)
	s.Commit(repair)
	s.Kube.StopKubelet(nodes[0])
	s.Wait(9 * time.Minute)
	s.Kube.StartKubelet(nodes[0])
	s.Converge()
	assert.Equal(t, nodes, s.Surviving(nodes))
}

func TestNothingIsRepairedPastMaxUnhealthy(t *testing.T) {
	s, nodes := workers(t, 10)
	s.Commit(Source{Lifecycle: repair.Lifecycle})
	for _, node := range nodes[:8] {
		s.Kube.StopKubelet(node)
	}
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "8 of 10 nodes are NotReady"))
	assert.NotEmpty(t, s.When("announce Blocked"))
	assert.Equal(t, nodes, s.Surviving(nodes))
}

func TestANodeThatOutlivesItsInstanceIsDeleted(t *testing.T) {
	for name, age := range map[string]time.Duration{"old": month, "within its join time": 3 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 2, func(g *awssim.GroupSpec) { g.Age = age })
			s.Kube.KeepTerminatedNodes = true
			s.Commit(Source{Lifecycle: "joinTimeout: 15m, " + repair.Lifecycle})
			require.NoError(t, s.AWS.Kill(s.InstanceOf(nodes[0]).ID))
			s.Wait(5 * time.Minute)
			s.Converge()
			assert.Nil(t, s.Node(nodes[0]))
		})
	}
}
