package simulation

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestAnOwnedGroupIsCreatedAndThenLeftInPeace(t *testing.T) {
	g := pool(3)
	g.More = "clusterAutoscaler: true, tags: {team: shop}, lifecycleHooks: [{name: bye, transition: terminate}], warmPool: {minSize: 1}"
	s, nodes := owning(t, g)
	assert.Len(t, nodes, 3)
	assertRuns(s, g)
	assert.Subset(t, s.Group(g.CloudName()).Tags, map[string]string{"team": "shop", "k8s.io/cluster-autoscaler/enabled": "true"})
	s.Wait(6 * time.Hour)
	s.Crash()
	s.Wait(6 * time.Hour)
	assert.Empty(t, s.Writes)
}

func TestEditsInPlaceReplaceNoNode(t *testing.T) {
	for topic, edit := range map[string]func(*Owned){
		"tags":      func(g *Owned) { g.More = "tags: {team: shop}" },
		"size":      func(g *Owned) { g.Min, g.Max = 2, 9 },
		"hooks":     func(g *Owned) { g.More = "lifecycleHooks: [{name: bye, transition: terminate}]" },
		"warm-pool": func(g *Owned) { g.More = "warmPool: {minSize: 1}" },
		"processes": func(g *Owned) { g.Suspended = []string{"AZRebalance", "AlarmNotification"} },
	} {
		t.Run(topic, func(t *testing.T) {
			g := pool(3)
			s, nodes := owning(t, g)
			before := s.Group(g.CloudName())
			edit(&g)
			for _, manifest := range []Owned{g, pool(3)} {
				s.Commit(only(manifest))
				change := planned(s, "rollout/"+topic+"/")
				assert.Equal(t, report.ByCommit, change.Cause)
				assert.NotEmpty(t, change.Fields)
				assert.Zero(t, change.Impact)
				s.Converge()
			}
			assert.Equal(t, nodes, s.Ready())
			assert.Equal(t, before, s.Group(g.CloudName()))
		})
	}
}

func TestThePlanSaysWhichEditReplacesHowMany(t *testing.T) {
	g := pool(3)
	s, _ := owning(t, g)
	g.Image = imageB
	s.Commit(only(g))
	change := planned(s, "rollout/template/")
	assert.Equal(t, "this replaces 3 nodes", change.Why)
	assert.Equal(t, []report.Field{{Name: "template.image", Before: imageA, After: imageB}}, change.Fields)
}

func TestManualEditsAreMendedAndOtherPeoplesAdditionsStay(t *testing.T) {
	g := pool(3)
	g.More = "tags: {team: shop}"
	s, nodes := owning(t, g)
	api, name := s.AWS.AutoScaling(), new(g.CloudName())
	tag := func(key, value string) asgtypes.Tag {
		return asgtypes.Tag{ResourceId: name, ResourceType: new("auto-scaling-group"), Key: &key, Value: &value, PropagateAtLaunch: new(true)}
	}
	accepted(api.CreateOrUpdateTags(t.Context(), &autoscaling.CreateOrUpdateTagsInput{Tags: []asgtypes.Tag{tag("team", "other"), tag("cost", "7")}}))
	accepted(api.SuspendProcesses(t.Context(), &autoscaling.SuspendProcessesInput{AutoScalingGroupName: name, ScalingProcesses: []string{"ScheduledActions"}}))
	accepted(api.PutLifecycleHook(t.Context(), &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: name, LifecycleHookName: new("theirs"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"),
	}))
	accepted(api.UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: name, MaxSize: new(int32(20)),
		LaunchTemplate: &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: name, Version: new("$Latest")},
	}))
	require.NoError(t, s.AWS.SetGroupImage(*name, imageC))
	for _, topic := range []string{"tags", "size", "template"} {
		assert.Equal(t, report.ByDrift, planned(s, "rollout/"+topic+"/").Cause, topic)
	}
	s.Converge()
	assert.Equal(t, nodes, s.Ready())
	assert.Subset(t, s.Group(*name).Tags, map[string]string{"team": "shop", "cost": "7"})
	assert.Equal(t, []string{"ScheduledActions"}, s.Group(*name).Suspended)
	assert.Empty(t, s.When("LifecycleHook"))
	assert.Empty(t, s.Launched(imageC))
}

func TestLoweringASizeDrains(t *testing.T) {
	for name, edit := range map[string]func(*Owned){
		"desired": func(g *Owned) { g.Min, g.Desired = 1, new(2) },
		"max":     func(g *Owned) { g.Min, g.Max, g.Desired = 1, 2, nil },
	} {
		t.Run(name, func(t *testing.T) {
			g := pool(6)
			g.Min = 6
			s, nodes := owning(t, g)
			web(s, 6)
			edit(&g)
			s.Commit(only(g))
			s.Converge()
			assert.Len(t, s.Surviving(nodes), 2)
			assert.Len(t, s.When(terminate), 4)
			assert.Len(t, s.AWS.Instances(), 6)
		})
	}
}

func TestLeavingASubnetNeedsRebalancingSuspended(t *testing.T) {
	g := pool(3)
	s, nodes := owning(t, g)
	web(s, 3)
	g.Zones = 2
	s.Commit(only(g))
	s.Expect(report.Refused, "add AZRebalance to suspendedProcesses", time.Minute)
	g.Suspended = []string{"AZRebalance"}
	s.Commit(only(g))
	s.Converge()
	assert.Equal(t, nodes[:2], s.Surviving(nodes))
	assertRuns(s, g)
}

func TestAnImageParameterIsHeldOrFollowed(t *testing.T) {
	for updates, want := range map[string]string{"hold": imageA, "follow": imageB} {
		t.Run(updates, func(t *testing.T) {
			t.Parallel()
			s, g := New(t, Options{}), pool(2)
			g.Image, g.Template = "ssm:/images/node", "imageUpdates: "+updates
			s.AWS.SetParameter("/images/node", imageA)
			create(s, g)
			s.AWS.SetParameter("/images/node", imageB)
			s.Crash()
			s.Converge()
			g.Image = want
			assertRuns(s, g)
		})
	}
}

func TestAForeignGroupUnderOurNameIsRefused(t *testing.T) {
	s, _ := workers(t, 2, func(g *awssim.GroupSpec) { g.Name = pool(2).CloudName() })
	s.Commit(only(pool(2)))
	s.Settle()
	assert.True(t, s.Says(report.Refused, "is not this cluster's"))
	assert.Empty(t, s.When("Group"))
	assert.Empty(t, s.When("Template"))
	assert.Empty(t, s.Record().Owned)
}

func TestAShrinkTakesNoServingNodeWhileOthersAreMissing(t *testing.T) {
	g := pool(3)
	s, nodes := owning(t, g)
	web(s, 3)
	s.Commit(Source{Lifecycle: finalizer.Lifecycle, Budget: "3", Owned: []Owned{g}})
	s.Converge()
	s.Kube.DeleteNode(nodes[0])
	untilDraining(s)
	g.Desired = new(2)
	untilTerminated(s, 1)
	s.Commit(Source{Lifecycle: finalizer.Lifecycle, Budget: "3", Owned: []Owned{g}})
	s.Converge()
	assert.Equal(t, nodes[1:], s.Ready())
}
