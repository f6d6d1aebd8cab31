package awssim

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// groupFields are the simulated fields that creating and updating a group have in common.
var groupFields = []string{
	"AutoScalingGroupName", "MinSize", "MaxSize", "DesiredCapacity", "AvailabilityZones", "VPCZoneIdentifier",
	"LaunchTemplate", "MixedInstancesPolicy", "NewInstancesProtectedFromScaleIn", "CapacityRebalance", "DefaultCooldown",
	"DefaultInstanceWarmup", "HealthCheckGracePeriod", "HealthCheckType", "TerminationPolicies", "AvailabilityZoneDistribution",
}

func (a AutoScaling) CreateAutoScalingGroup(ctx context.Context, in *autoscaling.CreateAutoScalingGroupInput, _ ...func(*autoscaling.Options)) (*autoscaling.CreateAutoScalingGroupOutput, error) {
	return write(ctx, a.front, in, func(*autoscaling.CreateAutoScalingGroupOutput) error {
		if err := simulatesOnly(in, slices.Concat(groupFields, []string{"Tags", "TargetGroupARNs", "LifecycleHookSpecificationList"})...); err != nil {
			return err
		}
		g := &group{name: aws.ToString(in.AutoScalingGroupName), targetGroups: slices.Clone(in.TargetGroupARNs)}
		if a.sim.group(g.name) != nil {
			return &asgtypes.AlreadyExistsFault{Message: new("AutoScalingGroup by this name already exists - A group with the name " + g.name + " already exists")}
		}
		if err := a.sim.configure(g, convert[autoscaling.UpdateAutoScalingGroupInput](in)); err != nil {
			return err
		}
		if err := a.sim.checkTargetGroups(g.targetGroups); err != nil {
			return err
		}
		var err error
		g.tags, err = withTags(nil, in.Tags)
		if err != nil {
			return err
		}
		for _, spec := range in.LifecycleHookSpecificationList {
			if err := g.putHook(convert[autoscaling.PutLifecycleHookInput](&spec)); err != nil {
				return err
			}
		}
		a.sim.addGroup(g)
		for _, h := range g.hooks {
			a.sim.sendTestNotification(g, h)
		}
		return nil
	})
}

func (a AutoScaling) UpdateAutoScalingGroup(ctx context.Context, in *autoscaling.UpdateAutoScalingGroupInput, _ ...func(*autoscaling.Options)) (*autoscaling.UpdateAutoScalingGroupOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.UpdateAutoScalingGroupOutput) error {
		if err := simulatesOnly(in, groupFields...); err != nil {
			return err
		}
		draft := *g
		if err := a.sim.configure(&draft, in); err != nil {
			return err
		}
		draft.repurchasing = g.repurchasing || draft.share() != g.share()
		*g = draft
		return nil
	})
}

// resize applies the sizes that are set. A new minimum or maximum drags an unset desired size along.
func (g *group) resize(in *autoscaling.UpdateAutoScalingGroupInput) error {
	if in.MinSize != nil {
		g.min = int(*in.MinSize)
	}
	if in.MaxSize != nil {
		g.max = int(*in.MaxSize)
	}
	g.desired = min(max(g.desired, g.min), g.max)
	if in.DesiredCapacity != nil {
		g.desired = int(*in.DesiredCapacity)
	}
	return checkSize(g.min, g.max, g.desired)
}

// configure applies the fields that are set.
func (s *Sim) configure(g *group, in *autoscaling.UpdateAutoScalingGroupInput) error {
	if err := g.resize(in); err != nil {
		return err
	}
	if d := in.AvailabilityZoneDistribution; d != nil && d.CapacityDistributionStrategy != asgtypes.CapacityDistributionStrategyBalancedBestEffort {
		return notSimulated("an AvailabilityZoneDistribution other than the default")
	}
	zones, err := s.zonesFor(in.VPCZoneIdentifier, in.AvailabilityZones)
	if err != nil {
		return err
	}
	if len(zones) > 0 {
		g.zones = zones
	} else if len(g.zones) == 0 {
		return invalid("At least one Availability Zone or VPC Subnet is required.")
	}
	if in.NewInstancesProtectedFromScaleIn != nil {
		g.protectNew = *in.NewInstancesProtectedFromScaleIn
	}
	changed, err := json.Marshal(convert[groupSettings](in))
	if err != nil {
		return err
	}
	g.settings = *deepCopy(&g.settings)
	if err := json.Unmarshal(changed, &g.settings); err != nil {
		return err
	}
	if err := s.setLaunchSource(g, in.LaunchTemplate, in.MixedInstancesPolicy); err != nil || g.warm == nil {
		return err
	}
	return s.checkPoolable(g)
}

func (a AutoScaling) DeleteAutoScalingGroup(ctx context.Context, in *autoscaling.DeleteAutoScalingGroupInput, _ ...func(*autoscaling.Options)) (*autoscaling.DeleteAutoScalingGroupOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.DeleteAutoScalingGroupOutput) error {
		switch {
		case aws.ToBool(in.ForceDelete):
		case g.warm != nil:
			return &asgtypes.ResourceInUseFault{Message: new("You cannot delete an AutoScalingGroup while it has a warm pool.")}
		case len(a.sim.counted(g)) > 0:
			return &asgtypes.ResourceInUseFault{
				Message: new("You cannot delete an AutoScalingGroup while there are instances or pending Spot instance request(s) still in the group."),
			}
		case len(a.sim.members(g)) > 0:
			return &asgtypes.ScalingActivityInProgressFault{
				Message: new("You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group."),
			}
		}
		a.sim.deleteGroup(g, EndGroupDeleted)
		return nil
	})
}

func (a AutoScaling) SetDesiredCapacity(ctx context.Context, in *autoscaling.SetDesiredCapacityInput, _ ...func(*autoscaling.Options)) (*autoscaling.SetDesiredCapacityOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.SetDesiredCapacityOutput) error {
		switch desired := int(aws.ToInt32(in.DesiredCapacity)); {
		case aws.ToBool(in.HonorCooldown):
			return notSimulated("HonorCooldown")
		case desired > g.max:
			return invalid("New SetDesiredCapacity value %d is above max value %d for the AutoScalingGroup.", desired, g.max)
		case desired < g.min:
			return invalid("New SetDesiredCapacity value %d is below min value %d for the AutoScalingGroup.", desired, g.min)
		default:
			g.desired = desired
			return nil
		}
	})
}

var allProcesses = []string{
	"Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance",
	"HealthCheck", "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions",
}

func (g *group) setSuspended(processes []string, suspended bool) error {
	for _, process := range processes {
		if !slices.Contains(allProcesses, process) {
			return invalid("Invalid process type: %s", process)
		}
	}
	g.suspended = where(allProcesses, func(process string) bool {
		if selected(processes, process) {
			return suspended
		}
		return g.isSuspended(process)
	})
	return nil
}

func (a AutoScaling) SuspendProcesses(ctx context.Context, in *autoscaling.SuspendProcessesInput, _ ...func(*autoscaling.Options)) (*autoscaling.SuspendProcessesOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.SuspendProcessesOutput) error {
		return g.setSuspended(in.ScalingProcesses, true)
	})
}

func (a AutoScaling) ResumeProcesses(ctx context.Context, in *autoscaling.ResumeProcessesInput, _ ...func(*autoscaling.Options)) (*autoscaling.ResumeProcessesOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.ResumeProcessesOutput) error {
		return g.setSuspended(in.ScalingProcesses, false)
	})
}

func (a AutoScaling) AttachLoadBalancerTargetGroups(ctx context.Context, in *autoscaling.AttachLoadBalancerTargetGroupsInput, _ ...func(*autoscaling.Options)) (*autoscaling.AttachLoadBalancerTargetGroupsOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.AttachLoadBalancerTargetGroupsOutput) error {
		if err := a.sim.checkTargetGroups(in.TargetGroupARNs); err != nil {
			return err
		}
		added := where(in.TargetGroupARNs, func(arn string) bool { return !slices.Contains(g.targetGroups, arn) })
		g.targetGroups = append(g.targetGroups, added...)
		for _, i := range a.sim.members(g) {
			if i.Lifecycle == LifecycleInService && i.up() {
				a.sim.joinTargetGroups(i, added)
			}
		}
		return nil
	})
}

func (a AutoScaling) DetachLoadBalancerTargetGroups(ctx context.Context, in *autoscaling.DetachLoadBalancerTargetGroupsInput, _ ...func(*autoscaling.Options)) (*autoscaling.DetachLoadBalancerTargetGroupsOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.DetachLoadBalancerTargetGroupsOutput) error {
		for _, arn := range in.TargetGroupARNs {
			if !slices.Contains(g.targetGroups, arn) {
				return invalid("Trying to remove Target Groups that are not part of the group: %s", arn)
			}
		}
		g.targetGroups = where(g.targetGroups, func(arn string) bool { return !slices.Contains(in.TargetGroupARNs, arn) })
		for _, i := range a.sim.members(g) {
			a.sim.leaveTargetGroups(i, in.TargetGroupARNs)
		}
		return nil
	})
}
