package aws_test

import (
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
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

const owner = "v1:ours"

var drainHook = spec.LifecycleHook{Name: "drain", Transition: spec.HookTerminate, HeartbeatTimeout: spec.Duration(time.Hour), DefaultResult: spec.HookContinue}

func addVersion(name, fingerprint string) awsop.AddTemplateVersion {
	return awsop.AddTemplateVersion{Name: name, Owner: owner, Fingerprint: fingerprint, Edition: awsworld.Edition{Tags: map[string]string{"team": "shop"}}, Template: spec.Template{
		Image: awssim.DefaultImage, InstanceTypes: []string{"m5.large"}, Bootstrap: spec.BootstrapCustom, UserData: "#!/bin/sh\n",
		Metadata: spec.InstanceMetadata{HTTPTokens: spec.HTTPTokensRequired, HopLimit: 2},
	}}
}

func plain(name string, version int) state.Launch {
	return state.Launch{Template: name, Version: strconv.Itoa(version), InstanceTypes: []string{"m5.large"}}
}

func createGroup(launch state.Launch, desired int, subnets ...string) awsop.CreateGroup {
	return awsop.CreateGroup{
		Name: launch.Template, Size: world.Size{Max: 9, Desired: desired}, Launch: launch, Subnets: subnets,
		Tags: map[string]string{world.OwnerTag: owner, "team": "shop"},
	}
}

func owning(name string) world.CloudQuery {
	return world.CloudQuery{Groups: []world.GroupRef{{Name: name}}, Details: awsworld.Query{Owned: awsworld.OwnedQuery{Groups: []string{name}, Templates: []string{name}}}}
}

// ours names a template and group that the adapter is to create.
func (a *account) ours() string { return a.group + "-ours" }

// restart lets the backend settle, and reads through an adapter that remembers nothing.
func (a *account) restart() world.Cloud {
	a.Helper()
	a.settle()
	a.cloud = aws.New(a.clients, region, a.now)
	return a.read(owning(a.ours()))
}

func (a *account) settingsNow() *awsworld.Settings {
	return awsworld.Of(a.restart()).Owned.Settings[a.ours()]
}

func checkTemplates(a *account) {
	name := a.ours()
	assert.Empty(a, awsworld.Of(a.restart()).Owned.Templates)
	first := addVersion(name, "aaa")
	first.Template.Volumes = []spec.Volume{{Device: "/dev/xvda", SizeGiB: 40, Type: spec.VolumeGP3, Encrypted: true}}
	for _, o := range []op.Op{first, addVersion(name, "bbb"), first} {
		a.do(o)
		a.restart()
	}
	template := awsworld.Of(a.restart()).Owned.Templates[name]
	assert.Equal(a, owner, template.Owner)
	assert.Equal(a, map[string]int{"aaa": 1, "bbb": 2}, lowest(template))

	out, err := ec2.NewFromConfig(a.settings).DescribeLaunchTemplateVersions(a.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &template.ID, Versions: []string{"1"}})
	require.NoError(a, err)
	data := out.LaunchTemplateVersions[0].LaunchTemplateData
	assert.Equal(a, "nodetide v1 aaa", *out.LaunchTemplateVersions[0].VersionDescription)
	assert.Equal(a, ec2types.LaunchTemplateHttpTokensStateRequired, data.MetadataOptions.HttpTokens)
	assert.EqualValues(a, 2, *data.MetadataOptions.HttpPutResponseHopLimit)
	assert.EqualValues(a, 40, *data.BlockDeviceMappings[0].Ebs.VolumeSize)
	assert.False(a, *data.BlockDeviceMappings[0].Ebs.DeleteOnTermination)
	for n, kind := range []ec2types.ResourceType{"instance", "volume"} {
		assert.Equal(a, ec2types.LaunchTemplateTagSpecification{ResourceType: kind, Tags: []ec2types.Tag{{Key: new("team"), Value: new("shop")}}}, data.TagSpecifications[n])
	}

	a.fails(op.Rejected, addVersion(a.group, "aaa"))
	a.fails(op.Rejected, awsop.DeleteTemplate{Name: name, Owner: "v1:theirs"})
	for range 2 {
		a.do(awsop.DeleteTemplate{Name: name, Owner: owner})
		assert.Empty(a, awsworld.Of(a.restart()).Owned.Templates)
	}
}

func checkOwnedGroup(a *account) {
	name := a.ours()
	a.do(addVersion(name, "aaa"))
	create := createGroup(plain(name, 1), 1, a.subnets...)
	for range 2 {
		a.do(create)
		assert.Equal(a, &awsworld.Settings{Launch: create.Launch, Subnets: a.subnets}, a.settingsNow())
	}
	facts := a.restart()
	g := facts.Groups[0]
	assert.Equal(a, create.Tags, g.Tags)
	assert.Equal(a, name+" version 1", g.Revision)
	assert.Empty(a, facts.Instances[g.Members[0]].Behind)

	a.do(addVersion(name, "bbb"))
	a.do(awsop.UpdateGroup{Name: name, Owner: owner, Launch: new(plain(name, 2))})
	a.do(awsop.TagGroup{Name: name, Owner: owner, Tags: op.MapEdit{"team": nil, "absent": nil, "tier": new("web")}})
	facts = a.restart()
	assert.Equal(a, plain(name, 2), awsworld.Of(facts).Owned.Settings[name].Launch)
	assert.Equal(a, name+" version 2", facts.Groups[0].Revision)
	assert.Equal(a, map[string]string{world.OwnerTag: owner, "tier": "web"}, facts.Groups[0].Tags)

	a.fails(op.Outdated, awsop.DeleteGroup{Name: name, Owner: owner})
	a.do(op.Resize{Group: name, From: create.Size, To: world.Size{Max: 9}})
	for range 2 {
		a.restart()
		a.do(awsop.DeleteGroup{Name: name, Owner: owner})
		assert.Nil(a, a.settingsNow())
	}
}

func checkMixedGroup(a *account) {
	launch := state.Launch{Template: a.ours(), Version: "1", InstanceTypes: []string{"m5.large", "c5.large"}, SpotPercent: 70, OnDemandBase: 1, MaxPrice: "0.12"}
	a.do(addVersion(a.ours(), "aaa"))
	a.do(createGroup(launch, 0, a.subnets...))
	assert.Equal(a, launch, a.settingsNow().Launch)
}

func checkHooksAndWarmPools(a *account) {
	name := a.ours()
	a.do(addVersion(name, "aaa"))
	a.do(createGroup(plain(name, 1), 0, a.subnets...))
	longer := drainHook
	longer.HeartbeatTimeout *= 2
	for _, hook := range []spec.LifecycleHook{drainHook, longer} {
		a.do(awsop.SetHook{Group: name, Owner: owner, Name: hook.Name, Hook: &hook})
		hooks := a.settingsNow().Hooks
		require.Len(a, hooks, 1)
		hooks[0].NotificationARN, hooks[0].RoleARN = "", "" // moto makes these up
		assert.Equal(a, hook, hooks[0])
	}
	for _, pool := range []*spec.WarmPool{{MinSize: 1, MaxPrepared: new(2), State: spec.WarmPoolRunning}, {State: spec.WarmPoolStopped}} {
		a.do(awsop.SetWarmPool{Group: name, Owner: owner, Pool: pool})
		assert.Equal(a, pool, a.settingsNow().WarmPool)
	}
	for range 2 {
		a.do(awsop.SetHook{Group: name, Owner: owner, Name: drainHook.Name})
		a.do(awsop.SetWarmPool{Group: name, Owner: owner})
		assert.Equal(a, &awsworld.Settings{Launch: plain(name, 1), Subnets: a.subnets}, a.settingsNow())
	}
}

func checkParameters(a *account) {
	query, want := awsworld.OwnedQuery{Parameters: []string{"/absent"}}, map[string]string{}
	for n := range 11 {
		path, image := fmt.Sprintf("/images/%02d", n), fmt.Sprint("ami-", n)
		_, err := ssm.NewFromConfig(a.settings).PutParameter(a.Context(), &ssm.PutParameterInput{Name: &path, Value: &image, Type: "String"})
		require.NoError(a, err)
		query.Parameters, want[path] = append(query.Parameters, path), image
	}
	assert.Equal(a, want, awsworld.Of(a.read(world.CloudQuery{Details: awsworld.Query{Owned: query}})).Owned.Parameters)
}

const spotWarning = `{"source":"aws.ec2","detail-type":"EC2 Spot Instance Interruption Warning","detail":{"instance-id":"i-0a"}}`

func (f *fixture) send(url, body string) (id string) {
	out, err := sqs.NewFromConfig(f.settings).SendMessage(f.Context(), &sqs.SendMessageInput{QueueUrl: &url, MessageBody: &body})
	require.NoError(f, err)
	return *out.MessageId
}

func checkQueue(a *account) {
	require.Error(a, a.cloud.Listen(a.Context(), a.group))
	assert.Contains(a, a.cloud.Facts().QueueProblem, "sqs:GetQueueUrl")
	url := a.addQueue(a.group)
	for _, queue := range []string{a.group, url} {
		id := a.send(url, spotWarning)
		require.NoError(a, a.cloud.Listen(a.Context(), queue))
		facts := a.cloud.Facts()
		assert.Empty(a, facts.QueueProblem)
		require.Len(a, facts.Notices, 1)
		assert.Equal(a, world.Notice{ID: id, Kind: world.SpotInterruption, Instances: []string{"i-0a"}, ReceivedAt: facts.Notices[0].ReceivedAt}, facts.Notices[0])
		for range 2 {
			a.do(op.Acknowledge{Notice: id})
			assert.Empty(a, a.cloud.Facts().Notices)
		}
	}
}
