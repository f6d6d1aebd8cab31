package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	sentinel   = "/var/run/reboot-required"
	onSentinel = "when: {fileExists: " + sentinel + "}, reboot: true"
	patching   = "when: {revision: '1'}, prepare: touch /cache, run: 'need /cache; touch /patched', reboot: true, verify: need /patched"
	ofWorkers  = "nodeGroups: [workers], "
)

var localDB = kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Local}

// yard is a site behind a balancer, with a shop on its workers.
type yard struct {
	*site
	source Source
	shop   *kubemodel.Workload
}

func newYard(t *testing.T, workers int) *yard {
	y := &yard{site: newSite(t, workers, Options{}), source: siteSource(front)}
	y.Scripts = true
	y.shop = y.Run(kubemodel.Workload{Name: "shop", Replicas: 2, MinAvailable: 1}, "w1", "w2")
	y.reach(front)
	return y
}

func openYard(t *testing.T, workers int) *yard {
	t.Parallel()
	return newYard(t, workers)
}

// maintain commits manifests, given as a name and a spec each.
func (y *yard) maintain(manifests ...string) {
	y.source.Maintenance = map[string]string{}
	for i := 0; i < len(manifests); i += 2 {
		y.source.Maintenance[manifests[i]] = manifests[i+1]
	}
	y.Commit(y.source)
}

func (s *Sim) reboots(nodes ...string) (counts []int) {
	for _, node := range nodes {
		counts = append(counts, s.host(node).Reboots)
	}
	return counts
}

func (y *yard) touch(nodes ...string) {
	for _, node := range nodes {
		y.host(node).Files[sentinel] = true
	}
}

func TestEveryNodeIsPatchedAndRebootedOnceWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	atFewerWrites(t, 2, func(t *testing.T, write int) int {
		y := newYard(t, 2)
		y.Install("w1")
		y.CrashAfter(write)
		y.maintain("patch", patching)
		y.rest()
		for _, node := range y.Ready() {
			assert.Equal(t, []string{"patch.prepare", "patch.run", "patch.verify"}, y.host(node).Ran, node)
			assert.Equal(t, 1, y.host(node).Reboots, node)
			assert.Len(t, y.When("patch node "+node+" (cordon)"), 1, node)
		}
		assert.Len(t, y.Ready(), 5)
		return len(y.Writes)
	})
}

func TestTheCanaryIsPreparedAloneAndSoaks(t *testing.T) {
	y := openYard(t, 3)
	y.source.Budget = "2"
	y.maintain("patch", ofWorkers+patching+", soak: 30m")
	y.rest()
	back := first(y.Sim, "(uncordon)")
	assert.Less(t, first(y.Sim, "run script patch.prepare"), first(y.Sim, cordon))
	assert.GreaterOrEqual(t, y.When("run script patch.prepare")[1].Sub(back), 30*time.Minute)
	assert.Less(t, y.When(cordon)[2], y.When("(uncordon)")[1], "the others go two at a time")
	assert.Equal(t, []int{0, 1, 1, 1}, y.reboots("c1", "w1", "w2", "w3"))

	y.Writes = nil
	y.maintain("patch", ofWorkers+strings.Replace(patching, "touch /cache", "touch /other", 1))
	y.rest()
	assert.Empty(t, y.When(cordon), "only a new revision is done again")
}

func TestPreparingNeedsNoWindow(t *testing.T) {
	y := openYard(t, 2)
	y.source.Disruption, y.source.Closed = "allow: [{days: [Tue]}]", []invariant.Interval{{From: y.now, To: march(3, 0)}}
	y.maintain("patch", ofWorkers+patching)
	y.Wait(time.Hour)
	assert.Len(t, y.When("run script patch.prepare"), 1)
	y.Idle(march(3, 2))
	y.rest()
	assert.Equal(t, []int{1, 1}, y.reboots("w1", "w2"))
}

func TestSeveralShareOneDrainAndOneReboot(t *testing.T) {
	y := openYard(t, 2)
	y.host("w1").Booted = y.now.Add(-61 * Day)
	y.maintain("kernel", ofWorkers+"when: {revision: a}, run: touch "+sentinel, "runtime", ofWorkers+"when: {revision: b}, run: echo",
		"reboots", ofWorkers+"when: {fileExists: "+sentinel+", uptimeOver: 60d}, reboot: true")
	y.rest()
	assert.Equal(t, []int{1, 1}, y.reboots("w1", "w2"))
	assert.Len(t, y.When(cordon), 2)
	assert.Equal(t, []string{"kernel.run", "runtime.run"}, y.host("w2").Ran)
}

func TestUptimeMakesANodeDueOnTime(t *testing.T) {
	y := openYard(t, 2)
	due := y.now.Add(3 * Day)
	y.host("w2").Booted = due.Add(-60 * Day)
	y.maintain("reboots", "when: {uptimeOver: 60d}, reboot: true")
	y.Idle(due.Add(time.Hour))
	assert.WithinDuration(t, due, first(y.Sim, cordon), time.Minute)
	assert.Equal(t, []int{0, 1}, y.reboots("w1", "w2"))
}

func TestAFailureKeepsItsNodeAndStopsTheRest(t *testing.T) {
	for says, manifest := range map[string]string{
		"script patch.run ended with status 3":    "when: {revision: '1'}, run: 'echo hunter2; exit 3', reboot: true",
		"script patch.verify ended with status 1": "when: {revision: '1'}, reboot: true, verify: 'echo hunter2; need /driver'",
		"script patch.run was stopped after 5m":   "when: {revision: '1'}, run: 'echo hunter2; sleep 1h', timeout: 5m",
		"still /etc/kept exists":                  "when: {fileExists: /etc/kept}, reboot: true",
	} {
		t.Run(says, func(t *testing.T) {
			y := openYard(t, 3)
			for _, m := range y.Hosts.Machines() {
				m.Files["/etc/kept"] = true
			}
			y.source.Budget = "2"
			y.maintain("patch", ofWorkers+"canary: 1, "+manifest)
			y.Expect(report.Blocked, says, time.Hour)
			y.Crash()
			y.Wait(6 * time.Hour)
			assert.True(t, y.Says(report.Blocked, says))
			assert.True(t, y.Says(report.Blocked, "failed on node w1, so no other node follows"))
			assert.Equal(t, []string{"w1"}, y.Cordoned())
			assert.LessOrEqual(t, y.host("w1").Reboots, 1)
			assert.LessOrEqual(t, len(y.host("w1").Ran), 1)
			assert.Empty(t, y.host("w2").Ran)
			assert.Equal(t, strings.Contains(manifest, "hunter2"), y.Kube.Output == "hunter2\n")
			assert.NotContains(t, y.Kube.RecordText()+y.describePlan(), "hunter2")
			plan := y.Plan()
			assert.Contains(t, plan.Group("workers").Maintenance.Failure, says)

			y.maintain()
			y.rest()
		})
	}
}

func TestAFailureStopsTheRestAlsoAfterTheCanary(t *testing.T) {
	y := openYard(t, 4)
	y.source.Budget = "2"
	for _, node := range []string{"w1", "w3", "w4"} {
		y.host(node).Files["/driver"] = true
	}
	y.host("w3").BootTime = 10 * time.Minute
	y.maintain("patch", ofWorkers+"when: {revision: '1'}, reboot: true, verify: need /driver")
	y.Wait(2 * time.Hour)
	assert.Equal(t, []int{1, 1, 1, 0}, y.reboots("w1", "w2", "w3", "w4"), "what is under way ends")
	assert.Equal(t, []string{"w2"}, y.Cordoned())

	y.host("w2").Files["/driver"] = true
	y.Resume()
	y.rest()
	assert.Equal(t, []int{1, 1, 1, 1}, y.reboots("w1", "w2", "w3", "w4"), "only the step that failed is tried again")
}

func TestACommitThatMendsTheScriptGoesOn(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+strings.Replace(patching, "touch /patched", "touch /wrong", 1))
	y.Expect(report.Blocked, "patch.verify ended", time.Hour)
	y.maintain("patch", ofWorkers+patching)
	y.rest()
	assert.Equal(t, []int{2, 1}, y.reboots("w1", "w2"))
	assert.Len(t, y.When(cordon), 2)
}

func TestAFailedNodeThatSomeoneUncordonsStaysOpen(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+"when: {revision: '1'}, run: exit 1")
	y.Expect(report.Blocked, "ended with status 1", time.Hour)
	y.Cordon("w1", false)
	y.Wait(time.Hour)
	assert.True(t, y.Says(report.Blocked, "it has been uncordoned since"))
	assert.Len(t, y.When(cordon), 1)
	assert.Empty(t, y.Node("w1").Annotations)
}

func TestANodeThatSomeoneUncordonsMidwayIsDrainedAgain(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+"when: {revision: '1'}, run: sleep 25m, reboot: true")
	y.untilWrite("run script patch.run")
	y.Wait(20 * time.Minute) // The first drain's deadline is past.
	y.Cordon("w1", false)
	y.Kube.Place(y.Kube.Run(kubemodel.Workload{Name: "late", Replicas: 1}), "w1")
	y.rest()
	assert.Equal(t, []string{"patch.run"}, y.host("w1").Ran)
	assert.Equal(t, []int{1, 1}, y.reboots("w1", "w2"))
}

func TestADownloadThatFailsCordonsNothing(t *testing.T) {
	y := openYard(t, 3)
	y.maintain("patch", ofWorkers+"when: {revision: '1'}, prepare: need /key, run: echo")
	y.Expect(report.Blocked, "patch.prepare ended with status 1", time.Hour)
	y.Crash()
	y.Wait(time.Hour)
	assert.Len(t, y.When("run script patch.prepare"), 1)
	assert.Empty(t, y.When(cordon))
	for _, m := range y.Hosts.Machines() {
		m.Files["/key"] = true
	}
	y.Resume()
	y.rest()
	assert.Len(t, y.When("run script patch.run"), 3)
}

func TestTheSlotIsHeldWhileANodeIsReadyWithItsOldBootID(t *testing.T) {
	y := openYard(t, 2)
	y.touch("w1", "w2")
	y.host("w1").BootTime = 5 * time.Second
	y.maintain("reboots", onSentinel+", canary: 0")
	y.Expect(report.Waiting, "its Node to be Ready with the new boot ID", time.Hour)
	assert.Contains(t, y.Ready(), "w1")
	y.Expect(report.Waiting, "its kubelet to renew its Lease", time.Minute)
	// The kubelet says that it is back, and dies.
	y.Kube.StopKubelet("w1")
	y.Wait(20 * time.Minute)
	assert.Equal(t, []string{"w1"}, y.Cordoned())
	y.Kube.StartKubelet("w1")
	y.rest()
	assert.Equal(t, []int{1, 1}, y.reboots("w1", "w2"))
}

func TestSomeoneElsesCordonOutlastsTheReboot(t *testing.T) {
	y := openYard(t, 3)
	y.Cordon("w3", true)
	y.touch("w3")
	y.maintain("reboots", onSentinel)
	y.rest()
	assert.Equal(t, []int{1}, y.reboots("w3"))
	assert.Equal(t, []string{"w3"}, y.Cordoned())
}

func TestANodeThatIsDownKeepsItsSlotAndOneThatIsDeletedFreesIt(t *testing.T) {
	y := openYard(t, 3)
	y.touch("w1", "w2", "w3")
	y.host("w1").Bricked = true
	y.maintain("reboots", onSentinel)
	y.Expect(report.Blocked, "waited too long for the machine to come back", time.Hour)
	y.Idle(y.now.Add(3 * Day))
	assert.Len(t, y.When(cordon), 1)
	y.Kube.DeleteNode("w1")
	y.rest()
	assert.Equal(t, []int{1, 1}, y.reboots("w2", "w3"))
}

func TestAMachineThatComesBackLateGoesOnByItself(t *testing.T) {
	y := openYard(t, 2)
	y.touch("w1", "w2")
	y.host("w1").BootTime = time.Hour
	y.maintain("reboots", onSentinel)
	y.Expect(report.Blocked, "waited too long", time.Hour)
	y.rest()
	assert.Equal(t, []int{1, 1}, y.reboots("w1", "w2"))
}

func TestABlockedNodeHoldsUpNoOther(t *testing.T) {
	y := openYard(t, 3)
	y.Run(kubemodel.Workload{Name: "training", Replicas: 1, DoNotDisrupt: true}, "w1")
	y.maintain("patch", ofWorkers+patching)
	y.Wait(2 * time.Hour)
	assert.Equal(t, []int{0, 1, 1}, y.reboots("w1", "w2", "w3"))
	assert.Empty(t, y.host("w1").Ran)
	assert.True(t, y.Says(report.Blocked, "do-not-disrupt"))
}

func TestAMachineThatCannotBeReachedHoldsUpNoOther(t *testing.T) {
	y := openYard(t, 3)
	y.host("w1").Unreachable = true
	y.maintain("patch", ofWorkers+patching)
	y.Wait(2 * time.Hour)
	assert.Equal(t, []int{0, 1, 1}, y.reboots("w1", "w2", "w3"))
	assert.True(t, y.Says(report.Blocked, "host w1 cannot be seen"))
}

func TestPodsThatFailOnTheCanaryKeepTheNextNodeAsItWas(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+patching)
	y.untilWrite("w1 (uncordon)")
	y.Kube.Edit(y.shop, func(w *kubemodel.Workload) { w.Broken = true })
	y.Wait(25 * time.Minute)
	assert.Equal(t, []string{"patch.prepare"}, y.host("w2").Ran)
	assert.Positive(t, y.Kube.ReadyPods(y.shop))
}

func TestALocalVolumeIsDownMeanwhileAndComesBack(t *testing.T) {
	y := openYard(t, 3)
	db := y.Run(localDB, "w1")
	y.source.Maintenance = map[string]string{"patch": ofWorkers + "when: {revision: '1'}, run: sleep 25m, reboot: true"}
	forecast := y.Preview(y.source).Forecast
	assert.Equal(t, 3, forecast.InPlace)
	assert.Empty(t, forecast.Blockers)
	require.Len(t, forecast.Risks, 1)
	assert.Equal(t, report.DownMeanwhile, forecast.Risks[0].Kind)
	y.neverBlocked()
	y.Commit(y.source)
	y.rest()
	assert.Equal(t, 1, y.Kube.ReadyPods(db))
	assert.Equal(t, []int{1, 1, 1}, y.reboots("w1", "w2", "w3"))
}

func TestAControlNodeWaitsForTheOthers(t *testing.T) {
	y := openYard(t, 2)
	y.source.Budget = "3"
	y.touch("c1", "c2", "c3")
	y.host("c1").API.Sick = true
	y.maintain("reboots", onSentinel+", canary: 0")
	y.Expect(report.Blocked, "waited too long for its API server to be ready", time.Hour)
	assert.Equal(t, []int{1, 0, 0}, y.reboots("c1", "c2", "c3"))
	y.host("c1").API.Sick = false
	y.rest()
	assert.Equal(t, []int{1, 1, 1}, y.reboots("c1", "c2", "c3"))
}

func TestScriptsNeedConsentAndAPlainRebootDoesNot(t *testing.T) {
	y := openYard(t, 2)
	y.Scripts = false
	y.Crash()
	y.touch("w2")
	y.maintain("patch", ofWorkers+patching, "reboots", onSentinel)
	y.Wait(time.Hour)
	assert.Empty(t, y.When("run script"))
	assert.Equal(t, []int{0, 1}, y.reboots("w1", "w2"))
	refused := planned(y.Sim, "Maintenance/patch")
	assert.Contains(t, refused.Outcome.Detail, "--allow-scripts")
	assert.Contains(t, refused.Fields, report.Field{Name: "patch.run", After: "need /cache; touch /patched"})
}

func TestAPauseLetsTheWorkOnANodeEnd(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+patching)
	y.untilWrite("run script patch.run")
	y.Pause(0)
	y.Wait(time.Hour)
	assert.Equal(t, []int{1, 0}, y.reboots("w1", "w2"))
	assert.Empty(t, y.Cordoned())
}

func TestUninstallingAwaitsARebootThatIsUnderWay(t *testing.T) {
	y := openYard(t, 2)
	y.maintain("patch", ofWorkers+patching)
	y.untilWrite("reboot w1")
	y.Uninstall()
	y.Wait(20 * time.Minute)
	assert.Empty(t, y.Cordoned())
	assert.Equal(t, []int{1, 0}, y.reboots("w1", "w2"))
	assert.Empty(t, y.Record().Works)
}

func TestARebootByHand(t *testing.T) {
	y := openYard(t, 2)
	y.Reboot("c2")
	y.rest()
	assert.Equal(t, []int{1}, y.reboots("c2"))
	assert.Empty(t, y.Plan().Overrides)
}

func TestARetiredStaticMachineStaysOutUntilSomeoneUncordonsIt(t *testing.T) {
	y := openYard(t, 2)
	y.Retire("w1", false)
	y.Expect(report.Waiting, "`kubectl uncordon w1` puts it back", time.Hour)
	y.Crash()
	y.Idle(y.now.Add(Day))
	assert.Equal(t, []string{"w1"}, y.Cordoned())
	assert.NotContains(t, y.host(edge1).Nginx.Serves()["443/tcp"], y.host("w1").IP)
	y.Cordon("w1", false)
	y.rest()
	assert.Contains(t, y.host(edge1).Nginx.Serves()["443/tcp"], y.host("w1").IP)
	assert.Len(t, y.When(cordon), 1)
	assert.Empty(t, y.Plan().Overrides)
}

func TestAGroupDoesNotReplaceAMachineForRebooting(t *testing.T) {
	s, nodes := workers(t, 3, func(g *awssim.GroupSpec) { g.Age = Day })
	s.AddHosts()
	web(s, 3)
	for _, node := range nodes {
		s.host(node).Files[sentinel], s.host(node).BootTime = true, 15*time.Minute
	}
	s.Commit(Source{Lifecycle: wary, Maintenance: map[string]string{"reboots": onSentinel}})
	s.rest()
	assert.Equal(t, nodes, s.Surviving(nodes))
	assert.Equal(t, []int{1, 1, 1}, s.reboots(nodes...))
	assert.Empty(t, s.Group("workers").Suspended)
}

func TestAMachineThatIsKeptForItsDataIsStillPatched(t *testing.T) {
	s, nodes := workers(t, 2, firstOld)
	s.AddHosts()
	s.Run(localDB, nodes[0])
	s.host(nodes[0]).Files[sentinel] = true
	s.Commit(Source{Lifecycle: "expireAfter: 7d", Maintenance: map[string]string{"reboots": onSentinel}})
	s.Wait(time.Hour)
	assert.Equal(t, []int{1}, s.reboots(nodes[0]))
	assert.True(t, s.Says(report.Blocked, "is only on this node"))
}

// setCondition is node-problem-detector.
func (s *Sim) setCondition(node string, unwell bool) {
	s.Note("%s is unwell: %t", node, unwell)
	s.Kube.EditNode(node, func(n *world.Node) {
		n.Conditions = []world.Condition{{Type: "KernelDeadlock", Status: map[bool]string{false: "False", true: "True"}[unwell], Since: s.now.Truncate(time.Second)}}
	})
}
