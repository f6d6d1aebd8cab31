package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// guarded is a group in a target group, with only its first node expired.
func guarded(t *testing.T, deregistration time.Duration) (*Sim, []string) {
	s := New(t, Options{})
	targets := s.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: "web", DeregistrationDelay: deregistration})
	return s, addWorkers(s, 2, firstOld, oneZone, func(g *awssim.GroupSpec) { g.TargetGroups = []string{targets} })
}

func TestCriticalPodsGoOnceTheOthersHaveLeft(t *testing.T) {
	s, nodes := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 1, StopTime: 5 * time.Minute})
	s.Run(kubemodel.Workload{Name: "dns", Replicas: 1, Critical: true, Recreate: true})
	agent := s.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet})
	s.Commit(expiry)
	s.Converge()
	assert.InDelta(t, 300, first(s, "evict", "dns").Sub(first(s, "evict", "slow")).Seconds(), 2)
	assert.Zero(t, agent.Removed)
	assert.Empty(t, s.Surviving(nodes))
}

func TestConnectionsDrainBeforeTheEndAndEachStepIsAnEvent(t *testing.T) {
	s, nodes := guarded(t, 2*time.Minute)
	web(s, 2)
	s.Commit(expiry)
	s.Converge()
	assert.InDelta(t, 125, first(s, terminate).Sub(first(s, "DeregisterTargets")).Seconds(), 5)
	var steps []string
	for _, event := range slices.DeleteFunc(s.Kube.Events, func(e op.Event) bool { return e.Node != nodes[0] }) {
		steps = append(steps, event.Reason)
	}
	assert.Equal(t, []string{"Cordoned", "Deregistered", "Evicted", "Terminating", "Retired"}, steps)
}

func TestAMachineEndsOnlyOnceItsVolumesAreDetached(t *testing.T) {
	s, _ := workers(t, 1, oneZone)
	db := s.Run(kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Zonal, DetachTime: 10 * time.Minute})
	s.Run(kubemodel.Workload{Name: "logs", Kind: kubemodel.DaemonSet, Storage: kubemodel.Zonal, DetachTime: time.Second})
	s.Commit(expiry)
	s.Converge()
	assert.WithinDuration(t, first(s, "evict").Add(db.StopTime+db.DetachTime), first(s, terminate), 2*time.Second)
}

func TestAVolumeThatStaysAttachedHaltsTheDrain(t *testing.T) {
	s, nodes := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "db", Replicas: 1, DetachTime: Day})
	s.Commit(expiry)
	s.Expect(report.Blocked, "the drain halted: still waiting for volume pv-db", time.Hour)
	assert.Equal(t, nodes, s.Surviving(nodes))
}

func TestPodsServeOnWhileTheControllerManagerHasNoLeader(t *testing.T) {
	s, nodes := workers(t, 2)
	web(s, 4)
	s.Kube.Leaderless = true
	s.Commit(expiry)
	s.Expect(report.Waiting, "the controller manager to notice the cordon", time.Hour)
	s.Expect(report.Blocked, "the drain halted: still waiting for the controller manager", time.Hour)
	s.Wait(time.Minute)
	assert.Empty(t, s.When("evict pod"))

	s.Kube.Leaderless = false
	s.Resume()
	s.Converge()
	assert.Empty(t, s.Surviving(nodes))
}

func TestAnEvictionFollowsItsBudgetAtOnce(t *testing.T) {
	s, _ := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "web", Replicas: 2, MinAvailable: 1, Recreate: true, StartTime: 97 * time.Second})
	s.Commit(expiry)
	s.Converge()
	evictions := s.When("evict pod")
	assert.WithinDuration(t, evictions[0].Add(97*time.Second), evictions[1], 2*time.Second)
}
