package simulation

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestWakeAheadHasItReadyOnTime(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.turndown().More = "wakeAhead: 8m"
		w.sleep()
		w.waitUntil(w.night.To.Add(-8*time.Minute - time.Second))
		w.requireAsleep()
		w.waitUntil(w.night.To)
		assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
		w.requireAsBefore()
	})
}

func TestNothingStopsAMorning(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.source.Budget, w.source.Disruption, w.source.Closed = "0", "deny: [{days: [Mon]}]", []invariant.Interval{{From: w.Now()}}
		w.sleep()
		w.GitOutage()
		w.Pause(0)
		w.Crash()
		w.waitUntil(w.night.To.Add(5 * time.Minute))
		assert.Equal(t, []int{3, 4}, []int{w.Kube.ReadyPods(w.web), w.Group(w.group).Desired})
	})
}

func TestOverridesExpireByThemselves(t *testing.T) {
	w := townOf(t, "borrowed host")
	w.sleep()
	w.Force(false, 10*time.Minute)
	w.Wait(9 * time.Minute)
	assert.Equal(t, w.before, w.Dump())
	w.Wait(8 * time.Minute)
	w.requireAsleep()
	w.wake()

	w.Force(true, 20*time.Minute)
	w.Wait(19 * time.Minute)
	w.requireAsleep()
	w.Wait(time.Minute)
	w.requireAsBefore()
}

func TestRemovingTheTurndownWakesTheCluster(t *testing.T) {
	for _, name := range []string{"standard", "borrowed host", "created host", "external"} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, name)
			w.sleep()
			w.source.Turndowns = nil
			w.Commit(w.source)
			w.requireAsBefore()
			assert.True(t, w.Now().Before(w.night.To))
		})
	}
}

func TestUninstallWakesTheCluster(t *testing.T) {
	inEveryLayout(t, func(_ *testing.T, w *town) {
		w.sleep()
		w.Uninstall()
		w.requireAsBefore()
	})
}

func TestASleepCutShortAtAnyPointIsUndone(t *testing.T) {
	t.Parallel()
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				w := newTown(t, l, 4, Options{})
				w.begin()
				w.waitUntil(w.night.From.Add(-time.Second))
				w.Writes = nil
				w.run(w.night.From.Add(8*time.Minute), func() bool { return write > 0 && len(w.Writes) >= write })
				if write == 0 {
					return len(w.Writes)
				}
				w.WakeByHand(time.Hour)
				w.requireAsBefore()
				return 0
			})
		})
	}
}

// resize sets the workers' limits, as another tool does.
func (w *town) resize(least, most int32) {
	accepted(w.AWS.AutoScaling().UpdateAutoScalingGroup(context.Background(), &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: &w.group, MinSize: &least, MaxSize: &most,
	}))
}

func TestAMinimumRestoredAtMidnightIsLoweredAgain(t *testing.T) {
	inEveryLayout(t, func(_ *testing.T, w *town) {
		w.begin()
		w.waitUntil(w.night.From.Add(10 * time.Minute))
		w.resize(2, 10)
		w.Wait(10 * time.Minute)
		w.requireAsleep()
		w.wake()
	})
}

func TestABadImageOvernightLeavesAWorkingMorning(t *testing.T) {
	for _, strategy := range []string{"masterless", "zero"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			l := layouts["created host"]
			l.strategy = strategy
			if strategy == "zero" {
				l.up = 0
			}
			w := newTown(t, l, 4, Options{})
			w.sleep()
			w.source.Owned[0].Image = NeverReady
			w.Commit(w.source)
			w.waitUntil(w.night.To.Add(5 * time.Minute))
			assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
			w.Expect(report.Blocked, notAgain, time.Hour)
			w.Settle()
			assert.Len(t, w.Launched(NeverReady), 1)
			assert.Len(t, w.Ready(), 4)
		})
	}
}

func TestTheMorningHasTheSizeThatTheSourceNowGives(t *testing.T) {
	w := townOf(t, "created host")
	w.sleep()
	w.source.Owned[0].Min, w.source.Owned[0].Max = 1, 3
	w.Commit(w.source)
	w.waitUntil(w.night.To)
	w.Converge()
	g := w.Group(w.group)
	assert.Equal(t, []int{1, 3, 3}, []int{g.Min, g.Max, g.Desired})
}

func TestTheCloudWakesTheNodesOfADeadDaemon(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.sleep()
		w.Stop(true)
		w.waitUntil(w.night.To.Add(5 * time.Minute))
		g := w.Group(w.group)
		assert.Equal(t, []int{2, 10, 4, 4}, []int{g.Min, g.Max, g.Desired, len(g.Members)})
		w.Stop(false)
		w.requireAsBefore()
	})
}

func TestALateDaemonDoesNotWaitAfreshForTheMorningsNodes(t *testing.T) {
	w := townOf(t, "external")
	w.sleep()
	w.Stop(true)
	w.SetImage(w.group, awssim.ImageNeverReady)
	w.waitUntil(w.night.To.Add(10 * time.Minute))
	w.Stop(false)
	w.waitUntil(w.night.To.Add(16 * time.Minute))
	assert.Equal(t, 3, w.web.Replicas)
}

func TestAMorningThatNeedsTheBudgetDoesNotHoldUpARepair(t *testing.T) {
	w := townOf(t, "external")
	g := pool(2)
	g.Max = 2
	w.source.Owned, w.source.Lifecycle = []Owned{g}, "repair: {notReadyFor: 2m, maxUnhealthy: 100%}"
	w.night.From, w.night.To = w.night.From.Add(20*time.Minute), w.night.To.Add(20*time.Minute)
	w.turndown().Nights, w.turndown().More, w.turndown().Kept = []Night{w.night}, "keep: {namespaces: [kept]}", []string{"front", "back"}
	w.Commit(w.source)
	w.Wait(10 * time.Minute)
	w.Run(kubemodel.Workload{Name: "front", Namespace: "kept", Replicas: 2}, w.Nodes(func(n *world.Node) bool { return n.Labels["group"] == "pool" })...)
	w.Run(kubemodel.Workload{Name: "back", Namespace: "kept", Replicas: 1}, w.nodes[0])
	w.waitUntil(w.night.To.Add(-time.Minute))
	w.Kube.StopKubelet(w.nodes[0])
	w.source.Owned[0].Max, w.source.Owned[0].Desired = 1, new(1)
	w.Commit(w.source)
	w.Wait(2 * time.Hour)
	assert.NotContains(t, w.Surviving(w.nodes), w.nodes[0])
	w.Converge()
}

func TestAFirstActionThatRunsLateIsOverruled(t *testing.T) {
	w := townOf(t, "zero")
	w.sleep()
	w.Until("the size to be put back", time.Hour, func() bool { return w.Group(w.group).Desired == 4 })
	w.Wait(time.Minute)
	w.resize(1, 1)
	w.wake()
}

func TestALaggingReadAfterARestartIsNotTakenForTheMorning(t *testing.T) {
	w := townOf(t, "external")
	w.AWS.SetFaults(awssim.Faults{Lag: worstLag})
	w.begin()
	w.Until("the minimum to be lowered", time.Hour, func() bool { return w.Group(w.group).Min == 0 })
	w.Crash()
	w.Force(false, time.Hour)
	w.requireAsBefore()
}

func TestAPauseUndoesASleepThatIsUnderWay(t *testing.T) {
	w := townOf(t, "standard")
	w.begin()
	untilDraining(w.Sim)
	w.Pause(20 * time.Minute)
	w.Wait(19 * time.Minute)
	assert.Equal(t, w.before, w.Dump())
	w.Wait(10 * time.Minute)
	w.requireAsleep()
	w.wake()
}

func TestASleepCutShortGivesASurgeBack(t *testing.T) {
	for _, most := range []int{3, 6} {
		t.Run(fmt.Sprint("maximum ", most), func(t *testing.T) {
			s, _ := workers(t, 3, firstOld, func(g *awssim.GroupSpec) { g.Max = most })
			s.Commit(Source{Lifecycle: expiry.Lifecycle, Turndowns: []Turndown{{Name: "nights", Sleep: "{days: [Sat]}"}}})
			s.Until("the surge", time.Hour, func() bool { return len(s.Members("workers")) == 4 })
			s.Force(true, time.Hour)
			untilDraining(s)
			s.Force(false, time.Hour)
			s.Converge()
			assert.Equal(t, []int{most, 3}, []int{s.Group("workers").Max, s.Group("workers").Desired})
		})
	}
}

func TestASleepThatKeepsEveryNodeGivesASurgeBack(t *testing.T) {
	for _, most := range []int{3, 6} {
		t.Run(fmt.Sprint("maximum ", most), func(t *testing.T) {
			s, nodes := workers(t, 3, firstOld, func(g *awssim.GroupSpec) { g.Max = most })
			s.Run(kubemodel.Workload{Name: "synced", Replicas: 3, ManagedBy: "Flux"})
			s.Commit(Source{Lifecycle: expiry.Lifecycle, Turndowns: []Turndown{{Name: "nights", Sleep: "{days: [Sat]}"}}})
			s.Until("the surge", time.Hour, func() bool { return len(s.Members("workers")) == 4 })
			s.Kube.StopKubelet(nodes[1])
			s.Kube.StopKubelet(nodes[2])
			s.Wait(3 * time.Minute)
			s.Force(true, time.Hour)
			s.Wait(2 * time.Hour)
			require.Len(t, s.Members("workers"), 4, "silence has kept them all, and the scheduled action must end none")
			s.Kube.StartKubelet(nodes[1])
			s.Kube.StartKubelet(nodes[2])
			s.Converge()
			assert.Equal(t, []int{most, 3}, []int{s.Group("workers").Max, s.Group("workers").Desired})
		})
	}
}

func TestAHostThatDiesAtNightIsReplaced(t *testing.T) {
	for _, name := range []string{"borrowed host", "created host"} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, name)
			w.sleep()
			require.NoError(t, w.AWS.Kill(w.InstanceOf(w.Self.Node).ID))
			w.Wait(15 * time.Minute)
			w.requireAsleep()
			w.wake()
		})
	}
}

func TestAFailedWakeUpRaisesAnAlert(t *testing.T) {
	w := townOf(t, "external")
	w.sleep()
	w.web.Broken = true
	w.Expect(report.Blocked, "the wake-up failed: Deployment default/web (0 of 3 Ready)", time.Hour)
	assert.True(t, slices.ContainsFunc(w.Kube.Events, func(e op.Event) bool { return e.Warning && e.Reason == "Blocked" }))
	w.Kube.Edit(w.web, func(web *kubemodel.Workload) { web.Broken = false })
	w.requireAsBefore()
}
