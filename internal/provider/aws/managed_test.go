package aws_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/awssim"
)

const (
	nodeRole    = "arn:aws:iam::123456789012:role/nodes"
	nodeProfile = "arn:aws:iam::123456789012:instance-profile/team/nodes"
)

var (
	api      = awsop.ManagedRef{Cluster: "prod", Name: "api", Owner: owner}
	apiQuery = world.CloudQuery{
		Groups:  []world.GroupRef{{ManagedBy: "prod", Name: "api"}},
		Details: awsworld.Query{Owned: awsworld.OwnedQuery{Cluster: "prod", Templates: []string{"api"}, Managed: []string{"api"}}},
	}
	gpuTaint = spec.Taint{Key: "gpu", Value: "a10", Effect: spec.TaintNoSchedule}
)

func joiningVersion(name, fingerprint string, family spec.Bootstrap) awsop.AddTemplateVersion {
	o := addVersion(name, fingerprint)
	o.Cluster, o.Template.Bootstrap, o.Template.UserData, o.Template.InstanceProfile = "prod", family, "", nodeProfile
	o.Template.Labels, o.Template.Taints = map[string]string{"example.com/tier": "web", "on": "true"}, []spec.Taint{gpuTaint, {Key: "spare", Effect: spec.TaintNoExecute}}
	o.Template.Kubelet.MaxPods = 58
	return o
}

func (f *fixture) addManagedVersion(fingerprint, image string) {
	o := joiningVersion("api", fingerprint, spec.BootstrapAL2023)
	o.Managed, o.Template.Image = true, image
	f.do(o)
}

func createAPI(desired int) awsop.CreateManaged {
	return awsop.CreateManaged{
		ManagedRef: api, Size: world.Size{Max: 5, Desired: desired}, Image: awsworld.ManagedImage{Template: "api", TemplateVersion: 1},
		Fixed:  awsworld.ManagedFixed{InstanceTypes: []string{"c5.large", "m5.large"}, Subnets: subnets, NodeRole: nodeRole, Spot: true},
		Labels: map[string]string{"tier": "api"}, Taints: []spec.Taint{gpuTaint}, Tags: map[string]string{world.OwnerTag: owner}, MaxUnavailable: 2,
	}
}

// withAPI returns an account in which the adapter has created the managed node group "api".
func withAPI(t *testing.T, desired int, image string) *fixture {
	f := newFixture(t)
	f.sim.AddCluster("prod")
	f.addManagedVersion("aaa", image)
	f.addManagedVersion("bbb", image)
	f.do(createAPI(desired))
	f.wait(time.Hour)
	f.read(apiQuery)
	return f
}

func (f *fixture) api() *awsworld.Managed { return awsworld.Of(f.read(apiQuery)).Owned.Managed["api"] }

func (f *fixture) assertBusy(status awsworld.ManagedStatus, rolled bool) {
	f.Helper()
	facts := f.cloud.Facts()
	assert.Equal(f, status, awsworld.Of(facts).Owned.Managed["api"].Status)
	for _, g := range facts.Groups {
		assert.Equal(f, rolled, g.RolledBy != "", g.RolledBy)
	}
}

func rollTo(version int, token string) awsop.RollManaged {
	return awsop.RollManaged{ManagedRef: api, Image: awsworld.ManagedImage{Template: "api", TemplateVersion: version}, Token: token}
}

func TestANodeOfEachBootstrapRegisters(t *testing.T) {
	for _, family := range []spec.Bootstrap{spec.BootstrapAL2023, spec.BootstrapBottlerocket, spec.BootstrapCustom} {
		t.Run(string(family), func(t *testing.T) {
			f := newFixture(t)
			f.sim.AddCluster("prod")
			f.sim.AddInstanceProfile("nodes", nodeRole)
			o := joiningVersion("web", "aaa", family)
			if family == spec.BootstrapCustom {
				o.Template.UserData = "#!/bin/sh\nkubelet --node-labels=example.com/tier=web,on=true --register-with-taints=gpu=a10:NoSchedule,spare:NoExecute\n"
			}
			f.do(o)
			f.do(createGroup(plain("web", 1), 1, subnets...))
			f.wait(5 * time.Minute)
			assert.NotEmpty(t, f.sim.Instances()[0].JoinProblem, "its role has no access yet")
			f.do(awsop.SetAccess{Cluster: "prod", Role: nodeRole, Owner: owner, Present: true})
			f.wait(5 * time.Minute)
			node := f.sim.Instances()[0]
			assert.Empty(t, node.JoinProblem)
			assert.True(t, node.Booted)
			assert.Subset(t, node.Labels, o.Template.Labels)
			assert.Equal(t, []awssim.Taint{{Key: "gpu", Value: "a10", Effect: "NoSchedule"}, {Key: "spare", Effect: "NoExecute"}}, node.Taints)
		})
	}
}

func TestOversizedUserDataIsRejectedBeforeAnyWrite(t *testing.T) {
	f, o := newFixture(t), addVersion("web", "aaa")
	o.Template.UserData = strings.Repeat("hunter2 ", 3000)
	assert.NotContains(t, f.fails(op.Rejected, o), "hunter2")
	assert.Empty(t, f.sim.Writes())
}

func TestAccessEntries(t *testing.T) {
	f := newFixture(t)
	f.sim.AddCluster("prod")
	f.sim.AddInstanceProfile("nodes", nodeRole)
	query := world.CloudQuery{Details: awsworld.Query{Owned: awsworld.OwnedQuery{Cluster: "prod", Profiles: []string{"absent", nodeProfile}}}}
	require.NoError(t, f.sim.SetAuthenticationMode("prod", "CONFIG_MAP"))
	assert.False(t, awsworld.Of(f.read(query)).Owned.AccessEntries)
	require.NoError(t, f.sim.SetAuthenticationMode("prod", "API_AND_CONFIG_MAP"))
	f.wait(time.Minute)
	owned := awsworld.Of(f.read(query)).Owned
	assert.True(t, owned.AccessEntries)
	assert.Equal(t, map[string]string{nodeProfile: nodeRole}, owned.Roles)

	for range 2 {
		f.do(awsop.SetAccess{Cluster: "prod", Role: nodeRole, Owner: owner, Present: true})
		assert.Equal(t, map[string]awsworld.Access{nodeRole: {Owner: owner, ForNodes: true}}, awsworld.Of(f.read(query)).Owned.Access)
	}
	f.fails(op.Rejected, awsop.SetAccess{Cluster: "prod", Role: nodeRole, Owner: "v1:theirs"})
	for range 2 {
		f.do(awsop.SetAccess{Cluster: "prod", Role: nodeRole, Owner: owner})
		assert.Empty(t, awsworld.Of(f.read(query)).Owned.Access)
	}
	assert.Equal(t, 2, f.sim.Counts()["DescribeCluster"])
}

func TestAFailedOwnedReadSpoilsNothingElse(t *testing.T) {
	for _, action := range []string{
		"ec2:DescribeLaunchTemplates", "ec2:DescribeLaunchTemplateVersions", "autoscaling:DescribeLifecycleHooks", "autoscaling:DescribeWarmPool",
		"ssm:GetParameters", "iam:GetInstanceProfile", "eks:DescribeCluster", "eks:DescribeAccessEntry", "eks:ListUpdates", "eks:DescribeUpdate",
	} {
		f := withAPI(t, 1, "")
		f.addWeb(1)
		f.do(awsop.SetWarmPool{Group: "web", Owner: owner, Pool: &spec.WarmPool{State: spec.WarmPoolStopped}})
		f.do(rollTo(2, "first"))
		query := owning("web")
		query.Groups = append(query.Groups, apiQuery.Groups...)
		asked := awsworld.Asked(query).Owned
		asked.Cluster, asked.Managed = "prod", []string{"api"}
		asked.Parameters, asked.Profiles, asked.Roles = []string{"/image"}, []string{"nodes"}, []string{nodeRole}
		query.Details = awsworld.Query{Owned: asked}
		f.sim.Deny(action)
		require.ErrorContains(t, f.cloud.Refresh(t.Context(), query), "AWS denied "+action)
		facts := f.cloud.Facts()
		assert.Equal(t, awsworld.Owned{Read: awsworld.Of(facts).Owned.Read}, awsworld.Of(facts).Owned)
		assert.True(t, awsworld.Of(facts).Owned.Read.Unknown())
		assert.Len(t, facts.Groups, 2)
	}
}

func TestAManagedGroupReadsBackAsWritten(t *testing.T) {
	f, o := withAPI(t, 1, ""), createAPI(1)
	f.do(o)
	want := &awsworld.Managed{
		Status: awsworld.ManagedActive, Size: o.Size, Tags: o.Tags, ManagedFixed: o.Fixed, ManagedImage: o.Image, Labels: o.Labels, Taints: o.Taints, MaxUnavailable: 2,
	}
	want.AMIType, want.Version, want.ReleaseVersion = "AL2023_x86_64_STANDARD", "1.34", "1.34.0-20260101"
	assert.Equal(t, want, f.api())
	node := f.sim.Instances()[0]
	assert.Empty(t, node.JoinProblem)
	assert.NotContains(t, node.Labels, "example.com/tier", "the node group carries the labels, not the template")

	want.Size, want.Labels, want.MaxUnavailable = world.Size{Min: 1, Max: 6, Desired: 2}, map[string]string{"new": "yes"}, 1
	want.Taints, want.Tags = []spec.Taint{{Key: "gpu", Value: "h100", Effect: spec.TaintNoSchedule}}, map[string]string{world.OwnerTag: owner, "b": "2"}
	f.do(awsop.TagGroup{Cluster: "prod", Name: "api", Owner: owner, Tags: op.MapEdit{"a": new("1")}})
	f.do(awsop.TagGroup{Cluster: "prod", Name: "api", Owner: owner, Tags: op.MapEdit{"a": nil, "b": new("2")}})
	f.do(awsop.ConfigureManaged{
		ManagedRef: api, Size: &want.Size, Labels: op.MapEdit{"tier": nil, "new": new("yes")}, SetTaints: want.Taints, RemoveTaints: o.Taints, MaxUnavailable: 1,
	})
	f.api()
	f.assertBusy(awsworld.ManagedUpdating, false)
	f.wait(time.Hour)
	assert.Equal(t, want, f.api())
}

func TestAManagedGroupIsBusyAtOnceThoughReadsLag(t *testing.T) {
	f := newFixture(t)
	f.sim.AddCluster("prod")
	f.addManagedVersion("aaa", "")
	f.addManagedVersion("bbb", "")
	f.wait(time.Hour)
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	assert.Nil(t, f.api())
	for _, step := range []struct {
		op     op.Op
		status awsworld.ManagedStatus
		rolled bool
	}{
		{createAPI(0), awsworld.ManagedCreating, true},
		{awsop.ConfigureManaged{ManagedRef: api, MaxUnavailable: 1}, awsworld.ManagedUpdating, false},
		{rollTo(2, "first"), awsworld.ManagedUpdating, true},
		{awsop.DeleteManaged{ManagedRef: api}, awsworld.ManagedDeleting, true},
	} {
		f.do(step.op)
		for _, pause := range []time.Duration{0, 10 * time.Second, 10 * time.Second} {
			f.assertBusy(step.status, step.rolled)
			f.fails(op.Outdated, rollTo(1, "other"))
			f.wait(pause)
			f.api()
		}
		f.assertBusy(step.status, step.rolled)
		f.wait(time.Hour)
		if f.api() != nil {
			f.assertBusy(awsworld.ManagedActive, false)
		}
	}
	assert.Nil(t, f.api())
	f.do(awsop.DeleteManaged{ManagedRef: api})
}

func TestARollKeepsTheKubernetesVersionAndIsMadeOnce(t *testing.T) {
	for _, image := range []string{"", "ami-custom"} {
		f := withAPI(t, 2, image)
		require.NoError(t, f.sim.SetClusterVersion("prod", "1.35"))
		f.do(rollTo(2, "first"))
		running := *f.api().Update
		assert.True(t, running.Running)
		f.wait(time.Hour)
		f.restart()
		f.do(rollTo(2, "first"))
		m := f.api()
		assert.Equal(t, &awsworld.ManagedUpdate{ID: running.ID}, m.Update)
		assert.Equal(t, 2, m.TemplateVersion)
		assert.Equal(t, "1.34", m.Version)

		f.sim.ResetCalls()
		f.api()
		assert.NotContains(t, f.sim.Counts(), "DescribeUpdate")
		assert.Equal(t, 1, f.sim.Counts()["DescribeNodegroup"])
	}
}

func TestTheNewestRollTellsItsFailure(t *testing.T) {
	f := withAPI(t, 1, "")
	f.do(rollTo(2, "first"))
	f.wait(time.Hour)
	f.sim.SetDrainer(func(string) bool { return false })
	f.do(rollTo(1, "second"))
	for range 40 {
		f.wait(time.Minute)
	}
	f.do(awsop.ConfigureManaged{ManagedRef: api, MaxUnavailable: 1})
	f.wait(time.Hour)
	assert.Contains(t, f.api().Update.Failure, "PodEvictionFailure")
}

func TestAManagedGroupNeverLosesNodesUndrained(t *testing.T) {
	f := withAPI(t, 1, "")
	f.do(op.Resize{Group: f.cloud.Facts().Groups[0].Name, From: world.Size{Max: 5, Desired: 1}, To: world.Size{Max: 5, Desired: 3}})
	f.add(awssim.GroupSpec{Name: "theirs", Cluster: "prod", Max: 1})
	f.sim.ResetCalls()
	f.fails(op.Outdated, awsop.ConfigureManaged{ManagedRef: api, Size: &world.Size{Max: 6, Desired: 2}})
	f.fails(op.Outdated, awsop.DeleteManaged{ManagedRef: api})

	theirs := awsop.ManagedRef{Cluster: "prod", Name: "theirs", Owner: owner}
	for _, o := range []op.Op{
		awsop.CreateManaged{ManagedRef: theirs}, awsop.ConfigureManaged{ManagedRef: theirs, MaxUnavailable: 1}, awsop.RollManaged{ManagedRef: theirs},
		awsop.DeleteManaged{ManagedRef: theirs}, awsop.TagGroup{Cluster: "prod", Name: "theirs", Owner: owner, Tags: op.MapEdit{"a": nil}},
	} {
		f.fails(op.Rejected, o)
	}
	assert.Empty(t, f.sim.Writes())
}
