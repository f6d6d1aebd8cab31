package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

const notAgain = "it is not tried again until it changes"

func TestABadImageCostsOneCanaryAndNoServingNode(t *testing.T) {
	for _, image := range []string{NeverRegisters, NeverReady} {
		for _, lifecycle := range []string{"", "joinTimeout: 4m, repair: {}"} {
			for _, onFailure := range []string{"rollback", "halt"} {
				t.Run(fmt.Sprint(image, " ", onFailure, " ", lifecycle), func(t *testing.T) {
					g := pool(4)
					s, old := owning(t, g)
					app := web(s, 4)
					g.Image, g.Surge, g.Rollout = image, "2", "onFailure: "+onFailure
					s.Commit(Source{Owned: []Owned{g}, Lifecycle: lifecycle})
					s.Settle()
					s.Crash()
					s.Wait(2 * time.Hour)
					assert.True(t, s.Says(report.Blocked, notAgain))
					assert.Len(t, s.Launched(image), 1)
					assert.Equal(t, old, s.Ready())
					assert.Zero(t, app.Removed)
					assertRuns(s, pool(4))

					s.Roll(g.Name, true)
					s.Settle()
					assert.Len(t, s.Launched(image), 2)
					g.Image = imageB
					s.Commit(Source{Owned: []Owned{g}, Lifecycle: lifecycle})
					s.Converge()
					assertRuns(s, g)
				})
			}
		}
	}
}

func TestASlowLaunchDoesNotShortenTheTimeToJoin(t *testing.T) {
	g := pool(3)
	s, _ := owning(t, g)
	require.NoError(t, s.AWS.SetLaunchError(g.CloudName(), "There is no capacity"))
	g.Image, g.Rollout = NeverRegisters, "joinTimeout: 10m"
	s.Commit(only(g))
	s.Wait(6 * time.Minute)
	require.NoError(t, s.AWS.SetLaunchError(g.CloudName(), ""))
	s.Wait(9 * time.Minute)
	require.Len(t, s.Launched(NeverRegisters), 1)
	assert.False(t, s.Says(report.Blocked, notAgain))
	s.Settle()
	assert.True(t, s.Says(report.Blocked, "did not become Ready within 10m"))
}

func TestAFailedReadDoesNotOpenANodeThatNeverWorked(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	s.AWS.Deny("autoscaling:TerminateInstanceInAutoScalingGroup")
	g.Image = NeverReady
	s.Commit(only(g))
	s.untilWrite("(cordon)")
	s.AWS.Deny("ec2:DescribeLaunchTemplateVersions")
	s.Expect(report.Blocked, "DescribeLaunchTemplateVersions", 10*time.Minute)
	s.Wait(time.Minute)
	assert.Empty(t, s.When("(uncordon)"))
	s.AWS.ClearFaults()
	s.Wait(time.Hour)
	assert.Equal(t, old, s.Ready())
	assert.Equal(t, 3, s.Group(g.CloudName()).Desired)
}

func TestATemplateThatCannotLaunchIsRolledBack(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	require.NoError(t, s.AWS.SetLaunchError(g.CloudName(), "The image is not available"))
	g.Image = imageB
	s.Commit(only(g))
	s.Settle()
	assert.True(t, s.Says(report.Blocked, "The image is not available"))
	assert.Equal(t, old, s.Ready())
	assert.Equal(t, 3, s.Group(g.CloudName()).Desired)
	s.Commit(only(pool(3)))
	s.Converge()
}

func TestANewNodeThatTurnsNotReadyRollsBack(t *testing.T) {
	for name, replaced := range map[string]int{"while it soaks": 0, "midway": 2} {
		for _, lifecycle := range []string{"", "repair: {notReadyFor: 1m}"} {
			t.Run(name+" "+lifecycle, func(t *testing.T) {
				g := pool(6)
				s, old := owning(t, g)
				web(s, 6)
				g.Image = imageB
				s.Commit(Source{Owned: []Owned{g}, Lifecycle: lifecycle})
				s.Until("the canary", time.Hour, func() bool { return len(s.Ready()) > 6 })
				untilTerminated(s, replaced)
				s.Kube.StopKubelet(s.Launched(imageB)[0].PrivateDNSName)
				s.Settle()
				assert.True(t, s.Says(report.Blocked, "turned NotReady"))
				assertRuns(s, pool(6))
				assert.Len(t, s.Launched(imageB), replaced+1)
				if replaced == 0 {
					assert.Equal(t, old, s.Ready())
				}
			})
		}
	}
}

func TestARollbackIgnoresWindows(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	g.Image = NeverReady
	s.Commit(Source{Disruption: "allow: [{from: '09:00', to: '09:10'}]", Closed: []invariant.Interval{{From: march(2, 9).Add(10 * time.Minute)}}, Owned: []Owned{g}})
	s.Wait(time.Hour)
	assert.Len(t, s.Launched(NeverReady), 1)
	assert.Equal(t, old, s.Ready())
	assertRuns(s, pool(3))
}

func TestABadImageWithoutSurgeCostsOneNodeUntilTheRollback(t *testing.T) {
	g := pool(4)
	g.Surge, g.Shortfall = "0", 2
	s, old := owning(t, g)
	web(s, 4)
	g.Image = NeverRegisters
	s.Commit(Source{Budget: "2", Owned: []Owned{g}})
	s.Settle()
	assert.Len(t, s.Launched(NeverRegisters), 1)
	assert.Len(t, s.Surviving(old), 3)
	assertRuns(s, pool(4))
}

func TestALaunchThatSucceedsAfterTheRollbackCostsNoServingNode(t *testing.T) {
	g := pool(3)
	s, old := owning(t, g)
	web(s, 3)
	require.NoError(t, s.AWS.SetLaunchError(g.CloudName(), "The image is not available"))
	s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
	g.Image = imageB
	s.Commit(only(g))
	s.Until("the rollback", time.Hour, func() bool { return len(s.When("UpdateAutoScalingGroup")) == 2 })
	require.NoError(t, s.AWS.SetLaunchError(g.CloudName(), ""))
	s.Settle()
	assert.Equal(t, old, s.Ready())
	assertRuns(s, pool(3))
}

func TestARollbackReplacesHealthyNodesOutsideTheWindows(t *testing.T) {
	g := pool(6)
	s, _ := owning(t, g)
	web(s, 6)
	g.Image = imageB
	s.Commit(only(g))
	untilTerminated(s, 2)
	s.Commit(Source{Disruption: "allow: [{from: '22:00', to: '23:00'}]", Owned: []Owned{g}})
	s.Kube.StopKubelet(s.Launched(imageB)[0].PrivateDNSName)
	s.Wait(time.Hour)
	assertRuns(s, pool(6))
}
