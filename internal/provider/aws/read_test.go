package aws_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestNothingIsKnownBeforeTheFirstReading(t *testing.T) {
	facts := newFixture(t).cloud.Facts()
	assert.True(t, facts.Read.Unknown())
	assert.True(t, facts.TargetsRead.Unknown())
}

func TestAnEmptyQueryDescribesNothing(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	facts := f.read(world.CloudQuery{Groups: []world.GroupRef{{}}})
	assert.True(t, facts.Read.Known())
	assert.Empty(t, facts.Groups)
	assert.Equal(t, map[string]int{"GetCallerIdentity": 1}, f.sim.Counts())
}

func TestReferencesFindTheirGroups(t *testing.T) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{PageSize: 1})
	f.add(awssim.GroupSpec{Name: "a", Tags: map[string]string{"team": "shop", "spare": ""}})
	f.add(awssim.GroupSpec{Name: "b", Tags: map[string]string{"team": "shop", "spare": "no"}})
	api := f.add(awssim.GroupSpec{Name: "api", Cluster: "prod", Max: 1, Tags: map[string]string{"team": "shop"}}).Name
	jobs := f.add(awssim.GroupSpec{Name: "jobs", Cluster: "prod", Max: 1}).Name
	f.add(awssim.GroupSpec{Name: "api", Cluster: "staging", Max: 1})
	f.add(awssim.GroupSpec{Name: "copy", Tags: map[string]string{"eks:cluster-name": "prod", "eks:nodegroup-name": "api"}})
	f.add(awssim.GroupSpec{Name: "orphan", Tags: map[string]string{"eks:cluster-name": "prod", "eks:nodegroup-name": "gone"}})

	for _, tc := range []struct {
		ref  world.GroupRef
		want []string
	}{
		{world.GroupRef{Name: "b"}, []string{"b"}},
		{world.GroupRef{Tags: map[string]string{"team": "shop"}}, []string{"a", "b"}},
		{world.GroupRef{Tags: map[string]string{"team": "shop", "spare": ""}}, []string{"a"}},
		{world.GroupRef{ManagedBy: "prod", Name: "jobs"}, []string{jobs}},
		{world.GroupRef{ManagedBy: "prod", Name: "api"}, []string{api}},
		{world.GroupRef{ManagedBy: "prod", Tags: map[string]string{"team": "shop"}}, []string{api}},
		{world.GroupRef{ManagedBy: "nowhere", Name: "api"}, nil},
	} {
		assert.Equal(t, tc.want, names(f.read(world.CloudQuery{Groups: []world.GroupRef{tc.ref}})), "%+v", tc.ref)
	}
}

func TestOnlyThisRegionsInstancesAreLookedFor(t *testing.T) {
	f := newFixture(t)
	facts := f.read(world.CloudQuery{Leaving: []string{"i-0e"}, ProviderIDs: []string{
		"", "aws:////i-0a", "aws:///eu-west-1a/i-0e", "aws:///i-0b", "aws:///us-east-1-bos-1a/i-0c",
		"aws:///us-east-1a/0f3c/fargate-ip-10-0-0-1.ec2.internal", "gce://project/zone/i-0d", "kwok://node",
	}})
	assert.Len(t, facts.Instances, 3)
	for _, id := range []string{"i-0a", "i-0b", "i-0c"} {
		assert.Contains(t, facts.Instances, id)
	}
}

func TestPhasesFollowAnInstancesLife(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.setDesired(4)
	f.wait(10 * time.Second)
	id := f.sim.Instances()[3].ID
	phase := func() world.Phase { return f.read(nodes(id)).Instances[id].Phase }

	assert.Equal(t, world.Starting, phase())
	f.wait(time.Minute)
	assert.Equal(t, world.InService, phase())
	require.NoError(t, f.sim.Kill(id))
	assert.Equal(t, world.Terminated, phase(), "before its group has noticed")
	f.wait(time.Minute)
	assert.Equal(t, world.Terminated, phase())
	assert.Empty(t, f.cloud.Facts().Groups)
	f.wait(time.Hour)
	assert.Equal(t, world.Unlisted, phase())
}

func TestAMemberThatEC2DoesNotListYetIsNotGone(t *testing.T) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{ServiceLag: map[awssim.Service]time.Duration{awssim.ServiceEC2: time.Minute}})
	id := f.addWorkers()[0]
	want := &world.Instance{ID: id, Group: "workers", Phase: world.InService, Zone: "us-east-1a", Type: "m5.large", Weight: 1, Template: "workers", TemplateVersion: 1}
	assert.Equal(t, want, f.read(nodes(id)).Instances[id])
}

func TestOtherRollsAreNamed(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	managed := nodes(f.add(awssim.GroupSpec{Name: "api", Cluster: "prod", Max: 1, Desired: 1}).Members...)
	assert.Empty(t, f.read(managed).Groups[0].RolledBy)
	require.NoError(t, f.sim.SetUpdating("api", true))
	assert.Equal(t, "an EKS update", f.read(managed).Groups[0].RolledBy)

	for range 2 {
		out, err := f.sim.AutoScaling().StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("workers")})
		require.NoError(t, err)
		f.wait(15 * time.Second)
		assert.Equal(t, "instance refresh "+*out.InstanceRefreshId, f.read(workers()).Groups[0].RolledBy)
		f.wait(time.Hour)
		assert.Empty(t, f.read(workers()).Groups[0].RolledBy)
	}

	_, err := f.sim.AutoScaling().DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: new("workers"), ForceDelete: new(true)})
	require.NoError(t, err)
	assert.Equal(t, "a deletion of the group", f.read(workers()).Groups[0].RolledBy)
}

func TestALaunchErrorShowsWhileTheGroupIsShort(t *testing.T) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{PageSize: 1})
	members := f.addWorkers()
	require.NoError(t, f.sim.SetLaunchError("workers", "We currently do not have sufficient m5.large capacity"))
	f.setDesired(4)
	f.wait(10 * time.Second)
	f.do(op.Terminate{Group: "workers", Instance: members[0]})
	assert.Contains(t, f.read(workers()).Groups[0].LaunchError, "sufficient m5.large capacity")

	require.NoError(t, f.sim.SetLaunchError("workers", ""))
	f.wait(time.Minute)
	assert.Empty(t, f.read(workers()).Groups[0].LaunchError)
}

func TestCallsGrowWithPagesAndRelevantGroups(t *testing.T) {
	f := newFixture(t)
	var ids []string
	for n := range 4 {
		ids = append(ids, f.add(awssim.GroupSpec{Name: fmt.Sprint("ours-", n), Max: 250, Desired: 250}).Members...)
	}
	for n := range 150 {
		f.add(awssim.GroupSpec{Name: fmt.Sprint("theirs-", n), Max: 1, Desired: 1})
	}
	f.read(world.CloudQuery{})
	f.sim.ResetCalls()
	assert.Len(t, f.read(nodes(ids...)).Instances, 1000)
	assert.Equal(t, map[string]int{"DescribeInstances": 5, "DescribeAutoScalingGroups": 1, "DescribeImages": 1, "DescribeInstanceRefreshes": 4, "DescribeLaunchTemplates": 1}, f.sim.Counts())
}

func TestMoreGroupsThanOneCallTakes(t *testing.T) {
	f := newFixture(t)
	var query world.CloudQuery
	for n := range 101 {
		query.Groups = append(query.Groups, world.GroupRef{Name: f.add(awssim.GroupSpec{Name: fmt.Sprintf("g%03d", n)}).Name})
	}
	assert.Len(t, f.read(query).Groups, 101)
}

func TestManyQuietGroupsShareTheirCallsForRefreshes(t *testing.T) {
	f := newFixture(t)
	var query world.CloudQuery
	for n := range 100 {
		query.Groups = append(query.Groups, world.GroupRef{Name: f.add(awssim.GroupSpec{Name: fmt.Sprintf("g%03d", n), Max: 2, Desired: 1}).Name})
	}
	f.read(query)
	f.wait(time.Minute)
	require.NoError(t, f.sim.SetGroupImage("g000", "ami-0000000000000000b"))
	_, err := f.sim.AutoScaling().StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("g000")})
	require.NoError(t, err)
	f.sim.ResetCalls()
	assert.Contains(t, f.read(query).Groups[0].RolledBy, "instance refresh", "one with a new template is asked before its members move")
	assert.Equal(t, 1, f.sim.Counts()["DescribeInstanceRefreshes"])

	f.wait(2 * time.Minute)
	f.sim.ResetCalls()
	f.read(query)
	assert.Equal(t, 100, f.sim.Counts()["DescribeInstanceRefreshes"])
}

// busyAccount returns a query that needs every read of the adapter's, with two pages where there can be.
func busyAccount(t *testing.T) (*fixture, world.CloudQuery) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{PageSize: 1})
	f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "other"})
	members := f.addWorkers(f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "web"}))
	f.setDesired(4)
	query := nodes(f.add(awssim.GroupSpec{Name: "api", Cluster: "prod", Max: 1, Desired: 1}).Members[0], "i-0dead")
	query.Leaving = members[:1]
	return f, query
}

func TestAFailedReadMakesOnlyItsPartUnknown(t *testing.T) {
	for _, tc := range []struct {
		service, operation string
		page               int
	}{
		{"sts", "GetCallerIdentity", 1},
		{"ec2", "DescribeInstances", 2},
		{"autoscaling", "DescribeAutoScalingInstances", 1},
		{"autoscaling", "DescribeAutoScalingGroups", 2},
		{"autoscaling", "DescribeInstanceRefreshes", 1},
		{"autoscaling", "DescribeScalingActivities", 1},
		{"eks", "DescribeNodegroup", 1},
		{"elasticloadbalancing", "DescribeTargetGroups", 2},
		{"elasticloadbalancing", "DescribeTargetHealth", 1},
	} {
		action := tc.service + ":" + tc.operation
		for want, spoil := range map[string]func(*awssim.Sim){
			"calling " + action:    func(s *awssim.Sim) { s.Inject(awssim.Fault{Operation: tc.operation, Page: tc.page, Kind: awssim.Fail}) },
			"AWS denied " + action: func(s *awssim.Sim) { s.Deny(action) },
		} {
			t.Run(want, func(t *testing.T) {
				f, query := busyAccount(t)
				spoil(f.sim)
				require.ErrorContains(t, f.cloud.Refresh(t.Context(), query), want)
				facts := f.cloud.Facts()
				targets, read := facts.TargetsOf(query.Leaving[0])
				if tc.service == "elasticloadbalancing" {
					assert.Contains(t, facts.TargetsRead.Problem, want)
					assert.False(t, read)
					assert.True(t, facts.Read.Known())
					assert.Len(t, facts.Groups, 2)
				} else {
					assert.Contains(t, facts.Read.Problem, want)
					assert.True(t, facts.Read.Unknown())
					assert.Empty(t, facts.Instances)
					assert.True(t, read)
					assert.Len(t, targets, 1)
				}
				assert.NotContains(t, facts.Read.Problem+facts.TargetsRead.Problem, "RequestID")

				f.sim.ClearFaults()
				facts = f.read(query)
				assert.Len(t, facts.Groups, 2)
				assert.Len(t, facts.Targets, 1)
			})
		}
	}
}

func TestReadsRideOutBriefThrottling(t *testing.T) {
	f, query := busyAccount(t)
	want := f.read(query)
	for _, operation := range []string{"DescribeInstances", "DescribeAutoScalingGroups", "DescribeNodegroup", "DescribeTargetHealth"} {
		f.sim.Inject(awssim.Fault{Operation: operation, Kind: awssim.Throttle, Times: 2})
	}
	assert.Equal(t, want, f.read(query))

	f.sim.SetFaults(awssim.Faults{ThrottleRate: 1})
	require.ErrorContains(t, f.cloud.Refresh(t.Context(), query), "RequestLimitExceeded")
	assert.True(t, f.cloud.Facts().Read.Unknown(), "an old reading must not pass for a new one")
}

func TestAnImageIsNamedOnceAndNeverFailsAReading(t *testing.T) {
	for denied, want := range map[bool]string{false: awssim.ImageName(awssim.DefaultImage), true: ""} {
		f := newFixture(t)
		id := f.add(awssim.GroupSpec{Name: "workers", Max: 1, Desired: 1}).Members[0]
		if denied {
			f.sim.Deny("ec2:DescribeImages")
		}
		f.read(nodes(id))
		assert.Equal(t, want, f.read(nodes(id)).Instances[id].ImageName)
		assert.Equal(t, 1, f.sim.Counts()["DescribeImages"])
	}
}
