package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

const (
	launchTransition    = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminateTransition = "autoscaling:EC2_INSTANCE_TERMINATING"
)

func (c *Cloud) readSettings(ctx context.Context, names []string, groups map[string]*group, templates catalogue) (map[string]*awsworld.Settings, error) {
	all := map[string]*awsworld.Settings{}
	for _, name := range names {
		g := groups[name]
		if g == nil {
			continue
		}
		launch, err := templates.launchOf(g.described)
		if err != nil {
			return nil, err
		}
		s := &awsworld.Settings{Launch: launch, Subnets: subnetsOf(g.described), Deleting: g.deleting()}
		if pool := g.described.WarmPoolConfiguration; pool != nil {
			s.WarmPool, s.WarmPoolDeleting = warmPoolOf(pool), pool.Status == asgtypes.WarmPoolStatusPendingDelete
		}
		s.Hooks, err = c.describeHooks(ctx, name)
		if err == nil && s.WarmPool != nil {
			s.WarmBehind, err = c.readWarmBehind(ctx, g, templates)
		}
		// A group that is being deleted may go between two calls.
		if err != nil && (!s.Deleting || !isGone(err)) {
			return nil, err
		}
		all[name] = s
	}
	return all, nil
}

func subnetsOf(in asgtypes.AutoScalingGroup) []string {
	return sortedSet(strings.FieldsFunc(sdk.ToString(in.VPCZoneIdentifier), func(r rune) bool { return r == ',' || r == ' ' }))
}

func (c catalogue) launchOf(in asgtypes.AutoScalingGroup) (state.Launch, error) {
	ref, mixed := refOf(in.LaunchTemplate), in.MixedInstancesPolicy
	var launch state.Launch
	if mixed != nil && mixed.LaunchTemplate != nil {
		ref, launch = refOf(mixed.LaunchTemplate.LaunchTemplateSpecification), mixOf(mixed)
	}
	launch.Template, launch.Version = ref.name, ref.version
	switch t := c.byName[ref.name]; {
	case c.err != nil:
		return launch, c.err
	case t == nil:
	case t.versionsErr != nil:
		return launch, t.versionsErr
	case !ref.is(t):
		// The group holds on to a deleted template, which must not pass for the new one of that name.
		launch.Template = ref.id
	case len(launch.InstanceTypes) == 0:
		if v := t.versions[t.number(ref.version)]; v.instanceType != "" {
			launch.InstanceTypes = []string{v.instanceType}
		}
	}
	return launch, nil
}

func mixOf(in *asgtypes.MixedInstancesPolicy) state.Launch {
	shares := cmp.Or(in.InstancesDistribution, &asgtypes.InstancesDistribution{})
	launch := state.Launch{OnDemandBase: int(sdk.ToInt32(shares.OnDemandBaseCapacity)), MaxPrice: sdk.ToString(shares.SpotMaxPrice)}
	if onDemand := shares.OnDemandPercentageAboveBaseCapacity; onDemand != nil {
		launch.SpotPercent = 100 - int(*onDemand)
	}
	for _, override := range in.LaunchTemplate.Overrides {
		launch.InstanceTypes = append(launch.InstanceTypes, sdk.ToString(override.InstanceType))
	}
	return launch
}

func (c *Cloud) describeHooks(ctx context.Context, group string) ([]spec.LifecycleHook, error) {
	out, err := c.clients.AutoScaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, explain("autoscaling:DescribeLifecycleHooks", err)
	}
	var hooks []spec.LifecycleHook
	for _, in := range out.LifecycleHooks {
		hook := spec.LifecycleHook{
			Name: sdk.ToString(in.LifecycleHookName), Transition: spec.HookLaunch,
			HeartbeatTimeout: spec.Duration(time.Duration(sdk.ToInt32(in.HeartbeatTimeout)) * time.Second),
			DefaultResult:    spec.HookResult(strings.ToLower(sdk.ToString(in.DefaultResult))),
			NotificationARN:  sdk.ToString(in.NotificationTargetARN), RoleARN: sdk.ToString(in.RoleARN), Metadata: sdk.ToString(in.NotificationMetadata),
		}
		if sdk.ToString(in.LifecycleTransition) == terminateTransition {
			hook.Transition = spec.HookTerminate
		}
		hooks = append(hooks, hook)
	}
	slices.SortFunc(hooks, func(a, b spec.LifecycleHook) int { return cmp.Compare(a.Name, b.Name) })
	return hooks, nil
}

func warmPoolOf(in *asgtypes.WarmPoolConfiguration) *spec.WarmPool {
	pool := &spec.WarmPool{MinSize: int(sdk.ToInt32(in.MinSize)), State: spec.WarmPoolState(strings.ToLower(string(in.PoolState)))}
	if most := in.MaxGroupPreparedCapacity; most != nil && *most >= 0 {
		pool.MaxPrepared = new(int(*most))
	}
	return pool
}
