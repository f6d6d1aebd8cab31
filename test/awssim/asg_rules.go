package awssim

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// writeGroup is a write to one group, which then reviews itself.
func writeGroup[In, Out any](ctx context.Context, a AutoScaling, in *In, name *string, apply func(*group, *Out) error) (*Out, error) {
	return write(ctx, a.front, in, func(out *Out) error {
		g, err := a.sim.writableGroup(name)
		if err != nil {
			return err
		}
		if err := apply(g, out); err != nil {
			return err
		}
		a.sim.reviewSoon(g)
		return nil
	})
}

func (st *state) writableGroup(name *string) (*group, error) {
	g := st.group(aws.ToString(name))
	if g == nil {
		return nil, groupNotFound(name)
	}
	if g.deleting {
		return nil, invalid("AutoScalingGroup %s is pending delete.", g.name)
	}
	return g, nil
}

func groupNotFound(name *string) error {
	return invalid("AutoScalingGroup name not found - AutoScalingGroup %s not found", aws.ToString(name))
}

func checkSize(least, most, desired int) error {
	switch {
	case least < 0:
		return invalid("Min bound, %d, must be greater than or equal to 0", least)
	case most < least:
		return invalid("Max bound, %d, must be greater than or equal to min bound, %d", most, least)
	case desired < least || desired > most:
		return invalid("Desired capacity:%d must be between the specified min size:%d and max size:%d", desired, least, most)
	}
	return nil
}

func (s *Sim) checkZones(zones []string) error {
	for _, zone := range zones {
		if !slices.Contains(s.Zones(), zone) {
			return invalid("Invalid availability zone: [%s]", zone)
		}
	}
	return nil
}

func subnetsOf(zones []string) []string {
	var subnets []string
	for _, zone := range zones {
		subnets = append(subnets, Subnet(zone))
	}
	return subnets
}

// zonesFor returns the zones of a comma-separated list of subnets or, without one, the zones given.
func (s *Sim) zonesFor(subnets *string, zones []string) ([]string, error) {
	if aws.ToString(subnets) == "" {
		return slices.Clone(zones), s.checkZones(zones)
	}
	var found []string
	for subnet := range strings.SplitSeq(*subnets, ",") {
		zone, ok := find(s.Zones(), func(zone string) bool { return Subnet(zone) == strings.TrimSpace(subnet) })
		if !ok {
			return nil, invalid("The subnet ID '%s' does not exist", subnet)
		}
		found = append(found, zone)
	}
	return found, nil
}

func (st *state) checkTargetGroups(arns []string) error {
	for _, arn := range arns {
		tg := st.targetGroup(arn)
		if tg == nil {
			return invalid("Provided Target Groups may not be valid. Please ensure they exist and try again.")
		}
		if tg.targetType != elbtypes.TargetTypeEnumInstance {
			return invalid("Provided Target Groups '%s' have invalid target type. Please ensure all provided Target Groups have target type of instance.", arn)
		}
	}
	return nil
}

// setLaunchSource checks and stores whichever of a template and a policy is given.
func (st *state) setLaunchSource(g *group, spec *asgtypes.LaunchTemplateSpecification, mixed *asgtypes.MixedInstancesPolicy) error {
	switch {
	case spec != nil && mixed == nil:
		g.template, g.mixed = deepCopy(spec), nil
		return st.completeSpec(g.template)
	case spec == nil && mixed != nil:
		mixed = deepCopy(mixed)
		before := cmp.Or(g.mixed, &asgtypes.MixedInstancesPolicy{})
		var err error
		mixed.InstancesDistribution, err = mergeDistribution(before.InstancesDistribution, mixed.InstancesDistribution)
		if err != nil {
			return err
		}
		g.template, g.mixed = nil, mixed
		if mixed.LaunchTemplate == nil && before.LaunchTemplate != nil {
			mixed.LaunchTemplate = before.LaunchTemplate
			return nil
		}
		return st.completePolicy(mixed.LaunchTemplate)
	case spec == nil && (g.template != nil || g.mixed != nil):
		return nil
	}
	return invalid("Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.")
}

func (st *state) completePolicy(policy *asgtypes.LaunchTemplate) error {
	if policy == nil || policy.LaunchTemplateSpecification == nil {
		return invalid("A mixed instances policy must have a launch template specification.")
	}
	weighted := slices.ContainsFunc(policy.Overrides, func(o asgtypes.LaunchTemplateOverrides) bool { return o.WeightedCapacity != nil })
	for _, override := range policy.Overrides {
		if override.InstanceRequirements != nil {
			return notSimulated("InstanceRequirements")
		}
		if weight, _ := strconv.Atoi(aws.ToString(override.WeightedCapacity)); weighted && (weight < 1 || weight > 999) {
			return invalid("If one instance type has a WeightedCapacity, all must have one, from 1 to 999.")
		}
		if override.LaunchTemplateSpecification != nil {
			if err := st.completeSpec(override.LaunchTemplateSpecification); err != nil {
				return err
			}
		}
	}
	if choice, err := st.resolveSpec(policy.LaunchTemplateSpecification); err == nil && choice.asksForSpot() {
		return invalid("Incompatible launch template: You cannot use a launch template that is set to request Spot Instances (InstanceMarketOptions) " +
			"when you configure an Auto Scaling group with a mixed instances policy.")
	}
	return st.completeSpec(policy.LaunchTemplateSpecification)
}

// completeSpec fills in what AWS adds to a reference to a template. An alias stays an alias.
func (st *state) completeSpec(spec *asgtypes.LaunchTemplateSpecification) error {
	if (spec.LaunchTemplateId == nil) == (spec.LaunchTemplateName == nil) {
		return invalid("Valid requests must contain either launchTemplateId or LaunchTemplateName")
	}
	choice, err := st.resolveSpec(spec)
	if err != nil {
		return invalid("You must use a valid fully-formed launch template. %v", err)
	}
	spec.LaunchTemplateId, spec.LaunchTemplateName = new(choice.template.id), new(choice.template.name)
	spec.Version = cmp.Or(spec.Version, new("$Default"))
	return nil
}
