package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestWhatIsKeptRunsAllNightWithWhatItNeeds(t *testing.T) {
	for _, name := range []string{"standard", "borrowed host", "external"} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, name)
			hook := w.Run(kubemodel.Workload{Name: "policy", Namespace: "policy", Replicas: 1, Webhook: &kubemodel.Webhook{GatesState: true}}, w.nodes[0])
			metrics := w.Run(kubemodel.Workload{Name: "metrics", Namespace: "monitoring", Replicas: 1}, w.nodes[2])
			bastion := w.Run(kubemodel.Workload{Name: "bastion", Replicas: 1, Labels: map[string]string{"always": "on"}}, w.nodes[2])
			w.turndown().More, w.turndown().Kept = "keep: {namespaces: [monitoring], selectors: [{matchLabels: {always: 'on'}}]}", []string{"policy", "metrics", "bastion"}
			w.begin()
			w.waitUntil(w.night.From.Add(10 * time.Minute))
			assert.ElementsMatch(t, []string{w.nodes[0], w.nodes[2]}, w.Surviving(w.nodes))
			assert.Zero(t, w.Kube.ReadyPods(w.web)+metrics.Removed+bastion.Removed)

			require.NoError(t, w.AWS.Kill(w.InstanceOf(w.nodes[2]).ID))
			w.Wait(15 * time.Minute)
			assert.Equal(t, []int{1, 1, 1, 2}, []int{w.Kube.ReadyPods(hook), w.Kube.ReadyPods(metrics), w.Kube.ReadyPods(bastion), w.Kube.ReadyPods(w.dns)})
			w.wake()
		})
	}
}

func TestAnAutoscaledWorkloadSleepsWithoutAFight(t *testing.T) {
	w := townOf(t, "external")
	w.Run(kubemodel.Workload{Name: "api", Replicas: 2, Autoscaled: 5})
	w.Wait(time.Minute)
	w.sleep()
	w.wake()
	assert.Len(t, w.When("scale Deployment default/api"), 2)
}

func TestJobsGetTheirGraceAndOnlyOurCronJobsResume(t *testing.T) {
	w := townOf(t, "standard")
	short := w.Run(kubemodel.Workload{Name: "short", Kind: kubemodel.Job, RunTime: 5 * time.Minute}, w.nodes[0])
	long := w.Run(kubemodel.Workload{Name: "long", Kind: kubemodel.Job, RunTime: 15 * time.Minute}, w.nodes[2])
	hourly := w.Run(kubemodel.Workload{Name: "report", Kind: kubemodel.CronJob, Replicas: 1, Every: 5 * time.Minute, RunTime: time.Second})
	w.Run(kubemodel.Workload{Name: "held", Kind: kubemodel.CronJob, Every: time.Minute, RunTime: time.Second})
	w.turndown().More = "jobGrace: 8m"
	w.sleep()
	assert.Equal(t, []int{1, 0, 0, 1}, []int{short.Completed, short.Removed, long.Completed, long.Removed})
	assert.WithinDuration(t, w.night.From.Add(8*time.Minute), first(w.Sim, "evict", "long"), 5*time.Second)
	assert.Zero(t, hourly.Replicas)
	w.wake()
	assert.Positive(t, hourly.Completed)
	assert.Empty(t, w.When("held"))
}

func TestHealedWorkloadsWaitPending(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		flux := w.Run(kubemodel.Workload{Name: "flux", Replicas: 3, MinAvailable: 3, HealTime: 10 * time.Second, ManagedBy: "Flux"})
		secret := w.Run(kubemodel.Workload{Name: "unlabelled", Replicas: 2, HealTime: 5 * time.Minute})
		w.sleep()
		assert.Equal(t, []int{3, 0, 2, 0}, []int{flux.Replicas, w.Kube.ReadyPods(flux), secret.Replicas, w.Kube.ReadyPods(secret)})
		w.wake()
		assert.Empty(t, w.When("scale Deployment default/flux"))
		assert.Len(t, w.When("scale Deployment default/unlabelled"), 1)
	})
}

// DNS that is known to be healed keeps a node. If that shows only once the nodes are gone, it must be given the toleration again.
func TestHealedDNSStaysUp(t *testing.T) {
	for name, tool := range map[string]string{"labelled": "Flux", "unlabelled": ""} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, "standard")
			w.dns.HealTime, w.dns.ManagedBy = 5*time.Minute, tool
			w.begin()
			w.waitUntil(w.night.To.Add(-time.Minute))
			assert.True(t, w.Alive())
			assert.Equal(t, 2, w.Kube.ReadyPods(w.dns))
			assert.Equal(t, tool != "", len(w.When("toleration")) == 0, "whether it is left unedited")
			assert.Equal(t, tool != "", len(w.Surviving(w.nodes)) == 1, "whether a node stays for it")
			w.wake()
		})
	}
}

func TestNamedKarpenterPoolsSleepAndOthersAreListed(t *testing.T) {
	w := townOf(t, "borrowed host")
	w.web.NodeSelector = map[string]string{"eks.amazonaws.com/nodegroup": "workers"}
	w.Kube.NodePools = map[string]string{"batch": `{"cpu":"64"}`, "open": "", "other": ""}
	for _, pool := range []string{"batch", "open", "other"} {
		w.Run(kubemodel.Workload{Name: pool, Replicas: 2, ManagedBy: "Argo CD", NodeSelector: map[string]string{kubemodel.NodePoolLabel: pool}})
	}
	w.Wait(30 * time.Second)
	w.turndown().More = "karpenterNodePools: [batch, open]"
	w.sleep()
	left := w.Nodes(func(n *world.Node) bool { return n.Labels[kubemodel.NodePoolLabel] != "" })
	require.Len(t, left, 1)
	assert.Contains(t, w.Plan().Notes, "Turndown nights cannot put 1 node to sleep: "+left[0])
	w.wake()
}

func TestSeveralTurndownsKeepTheirOwnHours(t *testing.T) {
	w := townOf(t, "borrowed host")
	w.web.NodeSelector = map[string]string{"eks.amazonaws.com/nodegroup": "workers"}
	batch := w.AddGroup(awssim.GroupSpec{Name: "batch", Min: 1, Max: 3, Desired: 2, Labels: map[string]string{"group": "batch"}, Age: Day})
	app := w.Run(kubemodel.Workload{Name: "cruncher", Replicas: 2, NodeSelector: map[string]string{"group": "batch"}})
	late := Night{w.night.From.Add(10 * time.Minute), w.night.To.Add(30 * time.Minute)}
	w.turndown().Groups, w.source.Groups = []string{"workers"}, append(w.source.Groups, Group{Name: "batch"})
	w.source.Turndowns = append(w.source.Turndowns, Turndown{Name: "late", Groups: []string{"batch"}, Nights: []Night{late}})
	w.begin()
	w.waitUntil(late.From.Add(-time.Second))
	assert.Equal(t, batch, w.Surviving(batch))
	w.waitUntil(w.night.To.Add(-time.Second))
	w.requireAsleep()
	w.waitUntil(late.To.Add(-time.Second))
	assert.Equal(t, []int{3, 0, 0}, []int{w.Kube.ReadyPods(w.web), app.Replicas, w.Group("batch").Desired})
	w.night = late
	w.wake()
}

func TestASleepThatWouldStrandTheDaemonIsRefused(t *testing.T) {
	intolerant := func(w *town) { w.Kube.Edit(w.me, func(me *kubemodel.Workload) { me.Tolerates = nil }) }
	for why, c := range map[string]struct {
		layout string
		spoil  func(*town)
	}{
		"could not wake them":         {"zero", func(w *town) { w.turndown().Strategy = "external" }},
		"no Ready control-plane node": {"standard", intolerant},
		"could run on no host":        {"borrowed host", intolerant},
		"must admit its own pods": {"zero", func(w *town) {
			w.Run(kubemodel.Workload{Name: "policy", Replicas: 1, Webhook: &kubemodel.Webhook{GatesItself: true}}, w.nodes[0])
		}},
	} {
		t.Run(why, func(t *testing.T) {
			w := townOf(t, c.layout)
			c.spoil(w)
			w.Wait(time.Minute)
			w.begin()
			w.waitUntil(w.night.From.Add(10 * time.Minute))
			assert.True(t, w.Says(report.Refused, why))
			assert.Equal(t, w.before, w.Dump())
		})
	}
}

func TestAutoPicksAStrategyAndSaysWhy(t *testing.T) {
	for name, why := range map[string]string{
		"standard":      "standard, since nodetide can run on a control-plane node",
		"borrowed host": "masterless, since there is no control-plane node that nodetide can run on",
		"external":      "external, since nodetide does not run on these groups",
	} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, name)
			w.turndown().Strategy = "auto"
			w.begin()
			w.Wait(10 * time.Second)
			assert.Contains(t, w.Plan().Notes, "Turndown nights will use strategy "+why)
			w.Wait(10 * time.Minute)
			w.requireAsleep()
			w.wake()
		})
	}
}

// After one night the daemon is on the control plane, and so on none of the groups that sleep.
func TestTheDaemonKeepsItsDNSOnTheSecondNight(t *testing.T) {
	for _, strategy := range []string{"auto", "external"} {
		t.Run(strategy, func(t *testing.T) {
			w := townOf(t, "standard")
			w.sleep()
			w.wake()
			w.turndown().Strategy = strategy
			w.Commit(w.source)
			w.Force(true, time.Hour)
			w.Wait(30 * time.Minute)
			assert.True(t, w.Alive())
			assert.Zero(t, w.Kube.ReadyPods(w.web))
		})
	}
}
