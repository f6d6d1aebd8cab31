package simulation

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/test/simulation/controllermodel"
)

// TestRandomControllers plays two days of a MachineDeployment and a NodePool, under one budget.
func TestRandomControllers(t *testing.T) {
	eachSeed(t, *seeds/2, func(t *testing.T, options Options) {
		l := &life{dice: rand.New(rand.NewPCG(options.Seed, 4)), struck: map[string]bool{}}
		limits := pick(l, [2]int{}, [2]int{2, 3}, [2]int{1, 6})
		w := newLab(t, options, ofDeployment(controllermodel.Deployment{Min: limits[0], Max: limits[1], InTopology: l.oneIn(2)}), ofPool(l.oneIn(2)))
		l.Sim = w.Sim
		starts, events := w.changes(l), w.events(l)
		for range 4 {
			l.Idle(l.now.Add(l.upTo(12 * time.Hour)))
			pick(l, starts...)()
			for range 3 + l.dice.IntN(6) {
				l.Wait(l.upTo(time.Second, 20*time.Second, time.Minute, 3*time.Minute))
				pick(l, slices.Concat(starts, events)...)()
			}
			l.Wait(l.upTo(5 * time.Minute))
			l.doChores()
		}
		l.chores = l.lastChores
		l.doChores()
		w.source.Lifecycle, w.source.Turndowns = mending+"maxJoinFailures: 20", nil
		l.Commit(w.source)
		for _, g := range w.source.Controlled {
			l.Controllers.SetImage(g.Name, goodImage)
		}
		l.Wait(45 * time.Minute)
		l.Settle()
		l.Resume()
		l.Roll("", true)
		l.rest()
		for _, g := range w.source.Controlled {
			assert.Empty(t, slices.DeleteFunc(l.Controllers.Images(g.Name), func(image string) bool { return image == goodImage }), g.Name)
		}
		for _, workload := range l.Kube.Workloads() {
			assert.Equal(t, workload.Replicas, l.Kube.ReadyPods(workload), workload.Name)
		}
	})
}

// changes each start some work.
func (w *lab) changes(l *life) []func() {
	image := func() {
		group, image := pick(l, deployment, nodePool), pick(l, goodImage, nextImage, nextImage, breaksPods, controllermodel.NeverJoins)
		l.Note("group %s gets %s", group, image)
		l.Controllers.SetImage(group, image)
	}
	policy := func() {
		w.source.Budget = pick(l, "1", "2", "34%")
		w.source.Lifecycle = pick(l, "", mending, wary) + pick(l, "", "expireAfter: 10h, ") + pick(l, "", "", "emptyAfter: 2m, ") + pick(l, "", "onNodeDelete: terminate")
		for i := range w.source.Controlled {
			w.source.Controlled[i].Surge = pick(l, "1", "2")
		}
		l.Commit(w.source)
	}
	return []func(){
		image, image, policy, func() { w.sleepFor(pick(l, time.Minute, 5*time.Minute, 40*time.Minute)) },
		func() { l.onNode(func(name string) bool { l.Retire(name, false); return true })() },
	}
}

func (w *lab) events(l *life) []func() {
	model := l.Controllers
	lasting := func(what string, flag *bool) func() {
		return func() {
			l.Note("%s", what)
			*flag = true
			l.later(func() { *flag = false })
		}
	}
	var losing bool
	model.LoseReply = func() bool { return losing && l.oneIn(4) }
	onNode := func(do func(string) bool) func() { return func() { l.onNode(do)() } }
	return []func(){
		l.crash, l.crash, l.pause, l.stickBudget, func() { l.DeposeAfter(1 + l.dice.IntN(12)) }, onNode(l.cordon),
		lasting("replies get lost", &losing), lasting("Karpenter finds no capacity", &model.NoCapacity),
		func() {
			// A morning cannot come while it is down.
			if len(l.Record().Sleeps) == 0 {
				lasting("the management cluster is down", &model.ManagementDown)()
			}
		},
		func() { l.Note("an autoscaler adds a machine: %t", model.Grow(deployment)) },
		onNode(func(name string) bool {
			l.Note("the kubelet of %s stops", name)
			l.Kube.StopKubelet(name)
			return true
		}),
	}
}
