package aws_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/awssim"
)

var subnets = []string{awssim.Subnet("us-east-1a"), awssim.Subnet("us-east-1b")}

// addWeb has the adapter create the template and group "web", and lets them settle.
func (f *fixture) addWeb(desired int, hooks ...spec.LifecycleHook) {
	f.do(addVersion("web", "aaa"))
	create := createGroup(plain("web", 1), desired, subnets...)
	create.Hooks = hooks
	f.do(create)
	f.wait(5 * time.Minute)
}

func (f *fixture) web() *awsworld.Settings {
	return awsworld.Of(f.read(owning("web"))).Owned.Settings["web"]
}

func (f *fixture) restart() { f.cloud = aws.New(clientsFor(f.settings), region, f.clock.now) }

// behind returns the group's revision, and how its first instance differs.
func (f *fixture) behind(query world.CloudQuery) []string {
	facts := f.read(query)
	return []string{facts.Groups[0].Revision, facts.Instances[facts.Groups[0].Members[0]].Behind}
}

// updateByHand edits a group as another tool would.
func (f *fixture) updateByHand(name string, in autoscaling.UpdateAutoScalingGroupInput) {
	in.AutoScalingGroupName = &name
	_, err := f.sim.AutoScaling().UpdateAutoScalingGroup(f.Context(), &in)
	require.NoError(f, err)
}

func versionOf(name, version string) *asgtypes.LaunchTemplateSpecification {
	in := &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: &name}
	if version != "" {
		in.Version = &version
	}
	return in
}

func TestAliasesAreResolved(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	assert.Equal(t, []string{"workers version 1", ""}, f.behind(workers()))
	require.NoError(t, f.sim.SetGroupImage("workers", "ami-new"))
	current, stale := []string{"workers version 1", ""}, []string{"workers version 2", "launched from workers version 1"}
	for version, want := range map[string][]string{"$Latest": stale, "2": stale, "$Default": current, "": current, "1": current} {
		f.updateByHand("workers", autoscaling.UpdateAutoScalingGroupInput{LaunchTemplate: versionOf("workers", version)})
		assert.Equal(t, want, f.behind(workers()), version)
	}
	assert.Equal(t, f.clock.now(), f.cloud.Facts().ReadAt)
}

func TestOverridesCountAndWeightsDoNot(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.add(awssim.GroupSpec{Name: "other"})
	for _, tc := range []struct {
		override asgtypes.LaunchTemplateOverrides
		want     []string
	}{
		{asgtypes.LaunchTemplateOverrides{InstanceType: new("m5.large"), WeightedCapacity: new("2")}, []string{"workers version 1 (m5.large)", ""}},
		{asgtypes.LaunchTemplateOverrides{InstanceType: new("c5.large")}, []string{"workers version 1 (c5.large)", "launched as m5.large, which the group no longer uses"}},
		{
			asgtypes.LaunchTemplateOverrides{InstanceType: new("m5.large"), LaunchTemplateSpecification: versionOf("other", "")},
			[]string{"other version 1 (m5.large)", "launched from workers version 1"},
		},
	} {
		f.updateByHand("workers", autoscaling.UpdateAutoScalingGroupInput{MixedInstancesPolicy: &asgtypes.MixedInstancesPolicy{
			LaunchTemplate: &asgtypes.LaunchTemplate{LaunchTemplateSpecification: versionOf("workers", "$Latest"), Overrides: []asgtypes.LaunchTemplateOverrides{tc.override}},
		}})
		assert.Equal(t, tc.want, f.behind(workers()))
	}
}

func TestAnInstanceAheadOfALaggingTemplateIsNotBehind(t *testing.T) {
	f := newFixture(t)
	f.add(awssim.GroupSpec{Name: "workers", Max: 1})
	f.wait(time.Hour)
	f.sim.SetFaults(awssim.Faults{ServiceLag: map[awssim.Service]time.Duration{awssim.ServiceEC2: time.Minute}})
	require.NoError(t, f.sim.SetGroupImage("workers", "ami-new"))
	f.setDesired(1)
	f.wait(20 * time.Second)
	require.Equal(t, 2, f.sim.Instances()[0].TemplateVersion)
	assert.Equal(t, []string{"workers version 1", ""}, f.behind(workers()))
}

func TestVersionsWithOneFingerprintAreAlike(t *testing.T) {
	f := newFixture(t)
	f.addWeb(1)
	_, err := f.sim.EC2().CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateName: new("web"), SourceVersion: new("1"), VersionDescription: new("nodetide v1 aaa"),
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{InstanceType: "m5.large"},
	})
	require.NoError(t, err)
	f.do(addVersion("web", "bbb"))
	for version, want := range map[int]string{2: "", 3: "launched from web version 1"} {
		f.do(awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", version))})
		assert.Equal(t, want, f.behind(owning("web"))[1])
	}
	assert.Equal(t, map[string]int{"aaa": 1, "bbb": 3}, lowest(awsworld.Of(f.cloud.Facts()).Owned.Templates["web"]))
}

func TestAnUnreadableTemplateSpoilsOnlyTheRevision(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.sim.Deny("ec2:DescribeLaunchTemplates")
	assert.Equal(t, []string{"", ""}, f.behind(workers()))
	facts := f.cloud.Facts()
	assert.Contains(t, facts.Groups[0].RevisionProblem, "AWS denied ec2:DescribeLaunchTemplates")
	assert.True(t, facts.Read.Known() && awsworld.Of(facts).Owned.Read.Known())
}

func TestAnEmptyOwnedQueryNeedsNoClient(t *testing.T) {
	f := newFixture(t)
	f.cloud = aws.New(aws.Clients{STS: f.sim.STS()}, region, f.clock.now)
	assert.True(t, awsworld.Of(f.read(world.CloudQuery{Details: awsworld.Query{Owned: awsworld.OwnedQuery{Cluster: "prod"}}})).Owned.Read.Known())
}

func TestEveryLaunchReadsBackAsWritten(t *testing.T) {
	f := newFixture(t)
	f.addWeb(0)
	for _, launch := range []state.Launch{
		{InstanceTypes: []string{"m5.large", "c5.large"}},
		{InstanceTypes: []string{"m5.large"}, SpotPercent: 100, MaxPrice: "0.12"},
		{InstanceTypes: []string{"m5.large"}, SpotPercent: 40, OnDemandBase: 2},
		{InstanceTypes: []string{"m5.large"}, OnDemandBase: 2},
		{InstanceTypes: []string{"c5.large"}},
		{InstanceTypes: []string{"m5.large"}},
	} {
		launch.Template, launch.Version = "web", "1"
		f.do(awsop.UpdateGroup{Name: "web", Owner: owner, Launch: &launch})
		assert.Equal(t, launch, f.web().Launch)
	}
	assert.Equal(t, "web version 1", f.cloud.Facts().Groups[0].Revision, "a plain template again")
	f.fails(op.Outdated, awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", 2))})
}

func TestDriftShowsAndCanBeMendedAtOnce(t *testing.T) {
	f := newFixture(t)
	f.addWeb(0)
	mend := awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", 1)), Subnets: subnets}
	for range 2 {
		f.updateByHand("web", autoscaling.UpdateAutoScalingGroupInput{LaunchTemplate: versionOf("web", "$Latest"), VPCZoneIdentifier: &subnets[1]})
		assert.Equal(t, &awsworld.Settings{Launch: state.Launch{Template: "web", Version: "$Latest", InstanceTypes: []string{"m5.large"}}, Subnets: subnets[1:]}, f.web())
		f.do(mend)
		assert.Equal(t, &awsworld.Settings{Launch: *mend.Launch, Subnets: subnets}, f.web())
	}
}

func TestADeletedTemplateCanBeMadeAgainAndIsToldApart(t *testing.T) {
	f := newFixture(t)
	f.addWeb(1)
	f.do(awsop.DeleteTemplate{Name: "web", Owner: owner})
	assert.Contains(t, f.read(owning("web")).Groups[0].RevisionProblem, "does not exist")
	f.do(addVersion("web", "aaa"))
	assert.False(t, f.web().Launch.Equal(plain("web", 1)))
	f.do(awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", 1))})
	assert.Equal(t, plain("web", 1), f.web().Launch)
	assert.NotEmpty(t, f.behind(owning("web"))[1])
}

func TestWhatIsNotOursIsNeverWritten(t *testing.T) {
	f := newFixture(t)
	f.add(awssim.GroupSpec{Name: "untagged"})
	f.add(awssim.GroupSpec{Name: "theirs", Tags: map[string]string{world.OwnerTag: "v1:theirs"}})
	for _, name := range []string{"untagged", "theirs"} {
		for _, o := range []op.Op{
			addVersion(name, "aaa"), awsop.DeleteTemplate{Name: name, Owner: owner}, createGroup(plain(name, 1), 0, subnets...),
			awsop.UpdateGroup{Name: name, Owner: owner, Subnets: subnets}, awsop.DeleteGroup{Name: name, Owner: owner}, awsop.DeleteGroup{Name: name},
			awsop.TagGroup{Name: name, Owner: owner, Tags: op.MapEdit{world.OwnerTag: new(owner)}},
			awsop.SetHook{Group: name, Owner: owner, Name: "drain", Hook: &drainHook}, awsop.SetHook{Group: name, Owner: owner, Name: "drain"},
			awsop.SetWarmPool{Group: name, Owner: owner, Pool: &spec.WarmPool{}}, awsop.SetWarmPool{Group: name, Owner: owner},
		} {
			assert.Contains(t, f.fails(op.Rejected, o), world.OwnerTag)
		}
	}
	for operation := range f.sim.Counts() {
		assert.Regexp(t, "^Describe", operation)
	}
}

func TestARepeatIsStaleWhileReadsLag(t *testing.T) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	for _, o := range []op.Op{
		addVersion("web", "aaa"), addVersion("web", "bbb"), createGroup(plain("web", 1), 0, subnets...),
		awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", 2))},
		awsop.TagGroup{Name: "web", Owner: owner, Tags: op.MapEdit{"team": nil}},
		awsop.SetHook{Group: "web", Owner: owner, Name: "drain", Hook: &drainHook}, awsop.SetHook{Group: "web", Owner: owner, Name: "drain"},
		awsop.SetWarmPool{Group: "web", Owner: owner, Pool: &spec.WarmPool{MaxPrepared: new(0), State: spec.WarmPoolStopped}}, awsop.SetWarmPool{Group: "web", Owner: owner},
		awsop.DeleteGroup{Name: "web", Owner: owner}, awsop.DeleteTemplate{Name: "web", Owner: owner},
	} {
		f.do(o)
		f.read(owning("web"))
		assert.Contains(t, f.fails(op.Outdated, o), "does not show it yet", o)
		f.wait(20 * time.Second)
		f.read(owning("web"))
		f.do(o)
		f.wait(5 * time.Minute)
		f.read(owning("web"))
	}
}

func TestARestartWhileReadsLagMakesNoSecondVersion(t *testing.T) {
	f := newFixture(t)
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	for _, fingerprint := range []string{"aaa", "bbb"} {
		f.do(addVersion("web", fingerprint))
		f.restart()
		f.wait(time.Second)
		f.do(addVersion("web", fingerprint))
		f.wait(time.Minute)
	}
	f.do(addVersion("web", "ccc"))
	f.wait(time.Minute)
	assert.Equal(t, map[string]int{"aaa": 1, "bbb": 2, "ccc": 3}, lowest(awsworld.Of(f.read(owning("web"))).Owned.Templates["web"]))
}

func TestAGroupTakesMoreTagsThanOneCall(t *testing.T) {
	f := newFixture(t)
	f.do(addVersion("web", "aaa"))
	create, swap := createGroup(plain("web", 1), 0, subnets...), op.MapEdit{}
	for n := range 48 {
		create.Tags[fmt.Sprint("a", n)] = ""
		swap[fmt.Sprint("a", n)], swap[fmt.Sprint("b", n)] = nil, new("x")
	}
	f.do(create)
	assert.Equal(t, create.Tags, f.read(owning("web")).Groups[0].Tags)
	f.do(awsop.TagGroup{Name: "web", Owner: owner, Tags: swap})
	assert.Equal(t, swap.Apply(create.Tags), f.read(owning("web")).Groups[0].Tags)
}

func TestAWarmPoolFallsBehind(t *testing.T) {
	f := newFixture(t)
	f.addWeb(0)
	f.do(awsop.SetWarmPool{Group: "web", Owner: owner, Pool: &spec.WarmPool{MaxPrepared: new(2), State: spec.WarmPoolStopped}})
	f.wait(5 * time.Minute)
	assert.False(t, f.web().WarmBehind)
	assert.Empty(t, f.cloud.Facts().Groups[0].Members)
	f.do(addVersion("web", "bbb"))
	f.do(awsop.UpdateGroup{Name: "web", Owner: owner, Launch: new(plain("web", 2))})
	assert.True(t, f.web().WarmBehind)
}

// lowest returns the first version of each fingerprint.
func lowest(t *awsworld.Template) map[string]int {
	numbers := map[string]int{}
	for _, v := range slices.Backward(t.Versions) {
		numbers[v.Fingerprint] = v.Number
	}
	return numbers
}
