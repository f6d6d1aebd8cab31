package simulation

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var everyWrite = flag.Bool("every-write", false, "kill the daemon after every write of the scripted stories, and not after a sample")

// atEachWrite plays a story once to count its writes, and then once for each. Without -every-write, it takes an even sample.
func atEachWrite(t *testing.T, play func(t *testing.T, write int) (writes int)) {
	atFewerWrites(t, 1, play)
}

// atFewerWrites takes a sample that is so many times thinner, for a long scenario. A sweep of every write stays one.
func atFewerWrites(t *testing.T, thinner int, play func(t *testing.T, write int) (writes int)) {
	stride := 20 * thinner
	if *everyWrite {
		stride = 1
	}
	for write, writes := 1+len(t.Name())%stride, play(t, 0); write <= writes; write += stride {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) { play(t, write) })
	}
}

func TestAKillAfterAnyWriteChangesNothingInTheOutcome(t *testing.T) {
	t.Parallel()
	replace := func(t *testing.T, crashAfter int, lag time.Duration) (writes int) {
		s := New(t, Options{})
		targets := s.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: "web", DeregistrationDelay: 20 * time.Second})
		old := addWorkers(s, 2, func(g *awssim.GroupSpec) {
			g.Min, g.Max, g.Zones, g.TargetGroups = 2, 2, s.AWS.Zones()[:2], []string{targets}
		})
		app := web(s, 2)
		s.AWS.SetFaults(awssim.Faults{Lag: lag})
		s.CrashAfter(crashAfter)
		s.Commit(Source{Lifecycle: "expireAfter: 7d, onNodeDelete: terminate"})
		s.Converge()
		assert.Empty(t, s.Surviving(old))
		assert.Len(t, s.AWS.Instances(), 4)
		assert.Len(t, s.AWS.Targets(), 2)
		assert.Equal(t, 2, app.Removed)
		return len(s.Writes)
	}
	for _, lag := range []time.Duration{0, worstLag} {
		t.Run(fmt.Sprint("lag ", lag), func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int { return replace(t, write, lag) })
		})
	}
}

func TestATerminationIsNotRepeatedAfterACrash(t *testing.T) {
	for name, after := range map[string]time.Duration{"before its reply is recorded": 0, "after that": time.Second} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 3, oneZone)
			s.Run(kubemodel.Workload{Name: "app", Kind: kubemodel.Bare, Discard: true}, nodes[0], nodes[1])
			s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
			s.Commit(emptiness)
			s.Until("the termination", time.Hour, func() bool { return len(s.When(terminate)) > 0 })
			if after > 0 {
				s.Wait(after)
			}
			s.Crash()
			s.Converge()
			assert.Len(t, s.When(terminate), 1)
		})
	}
}

func TestAKillAfterAnyWriteChangesNothingForAnOwnedGroup(t *testing.T) {
	t.Parallel()
	// Each story calls arm when the writes that it is about begin.
	rollTo := func(s *Sim, arm func(), image string) Owned {
		g := pool(2)
		g.Max, g.Rollout = 2, "joinTimeout: 3m, soak: 30s"
		create(s, g)
		web(s, 2)
		arm()
		g.Image = image
		s.Commit(only(g))
		return g
	}
	for name, story := range map[string]func(s *Sim, arm func()){
		"creation": func(s *Sim, arm func()) {
			arm()
			s.Commit(only(pool(2)))
			s.Converge()
			assertRuns(s, pool(2))
			assert.Len(s.t, s.AWS.Instances(), 2)
		},
		"roll": func(s *Sim, arm func()) {
			g := rollTo(s, arm, imageB)
			s.Converge()
			assertRuns(s, g)
			assert.Len(s.t, s.AWS.Instances(), 4)
		},
		"rollback": func(s *Sim, arm func()) {
			rollTo(s, arm, NeverReady)
			s.Settle()
			assert.True(s.t, s.Says(report.Blocked, notAgain))
			assertRuns(s, pool(2))
			assert.Len(s.t, s.AWS.Instances(), 3)
		},
		"deletion": func(s *Sim, arm func()) {
			stays, goes := deletablePair(s)
			arm()
			s.Commit(only(stays))
			s.Converge()
			assertDeleted(s, goes)
		},
	} {
		for _, lag := range []time.Duration{0, worstLag} {
			t.Run(fmt.Sprint(name, ", lag ", lag), func(t *testing.T) {
				t.Parallel()
				play := func(t *testing.T, crashAfter int) int {
					s := New(t, Options{})
					story(s, func() {
						s.AWS.SetFaults(awssim.Faults{Lag: lag})
						s.CrashAfter(crashAfter)
					})
					return len(s.Writes)
				}
				atEachWrite(t, play)
			})
		}
	}
}
