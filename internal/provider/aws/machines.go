package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	maxFilterValues = 200
	groupNameTag    = "aws:autoscaling:groupName"
)

// machine is an instance as EC2 describes it.
type machine struct {
	world.Instance
	vpc, profile string
	firewalls    []string
	// taggedGroup is where to look for it. The tag outlives membership.
	taggedGroup string
}

// readMachines adds the instances that EC2 lists. It asks by filter, since one unknown ID fails
// a request by ID.
func (c *Cloud) readMachines(ctx context.Context, ids []string, into map[string]machine) error {
	for batch := range slices.Chunk(ids, maxFilterValues) {
		err := c.eachInstance(ctx, []ec2types.Filter{filter("instance-id", batch...)}, func(instance ec2types.Instance) {
			into[sdk.ToString(instance.InstanceId)] = machineOf(instance)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func filter(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}

func (c *Cloud) eachInstance(ctx context.Context, filters []ec2types.Filter, visit func(ec2types.Instance)) error {
	return eachPage("ec2:DescribeInstances", func(token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(1000)), NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, reservation := range out.Reservations {
			for _, instance := range reservation.Instances {
				visit(instance)
			}
		}
		return out.NextToken, nil
	})
}

func machineOf(in ec2types.Instance) machine {
	m := machine{vpc: sdk.ToString(in.VpcId), Instance: world.Instance{
		Phase: machinePhase(in.State), Type: string(in.InstanceType), LaunchedAt: sdk.ToTime(in.LaunchTime),
		PrivateName: sdk.ToString(in.PrivateDnsName), PrivateIP: sdk.ToString(in.PrivateIpAddress),
		Spot: in.InstanceLifecycle == ec2types.InstanceLifecycleTypeSpot, Image: sdk.ToString(in.ImageId),
	}}
	if in.Placement != nil {
		m.Zone = sdk.ToString(in.Placement.AvailabilityZone)
	}
	if in.IamInstanceProfile != nil {
		m.profile = sdk.ToString(in.IamInstanceProfile.Arn)
	}
	for _, group := range in.SecurityGroups {
		m.firewalls = append(m.firewalls, sdk.ToString(group.GroupId))
	}
	slices.Sort(m.firewalls)
	for _, tag := range in.Tags {
		if sdk.ToString(tag.Key) == groupNameTag {
			m.taggedGroup = sdk.ToString(tag.Value)
		}
	}
	return m
}

func machinePhase(state *ec2types.InstanceState) world.Phase {
	if state == nil {
		return world.SetAside
	}
	switch state.Name {
	case ec2types.InstanceStateNamePending:
		return world.Starting
	case ec2types.InstanceStateNameRunning:
		return world.InService
	case ec2types.InstanceStateNameShuttingDown:
		return world.Terminating
	case ec2types.InstanceStateNameTerminated:
		return world.Terminated
	}
	return world.SetAside
}
