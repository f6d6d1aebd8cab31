package simulation

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// TestRandomNights plays one night under each strategy, with only such events as leave the morning just as the evening was.
func TestRandomNights(t *testing.T) {
	eachSeed(t, *seeds/3, func(t *testing.T, options Options) {
		names := slices.Sorted(maps.Keys(layouts))
		dice := rand.New(rand.NewPCG(options.Seed, 3))
		w := newTown(t, layouts[names[options.Seed%uint64(len(names))]], 2+dice.IntN(4), options)
		l := &life{Sim: w.Sim, dice: dice, struck: map[string]bool{}}
		w.Run(kubemodel.Workload{Name: "flux", Replicas: 2, MinAvailable: 1, HealTime: time.Minute, ManagedBy: pick(l, "", "Flux")})
		w.night.To = w.night.From.Add(pick(l, 12*time.Minute, 20*time.Minute))
		w.turndown().Nights = []Night{w.night}
		w.begin()
		events := []func(){func() { l.onNode(l.killInstance)() }, l.pause, l.disturb, l.disturb, l.crash, l.crash, func() { l.loseRecord() }}
		// Under zero nobody may be there to hear of an override.
		if w.strategy != "zero" {
			events = append(events, l.force, l.force)
		}
		for w.Now().Before(w.night.To) {
			l.Wait(l.upTo(10*time.Second, time.Minute, 3*time.Minute, 6*time.Minute))
			pick(l, events...)()
		}
		l.doChores()
		w.Wait(15 * time.Minute)
		w.Resume()
		w.requireAsBefore()
	})
}

// deleteUnprovenRemnants is a person deleting each Node whose instance had ended when the record was lost.
// The cloud has long forgotten it too, so nothing tells nodetide that it is not another account's.
func (l *life) deleteUnprovenRemnants() {
	for _, name := range l.Nodes(func(n *world.Node) bool { return !n.Ready && n.ProviderID != "" }) {
		if instance := l.InstanceOf(name); instance.End != "" && instance.EndedAt.Before(l.recordLost) {
			l.Note("someone deletes what is left of %s", name)
			l.Kube.DeleteNode(name)
		}
	}
}
