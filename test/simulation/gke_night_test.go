package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const hostPool = "nodetide-nights-host"

// gkeTown is a town whose workers are a regional pool of 2, 1 and 0 nodes.
func gkeTown(t *testing.T, strategy, autoscaler string, options Options, config gkesim.Config) *town {
	w := &town{layout: layout{strategy: strategy}, group: defaultPool}
	w.Sim, w.nodes = onGKE(t, options, config, scaledBy(autoscaler))
	w.dns = w.RunDNS()
	if strategy != "external" {
		w.me = w.Install(w.nodes[1])
	}
	w.web = web(w.Sim, 3)
	w.night.From = w.Now().Truncate(time.Minute).Add(2 * time.Minute)
	w.night.To = w.night.From.Add(time.Hour)
	w.source = Source{Groups: namedPool, WakeJobs: true, Turndowns: []Turndown{{Name: "nights", Strategy: strategy, Nights: []Night{w.night}}}}
	return w
}

func gkeTownOf(t *testing.T, strategy, autoscaler string) *town {
	t.Parallel()
	return gkeTown(t, strategy, autoscaler, Options{}, gkesim.Config{})
}

func (w *town) untilMidnight() {
	w.t.Helper()
	w.waitUntil(w.night.From.Add(30 * time.Minute))
	pool := w.GKE.Pool(defaultPool)
	require.Equal(w.t, []int{0, 0, 0}, pool.Sizes)
	require.Nil(w.t, pool.Autoscaling)
	require.Zero(w.t, w.Kube.ReadyPods(w.web))
	require.Equal(w.t, w.strategy != "zero", w.Alive(), "whether the daemon runs")
}

func TestANightOnGKEChangesNothingWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"masterless", "zero", "external"} {
		for autoscaler := range autoscalers {
			t.Run(strategy+", "+autoscaler, func(t *testing.T) {
				t.Parallel()
				atFewerWrites(t, 2, func(t *testing.T, write int) int {
					w := gkeTown(t, strategy, autoscaler, Options{}, gkesim.Config{Zonal: autoscaler == "total"})
					w.CrashAfter(write)
					w.begin()
					w.untilMidnight()
					assert.Equal(t, strategy == "masterless", slices.Equal([]int{1}, w.GKE.Pool(hostPool).Sizes), "whether the host has a pool")
					w.wake()
					assert.LessOrEqual(t, len(w.When("create node pool")), 1)
					return len(w.Writes)
				})
			})
		}
	}
}

func TestTheHostsPoolIsSmallAndTainted(t *testing.T) {
	w := gkeTownOf(t, "masterless", "fixed")
	w.source.Groups, w.turndown().More = nil, "host: {instanceType: e2-small}"
	w.begin()
	w.untilMidnight()
	host := w.GKE.VMs()[3]
	assert.Equal(t, "e2-small", host.Type)
	assert.Equal(t, host.Name, w.Self.Node)
	assert.True(t, w.Node(host.Name).HasTaint(HostTaint))
	w.wake()
}

func TestANodeIsBorrowedIfTheHostsPoolCannotBeMade(t *testing.T) {
	for name, spoil := range map[string]func(*town){
		"a stock-out":     func(w *town) { w.GKE.Exhaust("ZONE_RESOURCE_POOL_EXHAUSTED", gkesim.Zones[0]) },
		"an unknown type": func(w *town) { w.turndown().More = "host: {instanceType: e9-tiny}" },
	} {
		t.Run(name, func(t *testing.T) {
			w := gkeTownOf(t, "masterless", "per zone")
			spoil(w)
			w.begin()
			w.waitUntil(w.night.From.Add(50 * time.Minute))
			assert.Equal(t, 1, w.GKE.Pool(defaultPool).Size())
			assert.Len(t, w.GKE.Pools(), 1)
			w.GKE.Exhaust("")
			w.wake()
		})
	}
}

func TestCloudSchedulerWakesThePoolsOfADeadDaemon(t *testing.T) {
	w := gkeTownOf(t, "external", "total")
	w.AddPool(gkesim.PoolSpec{Name: "batch", Sizes: []int{0, 1}, Autoscaling: autoscalers["per zone"]})
	evening := w.GKE.Pools()
	w.begin()
	w.untilMidnight()
	w.GKE.PauseJobs()
	w.Wait(5 * time.Minute)
	w.Stop(true)
	w.waitUntil(w.night.To.Add(15 * time.Minute))
	assert.Equal(t, evening, w.GKE.Pools())
	w.Stop(false)
	w.requireAsBefore()
}

func TestWithoutCloudSchedulerThePlanSaysSoAndZeroIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*town){
		"names no spec.gcp.wakeServiceAccount": func(w *town) { w.source.WakeJobs = false },
		"Cloud Scheduler cannot be used":       func(w *town) { w.GKE.Deny("cloudscheduler.jobs.list") },
	} {
		t.Run(want, func(t *testing.T) {
			w := gkeTownOf(t, "masterless", "per zone")
			spoil(w)
			w.begin()
			w.untilMidnight()
			assert.Contains(t, fmt.Sprint(w.Plan().Notes), want)
			w.wake()
		})
	}
	t.Run("zero", func(t *testing.T) {
		w := gkeTownOf(t, "zero", "fixed")
		w.GKE.Deny("cloudscheduler.jobs.list")
		w.begin()
		w.Expect(report.Refused, "only nodetide can wake group default-pool", 5*time.Minute)
		w.wake()
		assert.Empty(t, ended(w.Sim))
	})
}

func TestABusyClusterDelaysItsAutoscalerAndNotItsMorning(t *testing.T) {
	w := gkeTownOf(t, "external", "total")
	w.source.WakeJobs = false
	w.begin()
	w.untilMidnight()
	w.waitUntil(w.night.To.Add(-time.Minute))
	require.True(t, w.GKE.Occupy(15*time.Minute))
	w.Wait(6 * time.Minute)
	assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
	assert.Contains(t, w.describePlan(), "GKE is busy with UPGRADE_MASTER")
	w.Wait(15 * time.Minute)
	w.requireAsBefore()
}

func TestAnOperationThatFailsIsShownAndTriedAgain(t *testing.T) {
	w := gkeTownOf(t, "external", "per zone")
	w.GKE.FailOperations(true)
	w.begin()
	w.Until("the failure", 15*time.Minute, func() bool {
		return w.Says(report.Waiting, "UPDATE_CLUSTER failed") || w.Says(report.Blocked, "UPDATE_CLUSTER failed")
	})
	w.GKE.FailOperations(false)
	w.untilMidnight()
	w.wake()
}

func TestAnAutoscalerThatIsSwitchedOnAtMidnightIsHeldOffAgain(t *testing.T) {
	w := gkeTownOf(t, "external", "per zone")
	w.begin()
	w.waitUntil(w.night.From.Add(10 * time.Minute))
	require.True(t, w.GKE.SetAutoscaling(defaultPool, autoscalers["per zone"]))
	w.untilMidnight()
	w.wake()
}

func TestANightOnGKEThatIsCutShortAtAnyPointIsUndone(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"masterless", "external"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				w := gkeTown(t, strategy, "per zone", Options{}, gkesim.Config{})
				w.begin()
				w.waitUntil(w.night.From.Add(-time.Second))
				w.Writes = nil
				w.run(w.night.From.Add(15*time.Minute), func() bool { return write > 0 && len(w.Writes) >= write })
				if write == 0 {
					return len(w.Writes)
				}
				w.WakeByHand(2 * time.Hour)
				w.requireAsBefore()
				return 0
			})
		})
	}
}

func TestPodsThatWaitAreNotChasedOffTheNodeOfAVMThatHasEnded(t *testing.T) {
	w := gkeTownOf(t, "external", "fixed")
	synced := w.Run(kubemodel.Workload{Name: "synced", Replicas: 3, ManagedBy: "Flux"})
	w.begin()
	w.waitUntil(w.night.From.Add(-2 * time.Second))
	require.True(t, w.GKE.Preempt(w.nodes[0]))
	w.untilMidnight()
	assert.LessOrEqual(t, synced.Removed, 6)
	w.wake()
}

func TestANightThatBeginsDuringASurgeKeepsTheZones(t *testing.T) {
	w := gkeTownOf(t, "external", "fixed")
	w.begin()
	w.waitUntil(w.night.From.Add(-30 * time.Second))
	w.Retire(w.nodes[2], false)
	w.untilMidnight()
	w.wake()
}

func TestOnGKETheMorningComesWithoutTheRecord(t *testing.T) {
	for name, end := range map[string]func(*town){"by the clock": (*town).wake, "by uninstall": func(w *town) { w.Uninstall(); w.requireAsBefore() }} {
		t.Run(name, func(t *testing.T) {
			w := gkeTownOf(t, "masterless", "total")
			w.begin()
			w.untilMidnight()
			w.LoseState("record", "")
			w.Crash()
			w.Wait(5 * time.Minute)
			end(w)
		})
	}
}

func TestOnAutopilotOnlyWorkloadsSleep(t *testing.T) {
	t.Parallel()
	w := gkeTown(t, "masterless", "fixed", Options{}, gkesim.Config{Autopilot: true})
	synced := w.Run(kubemodel.Workload{Name: "synced", Replicas: 2, ManagedBy: "Flux"})
	w.source.Groups, w.source.Lifecycle = nil, "expireAfter: 7d"
	w.begin()
	w.waitUntil(w.night.From.Add(30 * time.Minute))
	assert.Zero(t, w.Kube.ReadyPods(w.web))
	assert.Zero(t, synced.Removed, "its pods would only bring new nodes")
	assert.True(t, w.Alive())
	w.wake()
	assert.Empty(t, w.When("node gk3-"))
	assert.Empty(t, ended(w.Sim))
}
