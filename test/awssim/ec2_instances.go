package awssim

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const maxFilterValues = 200

var stateCodes = map[State]int32{Pending: 0, Running: 16, ShuttingDown: 32, Terminated: 48, Stopped: 80}

var instanceFields = map[string]func(*instance) string{
	"instance-id":         instanceID,
	"instance-state-name": func(i *instance) string { return string(i.State) },
	"instance-type":       func(i *instance) string { return i.Type },
	"image-id":            func(i *instance) string { return i.Image },
	"availability-zone":   func(i *instance) string { return i.Zone },
	"private-dns-name":    func(i *instance) string { return i.PrivateDNSName },
	"private-ip-address":  func(i *instance) string { return i.PrivateIP },
	"vpc-id":              func(*instance) string { return VPC },
}

// filtered keeps the items that pass every filter, by one of fields or by tag.
func filtered[T any](items []T, filters []ec2types.Filter, fields map[string]func(T) string, tags func(T) map[string]string) ([]T, error) {
	values := 0
	for _, filter := range filters {
		values += len(filter.Values)
		if values > maxFilterValues {
			return nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
		}
		if slices.ContainsFunc(filter.Values, func(value string) bool { return strings.ContainsAny(value, "*?") }) {
			return nil, notSimulated("wildcards in filters")
		}
		name := aws.ToString(filter.Name)
		key, byTag := strings.CutPrefix(name, "tag:")
		if !byTag && name != "tag-key" && fields[name] == nil {
			return nil, refuse("InvalidParameterValue", "The filter '%s' is invalid", name)
		}
		items = where(items, func(item T) bool {
			if field := fields[name]; field != nil {
				return selected(filter.Values, field(item))
			}
			if value, ok := tags(item)[key]; byTag {
				return ok && selected(filter.Values, value)
			}
			return slices.ContainsFunc(filter.Values, func(key string) bool { _, ok := tags(item)[key]; return ok })
		})
	}
	return items, nil
}

// instancesByID fails as a whole if any ID is unknown.
func (st *state) instancesByID(ids []string) ([]*instance, error) {
	for _, id := range ids {
		if !strings.HasPrefix(id, "i-") {
			return nil, refuse("InvalidInstanceID.Malformed", "Invalid id: %q", id)
		}
		if st.instance(id) == nil {
			return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
	}
	return where(st.instances, func(i *instance) bool { return selected(ids, i.ID) }), nil
}

func (e EC2) DescribeInstances(ctx context.Context, in *ec2.DescribeInstancesInput, _ ...func(*ec2.Options)) (*ec2.DescribeInstancesOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *ec2.DescribeInstancesOutput) error {
		if len(in.InstanceIds) > 0 && in.MaxResults != nil {
			return refuse("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
		}
		found, err := st.instancesByID(in.InstanceIds)
		if err != nil {
			return err
		}
		found, err = filtered(found, in.Filters, instanceFields, func(i *instance) map[string]string { return i.tags })
		if err != nil {
			return err
		}
		if len(in.InstanceIds) == 0 {
			found, out.NextToken, err = page(e.front, found, instanceID, in.NextToken, in.MaxResults, pageLimits{5, 1000, 1000})
		}
		for _, i := range found {
			out.Reservations = append(out.Reservations, ec2types.Reservation{
				ReservationId: new("r" + i.ID[1:]), OwnerId: new(Account), Instances: []ec2types.Instance{i.describe()},
			})
		}
		return err
	})
}

func (i *instance) describe() ec2types.Instance {
	out := ec2types.Instance{
		InstanceId: new(i.ID), ImageId: new(i.Image), InstanceType: ec2types.InstanceType(i.Type), LaunchTime: timestamp(i.LaunchedAt),
		Placement: &ec2types.Placement{AvailabilityZone: new(i.Zone)}, State: i.describeState(),
		Architecture: ec2types.ArchitectureValuesX8664, Tags: ec2Tags(i.tags), PrivateDnsName: new(""),
	}
	if i.Spot {
		out.InstanceLifecycle = ec2types.InstanceLifecycleTypeSpot
	}
	if i.profile != "" {
		out.IamInstanceProfile = &ec2types.IamInstanceProfile{Arn: new(i.profile)}
	}
	// A terminated instance has given up its place in the network.
	if i.State != Terminated {
		out.PrivateDnsName, out.PrivateIpAddress = new(i.PrivateDNSName), new(i.PrivateIP)
		out.VpcId, out.SubnetId = new(VPC), new(Subnet(i.Zone))
		for _, id := range i.securityGroups() {
			out.SecurityGroups = append(out.SecurityGroups, ec2types.GroupIdentifier{GroupId: &id})
		}
	}
	return out
}

func (i *instance) describeState() *ec2types.InstanceState {
	return &ec2types.InstanceState{Name: ec2types.InstanceStateName(i.State), Code: new(stateCodes[i.State])}
}

func ec2Tags(tags map[string]string) []ec2types.Tag {
	var out []ec2types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		out = append(out, ec2types.Tag{Key: &key, Value: new(tags[key])})
	}
	return out
}

func (e EC2) TerminateInstances(ctx context.Context, in *ec2.TerminateInstancesInput, _ ...func(*ec2.Options)) (*ec2.TerminateInstancesOutput, error) {
	return write(ctx, e.front, in, func(out *ec2.TerminateInstancesOutput) error {
		if err := simulatesOnly(in, "InstanceIds"); err != nil {
			return err
		}
		if len(in.InstanceIds) == 0 {
			return refuse("InvalidParameterCombination", "No instances specified")
		}
		found, err := e.sim.instancesByID(in.InstanceIds)
		for _, i := range found {
			change := ec2types.InstanceStateChange{InstanceId: new(i.ID), PreviousState: i.describeState()}
			if i.alive() {
				e.sim.noteEnd(i, EndTerminateInEC2)
				e.sim.shutDown(i)
			}
			change.CurrentState = i.describeState()
			out.TerminatingInstances = append(out.TerminatingInstances, change)
		}
		return err
	})
}
