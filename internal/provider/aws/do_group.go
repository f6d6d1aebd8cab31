package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const maxTagsPerCall = 25

// findOwned returns a group of ours as it is now, or nil if there is none of that name.
func (c *Cloud) findOwned(ctx context.Context, name, owner string) (*group, error) {
	groups := map[string]*group{}
	if err := c.describeGroups(ctx, []string{name}, nil, groups); err != nil {
		return nil, beforeWrite(err)
	}
	g := groups[name]
	if g == nil {
		return nil, nil
	}
	if err := checkOwner("group "+name, g.Tags[world.OwnerTag], owner); err != nil {
		return nil, err
	}
	return g, nil
}

// needOwned is findOwned for an op that changes the group.
func (c *Cloud) needOwned(ctx context.Context, name, owner string) (*group, error) {
	g, err := c.findOwned(ctx, name, owner)
	if err == nil && (g == nil || g.deleting()) {
		return nil, op.Stale("group %s does not exist, or is being deleted", name)
	}
	return g, err
}

func (c *Cloud) createGroup(ctx context.Context, o awsop.CreateGroup) error {
	if err := checkBounds(o.Name, o.Size); err != nil {
		return err
	}
	owner := o.Tags[world.OwnerTag]
	switch g, err := c.findOwned(ctx, o.Name, owner); {
	case g != nil && g.deleting():
		return op.Stale("an earlier group %s is still being deleted", o.Name)
	case g != nil || err != nil:
		return err
	}
	plain, mixed, err := c.launchSettings(ctx, o.Launch, owner)
	if err != nil {
		return err
	}
	// The owner goes first, so that the group is ours even if the tags of a second call are lost.
	others := maps.Clone(o.Tags)
	delete(others, world.OwnerTag)
	tags := append(groupTags(o.Name, map[string]string{world.OwnerTag: owner}), groupTags(o.Name, others)...)
	first := min(len(tags), maxTagsPerCall)
	in := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &o.Name, LaunchTemplate: plain, MixedInstancesPolicy: mixed, Tags: tags[:first],
		MinSize: new(int32(o.Size.Min)), MaxSize: new(int32(o.Size.Max)), DesiredCapacity: new(int32(o.Size.Desired)),
		VPCZoneIdentifier: new(strings.Join(o.Subnets, ",")),
	}
	for _, hook := range o.Hooks {
		in.LifecycleHookSpecificationList = append(in.LifecycleHookSpecificationList, hookSpecification(hook))
	}
	if _, err := c.clients.AutoScaling.CreateAutoScalingGroup(ctx, in, onceInAutoScaling); err != nil {
		return afterWrite("autoscaling:CreateAutoScalingGroup", err)
	}
	return c.putTags(ctx, tags[first:])
}

// launchSettings returns a plain template where that says it all, since only that allows a warm pool,
// and otherwise a mixed-instances policy.
func (c *Cloud) launchSettings(ctx context.Context, l state.Launch, owner string) (*asgtypes.LaunchTemplateSpecification, *asgtypes.MixedInstancesPolicy, error) {
	t, err := c.rereadTemplate(ctx, l.Template, owner)
	if err != nil {
		return nil, nil, err
	}
	if t == nil || !t.isListed(t.number(l.Version)) {
		return nil, nil, op.Stale("launch template %s shows no version %s", l.Template, l.Version)
	}
	ref := &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: &t.id, Version: optional(l.Version)}
	if l.Equal(state.Launch{Template: l.Template, Version: l.Version, InstanceTypes: []string{t.versions[t.number(l.Version)].instanceType}}) {
		return ref, nil, nil
	}
	mixed := &asgtypes.MixedInstancesPolicy{
		LaunchTemplate: &asgtypes.LaunchTemplate{LaunchTemplateSpecification: ref},
		InstancesDistribution: &asgtypes.InstancesDistribution{
			OnDemandAllocationStrategy: new("prioritized"), SpotAllocationStrategy: new("price-capacity-optimized"),
			OnDemandBaseCapacity: new(int32(l.OnDemandBase)), OnDemandPercentageAboveBaseCapacity: new(int32(100 - l.SpotPercent)),
			SpotMaxPrice: optional(l.MaxPrice),
		},
	}
	for _, instanceType := range l.InstanceTypes {
		mixed.LaunchTemplate.Overrides = append(mixed.LaunchTemplate.Overrides, asgtypes.LaunchTemplateOverrides{InstanceType: &instanceType})
	}
	return nil, mixed, nil
}

func (c *Cloud) updateGroup(ctx context.Context, o awsop.UpdateGroup) error {
	if _, err := c.needOwned(ctx, o.Name, o.Owner); err != nil {
		return err
	}
	in := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &o.Name, VPCZoneIdentifier: optional(strings.Join(o.Subnets, ","))}
	if o.Launch != nil {
		var err error
		in.LaunchTemplate, in.MixedInstancesPolicy, err = c.launchSettings(ctx, *o.Launch, o.Owner)
		if err != nil {
			return err
		}
		if mixed := in.MixedInstancesPolicy; mixed != nil {
			mixed.InstancesDistribution.SpotMaxPrice = &o.Launch.MaxPrice // only an empty one removes the old price
		}
	}
	_, err := c.clients.AutoScaling.UpdateAutoScalingGroup(ctx, in, onceInAutoScaling)
	return afterWrite("autoscaling:UpdateAutoScalingGroup", err)
}

func (c *Cloud) tagGroup(ctx context.Context, o awsop.TagGroup) error {
	if o.Cluster != "" {
		return c.tagManaged(ctx, o)
	}
	g, err := c.needOwned(ctx, o.Name, o.Owner)
	if err != nil {
		return err
	}
	set, removed := splitEdit(o.Tags)
	present := map[string]string{}
	for _, key := range removed {
		if value, ok := g.Tags[key]; ok {
			present[key] = value
		}
	}
	// Removals come first, to make room under the limit on tags.
	for batch := range slices.Chunk(groupTags(o.Name, present), maxTagsPerCall) {
		if _, err := c.clients.AutoScaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: batch}, onceInAutoScaling); err != nil {
			return afterWrite("autoscaling:DeleteTags", err)
		}
	}
	return c.putTags(ctx, groupTags(o.Name, set))
}

func (c *Cloud) putTags(ctx context.Context, tags []asgtypes.Tag) error {
	for batch := range slices.Chunk(tags, maxTagsPerCall) {
		if _, err := c.clients.AutoScaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: batch}, onceInAutoScaling); err != nil {
			return afterWrite("autoscaling:CreateOrUpdateTags", err)
		}
	}
	return nil
}

func groupTags(group string, tags map[string]string) []asgtypes.Tag {
	var list []asgtypes.Tag
	for _, key := range sortedKeys(tags) {
		list = append(list, asgtypes.Tag{
			ResourceId: &group, ResourceType: new("auto-scaling-group"), Key: &key, Value: new(tags[key]), PropagateAtLaunch: new(true),
		})
	}
	return list
}

func (c *Cloud) deleteGroup(ctx context.Context, o awsop.DeleteGroup) error {
	g, err := c.findOwned(ctx, o.Name, o.Owner)
	if g == nil || g.deleting() {
		return err
	}
	if len(g.Members) > 0 {
		return op.Stale("group %s still has instances", o.Name)
	}
	_, err = c.clients.AutoScaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &o.Name}, onceInAutoScaling)
	return afterDeletion("autoscaling:DeleteAutoScalingGroup", err)
}

func (c *Cloud) protect(ctx context.Context, o op.Protect) error {
	g, err := c.reread(ctx, o.Group)
	if err != nil {
		return err
	}
	for _, id := range o.Instances {
		if g.members[id].Phase != world.InService {
			return op.Stale("instance %s is no longer in service in group %s", id, o.Group)
		}
	}
	_, err = c.clients.AutoScaling.SetInstanceProtection(ctx, &autoscaling.SetInstanceProtectionInput{
		AutoScalingGroupName: &o.Group, InstanceIds: o.Instances, ProtectedFromScaleIn: &o.Protected,
	}, onceInAutoScaling)
	return afterWrite("autoscaling:SetInstanceProtection", err)
}
