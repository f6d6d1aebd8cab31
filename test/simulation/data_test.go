package simulation

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// onlyCopies holds a workload for each kind, by the word that consents to its loss.
var onlyCopies = map[string]kubemodel.Workload{
	"localVolumes": {Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Local},
	"barePods":     {Name: "notebook", Kind: kubemodel.Bare},
	"hostPaths":    {Name: "files", Replicas: 1, HostPath: "/srv/files"},
}

func TestNoRemovalTakesTheOnlyCopy(t *testing.T) {
	for kind, workload := range onlyCopies {
		for name, remove := range map[string]func(s *Sim, node string){
			"expiry":    func(s *Sim, _ string) { s.Commit(expiry) },
			"a request": func(s *Sim, node string) { s.Commit(Source{}); s.Retire(node, true) },
			"a rollout": func(s *Sim, _ string) {
				require.NoError(s.t, s.AWS.SetGroupImage("workers", imageB))
				s.Commit(declared)
			},
			"a deleted Node": func(s *Sim, node string) {
				s.Commit(Source{Lifecycle: "onNodeDelete: terminate"})
				s.Wait(time.Minute)
				s.Kube.DeleteNode(node)
			},
			"advice of the cloud's": func(s *Sim, node string) {
				s.AWS.AddQueue(listening.Queue)
				s.Commit(listening)
				s.Advise(node, func(id string) error { return s.AWS.ScheduleMaintenance(id, Day) })
			},
		} {
			t.Run(kind+", "+name, func(t *testing.T) {
				s, nodes := workers(t, 1)
				app := s.Run(workload, nodes[0])
				remove(s, nodes[0])
				s.Wait(2 * time.Hour)
				assert.True(t, s.Says(report.Blocked, "nodetide.dev/discard=true, or add "+kind+" to disruption.discard"))
				assert.True(t, s.Says(report.Blocked, workload.Name))
				assert.Len(t, s.AWS.Instances(), 1, "nothing is launched")
				assert.Empty(t, s.When(cordon))
				assert.Equal(t, 1, s.Kube.ReadyPods(app))
			})
		}
	}
}

func TestConsentLetsTheOnlyCopyGo(t *testing.T) {
	for kind, workload := range onlyCopies {
		for name, consent := range map[string]func(*Sim, *kubemodel.Workload){
			"on the pod": func(s *Sim, app *kubemodel.Workload) { s.Kube.Annotate(app, false, true) },
			"of the Cluster": func(s *Sim, _ *kubemodel.Workload) {
				s.Commit(Source{Lifecycle: expiry.Lifecycle, Disruption: "discard: [" + kind + "]"})
			},
			"of the group": func(s *Sim, _ *kubemodel.Workload) {
				s.Commit(Source{Lifecycle: expiry.Lifecycle, Groups: []Group{{Name: "workers", Discard: kind}}})
			},
		} {
			t.Run(kind+" "+name, func(t *testing.T) {
				s, nodes := workers(t, 1)
				app := s.Run(workload, nodes[0])
				others := slices.DeleteFunc(slices.Sorted(maps.Keys(onlyCopies)), func(other string) bool { return other == kind })
				s.Commit(Source{Lifecycle: expiry.Lifecycle, Disruption: "discard: [" + strings.Join(others, ", ") + "]"})
				s.Wait(time.Hour)
				require.Equal(t, nodes, s.Surviving(nodes), "with consent to the other kinds")
				consent(s, app)
				untilTerminated(s, 1)
				assert.Empty(t, s.Surviving(nodes))
			})
		}
	}
}

func TestANodeThatHoldsDataHoldsUpNoOther(t *testing.T) {
	s, nodes := workers(t, 3, oneZone)
	s.Run(onlyCopies["localVolumes"], nodes[0])
	s.Commit(expiry)
	s.Settle()
	assert.Equal(t, nodes[:1], s.Surviving(nodes))
	assert.Equal(t, 3, s.Group("workers").Desired)
	assert.Zero(t, s.Plan().Budget.Out)
}

func TestAVolumeThatNoPodMountsKeepsItsEmptyNode(t *testing.T) {
	s, nodes := workers(t, 3, oneZone)
	db := s.Run(onlyCopies["localVolumes"], nodes[0])
	s.Kube.Edit(db, func(w *kubemodel.Workload) { w.Replicas = 0 })
	s.Commit(emptiness)
	s.Wait(time.Hour)
	assert.Equal(t, nodes[:1], s.Surviving(nodes))
}

func TestADeadNodeWithAVolumeIsRepairedOnlyWithConsent(t *testing.T) {
	s, nodes := workers(t, 5)
	s.Run(onlyCopies["localVolumes"], nodes[0])
	s.Commit(repair)
	s.Kube.StopKubelet(nodes[0])
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "is only on this node"))
	require.Equal(t, nodes, s.Surviving(nodes))
	s.Commit(Source{Lifecycle: repair.Lifecycle, Disruption: "discard: [localVolumes]"})
	untilTerminated(s, 1)
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
}

func TestDataThatArrivesDuringADrainCallsItOff(t *testing.T) {
	s, nodes := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 1, StopTime: 5 * time.Minute})
	s.Commit(expiry)
	untilDraining(s)
	s.Run(onlyCopies["barePods"], nodes[0])
	s.Wait(time.Hour)
	assert.Equal(t, nodes, s.Surviving(nodes))
	assert.Empty(t, s.Cordoned())
}

func TestNothingIsRemovedWhileVolumesCannotBeRead(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.Kube.VolumesForbidden = true
	nodes := addWorkers(s, 2)
	s.Commit(expiry)
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "persistentvolumes is forbidden"))
	assert.Len(t, s.AWS.Instances(), len(nodes))
	assert.Empty(t, s.When(cordon))
}

func TestTheCloudsTakingOfAMachineNeedsNoConsentAndHeedsNoPause(t *testing.T) {
	s, nodes, _ := spotWorkers(t)
	notebook := s.Run(onlyCopies["barePods"], nodes[0])
	s.Pause(0)
	s.Wait(time.Minute)
	require.NoError(t, s.AWS.Interrupt(s.InstanceOf(nodes[0]).ID))
	s.Until("the eviction", 20*time.Second, func() bool { return notebook.Removed == 1 })
}

func TestAManagedGroupIsNotRolledOverTheOnlyCopy(t *testing.T) {
	t.Parallel()
	s, w := New(t, Options{}), desired{systemDisk: 20}
	s.Commit(w.source())
	s.Converge()
	old := s.Ready()
	notebook := s.Run(onlyCopies["barePods"], old[1])
	w.systemDisk = 30
	s.Commit(w.source())
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "node "+old[1]+": pod default/notebook"))
	require.Equal(t, old, s.Surviving(old))
	s.Kube.Delete(notebook)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}
