package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

const fewSeeds = 15

var (
	seeds  = flag.Uint64("seeds", fewSeeds, "how many random lives to play")
	shares = flag.Uint64("shares", 1, "into how many shares the seeds are split")
	share  = flag.Uint64("share", 1, "which of those to play, from 1")
	seed   = flag.Uint64("seed", 0, "replay one random life, with its whole trace")
)

const (
	worstLag = 10 * time.Second
	// What happens in AWS is seen only after its lag and the next poll.
	worstDelay = worstLag + 2*cloudPoll + 2*time.Second
	lifeWeeks  = 2
	week       = 7 * Day
)

// TestMain spends memory on speed, since every pass leaves little but garbage.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// TestRandomLife plays weeks of each seed's cluster, and requires convergence once the faults stop.
func TestRandomLife(t *testing.T) {
	var all census
	t.Cleanup(func() { all.requireFull(t) })
	eachSeed(t, *seeds, func(t *testing.T, options Options) {
		l := newLife(t, options)
		defer all.add(l)
		l.play()
	})
}

func TestASeedGivesOneLife(t *testing.T) {
	t.Parallel()
	play := func() []Write {
		l := newLife(t, Options{Seed: 1, Tolerance: worstDelay})
		l.play()
		return l.Writes
	}
	once, again := play(), play()
	assert.Equal(t, once, again)
}

// A plan that is used again must be the one that would have been made.
func TestRandomLifeIsTheSameWithEveryPlanMadeAnew(t *testing.T) {
	eachSeed(t, *seeds/50+1, func(t *testing.T, options Options) {
		play := func(planLasts time.Duration) []Write {
			l := newLife(t, options)
			l.planLasts = planLasts
			l.play()
			return l.Writes
		}
		anew, again := play(0), play(time.Minute)
		for i := range min(len(anew), len(again)) {
			require.Equal(t, fmt.Sprint(anew[i]), fmt.Sprint(again[i]))
		}
		assert.Len(t, again, len(anew))
	})
}

func eachSeed(t *testing.T, count uint64, play func(*testing.T, Options)) {
	t.Parallel()
	name := t.Name()
	// A share is a run of seeds, since a seed's remainder picks its kind of cluster.
	from, to, trace := count*(*share-1) / *shares + 1, count**share / *shares, 0
	if *seed != 0 {
		from, to, trace = *seed, *seed, 1<<20
	}
	for n := from; n <= to; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("replay: go test ./test/simulation -run %s -seed=%d", name, n)
				}
			})
			// A parallel test is kept until its parent ends, and with it the whole world that its clean-ups refer to.
			t.Run("life", func(t *testing.T) { play(t, Options{Seed: n, Trace: trace, Tolerance: worstDelay}) })
		})
	}
}

// life is a world in which things happen at random.
type life struct {
	*Sim
	recordLost time.Time
	dice       *rand.Rand
	born       time.Time
	// cloud and kubeadm say what kind of cluster it is, and groups names those of its workers' that nodetide did not make.
	cloud, kubeadm bool
	groups         []string
	// inPlace adds maintenance to what happens.
	inPlace bool
	// weekly is the first of the Turndown's weekly nights, and schedule their window.
	weekly   Night
	schedule string
	// commits holds the good ones, and inGit numbers the last of them as the repository does.
	commits []desired
	inGit   int
	// chores are what people put right when a spell of trouble is over.
	chores []func()
	// lastChores wait for the end of the life, and restarts for the Nodes that a finalizer kept until then.
	lastChores, restarts []func()
	visitors             int
	faults               awssim.Faults
	// struck holds the stages that wrote, and the events that came while work was under way.
	struck map[string]bool
}

func pick[T any](l *life, choices ...T) T { return choices[l.dice.IntN(len(choices))] }

func (l *life) oneIn(n int) bool { return l.dice.IntN(n) == 0 }

func (l *life) upTo(spans ...time.Duration) time.Duration {
	return time.Duration(l.dice.Int64N(int64(pick(l, spans...))))
}

func (l *life) play() {
	events := l.events()
	for _, spell := range l.spells() {
		l.Idle(spell)
		// Each spell starts some work, for the rest to fall on.
		l.happen(pick(l, l.changes()...))
		for range 3 + l.dice.IntN(6) {
			l.Wait(l.upTo(time.Second, 20*time.Second, time.Minute, 3*time.Minute))
			l.happen(pick(l, events...))
		}
		l.Wait(l.upTo(5 * time.Minute))
		l.doChores()
		if l.oneIn(3) {
			l.Wait(20 * time.Minute)
			l.loseRecord()
		}
	}
	l.Idle(l.born.Add(lifeWeeks*week + time.Hour))
	l.calm()
	l.rest()
	l.assertGranted()
}

// spells returns when trouble starts: at once, and then mostly when the clock has work for the daemon too.
func (l *life) spells() []time.Time {
	spells := []time.Time{l.now}
	for range 4 {
		day := time.Duration(l.dice.IntN(5)) * Day
		at := pick(l, l.weekly.From, l.weekly.To, l.weekly.To, monday.Add(day+opens), monday.Add(day+closes), l.born.Add(l.upTo(week)))
		spells = append(spells, at.Add(time.Duration(l.dice.IntN(lifeWeeks))*week-l.upTo(6*time.Minute)))
	}
	slices.SortFunc(spells, time.Time.Compare)
	return spells
}

func (l *life) later(chore func()) { l.chores = append(l.chores, chore) }

func (l *life) doChores() {
	for _, chore := range l.chores {
		chore()
	}
	l.chores = nil
}

// calm leaves a source in force that mends what the faults broke, and waits for no window.
func (l *life) calm() {
	l.chores = l.lastChores
	l.doChores()
	l.edit(func(w *desired) {
		w.setWindows(false)
		w.Turndowns = nil
		w.Maintenance = nil
		if !l.cloud {
			return
		}
		w.Lifecycle = mending + "maxJoinFailures: 20, " + pick(l, "", "expireAfter: 20d")
		// A group that has lost every Node is found only by its manifest.
		w.Groups = l.manifestsOfGroups(true)
		if image := w.Owned[0].Image; image == NeverReady || image == NeverRegisters || image == breaksPods {
			w.Owned[0].Image = imageA
		}
	})
	l.Wait(6 * time.Minute)
	l.Settle()
	l.chores = l.restarts
	l.doChores()
	l.restoreVolumes()
	l.deleteUnprovenRemnants()
	// A person forgives what failed before the faults stopped.
	l.Resume()
	l.Roll("", true)
}

// assertGranted asserts that the world is as the last commit asks.
func (l *life) assertGranted() {
	w := l.latest()
	ready := func(group string) []string {
		return l.Nodes(func(n *world.Node) bool { return n.Ready && n.Labels["group"] == group })
	}
	for _, name := range l.groups {
		assert.Len(l.t, ready(name), l.Group(name).Desired, name)
	}
	for _, g := range w.Owned {
		assert.Len(l.t, ready(g.Name), *g.Desired, g.Name)
		assertRuns(l.Sim, g)
	}
	for _, workload := range l.Kube.Workloads() {
		if workload.Replicas > 0 {
			assert.Equal(l.t, workload.Replicas, l.Kube.ReadyPods(workload), workload.Name)
		}
	}
	assert.Len(l.t, l.AWS.Balancers(), len(w.nlbs))
	for _, lb := range l.AWS.Balancers() {
		for port, listener := range lb.Listeners {
			group := l.Group(map[int]string{443: "workers", 6443: "control"}[port])
			assert.Equal(l.t, map[string][]string{"healthy": l.instanceIDs(group.Name)}, listener.Targets)
		}
	}
	if !l.kubeadm {
		return
	}
	l.assertTuned(w.profile)
	endpoint := l.Kube.Kubeadm().Endpoint
	l.assertSettled(endpoint)
	if w.endpoint().IsZero() {
		assert.NotNil(l.t, l.host(endpoint.Host), "the endpoint's node")
	} else {
		assert.Equal(l.t, w.endpoint(), endpoint)
	}
}
