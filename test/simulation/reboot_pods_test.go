package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// quickBoot ends before the Node is NotReady, so nobody but its kubelet corrects its pods' statuses.
const quickBoot = 5 * time.Second

var slowProxy = kubemodel.Workload{Name: "proxy", Kind: kubemodel.DaemonSet, StartTime: time.Minute}

func (s *Sim) neverBlocked() {
	s.OnPass = func(result reconcile.Result) { require.Zero(s.t, result.Report.Summary.Blocked, s.describePlan()) }
}

func (s *Sim) assertOpenedOnceItsPodsRan(node string, pods *kubemodel.Workload) {
	s.t.Helper()
	s.untilWrite(node + " (uncordon)")
	assert.Greater(s.t, s.now.Sub(s.host(node).Booted), pods.StartTime)
	assert.Equal(s.t, len(s.Ready()), s.Kube.ReadyPods(pods))
}

func TestAQuickRebootIsNotOverWhileItsPodsOnlySeemReady(t *testing.T) {
	t.Run("maintenance", func(t *testing.T) {
		y := openYard(t, 2)
		proxy := y.Run(slowProxy)
		y.host("w1").BootTime = quickBoot
		y.Reboot("w1")
		y.assertOpenedOnceItsPodsRan("w1", proxy)
	})
	t.Run("repair", func(t *testing.T) {
		t.Parallel()
		s, nodes := ward(t, rebootFirst)
		proxy := s.Run(slowProxy)
		s.host(nodes[0]).BootTime = quickBoot
		s.deadlock(nodes[0])
		s.assertOpenedOnceItsPodsRan(nodes[0], proxy)
	})
}

func TestADaemonPodThatAShutdownLeftFailedIsAwaited(t *testing.T) {
	y := openYard(t, 2)
	proxy := y.Run(slowProxy)
	y.Reboot("w1")
	y.untilWrite("reboot w1")
	y.Kube.ShutDownGracefully("w1")
	y.assertOpenedOnceItsPodsRan("w1", proxy)
}

func TestControlNodesRebootInOneRunHoweverQuickly(t *testing.T) {
	y := openYard(t, 2)
	etcd := y.Run(kubemodel.Workload{Name: "etcd", Kind: kubemodel.Static, StartTime: time.Minute}, "c1", "c2", "c3")
	for _, node := range []string{"c1", "c2", "c3"} {
		y.touch(node)
		y.host(node).BootTime = quickBoot
	}
	y.neverBlocked()
	y.maintain("reboots", onSentinel+", canary: 0")
	y.untilWrite("c2 (cordon)")
	assert.Greater(t, y.now.Sub(y.host("c1").Booted), etcd.StartTime)
	y.rest()
	assert.Equal(t, []int{1, 1, 1}, y.reboots("c1", "c2", "c3"))
	assert.Len(t, y.When(cordon), 3, "no drain is begun and called off")
}

func TestAPodThatWasDownBeforeARebootIsNotAwaited(t *testing.T) {
	y := openYard(t, 2)
	y.Run(kubemodel.Workload{Name: "broken", Kind: kubemodel.DaemonSet, Broken: true})
	y.Reboot("w1")
	y.untilWrite("w1 (uncordon)")
	assert.Less(t, y.now.Sub(y.host("w1").Booted), time.Minute)
}

func TestAMachineWhoseClockIsBehindStillComesBackFromAReboot(t *testing.T) {
	y := openYard(t, 2)
	proxy := y.Run(slowProxy)
	y.Kube.KubeletClock = -time.Hour
	y.neverBlocked()
	y.Reboot("w1")
	y.untilWrite("reboot w1")
	// Nobody sees them unready.
	y.Stop(true)
	y.Wait(5 * time.Minute)
	y.Stop(false)
	y.Expect(report.Waiting, "pods to be back", time.Minute)
	y.assertOpenedOnceItsPodsRan("w1", proxy)
}

func TestAControlNodeThatHasJustFallenIllIsAwaitedBeforeItBlocks(t *testing.T) {
	for name, controls := range map[string]int{"which is no quorum": 3, "waited too long for control-plane node c2 to be healthy": 5} {
		t.Run(name, func(t *testing.T) {
			y := openYard(t, 2)
			for i := 4; i <= controls; i++ {
				y.addControl(i)
			}
			y.Wait(time.Hour)
			y.Run(kubemodel.Workload{Name: "etcd", Kind: kubemodel.Static, Broken: true}, "c2")
			y.Reboot("c1")
			y.Expect(report.Waiting, "control-plane node c2 to be healthy", time.Minute)
			y.Expect(report.Blocked, name, 6*time.Minute)
			assert.Empty(t, y.When(cordon))
		})
	}
}

func TestOneFailedReadOfAMachineEndsNoRun(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("reboots", onSentinel)
	y.rest()
	y.host("w1").Unreachable = true
	y.Expect(report.Blocked, "host w1 cannot be seen", time.Hour)
	assert.False(t, y.daemon.result.Settled)
	y.Until("the machine to be given up", 5*time.Minute, func() bool { return y.daemon.result.Settled })
}
