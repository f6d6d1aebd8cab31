package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// inbox is a receiver of notifications that drops a repeat by its ID.
type inbox struct {
	ids, events []string
	repeats     int
	refuse      func(report.Notification) error
}

func subscribe(s *Sim, name string) *inbox {
	in := &inbox{}
	if s.Channels == nil {
		s.Channels = map[string]reconcile.Channel{}
	}
	s.Channels[name] = func(_ context.Context, n report.Notification) error {
		if in.refuse != nil {
			if err := in.refuse(n); err != nil {
				return err
			}
		}
		if slices.Contains(in.ids, n.ID) {
			in.repeats++
		} else {
			in.ids, in.events = append(in.ids, n.ID), append(in.events, n.Event)
		}
		return nil
	}
	return in
}

func historyOf(s *Sim) []report.Entry {
	stored, err := s.Kube.LoadHistory(context.Background())
	require.NoError(s.t, err)
	return stored.Entries
}

func TestEachEventIsToldOnceWhereverTheDaemonIsKilled(t *testing.T) {
	t.Parallel()
	atEachWrite(t, func(t *testing.T, write int) int {
		s := New(t, Options{})
		in, g := subscribe(s, "chat"), pool(2)
		create(s, g)
		s.Wait(time.Minute)
		s.CrashAfter(write)
		g.Image = NeverReady
		s.Commit(only(g))
		s.Settle()
		s.CommitBroken(Source{Lifecycle: "expireAftr: 1d"})
		s.Wait(time.Minute)
		s.Crash()
		s.Wait(2 * time.Hour)
		g.Image = imageB
		s.Commit(only(g))
		s.Converge()
		s.Wait(time.Minute)
		assert.Equal(t, []string{
			"RevisionApplying", "RevisionApplied", "RevisionApplying", "RolloutFailed", "SourceRejected", "RevisionApplying", "RevisionApplied",
		}, in.events)
		assert.LessOrEqual(t, in.repeats, min(write, 1), "only a kill between a delivery and its receipt repeats one")
		return len(s.Writes)
	})
}

func TestANightIsTwoEvents(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		in := subscribe(w.Sim, "chat")
		w.Crash()
		w.sleep()
		w.wake()
		w.Wait(time.Minute)
		told := slices.DeleteFunc(in.events, func(event string) bool { return strings.HasPrefix(event, "Revision") })
		assert.Equal(t, []string{"Sleeping", "Awake"}, told)
	})
}

func TestADrainThatKeepsHaltingIsOneEvent(t *testing.T) {
	s, nodes := workers(t, 1)
	in := subscribe(s, "chat")
	s.Run(kubemodel.Workload{Name: "web", Replicas: 1}, nodes[0]).Broken = true
	s.Commit(expiry)
	s.Wait(Day)
	require.Greater(t, len(s.When(cordon)), 1)
	assert.Equal(t, []string{"Blocked"}, in.events)
}

func TestAChannelThatIsDownHoldsUpNothingAndCatchesUp(t *testing.T) {
	s, nodes := workers(t, 1)
	up, down, picky := subscribe(s, "up"), subscribe(s, "down"), subscribe(s, "picky")
	down.refuse = func(report.Notification) error { return errors.New("503") }
	picky.refuse = func(n report.Notification) error {
		if n.Event == "SourceRejected" {
			return op.Reject(errors.New("400"))
		}
		return nil
	}
	s.Commit(expiry)
	s.Wait(time.Second)
	s.CommitBroken(Source{Lifecycle: "expireAftr: 1d"})
	s.Wait(time.Hour)
	s.GitOutage()
	s.Wait(time.Minute)
	assert.Empty(t, s.Surviving(nodes))
	assert.Equal(t, []string{"SourceRejected", "SourceUnreachable"}, up.events)
	assert.Equal(t, []string{"SourceUnreachable"}, picky.events)

	s.Crash()
	down.refuse = nil
	s.Wait(time.Minute)
	assert.Equal(t, up.ids, down.ids)
	assert.Zero(t, up.repeats+down.repeats)
}

func TestTheHistorySaysWhatWasDoneToWhatForWhichCommit(t *testing.T) {
	s, nodes := workers(t, 1)
	s.Run(kubemodel.Workload{Name: "web", Replicas: 5})
	s.Commit(Source{Lifecycle: "expireAfter: 60d, onNodeDelete: terminate"})
	s.Converge()
	assert.Empty(t, historyOf(s), "a finalizer is not worth an entry")
	s.Commit(Source{Lifecycle: "expireAfter: 7d, onNodeDelete: terminate"})
	s.Converge()

	var verbs []string
	for _, entry := range historyOf(s) {
		if entry.Object.Name == nodes[0] {
			assert.Equal(t, "2", entry.Revision)
			assert.Equal(t, report.Lifecycle, entry.Stage)
			assert.Contains(t, entry.Why, "expireAfter 7d")
			verbs = append(verbs, fmt.Sprint(strings.Fields(entry.What)[0], "+", entry.More))
		}
	}
	assert.Subset(t, verbs, []string{"evict+4", "terminate+0"}, historyOf(s))
}

func TestWhatLeavesTheHistoryIsArchived(t *testing.T) {
	s, _ := workers(t, 1)
	s.Commit(Source{})
	for range 1010 {
		s.CommitBroken(Source{Lifecycle: "expireAftr: 1d"})
		s.Wait(300 * time.Millisecond)
	}
	s.Wait(time.Minute)
	archive, err := s.Kube.LoadArchive(t.Context())
	require.NoError(t, err)
	assert.Less(t, len(historyOf(s)), 1000)
	entries := state.Join(archive.Entries, historyOf(s))
	require.Len(t, entries, 1010)
	assert.Contains(t, entries[1009].What, "revision 1011 ")
}
