package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestARenamedTurndownSleepsOn(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.sleep()
		launched := len(w.AWS.Instances())
		w.turndown().Name = "evenings"
		w.Commit(w.source)
		w.Wait(5 * time.Minute)
		w.requireAsleep()
		assert.Len(t, w.AWS.Instances(), launched)
		w.wake()
	})
}

// twoGroups has a long night, and a second group with a workload of its own.
func twoGroups(t *testing.T, layout string) (w *town, together, apart []Turndown) {
	w = townOf(t, layout)
	w.AddGroup(awssim.GroupSpec{Name: "batch", Min: 1, Max: 3, Desired: 2, Labels: map[string]string{"group": "batch"}, Age: Day})
	w.Run(kubemodel.Workload{Name: "cruncher", Replicas: 2, NodeSelector: map[string]string{"group": "batch"}})
	w.source.Groups, w.night.To = append(w.source.Groups, Group{Name: "batch"}), w.night.To.Add(time.Hour)
	night := func(name string, groups ...string) Turndown {
		return Turndown{Name: name, Groups: groups, Nights: []Night{w.night}}
	}
	return w, []Turndown{night("nights", "batch", "workers")}, []Turndown{night("nights", "workers"), night("another", "batch")}
}

func TestAGroupMovesBetweenTurndownsAtNight(t *testing.T) {
	for _, layout := range []string{"standard", "borrowed host", "external"} {
		for _, split := range []bool{true, false} {
			t.Run(fmt.Sprint(layout, ", split ", split), func(t *testing.T) {
				w, evening, midnight := twoGroups(t, layout)
				if !split {
					evening, midnight = midnight, evening
				}
				w.source.Turndowns = evening
				w.sleep()
				w.source.Turndowns = midnight
				w.Commit(w.source)
				w.Wait(40 * time.Minute)
				w.requireAsleep()
				w.wake()
			})
		}
	}
}

func TestTheMorningComesWithoutTheRecord(t *testing.T) {
	for name, text := range map[string]string{"deleted": "", "cut off": `{"version":1,"data":{"sle`, "with a null": `{"version":1,"data":{"sleeps":{"nights":null}}}`} {
		t.Run(name, func(t *testing.T) {
			inEveryLayout(t, func(t *testing.T, w *town) {
				w.sleep()
				w.LoseState("record", text)
				w.Crash()
				w.Wait(5 * time.Minute)
				w.requireAsleep()
				w.waitUntil(w.night.To.Add(10 * time.Minute))
				assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
				if text != "" {
					assert.Equal(t, []string{text}, w.Kube.Aside)
					assert.True(t, w.Says(report.Blocked, "nodetide-state-damaged"))
					w.Resume()
				}
				w.requireAsBefore()
			})
		})
	}
}

func TestTheRecordMayBeLostAtAnyPointOfANight(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"standard", "external"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				w := newTown(t, layouts[name], 2, Options{})
				w.begin()
				w.waitUntil(w.night.From.Add(-time.Second))
				w.Writes = nil
				if w.run(w.night.To.Add(10*time.Minute), func() bool { return write > 0 && len(w.Writes) >= write }) {
					w.LoseState("record", "")
					w.Crash()
				}
				w.waitUntil(w.night.To.Add(15 * time.Minute))
				g := w.Group(w.group)
				assert.Equal(t, []int{2, 10, 2, 3}, []int{g.Min, g.Max, g.Desired, w.Kube.ReadyPods(w.web)})
				assert.Empty(t, w.Cordoned())
				return len(w.Writes)
			})
		})
	}
}

func TestALostRecordForgetsNoGroupThatIsOurs(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	stays, goes := deletablePair(s)
	s.LoseState("record", "")
	s.Crash()
	s.Commit(only(stays))
	s.Converge()
	assertDeleted(s, goes)
}

func TestALostRecordForgetsNoSuspension(t *testing.T) {
	w := townOf(t, "external")
	w.begin()
	w.Until("the suspension", time.Hour, func() bool { return len(w.Group("workers").Suspended) > 0 })
	w.Wait(2 * time.Second)
	w.LoseState("record", "")
	w.Crash()
	w.wake()
}

func TestTheMorningComesWithoutASource(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.sleep()
		w.GitOutage()
		w.LoseState("source", "{")
		w.Crash()
		w.Wait(5 * time.Minute)
		w.requireAsleep()
		w.waitUntil(w.night.To.Add(10 * time.Minute))
		assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
		w.Commit(w.source)
		w.requireAsBefore()
	})
}

func TestDamagedOverridesPauseAllButTheMorning(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.sleep()
		w.LoseState("overrides", "{")
		w.LoseState("status", "{")
		w.waitUntil(w.night.To.Add(10 * time.Minute))
		assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
		require.Len(t, w.Plan().Overrides, 1)
		assert.Contains(t, w.Plan().Overrides[0], "damaged")
		w.Resume()
		w.requireAsBefore()
	})
}

func TestANewerRecordIsLeftAlone(t *testing.T) {
	const newer = `{"version":99,"data":{}}`
	w := townOf(t, "external")
	w.sleep()
	w.LoseState("record", newer)
	w.Crash()
	w.Writes = nil
	w.waitUntil(w.night.To.Add(-time.Minute))
	assert.Empty(t, w.Writes)
}

func TestTheMorningGivesAtLeastTheSizeOfTheEvening(t *testing.T) {
	scale := func(sizes ...int) func(*town) {
		return func(w *town) {
			for _, size := range sizes {
				w.Kube.Edit(w.web, func(web *kubemodel.Workload) { web.Replicas = size })
				w.Wait(time.Minute)
				assert.Equal(w.t, size, w.web.Replicas, "an edit at night is left alone")
			}
		}
	}
	for name, c := range map[string]struct {
		edit func(*town)
		want int
	}{
		"scaled to 1":          {scale(1), 3},
		"scaled to 1 and back": {scale(1, 0), 3},
		"scaled to 5":          {scale(5), 5},
		"replaced, with 0":     {func(w *town) { w.Kube.Replace(w.web, 0) }, 3},
		"replaced, with 4":     {func(w *town) { w.Kube.Replace(w.web, 4) }, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, "external")
			w.sleep()
			c.edit(w)
			w.waitUntil(w.night.To)
			w.Converge()
			assert.Equal(t, c.want, w.Kube.ReadyPods(w.web))
			assert.Nil(t, w.web.Original)
		})
	}
}

func TestKarpenterEndsItsNodesBeforeItLosesItsOwn(t *testing.T) {
	w := townOf(t, "external")
	onWorkers := map[string]string{"kubernetes.io/os": "linux"}
	w.web.NodeSelector, w.Kube.NodePools = onWorkers, map[string]string{"batch": `{"cpu":"64"}`}
	w.Run(kubemodel.Workload{Name: "karpenter", Replicas: 1, NodeSelector: onWorkers, Labels: map[string]string{"app.kubernetes.io/name": "karpenter"}})
	w.Run(kubemodel.Workload{Name: "batch", Replicas: 1, StopTime: 3 * time.Minute, NodeSelector: map[string]string{kubemodel.NodePoolLabel: "batch"}})
	w.Wait(30 * time.Second)
	w.turndown().More = "karpenterNodePools: [batch]"
	w.sleep()
	assert.Empty(t, w.Kube.Facts().Nodes)
	w.LoseState("record", "")
	w.Crash()
	w.wake()
}

func TestTheHostOfAnARMGroupIsARM(t *testing.T) {
	w := townOf(t, "created host")
	w.source.Owned[0].Type = "m7g.large"
	w.Commit(Source{Owned: w.source.Owned})
	w.Converge()
	w.night = Night{w.Now().Truncate(time.Second), w.Now().Truncate(time.Second).Add(time.Hour)}
	w.turndown().Nights = []Night{w.night}
	w.sleep()
	assert.Equal(t, "t4g.small", w.InstanceOf(w.Self.Node).Type)
}

func TestARevertOutsideTheWindowsSettles(t *testing.T) {
	g := pool(2)
	g.Rollout = "soak: 10m"
	s, _ := owning(t, g)
	web(s, 2)
	next := g
	next.Image = imageB
	s.Commit(only(next))
	s.Until("the canary", time.Hour, func() bool { return len(s.Launched(imageB)) > 0 })
	s.Pause(0)
	s.Wait(5 * time.Minute)
	s.Commit(Source{Owned: []Owned{g}, Disruption: "allow: [{days: [Sun]}]", Closed: []invariant.Interval{{From: s.Now()}}})
	s.Wait(time.Minute)
	s.Resume()
	s.Converge()
	assertRuns(s, g)
	assert.Len(t, s.When(cordon), 1)
}
