package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func assertUnprotected(s *Sim) {
	for _, instance := range s.AWS.Instances() {
		assert.False(s.t, instance.Protected && instance.End == "", instance.ID)
	}
}

func TestANightUndoesAnUnseenRaiseWithoutLosingANode(t *testing.T) {
	for ahead := range 9 {
		t.Run(fmt.Sprint(ahead, " s ahead"), func(t *testing.T) {
			t.Parallel()
			w := newTown(t, layouts["external"], 4, Options{Tolerance: worstDelay})
			w.Run(kubemodel.Workload{Name: "kept", Replicas: 4, DoNotDisrupt: true}, w.nodes...)
			w.AWS.SetFaults(awssim.Faults{Lag: worstLag})
			w.begin()
			w.Until("the tag", time.Hour, func() bool { return len(w.When("PutScheduledUpdateGroupAction")) > 0 })
			w.Wait(time.Duration(ahead+3) * time.Second)
			w.Scale(w.group, 5)
			w.Wait(10 * time.Minute)
			assert.Equal(t, w.nodes, w.Surviving(w.nodes))
			assertUnprotected(w.Sim)
		})
	}
}

func TestASurgeUndoesAnUnseenRaiseWithoutLosingANode(t *testing.T) {
	t.Parallel()
	atEachWrite(t, func(t *testing.T, write int) int {
		s := New(t, Options{Tolerance: worstDelay})
		nodes := addWorkers(s, 3, func(g *awssim.GroupSpec) { g.Max = 9 })
		s.Run(kubemodel.Workload{Name: "web", Replicas: 3}, nodes...)
		s.Commit(Source{})
		s.Settle()
		s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
		s.Writes = nil
		s.Scale("workers", 7)
		s.Wait(worstLag - 2*time.Second)
		s.CrashAfter(write)
		s.Retire(nodes[0], false)
		s.Wait(20 * time.Second)
		// The raise itself is lost, so the story ends before the group is counted on.
		s.Pause(0)
		s.Wait(20 * time.Minute)
		assert.Equal(t, nodes, s.Surviving(nodes))
		assertUnprotected(s)
		return len(s.Writes)
	})
}
