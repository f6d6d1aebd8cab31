package awssim

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// LaunchInstances launches at once in one zone. As in AWS, a launch that fails is listed in a successful reply.
func (a AutoScaling) LaunchInstances(ctx context.Context, in *autoscaling.LaunchInstancesInput, _ ...func(*autoscaling.Options)) (*autoscaling.LaunchInstancesOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, out *autoscaling.LaunchInstancesOutput) error {
		if err := simulatesOnly(in, "AutoScalingGroupName", "ClientToken", "RequestedCapacity", "AvailabilityZones"); err != nil {
			return err
		}
		token, requested := aws.ToString(in.ClientToken), int(aws.ToInt32(in.RequestedCapacity))
		if at := slices.IndexFunc(g.launches, func(earlier autoscaling.LaunchInstancesOutput) bool { return *earlier.ClientToken == token }); at >= 0 {
			*out = g.launches[at]
			return nil
		}
		switch {
		case token == "" || len(token) > 64:
			return invalid("The client token must have 1 to 64 characters.")
		case len(in.AvailabilityZones) != 1 || !slices.Contains(g.zones, in.AvailabilityZones[0]):
			return invalid("Specify one of the Availability Zones of the Auto Scaling group.")
		case g.desired+requested > g.max:
			return invalid("The requested capacity would exceed the maximum size %d of the Auto Scaling group.", g.max)
		case g.mixesPurchaseOptions():
			return invalid("Mixed instances policies that combine On-Demand and Spot Instances are not supported.")
		}
		out.AutoScalingGroupName, out.ClientToken = &g.name, &token
		a.sim.launchNow(g, in.AvailabilityZones[0], requested, out)
		g.launches = append(slices.Clip(g.launches), *out)
		a.sim.reviewSoon(g)
		return nil
	})
}

func (s *Sim) launchNow(g *group, zone string, requested int, out *autoscaling.LaunchInstancesOutput) {
	for requested > 0 {
		i := s.launch(g, zone, "an instance was launched in response to a user request")
		if i == nil {
			out.Errors = append(out.Errors, asgtypes.LaunchInstancesError{
				AvailabilityZone: &zone, ErrorCode: new("InsufficientInstanceCapacity"), ErrorMessage: new(g.launchError),
			})
			return
		}
		requested, g.desired = requested-i.Weight, g.desired+i.Weight
		out.Instances = append(out.Instances, asgtypes.InstanceCollection{AvailabilityZone: &zone, InstanceIds: []string{i.ID}})
	}
}

func (g *group) mixesPurchaseOptions() bool {
	if g.mixed == nil || g.mixed.InstancesDistribution == nil || g.mixed.InstancesDistribution.OnDemandPercentageAboveBaseCapacity == nil {
		return false
	}
	distribution := g.mixed.InstancesDistribution
	onDemand := *distribution.OnDemandPercentageAboveBaseCapacity
	return onDemand < 100 && (onDemand > 0 || aws.ToInt32(distribution.OnDemandBaseCapacity) > 0)
}
