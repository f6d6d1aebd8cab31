package simulation

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const runKubeadm, runKubelet = "run script Kubernetes.control-plane", "run script Kubelet.run"

// newKubeadm returns a yard at 1.33.4.
func newKubeadm(t *testing.T) *yard {
	y := newYard(t, 2)
	y.Hosts.Install("1.33.4")
	y.upgrade("1.33.4")
	y.rest()
	y.Writes = nil
	return y
}

func openKubeadm(t *testing.T) *yard {
	t.Parallel()
	return newKubeadm(t)
}

func (y *yard) upgrade(version string, more ...string) {
	y.source.Kubernetes = "version: " + version + ", soak: 20m, " + strings.Join(more, ", ")
	y.Commit(y.source)
}

func (y *yard) apiServers() (versions []string) {
	for _, node := range []string{"c1", "c2", "c3"} {
		versions = append(versions, y.host(node).API.Version)
	}
	return versions
}

func TestKubeadmIsUpgradedInOrderWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	atFewerWrites(t, 2, func(t *testing.T, write int) int {
		y := newKubeadm(t)
		y.Scripts = false
		y.Crash()
		y.CrashAfter(write)
		y.upgrade("1.34.3")
		y.rest()
		assert.Equal(t, []string{"1.34.3", "1.34.3", "1.34.3"}, y.apiServers())
		assert.Equal(t, []string{"1.34.3"}, y.kubelets())
		assert.Equal(t, []string{"Kubernetes.fetch", "Kubernetes.snapshot", "Kubernetes.control-plane", "Kubelet.prepare", "Kubelet.run"}, y.host("c1").Ran)
		assert.Equal(t, []string{"Kubelet.prepare", "Kubelet.run"}, y.host("w2").Ran)
		assert.Equal(t, "c1:"+y.host("c1").Snapshots[0], y.Plan().Kubernetes.Snapshot)
		assert.Greater(t, first(y.Sim, cordon).Sub(y.When(runKubeadm)[2]), 20*time.Minute)
		assert.Len(t, y.When(cordon), 5)
		y.assertEndpoint(at(apiName, 6443))
		return len(y.Writes)
	})
}

func TestAFailedControlNodeStopsTheRestAndNoKubeletMoves(t *testing.T) {
	y := openKubeadm(t)
	y.host("c2").Fails[op.UpgradeNext] = true
	y.upgrade("1.34.3")
	y.Wait(3 * time.Hour)
	assert.True(t, y.Says(report.Blocked, "on c2, script Kubernetes.control-plane ended with status 1"))
	assert.Equal(t, []string{"1.34.3", "1.33.4", "1.33.4"}, y.apiServers())
	assert.Equal(t, 3, y.balanced(), "the node that was put back serves again")
	assert.Empty(t, y.When(cordon))

	y.upgrade("1.33.4")
	y.Expect(report.Refused, "a minor version is never lowered", time.Minute)
	clear(y.host("c2").Fails)
	y.upgrade("1.34.3")
	y.rest()
	assert.Equal(t, []string{"1.34.3"}, y.kubelets())
	assert.Len(t, y.host("c1").Snapshots, 1, "the one from before 1.34 is not superseded")
}

func TestKubeadmIsNotRepeatedWhileAnotherMemberIsDown(t *testing.T) {
	y := openKubeadm(t)
	c1 := y.host("c1")
	c1.Fails[op.UpgradeFirst] = true
	y.upgrade("1.34.3")
	y.untilWrite(runKubeadm)
	c1.API.Sick = true
	y.Wait(time.Hour)
	clear(c1.Fails)
	y.Hosts.Members[2].Sick = true
	y.Wait(time.Minute)
	y.Resume()
	y.Wait(time.Hour)
	assert.Len(t, y.When(runKubeadm), 1)
	y.Hosts.Members[2].Sick = false
	y.Until("the second attempt", time.Hour, func() bool { return len(y.When(runKubeadm)) == 2 })
}

func TestKubeadmWaitsForItsConfiguration(t *testing.T) {
	y := openKubeadm(t)
	y.upgrade("1.34.3")
	y.untilWrite("Kubernetes.snapshot")
	y.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Unread = true })
	y.Wait(20 * time.Minute)
	assert.Empty(t, y.When(runKubeadm))
	y.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Unread = false })
	y.rest()
	assert.Equal(t, []string{"1.34.3"}, y.kubelets())
}

func TestAnUpgradeThatHasWaitedIsCheckedAgain(t *testing.T) {
	y := openKubeadm(t)
	y.Hosts.Members[2].Sick = true
	y.upgrade("1.34.3")
	y.Wait(3 * time.Hour)
	y.host("c2").Upgrade.Edits = []string{"kube-apiserver.audit-log-path"}
	y.Hosts.Members[2].Sick = false
	y.Wait(time.Hour)
	assert.Equal(t, []string{"edit.kube-apiserver.audit-log-path"}, findingsOf(y.Plan()))
	assert.Empty(t, y.When(runKubeadm))
}

func TestAnUpgradeWaitsForEveryMemberOfEtcd(t *testing.T) {
	y := openKubeadm(t)
	y.upgrade("1.34.3")
	y.untilWrite(runKubeadm)
	y.Hosts.Members[2].Sick = true
	y.Wait(time.Hour)
	assert.True(t, y.Says(report.Blocked, "to be"))
	assert.Len(t, y.When(runKubeadm), 1)
	y.Hosts.Members[2].Sick = false
	y.rest()
}

func TestWhatBlocksAnUpgradeOfKubeadm(t *testing.T) {
	for name, arrange := range map[string]func(*yard){
		"edit.kube-apiserver.audit-log-path": func(y *yard) { y.host("c2").Upgrade.Edits = []string{"kube-apiserver.audit-log-path"} },
		"edit.kubelet.evictionHard": func(y *yard) {
			y.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Kubelet = world.KubeletSettings{"maxPods": "110"} })
			y.host("w2").Upgrade.Kubelet = world.KubeletSettings{"maxPods": "110", "evictionHard.nodefs": "5%", "resolvConf": "/run/resolv.conf"}
		},
		flowSchemas: func(y *yard) {
			y.host("c3").Upgrade.Deprecated = []world.DeprecatedAPI{{Name: flowSchemas, RemovedIn: 34}}
		},
		"etcd.version": func(y *yard) { y.Hosts.Members[1].Version = "3.5.24" },
		"host.w1":      func(y *yard) { y.host("w1").Unreachable = true },
		"drain.w2":     func(y *yard) { y.Run(kubemodel.Workload{Name: "shell", Kind: kubemodel.Bare}, "w2") },
		"skew.w1":      func(y *yard) { y.Kube.EditNode("w1", func(n *world.Node) { n.Kubelet = "v1.35.0" }) },
	} {
		t.Run(name, func(t *testing.T) {
			y := openKubeadm(t)
			arrange(y)
			y.upgrade("1.34.3")
			y.Wait(time.Hour)
			assert.Equal(t, []string{name}, findingsOf(y.Plan()))
			assert.Empty(t, y.When("run script"))
		})
	}
}

func TestAStepThatFailsBeforeTheControlPlaneChangesNothing(t *testing.T) {
	for _, step := range []op.UpgradeAction{op.Fetch, op.SaveEtcd} {
		t.Run(string(step), func(t *testing.T) {
			y := openKubeadm(t)
			y.host("c1").Fails[step] = true
			y.upgrade("1.34.3")
			y.Wait(time.Hour)
			assert.True(t, y.Says(report.Blocked, "Kubernetes."+string(step)+" ended with status 1"))
			assert.Empty(t, y.When(configure))
			assert.Empty(t, y.When(runKubeadm))
			clear(y.host("c1").Fails)
			y.Resume()
			y.rest()
			assert.Len(t, y.host("c1").Snapshots, 1)
		})
	}
}

func TestAWorkerThatFailsHoldsTheRest(t *testing.T) {
	for step, cordons := range map[op.UpgradeAction]int{op.Fetch: 0, op.UpgradeKubelet: 1} {
		t.Run(string(step), func(t *testing.T) {
			y := openKubeadm(t)
			y.host("w1").Fails[step] = true
			y.upgrade("1.34.3")
			y.Wait(3 * time.Hour)
			assert.True(t, y.Says(report.Blocked, "ended with status 1"))
			assert.Len(t, y.When(cordon), cordons)
			assert.Equal(t, []string{"1.33.4"}, y.kubelets())
			clear(y.host("w1").Fails)
			y.Resume()
			y.rest()
			assert.Equal(t, []string{"1.34.3"}, y.kubelets())
		})
	}
}

func TestPatchVersionsGoBothWaysAtAnyMoment(t *testing.T) {
	for _, moment := range []string{"run script Kubernetes.snapshot", runKubeadm + " on c2", runKubelet + " on w2"} {
		t.Run(moment, func(t *testing.T) {
			y := openKubeadm(t)
			y.upgrade("1.33.7")
			y.untilWrite(moment)
			y.upgrade("1.33.4")
			y.rest()
			assert.Equal(t, []string{"1.33.4", "1.33.4", "1.33.4"}, y.apiServers())
			assert.Equal(t, []string{"1.33.4"}, y.kubelets())
			assert.Equal(t, "1.33.4", y.Kube.Kubeadm().Version)
		})
	}
}

func TestTakingTheVersionOutOfTheSourcePutsTheNodeBack(t *testing.T) {
	y := openKubeadm(t)
	y.upgrade("1.34.3")
	y.untilWrite(runKubeadm)
	y.source.Kubernetes = ""
	y.Commit(y.source)
	y.rest()
	assert.Equal(t, 3, y.balanced())
	assert.Len(t, y.When(runKubeadm), 1)
}

func TestALatencyProfileAndAnUpgradeTakeTurnsAndBothLast(t *testing.T) {
	y := openKubeadm(t)
	y.source = withProfile(y.source, medium)
	y.upgrade("1.34.3")
	y.rest()
	assert.Equal(t, []string{"1.34.3"}, y.kubelets())
	y.assertTuned(medium)

	y.Writes = nil
	y.upgrade("1.34.4")
	y.rest()
	assert.Empty(t, y.When("with new timings"), "kubeadm loses none of it")
	y.assertTuned(medium)
}

func TestTheOnlyControlNodeIsUpgradedToo(t *testing.T) {
	for name, fronts := range map[string]balancers{"as the endpoint": nil, "behind a balancer": {front}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := &yard{site: &site{Sim: New(t, Options{})}, source: siteSource(fronts...)}
			y.Kubeadm(firstNode)
			y.addControl(1)
			y.addWorker(1)
			addEdges(y.Sim)
			y.Hosts.Install("1.33.4")
			y.upgrade("1.33.4")
			y.rest()
			y.upgrade("1.34.3")
			y.rest()
			assert.Equal(t, []string{"1.34.3"}, y.kubelets())
		})
	}
}

func TestAnInstallScriptNeedsConsent(t *testing.T) {
	y := openKubeadm(t)
	y.Scripts = false
	y.Crash()
	y.upgrade("1.34.3", "install: {script: get-it}")
	y.Wait(time.Hour)
	assert.True(t, y.Says(report.Refused, "--allow-scripts"))
	assert.Contains(t, planned(y.Sim, "control-plane").Fields, report.Field{Name: "install.script", After: "get-it"})
	assert.Empty(t, y.When("run script"))
}

func TestCertificatesThatEndSoonAreNamed(t *testing.T) {
	y := openKubeadm(t)
	y.host("c2").Expiries = map[string]time.Time{"apiserver.crt": march(30, 0), "ca.crt": y.now.Add(31 * Day)}
	y.Wait(time.Hour)
	assert.Contains(t, notes(y.Sim), "certificates on c2 expire from 2026-03-30 on (apiserver.crt)")
}

func TestASavedPlanCoversAnUpgradeOfKubeadm(t *testing.T) {
	y := openKubeadm(t)
	y.source.Kubernetes = "version: 1.34.3, soak: 5m"
	y.applySaved(y.source)
	assert.Equal(t, []string{"1.34.3"}, y.kubelets())
}

// TestRandomUpgrades commits versions, and fails their steps, at any moment of an upgrade of either kind.
func TestRandomUpgrades(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{dice: rand.New(rand.NewPCG(options.Seed, 10))}
		var upset func()
		var finish func() (kubelet string)
		if options.Seed%2 == 0 {
			e := newEKS(t, options)
			l.Sim, upset = e.Sim, func() { e.commit(pick(l, "1.34", "1.35", "1.35")) }
			finish = func() string { e.commit("1.35"); return "1.35.0" }
		} else {
			y := newKubeadm(t)
			l.Sim, upset = y.Sim, func() {
				y.host(pick(l, "c1", "c2", "c3", "w1")).Fails[pick(l, op.Fetch, op.UpgradeNext, op.UpgradeKubelet)] = l.oneIn(2)
				y.upgrade(pick(l, "1.33.4", "1.34.1", "1.34.3", "1.34.3"))
			}
			finish = func() string {
				for _, m := range y.Hosts.Machines() {
					clear(m.Fails)
				}
				y.upgrade("1.34.3")
				return "1.34.3"
			}
		}
		for range 8 {
			pick(l, upset, upset, upset, l.Crash, l.Resume, func() { l.Pause(5 * time.Minute) })()
			l.Wait(l.upTo(time.Minute, 10*time.Minute, 90*time.Minute))
		}
		want := finish()
		l.Wait(10 * time.Minute)
		l.Resume()
		l.rest()
		assert.Equal(t, []string{want}, l.kubelets())
	})
}
