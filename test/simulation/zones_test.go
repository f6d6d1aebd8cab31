package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// lopsided shrinks a group of two nodes a zone by both of its first zone, since the pods on the others may not be moved.
func lopsided(t *testing.T) (*Sim, Owned, *kubemodel.Workload) {
	g := pool(4)
	g.Zones = 2
	s, nodes := owning(t, g)
	pinned := s.Run(kubemodel.Workload{Name: "pinned", Replicas: 2, MinAvailable: 2}, nodes[1], nodes[3])
	g.Desired = new(2)
	s.Commit(only(g))
	s.Wait(time.Hour)
	require.Equal(t, []string{nodes[1], nodes[3]}, s.Ready())
	return s, g, pinned
}

func TestRebalancingStaysSuspendedUntilWeHaveEvenedTheZones(t *testing.T) {
	s, g, pinned := lopsided(t)
	assert.True(t, s.Says(report.Blocked, "AZRebalance stays suspended until the zones are even: PodDisruptionBudget"))
	assert.Equal(t, []string{"AZRebalance"}, s.Group(g.CloudName()).Suspended)
	s.Kube.Edit(pinned, func(w *kubemodel.Workload) { w.MinAvailable = 1 })
	s.Converge()
	members := s.Members(g.CloudName())
	require.Len(t, members, 2)
	assert.NotEqual(t, members[0].Zone, members[1].Zone)
	assert.Equal(t, 1, pinned.Removed)
}

func TestASurgeInAnotherZoneIsAnnouncedAndEvenedOut(t *testing.T) {
	s, nodes := workers(t, 3)
	web(s, 3)
	s.Retire(nodes[1], false)
	s.Commit(Source{})
	planned(s, "/surge/")
	assert.Contains(t, s.Plan().Notes, "group workers: keeping its zones even may cost one more machine; suspend AZRebalance to avoid that")
	untilTerminated(s, 1)
	s.Until("the next replacement", time.Hour, func() bool {
		require.Zero(t, s.Plan().Summary.Blocked)
		return len(s.When("SetDesiredCapacity")) == 2
	})
	assert.Equal(t, "zone us-east-1a has more than its share of the group", planned(s, "/zones/").Why)
	s.Converge()
	assert.Len(t, s.AWS.Instances(), 5)
}

func TestAResizeIsSafeInWhateverOrderItsDrainsEnd(t *testing.T) {
	g := pool(4)
	s, nodes := owning(t, g)
	s.Run(kubemodel.Workload{Name: "slow", Kind: kubemodel.Bare, Discard: true, StopTime: 5 * time.Minute}, nodes[0], nodes[1], nodes[3])
	g.Desired = new(2)
	s.Commit(Source{Budget: "2", Owned: []Owned{g}})
	s.Converge()
	assert.Len(t, s.AWS.Instances(), 4)
}

func TestARolloutCostsNoFurtherMachineWhicheverDrainIsSlow(t *testing.T) {
	t.Parallel()
	for slow := range 9 {
		t.Run(fmt.Sprint(slow), func(t *testing.T) {
			g := pool(9)
			g.Surge = "3"
			s, nodes := owning(t, g)
			s.Run(kubemodel.Workload{Name: "slow", Kind: kubemodel.Bare, Discard: true, StopTime: 30 * time.Second}, nodes[slow])
			g.Image = imageB
			s.Commit(Source{Budget: "3", Owned: []Owned{g}})
			s.Converge()
			assert.Len(t, s.AWS.Instances(), 18)
		})
	}
}
