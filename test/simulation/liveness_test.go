package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestMachinesThatNeverJoinGoUntilTheBreakerOpens(t *testing.T) {
	for name, image := range map[string]awssim.ImageBehaviour{"no Node": awssim.ImageNeverRegisters, "never Ready": awssim.ImageNeverReady} {
		t.Run(name, func(t *testing.T) {
			s, _ := workers(t, 2)
			s.Commit(Source{Lifecycle: "joinTimeout: 15m"})
			s.SetImage("workers", image)
			s.Scale("workers", 3)
			s.Expect(report.Blocked, "in a row failed to join", 2*time.Hour)
			s.Wait(3 * time.Hour)
			assert.Len(t, s.When(terminate), 3)
			due := s.AWS.Instances()[2].LaunchedAt.Add(15 * time.Minute)
			assert.WithinRange(t, first(s, terminate), due.Add(-time.Second), due.Add(15*time.Second))

			s.SetImage("workers", awssim.ImageWorks)
			s.Resume()
			s.Converge()
			assert.Len(t, s.Ready(), 3)
		})
	}
}

func TestABadImageCostsNoOldNodeAndARevertGivesTheSurgeBack(t *testing.T) {
	s, old := workers(t, 3)
	web(s, 3)
	s.SetImage("workers", awssim.ImageNeverReady)
	s.Commit(Source{Lifecycle: "joinTimeout: 5m, " + expiry.Lifecycle})
	s.Wait(3 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "in a row failed to join"))
	assert.LessOrEqual(t, len(s.AWS.Instances()), 3+4)
	s.Commit(Source{})
	s.Converge()
	assert.Equal(t, old, s.Surviving(old))
}

func TestAMachineThatIsStillJoiningIsNoCapacity(t *testing.T) {
	s, old := workers(t, 2, oneZone)
	s.Scale("workers", 3)
	s.Wait(20 * time.Second)
	s.Commit(Source{Groups: []Group{{Name: "workers", Shortfall: 1}}, Lifecycle: expiry.Lifecycle})
	untilDraining(s)
	assert.Len(t, s.Ready(), 3)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestAnOpenBreakerKeepsRebalancingFromLaunchingTheBadImage(t *testing.T) {
	s, _ := workers(t, 3)
	web(s, 3)
	s.Commit(Source{Lifecycle: "joinTimeout: 5m, " + expiry.Lifecycle})
	untilDraining(s)
	s.SetImage("workers", awssim.ImageNeverReady)
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "AZRebalance stays suspended"))
	assert.Len(t, s.Ready(), 3)
	s.SetImage("workers", awssim.ImageWorks)
	s.Resume()
	s.Converge()
}

func TestANodeThatFellSilentBeforeItWasReadyIsNoReplacement(t *testing.T) {
	s, nodes := workers(t, 2, oneZone, firstOld)
	s.Scale("workers", 3)
	s.Until("a third Node", time.Hour, func() bool { return len(s.Nodes(func(*world.Node) bool { return true })) == 3 })
	s.Kube.StopKubelet(s.Members("workers")[2].PrivateDNSName)
	s.Wait(time.Minute)
	s.Commit(Source{Budget: "2", Lifecycle: expiry.Lifecycle})
	s.Wait(time.Hour)
	assert.Equal(t, nodes, s.Surviving(nodes))
}
