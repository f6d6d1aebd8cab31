package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestEachTransitionOfLatencyAddsSlackFirst(t *testing.T) {
	s := tuned(t, unset)
	for _, c := range []struct{ profile, notReady, eviction, order string }{
		{usual, "50s > 40s", "5m50s > 5m40s", "controller"},
		{low, "40s > 5m", "5m40s > 6m (3m on the way, under MediumUpdateAverageReaction)", "controller kubelet apiserver controller kubelet"},
		{usual, "5m > 40s", "6m > 5m40s (3m on the way, under MediumUpdateAverageReaction)", "kubelet controller apiserver kubelet controller"},
		{medium, "40s > 2m", "5m40s > 3m", "controller kubelet apiserver"},
		{brisk, "2m > 30s", "3m > 45s", "apiserver kubelet apiserver controller"},
		{low, "30s > 5m", "45s > 6m", "controller apiserver kubelet apiserver"},
		{unset, "5m > 50s", "6m > 5m50s (3m on the way, under MediumUpdateAverageReaction)", "kubelet controller apiserver kubelet controller"},
	} {
		_, fields := s.preview(c.profile)
		assert.Equal(t, []string{c.notReady, c.eviction, ""}, []string{fields["time to NotReady"], fields["time to eviction"], fields["API"]})
		s.Writes = nil
		s.commit(c.profile)
		s.untilWrite("restart")
		s.assertStatus(report.LatencyProgressing, "")
		s.rest()
		assert.Equal(t, c.order, s.order(), c.profile)
		s.assertTuned(c.profile)
		assert.Equal(t, 3, s.balanced())
		s.assertSilent()
	}
}

func TestALatencyJumpIsRejectedExceptOnDayZero(t *testing.T) {
	const strict = low + ", transition: reject"
	s := tuned(t, unset)
	s.commit(strict)
	s.Expect(report.Refused, "unset to LowUpdateSlowReaction is a jump", time.Minute)
	s.assertSilent()
	s.assertStatus(report.LatencyDegraded, "commit MediumUpdateAverageReaction first")
	assert.Nil(t, s.Record().Latency)

	s = newTunedSite(t, 0, unset)
	s.reach(strict)
	assert.Equal(t, "controller kubelet apiserver", s.order())
	s.addWorker(1)
	s.rest()
	s.assertTuned(low)
	assert.Empty(t, s.When(restartKubelet, "w1"), "it joined from the durable copy")
}

func TestALatencyHopOfDayZeroIsUndoneAfterAWorkerJoins(t *testing.T) {
	t.Parallel()
	s := newTunedSite(t, 0, unset)
	s.host("c2").Flaw = "it did not come back"
	s.commit(low)
	s.Expect(report.Blocked, "c2 was put back", time.Hour)
	s.addWorker(1)
	s.reach(unset)
	s.assertTuned(unset)
}

func TestLatencyGoesByEffectiveValues(t *testing.T) {
	t.Parallel()
	s := newTunedSite(t, 1, unset)
	s.setVersion(31)
	s.reach(usual)
	s.assertStatus(report.LatencyComplete, "")
	assert.Empty(t, s.order(), "unset is 40s before 1.32")

	s.setVersion(32)
	s.rest()
	s.assertTuned(usual)
}

func TestLatencyIsRestoredAsItWasFoundOnEachNode(t *testing.T) {
	for name, remove := range map[string]func(tunedSite){"removal": func(s tunedSite) { s.commit(unset) }, "uninstall": func(s tunedSite) { s.Uninstall() }} {
		t.Run(name, func(t *testing.T) {
			s := tuned(t, unset)
			stored := state.Tuning{Grace: "150s", Kubelet: state.KubeletTuning{UpdateFrequency: "0s", ReportFrequency: "0s"}}
			found := map[string]state.Tuning{
				"c1": {Grace: "120s"}, "c2": {Grace: "3m", NotReadySeconds: "300"}, "c3": {Grace: "2m", NotReadySeconds: "60", UnreachableSeconds: "60"},
				"w1": {Kubelet: state.KubeletTuning{UpdateFrequency: "15s", ReportFrequency: "1m"}}, "w2": {Kubelet: state.KubeletTuning{LeaseSeconds: "20"}},
			}
			s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Tuning = stored })
			for node, tuning := range found {
				s.host(node).Tune(tuning)
			}
			s.host("w2").Down = true
			s.Wait(10 * time.Minute)
			s.commit(usual)
			s.Expect(report.Blocked, "the control nodes disagree", time.Minute)
			s.reach(medium)
			s.host("w2").Down = false
			s.Wait(2 * time.Minute)
			s.rest()
			assert.Equal(t, state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "1m"}, s.host("w1").Tuning.Running.Kubelet)
			assert.Equal(t, state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "5m0s", LeaseSeconds: "20"}, s.host("w2").Tuning.Running.Kubelet)

			s.host("w1").Down = true
			s.Wait(10 * time.Minute)
			remove(s)
			s.Expect(report.Blocked, "node w1 is down, and may still have the profile's values", time.Hour)
			s.host("w1").Down = false
			s.rest()
			assert.Equal(t, stored, s.Kube.Kubeadm().Tuning)
			for node, tuning := range found {
				assert.Equal(t, tuning, s.host(node).Tuning.Written, node)
			}
		})
	}
}

func TestLatencyDriftIsMended(t *testing.T) {
	s := tuned(t, medium)
	s.host("c2").Tuning.Written.Grace = ""
	s.host("c3").Tuning.Running.UnreachableSeconds = ""
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Tuning.Kubelet = state.KubeletTuning{} })
	s.addWorker(3)
	change, _ := s.preview(medium)
	assert.Equal(t, report.ByDrift, change.Cause)
	s.rest()
	s.assertTuned(medium)
	assert.Len(t, s.When("restart "), 3)
}

func TestLatencyCountsAndPatchesRunningPods(t *testing.T) {
	const patch = ", patchRunningPods: true"
	s := tuned(t, usual)
	app := s.Run(kubemodel.Workload{Name: "web", Replicas: 2})
	own := s.Run(kubemodel.Workload{Name: "own", Replicas: 1, KeepsTolerations: true})
	s.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet})
	seconds := func(w *kubemodel.Workload) int32 { return s.Kube.Processes(w)[0].Tolerations.Unreachable }

	_, fields := s.preview(medium)
	assert.Contains(t, fields["tolerations of running pods"], "5m on 2 pods > kept until they are replaced, so evicted after 7m")
	s.reach(medium)
	assert.EqualValues(t, 300, seconds(app))
	s.reach(medium + patch)
	assert.Equal(t, []int32{60, 300}, []int32{seconds(app), seconds(own)})
	assert.Len(t, s.When("patch the tolerations"), 2)
	assert.Zero(t, app.Removed)

	_, fields = s.preview(usual)
	assert.Contains(t, fields["tolerations of running pods"], "evicted after 1m40s")
	s.Writes = nil
	s.reach(unset)
	assert.Equal(t, "apiserver pod kubelet controller", s.order())
	assert.EqualValues(t, 300, seconds(app))
}

func TestASilentNodeLosesItsPodsWhenTheLatencyPlanSaid(t *testing.T) {
	s := tuned(t, brisk)
	s.Run(kubemodel.Workload{Name: "lone", Kind: kubemodel.Bare}, "w1")
	s.Wait(time.Minute)
	cut := s.now
	s.host("w1").Down = true
	s.Until("NotReady", time.Hour, func() bool { return !s.Node("w1").Ready })
	assert.WithinDuration(t, cut.Add(30*time.Second), s.now, time.Second)
	s.Until("the eviction", time.Hour, func() bool { return s.Kube.Facts().Pods["w1"][0].Terminating() })
	assert.WithinDuration(t, cut.Add(45*time.Second), s.now, time.Second)
}

func TestTheLatencyPlanDeclaresAnOutage(t *testing.T) {
	t.Parallel()
	s := newTunedSite(t, 1, low)
	_, fields := s.preview(usual)
	assert.Equal(t, "up > down at the endpoint while c1 restarts its API server", fields["API"], "although only the second hop restarts it")

	s = newTunedSite(t, 1, unset)
	s.Kube.DeleteNode("c2")
	s.Kube.DeleteNode("c3")
	s.balancers = balancers{apiOnly}
	s.reach(unset)
	_, fields = s.preview(medium)
	assert.Equal(t, "up > down while the only API server restarts", fields["API"])
	assert.NotContains(t, fields, "control nodes")
	_, fields = s.preview(brisk)
	assert.Contains(t, fields["control nodes"], "can take longer than 50s to restart")
	s.reach(medium)
	s.assertTuned(medium)
}

func TestTheLatencyPlanDeclaresAnOutageAtAnEndpointThatIsYetToMove(t *testing.T) {
	for name, c := range endpointCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTunedSite(t, 1, usual, c.before...)
			want := ""
			if c.want == firstNode || s.Kube.Kubeadm().Endpoint == firstNode {
				want = "up > down at the endpoint while c1 restarts its API server"
			}
			s.balancers = c.after
			_, fields := s.preview(medium)
			assert.Equal(t, want, fields["API"])
		})
	}
}

func TestLatencyWithoutHostCredentials(t *testing.T) {
	t.Parallel()
	s := newTunedSite(t, 1, usual)
	s.NoHostKey = true
	change, fields := s.preview(medium)
	assert.Equal(t, report.Block("host c1 cannot be seen: no SSH key or agent was given"), change.Outcome)
	assert.Equal(t, "5m40s > 3m", fields["time to eviction"])

	s.Crash()
	s.Settle()
	s.assertStatus(report.LatencyDegraded, "c1 could not be checked: no SSH key")
	s.commit(medium)
	s.assertSilent()
	assert.Equal(t, tunings[usual], s.Kube.Kubeadm().Tuning)
}
