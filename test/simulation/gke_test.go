package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const defaultPool = "default-pool"

// autoscalers holds each way in which a pool's size is set.
var autoscalers = map[string]*container.NodePoolAutoscaling{
	"fixed":    nil,
	"per zone": {Enabled: true, MaxNodeCount: 2, LocationPolicy: "BALANCED"},
	"total":    {Enabled: true, TotalMinNodeCount: 2, TotalMaxNodeCount: 3, LocationPolicy: "ANY"},
}

// onGKE starts a world with one regional pool of 2, 1 and 0 month-old nodes.
func onGKE(t *testing.T, options Options, config gkesim.Config, edits ...func(*gkesim.PoolSpec)) (*Sim, []string) {
	s, spec := New(t, options), gkesim.PoolSpec{Name: defaultPool, Sizes: []int{2, 1, 0}, Ages: []time.Duration{month}}
	for _, edit := range edits {
		edit(&spec)
	}
	s.UseGKE(config)
	return s, s.AddPool(spec)
}

func gkeWorkers(t *testing.T, edits ...func(*gkesim.PoolSpec)) (*Sim, []string) {
	t.Parallel()
	s, nodes := onGKE(t, Options{}, gkesim.Config{}, edits...)
	s.Run(kubemodel.Workload{Name: "web", Replicas: 3, MinAvailable: 2}, nodes...)
	return s, nodes
}

func scaledBy(name string) func(*gkesim.PoolSpec) {
	return func(p *gkesim.PoolSpec) { p.Autoscaling = autoscalers[name] }
}

// ended returns the names of the VMs that have, once for each incarnation.
func ended(s *Sim) (names []string) {
	for _, vm := range s.GKE.VMs() {
		if vm.End != "" {
			names = append(names, vm.Name)
		}
	}
	return names
}

var namedPool = []Group{{Name: defaultPool}}

func TestGKEReplacesEachNodeInItsOwnZone(t *testing.T) {
	t.Parallel()
	for name := range autoscalers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				s, old := onGKE(t, Options{}, gkesim.Config{}, scaledBy(name))
				web(s, 3)
				before := s.GKE.Pool(defaultPool)
				s.CrashAfter(write)
				s.Commit(Source{Groups: namedPool, Lifecycle: "expireAfter: 7d, onNodeDelete: terminate"})
				s.Converge()
				assert.ElementsMatch(t, old, ended(s))
				assert.Len(t, s.GKE.VMs(), 6)
				assert.Equal(t, before, s.GKE.Pool(defaultPool))
				assert.Empty(t, s.When("setAutoscaling"), "a surge restarts no control plane")
				return len(s.Writes)
			})
		})
	}
}

func TestGKERemovesExactlyTheChosenVM(t *testing.T) {
	for name, c := range map[string]struct {
		lifecycle string
		cause     func(s *Sim, node string)
		sizes     []int
	}{
		"retire":       {"", func(s *Sim, node string) { s.Retire(node, false) }, []int{2, 1, 0}},
		"repair":       {mending, func(s *Sim, node string) { s.Kube.StopKubelet(node) }, []int{2, 1, 0}},
		"onNodeDelete": {"onNodeDelete: terminate", func(s *Sim, node string) { s.Kube.DeleteNode(node) }, []int{2, 1, 0}},
		"emptiness": {"emptyAfter: 20m", func(s *Sim, _ string) {
			s.Kube.Delete(s.Kube.Workloads()[0])
		}, []int{1, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				s, nodes := onGKE(t, Options{}, gkesim.Config{}, scaledBy("total"))
				s.Run(kubemodel.Workload{Name: "chosen", Replicas: 1}, nodes[1])
				s.Run(kubemodel.Workload{Name: "rest", Replicas: 2}, nodes[0], nodes[2])
				s.Commit(Source{Lifecycle: c.lifecycle})
				s.Settle()
				s.Writes = nil
				s.CrashAfter(write)
				c.cause(s, nodes[1])
				s.Wait(25 * time.Minute)
				s.Commit(Source{})
				s.Converge()
				assert.Contains(t, ended(s), nodes[1])
				assert.NotContains(t, ended(s), nodes[0])
				assert.Equal(t, c.sizes, s.GKE.Pool(defaultPool).Sizes)
				assert.Len(t, ended(s), 1)
				return len(s.Writes)
			})
		})
	}
}

func TestOnGKEAnEmptyNodeStaysForTheMinimumOfItsZone(t *testing.T) {
	t.Parallel()
	s, nodes := onGKE(t, Options{}, gkesim.Config{}, func(p *gkesim.PoolSpec) {
		p.Sizes, p.Autoscaling = []int{3, 1}, &container.NodePoolAutoscaling{Enabled: true, MinNodeCount: 1, MaxNodeCount: 3}
	})
	s.Run(kubemodel.Workload{Name: "web", Replicas: 2}, nodes[:2]...)
	s.Commit(Source{Budget: "2", Lifecycle: "emptyAfter: 5m"})
	s.Wait(time.Hour)
	assert.Equal(t, []int{2, 1}, s.GKE.Pool(defaultPool).Sizes)
	assert.True(t, s.Says(report.Blocked, "at its minimum of 1 in zone europe-west1-c"))
}

func TestARecreatedVMIsANewMachine(t *testing.T) {
	s, nodes := gkeWorkers(t, func(p *gkesim.PoolSpec) { p.Ages = []time.Duration{month, Day} })
	s.Commit(Source{Groups: []Group{{Name: defaultPool, Surge: "0", Shortfall: 1}}, Lifecycle: "expireAfter: 7d"})
	s.Converge()
	assert.Equal(t, nodes[:1], ended(s), "it is not expired a second time")
	assert.ElementsMatch(t, nodes, s.Ready())
	assert.Empty(t, s.Cordoned())
}

func TestTheSuccessorOfAVMThatWasBeingDrainedIsLeftAlone(t *testing.T) {
	s, nodes := gkeWorkers(t)
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 1, StartTime: 5 * time.Minute}, nodes[0])
	s.Commit(Source{})
	s.Retire(nodes[0], false)
	untilDraining(s)
	s.Stop(true)
	require.True(t, s.GKE.Preempt(nodes[0]))
	s.Wait(10 * time.Minute)
	s.Run(kubemodel.Workload{Name: "newcomer", Replicas: 1, DoNotDisrupt: true}, nodes[0])
	s.Stop(false)
	s.Converge()
	assert.Contains(t, s.Ready(), nodes[0])
	assert.Len(t, slices.DeleteFunc(ended(s), func(name string) bool { return name != nodes[0] }), 1)
	assert.Equal(t, []int{2, 1, 0}, s.GKE.Pool(defaultPool).Sizes)
}

func TestAVMThatTakesOverAHeldNodeIsDrainedBeforeThatGoes(t *testing.T) {
	s, nodes := gkeWorkers(t)
	s.Commit(Source{Lifecycle: "onNodeDelete: terminate"})
	s.Settle()
	s.Stop(true)
	require.True(t, s.GKE.Preempt(nodes[0]))
	s.Wait(10 * time.Minute)
	require.True(t, s.Node(nodes[0]).Ready && s.Node(nodes[0]).Deleting())
	s.Commit(Source{Lifecycle: "expireAfter: 90d"})
	s.Stop(false)
	s.Converge()
	assert.ElementsMatch(t, nodes, s.Ready())
	assert.False(t, s.Node(nodes[0]).Deleting())
}

func TestAPreemptedCanaryIsNotAFailedRollout(t *testing.T) {
	for _, after := range []time.Duration{20 * time.Second, 75 * time.Second, 2 * time.Minute} {
		t.Run(after.String(), func(t *testing.T) {
			s, old := gkeWorkers(t, func(p *gkesim.PoolSpec) { p.Spot = true })
			s.Commit(Source{Groups: namedPool, Lifecycle: wary})
			s.Roll(defaultPool, false)
			s.Until("the canary", time.Hour, func() bool { return len(s.GKE.VMs()) == 4 })
			s.Wait(after)
			require.True(t, s.GKE.Preempt(s.GKE.VMs()[3].Name))
			s.Converge()
			assert.Subset(t, ended(s), old)
			assert.Equal(t, []int{2, 1, 0}, s.GKE.Pool(defaultPool).Sizes)
		})
	}
}

func TestWhileGKEWorksOnAPoolWeStandAside(t *testing.T) {
	for want, begin := range map[string]func(s *Sim, node string) bool{
		"GKE's upgrade": func(s *Sim, _ string) bool { return s.GKE.Upgrade(defaultPool) },
		"GKE's repair":  func(s *Sim, node string) bool { return s.GKE.Repair(node) },
	} {
		t.Run(want, func(t *testing.T) {
			s, nodes := gkeWorkers(t)
			others := s.AddPool(gkesim.PoolSpec{Name: "batch", Sizes: []int{1}})
			s.Commit(Source{})
			require.True(t, begin(s, nodes[0]))
			s.Retire(nodes[2], false)
			s.Retire(others[0], false)
			s.Expect(report.Blocked, "standing aside while "+want, time.Minute)
			s.Expect(report.Waiting, want+" of group default-pool, which has its share of the budget", time.Minute)
			s.Until("GKE to finish", time.Hour, func() bool { return !s.GKE.Pool(defaultPool).Rolling })
			assert.Empty(t, s.When("Instances"))
			s.Converge()
			assert.Contains(t, ended(s), others[0])
		})
	}
}

func TestAShortageInAZoneIsNamedAndCostsNoNode(t *testing.T) {
	for _, code := range []string{"ZONE_RESOURCE_POOL_EXHAUSTED", "QUOTA_EXCEEDED"} {
		t.Run(code, func(t *testing.T) {
			s, nodes := gkeWorkers(t)
			s.GKE.Exhaust(code, gkesim.Zones...)
			s.Commit(Source{Lifecycle: "expireAfter: 7d"})
			s.Expect(report.Blocked, code, time.Hour)
			s.Commit(Source{})
			s.Resume()
			s.Roll("", true)
			s.Wait(time.Hour)
			s.Converge()
			assert.Empty(t, ended(s))
			assert.ElementsMatch(t, nodes, s.Ready())
			assert.Equal(t, []int{2, 1, 0}, s.GKE.Pool(defaultPool).Sizes)
		})
	}
}

func TestThePoolsOfAnotherClusterAreNotTouched(t *testing.T) {
	t.Parallel()
	s, nodes := onGKE(t, Options{}, gkesim.Config{})
	for _, name := range nodes {
		s.Kube.DeleteNode(name)
	}
	s.Kube.AddNode(world.Node{Name: "other", ProviderID: "gce://example-dev/europe-west1-b/gke-prod-default-pool-0a1b2c3d-x1y2", CreatedAt: s.Now().Add(-Day)})
	s.Commit(Source{Groups: namedPool, Lifecycle: mending})
	s.Wait(time.Hour)
	require.NotNil(t, s.Plan().SourceProblem)
	assert.Contains(t, s.Plan().SourceProblem.Faults[0], "none of the nodes is in GKE cluster dev of project example-dev")
	assert.Empty(t, ended(s))
}

func TestOurSurgeOutlastsTheSurgeOfGKEsUpgrade(t *testing.T) {
	t.Parallel()
	s, nodes := onGKE(t, Options{}, gkesim.Config{}, scaledBy("fixed"))
	s.Commit(Source{Groups: namedPool})
	s.Retire(nodes[0], false)
	s.untilWrite("createInstances")
	s.Wait(20 * time.Second)
	require.True(t, s.GKE.Upgrade(defaultPool))
	s.Wait(time.Hour)
	s.Converge()
	assert.Equal(t, len(nodes), s.GKE.Pool(defaultPool).Size())
}

func TestAMachineThatEndsJustBeforeWeEndItRepaysNoSurge(t *testing.T) {
	t.Parallel()
	s, nodes := onGKE(t, Options{}, gkesim.Config{}, scaledBy("fixed"))
	s.Commit(Source{Groups: namedPool})
	s.Retire(nodes[0], false)
	s.untilDecided("terminate instance", func() { require.True(t, s.GKE.Preempt(nodes[0])) })
	s.Wait(time.Hour)
	s.Converge()
	assert.Equal(t, len(nodes), s.GKE.Pool(defaultPool).Size())
}
