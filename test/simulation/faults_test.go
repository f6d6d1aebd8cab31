package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestADeniedPermissionIsNamedAndHarmsNothing(t *testing.T) {
	for _, action := range []string{"autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup", "elasticloadbalancing:DeregisterTargets", "ec2:DescribeInstances"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			s, nodes := guarded(t, time.Minute)
			web(s, 2)
			s.AWS.Deny(action)
			s.Commit(expiry)
			s.Expect(report.Blocked, action, 10*time.Minute)
			s.Wait(20 * time.Minute)
			assert.Equal(t, nodes, s.Surviving(nodes))
			s.AWS.ClearFaults()
			s.Wait(time.Hour)
			s.Converge()
			assert.Equal(t, nodes[1:], s.Surviving(nodes))
		})
	}
}

func TestAFailedPageDeletesNothing(t *testing.T) {
	s, nodes := workers(t, 4)
	s.AWS.SetFaults(awssim.Faults{PageSize: 2})
	s.AWS.Inject(awssim.Fault{Operation: "DescribeInstances", Kind: awssim.Fail, Page: 2})
	s.Commit(Source{Lifecycle: "joinTimeout: 1m, expireAfter: 7d, emptyAfter: 0s, repair: {}"})
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "DescribeInstances"))
	assert.Empty(t, s.When("node "))
	assert.Equal(t, nodes, s.Surviving(nodes))
}

func TestTheLastGoodSourceOutlastsARestart(t *testing.T) {
	for name, spoil := range map[string]func(*Sim){
		"a broken commit": func(s *Sim) { s.CommitBroken(Source{Lifecycle: "expireAftr: 1d"}) },
		"a Git outage":    (*Sim).GitOutage,
	} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 3)
			s.Commit(expiry)
			untilDraining(s)
			spoil(s)
			s.Wait(time.Second)
			s.Crash()
			s.Converge()
			require.NotNil(t, s.Plan().SourceProblem)
			assert.Equal(t, "1", s.Plan().Revision.ID)
			assert.Empty(t, s.Surviving(old))
		})
	}
}
