package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// A layout is a kind of cluster, with the strategy that it sleeps under.
type layout struct {
	strategy string
	// controlPlane gives it such a node, and owned has nodetide make the workers' group.
	controlPlane, owned, managed, outside bool
	// up is how many machines stay up.
	up int
}

var layouts = map[string]layout{
	"standard":      {strategy: "standard", controlPlane: true, up: 1},
	"borrowed host": {strategy: "masterless", managed: true, up: 1},
	"created host":  {strategy: "masterless", owned: true, up: 1},
	"zero":          {strategy: "zero"},
	"external":      {strategy: "external", outside: true},
}

// town is a cluster with a Turndown. Its workers are 2/10/size.
type town struct {
	*Sim
	layout
	source  Source
	night   Night
	group   string
	nodes   []string
	web     *kubemodel.Workload
	dns, me *kubemodel.Workload
	before  []string
}

func newTown(t *testing.T, l layout, size int, options Options) *town {
	w := &town{Sim: New(t, options), layout: l}
	if l.owned {
		g := Owned{Group: Group{Name: "workers", Rollout: "joinTimeout: 5m, soak: 1m"}, Min: 2, Max: 10, Image: imageA}
		w.source.Owned, w.group = []Owned{g}, g.CloudName()
		create(w.Sim, g)
		w.Scale(w.group, size)
		w.Until("the nodes", time.Hour, func() bool { return len(w.Ready()) == size })
		w.nodes = w.Ready()
	} else {
		spec := awssim.GroupSpec{Name: "workers", Min: 2, Max: 10, Desired: size, Age: Day}
		if l.managed {
			spec.Cluster = ClusterName
		}
		w.nodes, w.source.Groups, w.group = w.AddGroup(spec), []Group{{Name: "workers"}}, w.Group("workers").Name
	}
	if l.controlPlane {
		w.source.Platform = "kubeadm"
		w.AddGroup(awssim.GroupSpec{
			Name: "control", Min: 1, Max: 1, Desired: 1, Age: Day, Labels: map[string]string{ControlPlane: ""}, Taints: []awssim.Taint{{Key: ControlPlane, Effect: "NoSchedule"}},
		})
	}
	w.dns = w.RunDNS()
	if !l.outside {
		w.me = w.Install(w.nodes[1])
	}
	w.web = web(w.Sim, 3)
	w.night.From = w.Now().Truncate(time.Minute).Add(2 * time.Minute)
	w.night.To = w.night.From.Add(40 * time.Minute)
	w.source.Turndowns = []Turndown{{Name: "nights", Strategy: l.strategy, Nights: []Night{w.night}}}
	return w
}

// townOf starts a parallel test in a layout.
func townOf(t *testing.T, name string) *town {
	t.Parallel()
	return newTown(t, layouts[name], 4, Options{})
}

func inEveryLayout(t *testing.T, story func(*testing.T, *town)) {
	t.Parallel()
	for name := range layouts {
		t.Run(name, func(t *testing.T) { story(t, townOf(t, name)) })
	}
}

func (w *town) turndown() *Turndown { return &w.source.Turndowns[0] }

func (w *town) waitUntil(at time.Time) {
	w.t.Helper()
	w.Wait(at.Sub(w.Now()))
}

// running returns the machines that have not ended.
func (w *town) running() (names []string) {
	for _, instance := range w.AWS.Instances() {
		if instance.End == "" {
			names = append(names, instance.PrivateDNSName)
		}
	}
	return names
}

// begin takes the dump and commits the Turndown.
func (w *town) begin() {
	w.before = w.Dump()
	w.Commit(w.source)
}

// sleep goes on until the middle of the night.
func (w *town) sleep() {
	w.t.Helper()
	w.begin()
	w.waitUntil(w.night.From.Add(20 * time.Minute))
	w.requireAsleep()
}

func (w *town) requireAsleep() {
	w.t.Helper()
	require.Len(w.t, w.running(), w.up, "machines at night")
	require.Zero(w.t, w.Kube.ReadyPods(w.web))
	require.Equal(w.t, w.strategy != "zero", w.Alive(), "whether the daemon runs")
}

// wake goes on until the morning is over, and compares the dumps.
func (w *town) wake() {
	w.t.Helper()
	w.waitUntil(w.night.To)
	w.requireAsBefore()
}

func (w *town) requireAsBefore() {
	w.t.Helper()
	w.Converge()
	require.Equal(w.t, w.before, w.Dump())
}

func TestANightChangesNothing(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		w.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet})
		w.Run(kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, MinAvailable: 1, DetachTime: 20 * time.Second})
		w.Run(kubemodel.Workload{Name: "idle"})
		w.sleep()
		// Under zero nobody is left to lower the last node's maximum, nor to raise its size.
		assert.False(t, w.strategy != "zero" && w.Scale(w.group, w.Group(w.group).Desired+1), "an autoscaler may grow the group")
		written := len(w.Writes)
		w.waitUntil(w.night.To.Add(-11 * time.Minute))
		assert.Empty(t, w.Writes[written:], "writes in the dead of night")
		w.wake()
		g := w.Group(w.group)
		assert.Equal(t, []int{2, 10, 4}, []int{g.Min, g.Max, g.Desired})
		assert.Empty(t, w.When("nodetide/nodetide", "scale"))
		assert.Equal(t, w.owned, len(w.When("DeleteAutoScalingGroup")) > 0, "whether a host was made")
	})
}

func TestAKillAfterAnyWriteChangesNothingInANight(t *testing.T) {
	t.Parallel()
	for name, l := range layouts {
		for _, lag := range []time.Duration{0, worstLag} {
			t.Run(fmt.Sprint(name, ", lag ", lag), func(t *testing.T) {
				t.Parallel()
				play := func(t *testing.T, crashAfter int) int {
					w := newTown(t, l, 2, Options{})
					w.AWS.SetFaults(awssim.Faults{Lag: lag})
					w.Writes = nil
					w.CrashAfter(crashAfter)
					w.sleep()
					w.wake()
					return len(w.Writes)
				}
				atEachWrite(t, play)
			})
		}
	}
}

func TestANightFollowsTheWallClockAcrossDaylightSaving(t *testing.T) {
	t.Parallel()
	utc := func(month time.Month, day, hour, minute int) time.Time {
		return time.Date(2026, month, day, hour, minute, 0, 0, time.UTC)
	}
	// In Berlin, 01:30 to 03:30 lasts one hour in spring and three in autumn.
	for season, night := range map[string]Night{
		"spring": {utc(time.March, 29, 0, 30), utc(time.March, 29, 1, 30)},
		"autumn": {utc(time.October, 24, 23, 30), utc(time.October, 25, 2, 30)},
	} {
		for name, l := range layouts {
			t.Run(season+", "+name, func(t *testing.T) {
				t.Parallel()
				w := newTown(t, l, 4, Options{Start: night.From.Add(-30 * time.Minute)})
				w.night, w.turndown().Nights, w.turndown().Sleep = night, []Night{night}, "{from: '01:30', to: '03:30', timeZone: Europe/Berlin}"
				w.sleep()
				assert.WithinDuration(t, night.From, first(w.Sim, "PutScheduledUpdateGroupAction"), 5*time.Minute)
				w.waitUntil(night.To.Add(-11 * time.Minute))
				w.requireAsleep()
				w.waitUntil(night.To.Add(5 * time.Minute))
				assert.Equal(t, 3, w.Kube.ReadyPods(w.web))
				w.requireAsBefore()
			})
		}
	}
}
