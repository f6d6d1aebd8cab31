package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

const rebootFirst = "repair: {notReadyFor: 2m, conditions: [{type: KernelDeadlock, for: 3m}], steps: [reboot, replace]}"

// ward is a group of five under a repair that reboots first.
func ward(t *testing.T, lifecycle string) (*Sim, []string) {
	s := New(t, Options{})
	nodes := addWorkers(s, 5, func(g *awssim.GroupSpec) { g.Age = Day })
	s.AddHosts()
	web(s, 5)
	s.Commit(Source{Lifecycle: lifecycle})
	s.Wait(20 * time.Minute)
	s.Writes = nil
	return s, nodes
}

// deadlock lasts until the machine's next boot.
func (s *Sim) deadlock(node string) {
	before := s.host(node).Reboots
	s.setCondition(node, true)
	s.Until("a reboot", time.Hour, func() bool { return s.host(node).Reboots > before })
	s.setCondition(node, false)
}

func TestRepairRebootsOnceWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	for name, strike := range map[string]func(*Sim, string){
		"a condition":    (*Sim).deadlock,
		"a dead kubelet": func(s *Sim, node string) { s.Kube.StopKubelet(node) },
	} {
		t.Run(name, func(t *testing.T) {
			atEachWrite(t, func(t *testing.T, write int) int {
				s, nodes := ward(t, rebootFirst)
				s.CrashAfter(write)
				strike(s, nodes[0])
				s.Wait(20 * time.Minute)
				s.Converge()
				assert.Equal(t, nodes, s.Surviving(nodes))
				assert.Equal(t, []int{1}, s.reboots(nodes[0]))
				assert.Empty(t, s.When("RebootInstances"))
				return len(s.Writes)
			})
		})
	}
}

func TestAMachineThatTakesNoCommandsIsRebootedByItsCloud(t *testing.T) {
	t.Parallel()
	s, nodes := ward(t, rebootFirst)
	s.host(nodes[0]).Unreachable = true
	s.Kube.StopKubelet(nodes[0])
	s.untilWrite("RebootInstances")
	s.Crash()
	s.Wait(20 * time.Minute)
	s.Converge()
	assert.Equal(t, nodes, s.Surviving(nodes))
	assert.Len(t, s.When("RebootInstances"), 1)
}

func TestRepairReplacesWhatARebootDoesNotHelp(t *testing.T) {
	for name, strike := range map[string]func(*Sim, string){
		"the condition stays": func(s *Sim, node string) { s.setCondition(node, true) },
		"it does not come back": func(s *Sim, node string) {
			s.host(node).Bricked = true
			s.Kube.StopKubelet(node)
		},
		"it does not go down": func(s *Sim, node string) {
			s.host(node).Hung = true
			s.setCondition(node, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, nodes := ward(t, rebootFirst)
			strike(s, nodes[0])
			s.Wait(40 * time.Minute)
			s.Converge()
			assert.Equal(t, nodes[1:], s.Surviving(nodes))
			assert.Len(t, s.When("reboot "+nodes[0]), 1)
			assert.Empty(t, s.When("(uncordon)"))
		})
	}
}

func TestANodeThatKeepsRelapsingIsReplaced(t *testing.T) {
	t.Parallel()
	s, nodes := ward(t, rebootFirst)
	for _, pause := range []time.Duration{Day, time.Hour, time.Hour} {
		s.deadlock(nodes[0])
		s.Idle(s.now.Add(pause))
	}
	s.setCondition(nodes[0], true)
	s.Wait(30 * time.Minute)
	s.Converge()
	assert.Len(t, s.When("reboot "+nodes[0]), 3, "the first was more than a day before")
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
}

func TestAConditionAloneReplacesNewNodeFirst(t *testing.T) {
	t.Parallel()
	s, nodes := ward(t, "repair: {conditions: [{type: KernelDeadlock, status: True}]}")
	s.setCondition(nodes[1], true)
	s.Wait(4 * time.Minute)
	s.setCondition(nodes[1], false)
	s.setCondition(nodes[0], true)
	s.Wait(30 * time.Minute)
	s.Converge()
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
	assert.Less(t, first(s, "SetDesiredCapacity"), first(s, cordon))
}

func TestManyUnwellNodesAreNotRebooted(t *testing.T) {
	for name, strike := range map[string]func(*Sim, string){
		"conditions": func(s *Sim, node string) { s.setCondition(node, true) },
		"silence":    func(s *Sim, node string) { s.Kube.StopKubelet(node) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, nodes := ward(t, rebootFirst)
			s.Kube.StopKubelet(nodes[0])
			strike(s, nodes[1])
			s.Wait(time.Hour)
			assert.True(t, s.Says(report.Blocked, "look for a common cause"))
			assert.Empty(t, s.When(cordon))
		})
	}
}

func TestAStaticMachineThatARebootDoesNotHelpStaysDrained(t *testing.T) {
	y := openYard(t, 3)
	y.source.Lifecycle = rebootFirst
	y.Commit(y.source)
	y.setCondition("w1", true)
	y.Expect(report.Blocked, "a reboot did not help", time.Hour)
	y.Idle(y.now.Add(2 * Day))
	assert.Equal(t, []string{"w1"}, y.Cordoned())
	assert.Equal(t, []int{1}, y.reboots("w1"))
	y.setCondition("w1", false)
	y.rest()
}
