package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

// deletablePair has two groups under a workload, and returns the one that stays and the one that may be deleted.
func deletablePair(s *Sim) (stays, goes Owned) {
	stays, goes = pool(3), pool(2)
	goes.Name, goes.Delete = "spare", true
	create(s, stays, goes)
	web(s, 3)
	return stays, goes
}

func assertDeleted(s *Sim, g Owned) {
	s.t.Helper()
	_, exists := s.AWS.Group(g.CloudName())
	assert.False(s.t, exists)
	assert.NotEmpty(s.t, s.When("DeleteLaunchTemplate"))
	assert.Len(s.t, s.When(terminate), *g.Desired)
}

func TestAGroupRemovedBeforeItShowsIsStillDeleted(t *testing.T) {
	stays, goes := pool(1), pool(1)
	goes.Name, goes.Delete = "spare", true
	s, _ := owning(t, stays)
	s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
	s.Commit(only(stays, goes))
	s.Until("its creation", time.Hour, func() bool { return len(s.When("CreateAutoScalingGroup")) > 0 })
	s.Crash()
	s.Commit(only(stays))
	s.Converge()
	assertDeleted(s, goes)
}

func TestARemovedGroupIsKeptByDefault(t *testing.T) {
	s, _ := owning(t, pool(2))
	s.Commit(Source{})
	s.Converge()
	assertRuns(s, pool(2))
	assert.Empty(t, s.When("Delete"))
}

func TestADeletedGroupIsDrainedFirstAndASharedRoleStays(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	stays, goes := deletablePair(s)
	s.Commit(only(stays))
	s.Converge()
	assertDeleted(s, goes)
	assertRuns(s, stays)
	assert.Empty(t, s.When("DeleteAccessEntry"))
}

func TestMassDeletionNeedsItsFlag(t *testing.T) {
	g := pool(2)
	g.Delete = true
	s, _ := owning(t, g)
	s.Commit(Source{})
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Refused, "--allow-mass-delete"))
	assertRuns(s, g)
	s.MassDelete = true
	s.Crash()
	s.Converge()
	assertDeleted(s, g)
}

func TestDeletingOneGroupWithMostOfTheMachinesNeedsTheFlagToo(t *testing.T) {
	small, large := pool(1), pool(4)
	large.Name, large.Delete = "large", true
	s, _ := owning(t, small)
	create(s, small, large)
	s.Commit(only(small))
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Refused, "with 4 of their 5 machines"))
	assertRuns(s, large)
}

func TestADeletionOutlastsDenialsAndARestart(t *testing.T) {
	for action, drained := range map[string]int{
		"autoscaling:DeleteAutoScalingGroup": 2, "autoscaling:DescribeAutoScalingGroups": 0, "ec2:DescribeLaunchTemplates": 0,
	} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{})
			stays, goes := deletablePair(s)
			s.AWS.Deny(action)
			s.Wait(3 * time.Minute)
			s.Commit(only(stays))
			s.Wait(time.Hour)
			assert.Len(t, s.When(terminate), drained)
			assert.Empty(t, s.When("Delete"))
			s.Crash()
			s.AWS.ClearFaults()
			s.Converge()
			assertDeleted(s, goes)
		})
	}
}

func TestUninstallDeletesNoGroup(t *testing.T) {
	g := pool(2)
	g.Delete = true
	s, _ := owning(t, g)
	s.MassDelete = true
	s.Uninstall()
	s.Converge()
	assertRuns(s, g)
	assert.Empty(t, s.When("Delete"))
}
