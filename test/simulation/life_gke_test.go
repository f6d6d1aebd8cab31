package simulation

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// TestRandomGKE plays two days of a cluster with two node pools.
func TestRandomGKE(t *testing.T) {
	eachSeed(t, *seeds, func(t *testing.T, options Options) {
		l := &life{dice: rand.New(rand.NewPCG(options.Seed, 10)), struck: map[string]bool{}, groups: []string{defaultPool, "batch"}}
		autoscaler := func() string { return pick(l, slices.Sorted(maps.Keys(autoscalers))...) }
		w := gkeTown(t, pick(l, "masterless", "masterless", "zero", "external"), autoscaler(), options, gkesim.Config{Zonal: l.oneIn(3)})
		l.Sim, w.source.Turndowns, w.source.WakeJobs = w.Sim, nil, w.strategy == "zero" || l.oneIn(2)
		l.AddPool(gkesim.PoolSpec{Name: "batch", Sizes: pick(l, []int{2}, []int{1, 1}), Autoscaling: autoscalers[autoscaler()], Spot: true, Ages: []time.Duration{Day}})
		l.Run(kubemodel.Workload{Name: "lone", Replicas: 1, MinAvailable: pick(l, 0, 1)})
		l.Run(kubemodel.Workload{Name: "synced", Replicas: 2, ManagedBy: "Flux"})
		evening := l.GKE.Pools()
		l.Commit(w.source)
		starts := w.gkeChanges(l)
		events := slices.Concat(starts, w.gkeEvents(l), gkeTroubles(l))
		for range 4 {
			l.Idle(l.now.Add(l.upTo(12 * time.Hour)))
			pick(l, starts...)()
			for range 3 + l.dice.IntN(6) {
				l.Wait(l.upTo(time.Second, 20*time.Second, time.Minute, 3*time.Minute))
				pick(l, events...)()
			}
			l.Wait(l.upTo(5 * time.Minute))
			l.doChores()
			l.autoRepair()
		}
		l.chores = l.lastChores
		l.doChores()
		l.Wait(time.Hour)
		w.source.Lifecycle, w.source.Turndowns = mending+"maxJoinFailures: 20", nil
		l.Commit(w.source)
		l.Wait(45 * time.Minute)
		l.Settle()
		l.Resume()
		l.Roll("", true)
		l.rest()
		l.assertPoolsAreAs(evening)
	})
}

// autoRepair is GKE recreating the VMs whose Nodes are not Ready, where no daemon is left to.
func (l *life) autoRepair() {
	if l.Wait(2 * time.Minute); l.supervisor.unplaced {
		for _, name := range l.Nodes(func(n *world.Node) bool { return !n.Ready }) {
			l.Note("GKE repairs %s: %t", name, l.GKE.Repair(name))
		}
	}
}

func (l *life) assertPoolsAreAs(first []gkesim.Pool) {
	assert.Len(l.t, l.GKE.Pools(), len(first))
	for _, was := range first {
		pool := l.GKE.Pool(was.Name)
		assert.Equal(l.t, was.Autoscaling, pool.Autoscaling)
		assert.Equal(l.t, was.InitialNodeCount, pool.InitialNodeCount)
		assert.Len(l.t, l.Nodes(func(n *world.Node) bool { return n.Ready && n.Labels["group"] == was.Name }), pool.Size())
	}
	assert.False(l.t, slices.ContainsFunc(l.GKE.VMs(), func(vm gkesim.VM) bool { return vm.End == gkesim.Picked }), "a group chose a VM to end")
	assert.Empty(l.t, l.GKE.Jobs())
	for _, workload := range l.Kube.Workloads() {
		assert.Equal(l.t, workload.Replicas, l.Kube.ReadyPods(workload), workload.Name)
	}
}

// gkeChanges each start some work.
func (w *town) gkeChanges(l *life) []func() {
	policy := func() {
		w.source.Budget = pick(l, "1", "2", "34%")
		w.source.Lifecycle = pick(l, "", mending, wary) + pick(l, "", "expireAfter: 10h, ") + pick(l, "", "", "emptyAfter: 2m, ") + pick(l, "", "onNodeDelete: terminate")
		w.source.Groups = []Group{{Name: defaultPool, Surge: pick(l, "1", "2")}, {Name: "batch"}}[:l.dice.IntN(3)]
		l.Commit(w.source)
	}
	night := func() {
		// With no node left, nothing could hear of another schedule.
		if (len(l.Record().Sleeps) > 0 || l.supervisor.unplaced) && w.strategy == "zero" {
			return
		}
		from := l.now.Truncate(time.Second)
		w.source.Turndowns = []Turndown{{Name: "nights", Strategy: w.strategy, Nights: []Night{{from, from.Add(pick(l, time.Minute, 12*time.Minute, 40*time.Minute))}}}}
		l.Commit(w.source)
	}
	roll := func() { l.Roll(pick(l, l.groups...), false) }
	return []func(){policy, policy, night, night, roll, func() { l.onWorker(func(name string) bool { l.Retire(name, false); return true })() }}
}

func (w *town) gkeEvents(l *life) []func() {
	onWorker := func(what string, do func(string) bool) func() {
		return func() {
			l.onWorker(func(name string) bool {
				l.Note("%s %s: %t", what, name, do(name))
				return true
			})()
		}
	}
	return []func(){
		l.crash, l.crash, l.pause, l.stickBudget, func() { l.DeposeAfter(1 + l.dice.IntN(12)) }, func() { l.loseRecord() },
		onWorker("someone toggles the cordon of", l.cordon),
		onWorker("a protected pod visits", l.visit(kubemodel.Workload{Name: "training", Replicas: 1, DoNotDisrupt: true})),
		onWorker("Google preempts", l.GKE.Preempt), onWorker("GKE repairs", l.GKE.Repair),
		onWorker("the kubelet stops on", func(name string) bool {
			l.Kube.StopKubelet(name)
			return true
		}),
		func() { l.Note("the autoscaler adds a VM: %t", l.GKE.Autoscale(pick(l, l.groups...), l.dice.IntN(3))) },
		func() { l.Note("GKE upgrades a pool: %t", l.GKE.Upgrade(pick(l, l.groups...))) },
	}
}

func gkeTroubles(l *life) []func() {
	lasting := func(what string, begin, end func()) func() {
		return func() {
			l.Note("%s", what)
			begin()
			l.later(end)
		}
	}
	faults := func() {
		l.GKE.SetFaults(gkesim.Faults{Throttle: pick(l, 0, 0.03), Failure: pick(l, 0, 0.01), LostReply: pick(l, 0, 0.3)})
	}
	calm := func() { l.GKE.SetFaults(gkesim.Faults{}) }
	return []func(){
		lasting("calls fail", faults, calm), lasting("calls fail", faults, calm),
		lasting("a zone is out of stock", func() { l.GKE.Exhaust("ZONE_RESOURCE_POOL_EXHAUSTED", pick(l, gkesim.Zones...)) }, func() { l.GKE.Exhaust("") }),
		lasting("new nodes are broken", func() { l.GKE.Break("batch", true) }, func() { l.GKE.Break("batch", false) }),
		func() { l.Note("GKE upgrades the control plane: %t", l.GKE.Occupy(l.upTo(5*time.Minute))) },
	}
}
