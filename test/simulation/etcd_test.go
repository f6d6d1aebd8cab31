package simulation

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const removeMember = "remove etcd member"

// newEtcd returns a kubeadm cluster in groups whose machines do not leave etcd by themselves.
func newEtcd(t *testing.T, options Options, lifecycle string) (s *Sim, control []string) {
	s, control = cloudSite(t, options)
	s.Hosts.Install("1.34.3")
	source := cloudSource(lifecycle, apiOnly)
	source.Groups[0].Etcd, source.Kubernetes = false, "soak: 1h"
	s.Commit(source)
	s.rest()
	s.Writes = nil
	return s, control
}

func openEtcd(t *testing.T, lifecycle string) (*Sim, []string) {
	t.Parallel()
	return newEtcd(t, Options{}, lifecycle)
}

// assertVoters asserts that etcd has exactly the control nodes, as healthy voters.
func (s *Sim) assertVoters(count int) {
	s.t.Helper()
	var voters []string
	for _, member := range s.Hosts.Etcd() {
		assert.True(s.t, member.Healthy && !member.Learner, "%+v", member)
		voters = append(voters, member.Node)
	}
	assert.Len(s.t, voters, count)
	assert.ElementsMatch(s.t, s.Nodes((*world.Node).ControlPlane), voters)
}

func TestEveryControlMachineIsReplacedWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	atFewerWrites(t, 2, func(t *testing.T, write int) int {
		s, old := newEtcd(t, Options{}, "")
		s.Run(kubemodel.Workload{Name: "agent", Replicas: 3}, old...)
		s.CrashAfter(write)
		s.Roll("control", false)
		s.rest()
		assert.Empty(t, s.Surviving(old))
		assert.NotEmpty(t, s.When("move etcd's leadership"))
		s.assertVoters(3)
		return len(s.Writes)
	})
}

func TestADeadMemberGoesBeforeItsSuccessorJoins(t *testing.T) {
	for name, kill := range map[string]func(s *Sim, node string){
		"repaired by us":     func(s *Sim, node string) { s.host(node).Down = true },
		"ended by the cloud": func(s *Sim, node string) { require.NoError(s.t, s.AWS.Kill(s.InstanceOf(node).ID)) },
	} {
		t.Run(name, func(t *testing.T) {
			s, old := openEtcd(t, "nodeGroups: [control], repair: {notReadyFor: 2m, maxUnhealthy: 1}")
			kill(s, old[1])
			s.Wait(10 * time.Minute)
			s.rest()
			assert.Len(t, s.When(removeMember), 1)
			s.assertVoters(3)
		})
	}
}

func TestALearnerLastsAsLongAsItsMachine(t *testing.T) {
	s, _ := openEtcd(t, "nodeGroups: [control], joinTimeout: 20m")
	s.SetImage("control", awssim.ImageNeverRegisters)
	s.Pause(time.Minute)
	s.Scale("control", 4)
	s.Until("a launch", time.Minute, func() bool { return len(s.Members("control")) == 4 })
	learner := s.Hosts.AddLearner(s.Members("control")[3].PrivateIP)
	s.Wait(15 * time.Minute)
	assert.Contains(t, s.Hosts.Members, learner, "it has no name, and its machine is alive")
	s.untilWrite(terminate)
	assert.NotContains(t, s.Hosts.Members, learner)
}

func TestRealMembersCountAndNotNodes(t *testing.T) {
	for says, arrange := range map[string]func(*Sim){
		"which is no quorum":    func(s *Sim) { s.Hosts.Members[1].Sick = true },
		"could stay behind":     func(s *Sim) { s.Hosts.Members[0].PeerName = "etcd-0.internal" },
		"etcdctl member remove": func(s *Sim) { s.Hosts.AddLearner("192.0.2.77").Name = "forgotten" },
	} {
		t.Run(says, func(t *testing.T) {
			s, old := openEtcd(t, "")
			arrange(s)
			s.Wait(10 * time.Minute)
			s.Retire(old[0], false)
			s.Wait(time.Hour)
			assert.True(t, s.Says(report.Blocked, says))
			assert.Empty(t, s.When(cordon))
			assert.Len(t, s.Members("control"), 3, "nothing is launched that could not join")
		})
	}
}

func TestAMemberThatIsUnwellForAMomentBlocksNothing(t *testing.T) {
	s, old := openEtcd(t, "")
	s.neverBlocked()
	s.Retire(old[0], false)
	s.untilWrite(cordon)
	s.Hosts.Members[1].Sick = true
	s.Expect(report.Waiting, "etcd's members to be healthy", time.Minute)
	s.Wait(20 * time.Second)
	s.Hosts.Members[1].Sick = false
	s.untilWrite(terminate)
}

func TestAMachineThatHasLeftEtcdEndsThoughItsReasonIsGone(t *testing.T) {
	s, old := openEtcd(t, "")
	source := s.inForce
	source.Lifecycle = "nodeGroups: [control], expireAfter: 7d"
	s.Commit(source)
	s.untilWrite("member")
	s.Stop(true)
	source.Lifecycle = ""
	s.Commit(source)
	s.Wait(3 * time.Minute)
	s.Stop(false)
	s.rest()
	assert.Len(t, s.Surviving(old), 2)
	s.assertVoters(3)
}

func TestAStaticMemberLeavesOnlyOnceItsNodeIsRetiredAndDeleted(t *testing.T) {
	y := openKubeadm(t)
	y.addControl(4)
	y.Wait(10 * time.Minute)
	y.Retire("c1", false)
	y.Expect(report.Waiting, "deleting its Node takes it out of etcd", time.Hour)
	y.Wait(time.Hour)
	assert.Len(t, y.Hosts.Members, 4)
	y.Kube.DeleteNode("c1")
	y.rest()
	assert.Len(t, y.When("move etcd's leadership"), 1)
	y.assertVoters(3)

	y.host("c2").Down = true
	y.Kube.DeleteNode("c2")
	y.Wait(time.Hour)
	assert.Len(t, y.Hosts.Members, 3, "nobody has asked for that one to be retired")
	assert.True(t, y.Says(report.Blocked, "etcdctl member remove"))
}

func TestClientsLeaveAnAPIServerBeforeItsEtcdDoes(t *testing.T) {
	t.Run("in a group", func(t *testing.T) {
		s, old := openEtcd(t, "")
		s.Retire(old[0], false)
		s.rest()
		assert.Len(t, s.When("restart the API server"), 1)
		assert.False(t, first(s, "restart the API server of "+old[0]).After(first(s, "remove", "member")))
	})
	for name, reached := range map[string]bool{"static": true, "static and out of reach": false} {
		t.Run(name, func(t *testing.T) {
			y := openKubeadm(t)
			y.addControl(4)
			y.Wait(10 * time.Minute)
			y.Retire("c2", false)
			y.Expect(report.Waiting, "deleting its Node takes it out of etcd", time.Hour)
			y.host("c2").Unreachable = !reached
			y.Kube.DeleteNode("c2")
			y.rest()
			assert.Equal(t, reached, len(y.When("restart the API server of c2")) == 1)
			y.assertVoters(3)
		})
	}
}

// TestRandomEtcd replaces control machines while members fall sick.
func TestRandomEtcd(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		l := &life{dice: rand.New(rand.NewPCG(options.Seed, 11))}
		l.Sim, _ = newEtcd(t, options, "")
		for range 4 {
			l.Retire(pick(l, l.Nodes(func(n *world.Node) bool { return n.ControlPlane() && n.Ready })...), false)
			l.Wait(l.upTo(time.Minute, 8*time.Minute))
			sick := pick(l, l.Hosts.Members...)
			sick.Sick = l.oneIn(2)
			l.Wait(l.upTo(20 * time.Minute))
			sick.Sick = false
			pick(l, l.Crash, func() {})()
			l.Wait(l.upTo(20 * time.Minute))
		}
		l.Resume()
		l.rest()
		l.assertVoters(3)
	})
}
