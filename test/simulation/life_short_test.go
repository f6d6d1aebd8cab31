package simulation

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// These short lives bring together what a whole cluster's life seldom does.

// TestRandomControlPlane retires control-plane nodes while others fall silent.
func TestRandomControlPlane(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{Sim: New(t, options), dice: rand.New(rand.NewPCG(options.Seed, 5))}
		source := Source{Budget: pick(l, "1", "2", "5")}
		// Some installers give each of them a group of its own.
		shape := pick(l, [2]int{1, 3}, [2]int{3, 1}, [2]int{1, 5}, [2]int{5, 1})
		for n := range shape[0] {
			name := fmt.Sprint("control-", n)
			addWorkers(l.Sim, shape[1], controlPlane, func(g *awssim.GroupSpec) { g.Name = name })
			source.Groups = append(source.Groups, Group{Name: name, Etcd: true})
		}
		l.Commit(source)
		for range 4 {
			for range 2 + l.dice.IntN(4) {
				if ready := l.Ready(); len(ready) > 1 && l.oneIn(3) {
					l.cutOff([]string{pick(l, ready...)})
				} else if len(ready) > 0 {
					l.Retire(pick(l, ready...), false)
				}
				l.Wait(l.upTo(time.Second, time.Minute, 8*time.Minute))
			}
			l.doChores()
			l.Wait(10 * time.Minute)
		}
		l.Resume()
		l.Converge()
	})
}

// TestRandomPartitions cuts off any share of a group's nodes, under policies that would remove them.
func TestRandomPartitions(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{Sim: New(t, options), dice: rand.New(rand.NewPCG(options.Seed, 6))}
		nodes := addWorkers(l.Sim, 3+l.dice.IntN(5))
		l.Run(kubemodel.Workload{Name: "web", Replicas: len(nodes), MinAvailable: len(nodes) - 1}, nodes...)
		// A node that falls silent soon after it joins counts as one that never worked.
		l.Wait(20 * time.Minute)
		l.Commit(Source{Lifecycle: pick(l, "", wary) + pick(l, "", "expireAfter: 20d")})
		for range 3 {
			l.Wait(l.upTo(time.Minute, 20*time.Minute))
			ready := l.Ready()
			l.dice.Shuffle(len(ready), func(i, j int) { ready[i], ready[j] = ready[j], ready[i] })
			l.cutOff(ready[:l.dice.IntN(len(ready)+1)])
			l.doChores()
		}
		l.Wait(20 * time.Minute)
		l.Resume()
		l.Converge()
	})
}

// TestRandomMoves replaces nodes in any order, under workloads that are bound to a zone, slow to start, or unable to.
func TestRandomMoves(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{Sim: New(t, options), dice: rand.New(rand.NewPCG(options.Seed, 7))}
		nodes := addWorkers(l.Sim, 2+l.dice.IntN(4))
		l.Run(zonalDB, pick(l, nodes...))
		cart := l.Run(kubemodel.Workload{Name: "cart", Replicas: len(nodes), StartTime: pick(l, 10*time.Second, 3*time.Minute, 8*time.Minute)}, nodes...)
		l.Commit(Source{Budget: pick(l, "1", "2")})
		for range 3 {
			cart.Broken = l.oneIn(3)
			for range 1 + l.dice.IntN(3) {
				l.Retire(pick(l, l.Ready()...), false)
				l.Wait(l.upTo(time.Second, 5*time.Minute))
			}
			l.Wait(l.upTo(time.Hour))
			l.Kube.Edit(cart, func(w *kubemodel.Workload) { w.Broken = false })
		}
		l.Wait(time.Hour)
		l.Resume()
		l.Converge()
	})
}

// TestRandomRaises has someone raise a group just before nodetide writes its size, while reads lag.
func TestRandomRaises(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{Sim: New(t, options), dice: rand.New(rand.NewPCG(options.Seed, 8))}
		nodes := addWorkers(l.Sim, 2+l.dice.IntN(3), func(g *awssim.GroupSpec) { g.Max = 20 })
		l.Run(kubemodel.Workload{Name: "web", Replicas: 2 * len(nodes)}, nodes...)
		l.Commit(Source{})
		l.AWS.SetFaults(awssim.Faults{Lag: worstLag})
		l.Wait(time.Minute + l.upTo(time.Minute))
		l.Scale("workers", len(nodes)+l.dice.IntN(4))
		l.Wait(l.upTo(worstLag))
		l.Retire(pick(l, nodes...), false)
		l.Wait(20 * time.Second)
		l.Pause(0)
		l.Wait(20 * time.Minute)
		assertUnprotected(l.Sim)
	})
}

// TestRandomRefreshes asks for nodes to be replaced while AWS itself replaces their group's.
func TestRandomRefreshes(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{Sim: New(t, options), dice: rand.New(rand.NewPCG(options.Seed, 9))}
		nodes := addWorkers(l.Sim, 4+l.dice.IntN(4), func(g *awssim.GroupSpec) { g.Max = 20 })
		l.Commit(Source{Budget: pick(l, "2", "5")})
		l.Wait(time.Minute + l.upTo(time.Minute))
		accepted(l.AWS.AutoScaling().StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("workers")}))
		for range 3 {
			l.Wait(l.upTo(2 * time.Minute))
			l.Retire(pick(l, l.Ready()...), false)
		}
		l.Until("the refresh to end", 2*time.Hour, func() bool { return !l.Group("workers").Rolling })
		l.Converge()
		assert.Len(t, l.Ready(), len(nodes))
	})
}
