package simulation

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

var declared = Source{Groups: []Group{{Name: "workers"}}}

func describeGroup(s *Sim) asgtypes.AutoScalingGroup {
	out, err := s.AWS.AutoScaling().DescribeAutoScalingGroups(s.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{})
	require.NoError(s.t, err)
	group := out.AutoScalingGroups[0]
	group.Instances = nil
	return group
}

func TestAnExistingGroupFollowsItsOwnTemplate(t *testing.T) {
	pin := func(s *Sim, version string) {
		accepted(s.AWS.AutoScaling().UpdateAutoScalingGroup(s.t.Context(), &autoscaling.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: new("workers"), LaunchTemplate: &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: new("workers"), Version: &version},
		}))
	}
	for name, c := range map[string]struct {
		version string
		weights map[string]int
		adopt   func(*Sim)
	}{
		"$Latest": {},
		"weights": {weights: map[string]int{"m5.xlarge": 2}},
		"mixed":   {weights: map[string]int{"m5.large": 1, "m5a.large": 1}},
		"pinned":  {version: "1", adopt: func(s *Sim) { pin(s, "2") }},
		"$Default": {version: "$Default", adopt: func(s *Sim) {
			accepted(s.AWS.EC2().ModifyLaunchTemplate(s.t.Context(), &ec2.ModifyLaunchTemplateInput{LaunchTemplateName: new("workers"), DefaultVersion: new("2")}))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 6, func(g *awssim.GroupSpec) { g.Max, g.Weights = 6, c.weights })
			web(s, 6)
			if c.version != "" {
				pin(s, c.version)
			}
			s.Commit(declared)
			s.Converge()
			require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
			if c.adopt != nil {
				s.Converge()
				assert.Empty(t, s.Launched(imageB))
				c.adopt(s)
			}
			assert.Empty(t, s.When(cordon))
			before := describeGroup(s)
			s.Converge()
			assert.Empty(t, s.Surviving(old))
			assert.Len(t, s.Launched(imageB), len(old))
			assert.Equal(t, before, describeGroup(s))
		})
	}
}

func TestAStaleFirstReadStillRolls(t *testing.T) {
	s, old := workers(t, 2)
	s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	s.Commit(declared)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestAnExistingGroupHaltsOnABadImage(t *testing.T) {
	s, old := workers(t, 4)
	s.SetImage("workers", awssim.ImageNeverReady)
	s.Commit(declared)
	s.Settle()
	s.Crash()
	s.Wait(2 * time.Hour)
	assert.True(t, s.Says(report.Blocked, notAgain))
	assert.Len(t, s.Launched(NeverReady), 1)
	assert.Equal(t, old, s.Ready())
	assert.Equal(t, 4, s.Group("workers").Desired)
	assert.Empty(t, s.When("Template"))
}

func TestARolloutStandsAsideForAnInstanceRefresh(t *testing.T) {
	s, old := workers(t, 3)
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	accepted(s.AWS.AutoScaling().StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("workers")}))
	s.Commit(declared)
	s.Until("the refresh to end", 2*time.Hour, func() bool { return !s.Group("workers").Rolling })
	s.Converge()
	assert.Empty(t, s.Surviving(old))
	assert.Empty(t, s.When(terminate))
	assert.Empty(t, s.When("SetDesiredCapacity"))
}

func TestAControlPlaneRollsOneNodeAtATime(t *testing.T) {
	s, old := workers(t, 3, controlPlane)
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	s.Commit(Source{Budget: "3", Groups: []Group{{Name: "workers", Surge: "3", Etcd: true}}})
	s.Until("all to go", time.Hour, func() bool {
		require.LessOrEqual(t, len(s.Cordoned()), 1)
		require.LessOrEqual(t, s.Group("workers").Desired, 4)
		return len(s.When(terminate)) == 3
	})
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}
