package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// lowest runs until something holds, and returns the fewest Ready pods that the workload had meanwhile.
func lowest(s *Sim, w *kubemodel.Workload, holds func() bool) int {
	s.t.Helper()
	low := s.Kube.ReadyPods(w)
	s.Until("the work to end", 4*time.Hour, func() bool {
		low = min(low, s.Kube.ReadyPods(w))
		return holds()
	})
	return low
}

func gone(s *Sim, nodes []string) func() bool {
	return func() bool { return len(s.Surviving(nodes)) == 0 }
}

func TestTheNextDrainAwaitsThePodsOfTheLast(t *testing.T) {
	s, old := workers(t, 3)
	app := s.Run(kubemodel.Workload{Name: "slow", Replicas: 3, StartTime: 8 * time.Minute})
	s.Commit(expiry)
	assert.Equal(t, 2, lowest(s, app, gone(s, old)))
	assert.True(t, s.Says(report.Waiting, "Deployment default/slow (2 of 3 Ready) to be Ready again"), "the plan is not empty yet")
	s.Converge()
}

func TestAWorkloadThatStaysDownStopsEveryDrainUntilSomeoneResumes(t *testing.T) {
	s, old := workers(t, 3)
	app := s.Run(kubemodel.Workload{Name: "cart", Replicas: 3})
	app.Broken = true
	s.Commit(expiry)
	s.Wait(3 * time.Hour)
	s.Crash()
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "Deployment default/cart (2 of 3 Ready) has not come back"))
	assert.Len(t, s.Surviving(old), 2)
	s.Resume()
	untilTerminated(s, 2)
}

func TestAWorkloadThatWasBrokenAlreadyHoldsNothing(t *testing.T) {
	s, old := workers(t, 3)
	s.Run(kubemodel.Workload{Name: "broken", Replicas: 3, Broken: true})
	s.Commit(expiry)
	s.Until("all to go", 15*time.Minute, gone(s, old))
	s.Converge()
}

func TestALoneReplicaMovesWithoutAGap(t *testing.T) {
	for name, workload := range map[string]kubemodel.Workload{
		"with no budget":          {Replicas: 1},
		"under minAvailable 1":    {Replicas: 1, MinAvailable: 1},
		"two on one node":         {Replicas: 2},
		"that Flux heals":         {Replicas: 1, HealTime: time.Second, ManagedBy: "Flux"},
		"that an HPA keeps there": {Replicas: 1, Autoscaled: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				s := New(t, Options{})
				old := addWorkers(s, 1)
				workload.Name, workload.StartTime = "lone", time.Minute
				app := s.Run(workload)
				s.CrashAfter(write)
				s.Commit(expiry)
				assert.Equal(t, workload.Replicas, lowest(s, app, gone(s, old)))
				s.Converge()
				assert.Len(t, s.Kube.Processes(app), workload.Replicas)
				assert.Empty(t, s.When("scale "))
				return len(s.Writes)
			})
		})
	}
}

func TestAWorkloadThatMayNotSurgeNeverRunsTwice(t *testing.T) {
	for name, workload := range map[string]kubemodel.Workload{"Recreate": {Recreate: true}, "a ReadWriteOnce claim": {Storage: kubemodel.Zonal}} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 1, oneZone)
			workload.Name, workload.Replicas = "lone", 1
			app := s.Run(workload)
			s.Commit(expiry)
			s.Until("the node to go", time.Hour, func() bool {
				require.LessOrEqual(t, len(s.Kube.Processes(app)), 1)
				return len(s.Surviving(old)) == 0
			})
			s.Converge()
			assert.Equal(t, 1, s.Kube.ReadyPods(app))
		})
	}
}

func TestAReleasedPodGoesBackToItsReplicaSet(t *testing.T) {
	for name, callOff := range map[string]func(*Sim){
		"when the drain halts": func(s *Sim) { s.Expect(report.Blocked, "the drain halted", time.Hour) },
		"on a revert":          func(s *Sim) { s.Commit(Source{}) },
		"on a pause":           func(s *Sim) { s.Pause(0) },
		"on uninstalling":      (*Sim).Uninstall,
	} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 1)
			app := s.Run(kubemodel.Workload{Name: "lone", Replicas: 1})
			app.Broken = true
			s.Commit(expiry)
			s.Expect(report.Waiting, "keeps serving until a new pod of Deployment default/lone is Ready", time.Hour)
			callOff(s)
			s.Wait(5 * time.Minute)
			pods := s.Kube.Processes(app)
			require.Len(t, pods, 1)
			assert.Equal(t, []any{old[0], true, false}, []any{pods[0].Node, pods[0].Ready, pods[0].Released})
		})
	}
}

func TestAnOperatorGetsTheSignalThatItWaitsFor(t *testing.T) {
	for _, operator := range []kubemodel.Operator{kubemodel.OnCordon, kubemodel.OnEviction} {
		t.Run(string(operator), func(t *testing.T) {
			s, nodes := workers(t, 2, firstOld, oneZone)
			db := s.Run(kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 2, MinAvailable: 2, Operator: operator})
			s.Commit(expiry)
			s.Converge()
			assert.Equal(t, nodes[1:], s.Surviving(nodes))
			assert.Equal(t, []int{1, 2}, []int{db.Removed, s.Kube.ReadyPods(db)})
		})
	}
}
