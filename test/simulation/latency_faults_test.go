package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestTheCheckerSeesRecklessEditsOfLatency(t *testing.T) {
	s := tuned(t, unset)
	on := func(ip string) op.OnHost { return op.OnHost{Host: world.HostRef{Address: ip}} }
	require.NoError(t, s.Hosts.Do(t.Context(), op.SetStaticPodFlags{OnHost: on("192.0.2.1"), Component: op.APIServer, Flags: []op.Flag{{Name: op.NotReadyFlag, Value: "60"}}}))
	require.NoError(t, s.Hosts.Do(t.Context(), op.SetKubelet{OnHost: on("192.0.2.2"), Tuning: state.KubeletTuning{UpdateFrequency: "1m"}}))
	var broken []invariant.Rule
	for _, violation := range s.judge.checker.Violations() {
		broken = append(broken, violation.Rule)
	}
	assert.Equal(t, []invariant.Rule{invariant.SlackFirst, invariant.WithdrawFirst, invariant.Batches, invariant.NoFlapping}, broken)
}

func TestLatencyIsDegradedWhileItsWritesFail(t *testing.T) {
	t.Parallel()
	s := newTunedSite(t, 1, unset)
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Forbidden = true })
	s.commit(medium)
	s.Expect(report.Blocked, "forbidden", time.Hour)
	s.assertStatus(report.LatencyDegraded, "forbidden")
}

func TestLatencySurvivesAnInterruptionAtAnyWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		from, to string
		revert   bool
	}{"a kill": {usual, low, false}, "a kill of a removal": {medium, unset, false}, "a revert": {unset, low, true}, "a revert of a return": {medium, usual, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atFewerWrites(t, 4, func(t *testing.T, write int) int {
				s, want := newTunedSite(t, 1, c.from, apiOnly), c.to
				s.commit(c.to)
				if !c.revert {
					s.CrashAfter(write)
				} else if write > 0 {
					s.after(write)
					want = c.from
					s.commit(want)
				}
				s.rest()
				s.assertTuned(want)
				assert.Equal(t, 3, s.balanced())
				return len(s.Writes)
			})
		})
	}
}

func TestAReplicaThatIsPutBackHoldsLatencyButNotARevert(t *testing.T) {
	s := tuned(t, usual)
	s.commit(medium)
	s.untilWrite(restartAPI, "c1")
	_, err := reconcile.Vacancy(t.Context(), s.Kube)
	require.ErrorContains(t, err, "c1 is out of the balancers", "uninstall would leave it out")
	s.host("c2").Flaw = "it did not come back"
	s.Expect(report.Blocked, "c2 was put back", time.Hour)
	s.Wait(time.Minute)
	s.assertStatus(report.LatencyDegraded, "it did not come back")
	assert.Equal(t, 3, s.balanced())

	s.commit(brisk)
	s.Wait(11 * time.Minute)
	assert.Contains(t, planned(s.Sim, "latency").Why, "Custom is held back while the replicas disagree; going back to Default is possible")
	assert.Len(t, s.When(restartAPI+" on c2"), 2, "it is tried again")
	assert.Empty(t, s.When(restartAPI, "c3"))

	s.Writes = nil
	s.commit(usual)
	s.untilWrite(restartAPI, "c1")
	s.host("c2").Flaw = ""
	s.rest()
	s.assertTuned(usual)
}

func TestLatencyRestartsAnUnwellServerFirst(t *testing.T) {
	s := tuned(t, medium)
	s.commit(usual)
	s.untilWrite(restartAPI, "c3")
	s.Until("the next step", time.Minute, func() bool { return len(s.When(restartKubelet)) > 0 })
	s.host("c3").API.Sick = true
	s.Writes = nil
	s.commit(medium)
	s.untilWrite(restartAPI)
	s.host("c3").API.Sick = false
	assert.Len(t, s.When(restartAPI, "c3"), 1)
	s.rest()
	s.assertTuned(medium)
}

func TestLatencyChangesNothingThatCannotBeFinished(t *testing.T) {
	for want, fault := range map[string]func(s tunedSite, on bool){
		"host w2 cannot be seen": func(s tunedSite, on bool) { s.host("w2").Unreachable = on },
		"the kubelet of w1 has the flag --node-status-update-frequency": func(s tunedSite, on bool) {
			s.host("w1").Tuning.Pinned = map[bool]string{true: "--node-status-update-frequency"}[on]
		},
		"w1 has nodeLeaseDurationSeconds 200": func(s tunedSite, on bool) {
			s.host("w1").Tuning.Written.Kubelet.LeaseSeconds = map[bool]string{true: "200"}[on]
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newTunedSite(t, 2, unset)
			fault(s, true)
			s.commit(medium)
			s.Expect(report.Blocked, want, time.Hour)
			s.assertSilent()
			assert.Nil(t, s.Record().Latency)
			fault(s, false)
			s.rest()
			s.assertTuned(medium)
		})
	}
}

func TestLatencyStartsInAWindowAndStopsForAPause(t *testing.T) {
	s := tuned(t, usual)
	source, opens := withProfile(siteSource(apiOnly), medium), s.now.Truncate(time.Hour).Add(2*time.Hour)
	source.Disruption = fmt.Sprintf("allow: [{start: '%s', end: '%s'}]", opens.Format(time.RFC3339), opens.Add(10*time.Second).Format(time.RFC3339))
	s.Commit(source)
	s.Wait(opens.Sub(s.now) - time.Second)
	s.assertStatus(report.LatencyProgressing, "a disruption window")
	assert.Empty(t, s.When("store"))

	s.Until("a withdrawal", time.Hour, func() bool { return s.balanced() == 2 })
	s.Pause(0)
	s.Wait(2 * time.Hour)
	s.assertStatus(report.LatencyProgressing, "paused")
	assert.Equal(t, 3, s.balanced())
	s.Resume()
	s.rest()
	s.assertTuned(medium)
}

func TestLatencyTakesTurnsWithAMoveOfTheEndpoint(t *testing.T) {
	for _, during := range []string{restartManager, restartAPI} {
		t.Run(during, func(t *testing.T) {
			s := tuned(t, usual)
			s.commit(medium)
			s.untilWrite(during)
			s.balancers = balancers{other}
			s.commit(medium)
			s.Expect(report.Waiting, "the API endpoint to move", time.Hour)
			s.rest()
			s.assertTuned(medium)
			s.assertSettled(at(otherName, 6443))
		})
	}
}

func TestLatencyTakesTurnsWithTheReplacementOfControlNodes(t *testing.T) {
	for name, hopFirst := range map[string]bool{"the hop first": true, "the replacement first": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, old := cloudSite(t, Options{})
			s.setVersion(36)
			s.Commit(cloudSource("", apiOnly))
			s.rest()
			if hopFirst {
				s.Commit(withProfile(cloudSource("", apiOnly), medium))
				s.untilWrite(restartManager)
			} else {
				s.Commit(cloudSource(expiry.Lifecycle, apiOnly))
				untilDraining(s)
			}
			s.Commit(withProfile(cloudSource(expiry.Lifecycle, apiOnly), medium))
			s.Until("both to end", 3*time.Hour, func() bool {
				require.False(t, len(s.Cordoned()) > 0 && len(s.Access().Editing) > 0, "a restart beside a drain")
				return len(s.When(terminate)) == 3
			})
			s.rest()
			assert.Empty(t, s.Surviving(old))
			s.assertTuned(medium)
		})
	}
}

func TestLatencyWaitsForAnNLBToDrainAndToCheck(t *testing.T) {
	s, _ := nlbSite(t)
	s.setVersion(36)
	s.reachSite("", apiNLB)
	source := cloudSource("")
	source.More = apiNLB.String()
	s.Commit(withProfile(source, medium))
	s.Until("the hop", time.Hour, func() bool {
		require.GreaterOrEqual(t, len(s.onlyNLB().Listeners[6443].Targets["healthy"]), 2)
		return len(s.When(restartAPI)) == 3
	})
	s.rest()
	s.assertTuned(medium)
	assert.Len(t, s.When("DeregisterTargets"), 3)
	assert.Len(t, s.onlyNLB().Listeners[6443].Targets["healthy"], 3)
}

func TestRepairDoesNotUndercutTheLatencyProfile(t *testing.T) {
	t.Parallel()
	s, _ := cloudSite(t, Options{})
	s.setVersion(36)
	s.Commit(withProfile(cloudSource("repair: {notReadyFor: 2m, maxUnhealthy: 1}"), brisk))
	s.rest()
	worker := s.Members("workers")[0].PrivateDNSName
	s.host(worker).Down = true
	s.Until("NotReady", time.Minute, func() bool { return !s.Node(worker).Ready })
	since := s.now
	untilTerminated(s, 1)
	assert.WithinRange(t, first(s, terminate), since.Add(10*time.Minute-time.Second), since.Add(15*time.Minute))
}
