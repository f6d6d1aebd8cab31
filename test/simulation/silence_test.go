package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestAPartitionEndsNoNode(t *testing.T) {
	for name, source := range map[string]func(*Sim) Source{
		"of expired nodes": func(*Sim) Source { return expiry },
		"in a rollout":     func(s *Sim) Source { require.NoError(s.t, s.AWS.SetGroupImage("workers", imageB)); return declared },
		"at bedtime": func(s *Sim) Source {
			return Source{Turndowns: []Turndown{{Name: "nights", Nights: []Night{{s.Now(), s.Now().Add(Day)}}}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 3)
			web(s, 3)
			for _, node := range nodes {
				s.Kube.StopKubelet(node)
			}
			s.Wait(time.Minute)
			s.Commit(source(s))
			s.Wait(2 * time.Hour)
			assert.True(t, s.Says(report.Blocked, "3 of 3 nodes are NotReady"))
			assert.Equal(t, nodes, s.Surviving(nodes))
		})
	}
}

func TestASilentNodeKeepsItsProtection(t *testing.T) {
	for name, protect := range map[string]func(*Sim, string){
		"of a pod": func(s *Sim, node string) {
			s.Run(kubemodel.Workload{Name: "training", Replicas: 1, DoNotDisrupt: true}, node)
		},
		"of its own": func(s *Sim, node string) {
			s.Kube.EditNode(node, func(n *world.Node) { n.Annotations["karpenter.sh/do-not-disrupt"] = "true" })
		},
	} {
		for _, lifecycle := range []string{expiry.Lifecycle, repair.Lifecycle} {
			t.Run(name+", "+lifecycle, func(t *testing.T) {
				s, nodes := workers(t, 5, firstOld)
				protect(s, nodes[0])
				s.Kube.StopKubelet(nodes[0])
				s.Commit(Source{Lifecycle: lifecycle})
				s.Wait(2 * time.Hour)
				assert.True(t, s.Says(report.Blocked, "do-not-disrupt"))
				assert.Equal(t, nodes, s.Surviving(nodes))
			})
		}
	}
}

func TestADeletedNodeIsNotAMachineThatNeverJoined(t *testing.T) {
	s, nodes := workers(t, 3)
	s.Commit(Source{Lifecycle: "joinTimeout: 5m, " + repair.Lifecycle})
	s.Wait(time.Minute)
	s.Kube.DeleteNode(nodes[0])
	s.Crash()
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, "its Node was deleted; restart its kubelet"))
	s.Kube.RestartKubelet(s.InstanceOf(nodes[0]))
	s.Converge()
	assert.Equal(t, nodes, s.Surviving(nodes))
}

func TestALostRecordForgetsNoMachineThatHadJoined(t *testing.T) {
	s, nodes := workers(t, 3)
	s.Commit(Source{Lifecycle: "joinTimeout: 5m"})
	s.Wait(time.Minute)
	s.Kube.DeleteNode(nodes[0])
	s.Wait(time.Minute)
	s.LoseState("record", "")
	s.Crash()
	s.Wait(time.Hour)
	assert.Empty(t, s.When(terminate))
}

func TestADeadNodeThatGoesUsesUpItsGroupsShortfall(t *testing.T) {
	s, nodes := workers(t, 6, oneZone)
	s.Kube.StopKubelet(nodes[5])
	s.Wait(time.Hour)
	s.Commit(Source{Budget: "3", Lifecycle: expiry.Lifecycle, Groups: []Group{{Name: "workers", Surge: "0", Shortfall: 1}}})
	untilTerminated(s, 1)
	assert.Subset(t, nodes[5:], s.Cordoned())
	s.Converge()
}

func TestAMachineThatIsFirstSeenWithoutANodeGetsItsWholeTime(t *testing.T) {
	s, nodes := workers(t, 3)
	s.Kube.DeleteNode(nodes[0])
	began := s.Now()
	s.Commit(Source{Lifecycle: "joinTimeout: 10m"})
	untilTerminated(s, 1)
	assert.WithinDuration(t, began.Add(10*time.Minute), first(s, terminate), 15*time.Second)
}

func TestTheNodeOfAForgottenInstanceHoldsNoSlotForEver(t *testing.T) {
	for _, lifecycle := range []string{expiry.Lifecycle, expiry.Lifecycle + ", " + repair.Lifecycle} {
		t.Run(lifecycle, func(t *testing.T) {
			s, nodes := workers(t, 3)
			s.Kube.KeepTerminatedNodes = true
			require.NoError(t, s.AWS.Kill(s.InstanceOf(nodes[0]).ID))
			s.Wait(3 * time.Hour)
			s.Commit(Source{Lifecycle: lifecycle})
			s.Until("the others to go", time.Hour, gone(s, nodes))
		})
	}
}

func TestAYoungNodeThatHadBeenReadyGetsItsTimeToRecover(t *testing.T) {
	s, old := workers(t, 5, oneZone)
	s.Commit(Source{Lifecycle: "joinTimeout: 4m, repair: {notReadyFor: 10m}"})
	s.Scale("workers", 6)
	s.Until("the new node", time.Hour, func() bool { return len(s.Ready()) == 6 })
	s.Wait(10 * time.Second)
	s.Kube.StopKubelet(slices.DeleteFunc(s.Ready(), func(name string) bool { return slices.Contains(old, name) })[0])
	stopped := s.Now()
	untilTerminated(s, 1)
	assert.Greater(t, first(s, terminate).Sub(stopped), 10*time.Minute)
}
