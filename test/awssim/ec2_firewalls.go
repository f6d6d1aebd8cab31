package awssim

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// DefaultFirewall is the VPC's default security group, which admits only its own members. An instance
// has it unless its template names others.
const DefaultFirewall = "sg-0000000000defa017"

type firewall struct {
	id, name string
	tags     map[string]string
	rules    []Rule
}

func defaultFirewall() *firewall {
	return &firewall{id: DefaultFirewall, name: "default", rules: []Rule{{Protocol: "-1", Source: DefaultFirewall}}}
}

func (st *state) firewall(id string) *firewall {
	return first(st.firewalls, func(f *firewall) bool { return f.id == id })
}

func (f *firewall) names(source string) bool {
	return slices.ContainsFunc(f.rules, func(r Rule) bool { return r.Source == source })
}

func writeFirewall[In, Out any](ctx context.Context, e EC2, in *In, id *string, apply func(*firewall) error) (*Out, error) {
	return write(ctx, e.front, in, func(*Out) error {
		if f := e.sim.firewall(aws.ToString(id)); f != nil {
			return apply(f)
		}
		return noFirewall(aws.ToString(id))
	})
}

func noFirewall(id string) error {
	return refuse("InvalidGroup.NotFound", "The security group '%s' does not exist", id)
}

func (e EC2) CreateSecurityGroup(ctx context.Context, in *ec2.CreateSecurityGroupInput, _ ...func(*ec2.Options)) (*ec2.CreateSecurityGroupOutput, error) {
	return write(ctx, e.front, in, func(out *ec2.CreateSecurityGroupOutput) (err error) {
		f := &firewall{name: aws.ToString(in.GroupName)}
		switch {
		case aws.ToString(in.VpcId) != VPC:
			return refuse("InvalidVpcID.NotFound", "The vpc ID '%s' does not exist", aws.ToString(in.VpcId))
		case slices.ContainsFunc(e.sim.firewalls, func(other *firewall) bool { return other.name == f.name }):
			return refuse("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", f.name, VPC)
		}
		for _, spec := range in.TagSpecifications {
			f.tags, err = specifiedTags(spec.Tags)
			if err != nil {
				return err
			}
		}
		f.id, e.sim.firewalls = e.sim.newID("sg"), append(e.sim.firewalls, f)
		out.GroupId = new(f.id)
		return nil
	})
}

func (e EC2) DeleteSecurityGroup(ctx context.Context, in *ec2.DeleteSecurityGroupInput, _ ...func(*ec2.Options)) (*ec2.DeleteSecurityGroupOutput, error) {
	return writeFirewall[ec2.DeleteSecurityGroupInput, ec2.DeleteSecurityGroupOutput](ctx, e, in, in.GroupId, func(f *firewall) error {
		s := e.sim
		if slices.ContainsFunc(slices.Concat(s.balancers, s.released), func(lb *loadBalancer) bool { return slices.Contains(lb.firewalls, f.id) }) ||
			slices.ContainsFunc(s.instances, func(i *instance) bool { return i.State != Terminated && slices.Contains(i.securityGroups(), f.id) }) ||
			slices.ContainsFunc(s.firewalls, func(other *firewall) bool { return other != f && other.names(f.id) }) {
			return refuse("DependencyViolation", "resource %s has a dependent object", f.id)
		}
		s.firewalls = without(s.firewalls, f)
		return nil
	})
}

func (e EC2) DescribeSecurityGroups(ctx context.Context, in *ec2.DescribeSecurityGroupsInput, _ ...func(*ec2.Options)) (*ec2.DescribeSecurityGroupsOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *ec2.DescribeSecurityGroupsOutput) error {
		if err := simulatesOnly(in, "Filters", "NextToken", "MaxResults"); err != nil {
			return err
		}
		id := func(f *firewall) string { return f.id }
		fields := map[string]func(*firewall) string{"group-id": id, "group-name": func(f *firewall) string { return f.name }}
		found, plain := st.firewalls, []ec2types.Filter{}
		for _, filter := range in.Filters {
			if aws.ToString(filter.Name) == "ip-permission.group-id" {
				found = where(found, func(f *firewall) bool { return slices.ContainsFunc(filter.Values, f.names) })
			} else {
				plain = append(plain, filter)
			}
		}
		found, err := filtered(found, plain, fields, func(f *firewall) map[string]string { return f.tags })
		if err == nil {
			found, out.NextToken, err = page(e.front, found, id, in.NextToken, in.MaxResults, pageLimits{5, 1000, 1000})
		}
		for _, f := range found {
			out.SecurityGroups = append(out.SecurityGroups, ec2types.SecurityGroup{
				GroupId: new(f.id), GroupName: new(f.name), VpcId: new(VPC), Tags: ec2Tags(f.tags), IpPermissions: permissions(f.rules),
			})
		}
		return err
	})
}

func (e EC2) CreateTags(ctx context.Context, in *ec2.CreateTagsInput, _ ...func(*ec2.Options)) (*ec2.CreateTagsOutput, error) {
	return writeFirewall[ec2.CreateTagsInput, ec2.CreateTagsOutput](ctx, e, in, onlyItem(in.Resources), func(f *firewall) error {
		tags, err := specifiedTags(in.Tags)
		tags = edited(f.tags, tags, nil)
		err = cmp.Or(err, checkTags("TagLimitExceeded", tags))
		if err == nil {
			f.tags = tags
		}
		return err
	})
}

func (e EC2) DeleteTags(ctx context.Context, in *ec2.DeleteTagsInput, _ ...func(*ec2.Options)) (*ec2.DeleteTagsOutput, error) {
	return writeFirewall[ec2.DeleteTagsInput, ec2.DeleteTagsOutput](ctx, e, in, onlyItem(in.Resources), func(f *firewall) error {
		if len(in.Tags) == 0 {
			f.tags = nil
		}
		for _, tag := range in.Tags {
			if key := aws.ToString(tag.Key); tag.Value == nil || *tag.Value == f.tags[key] {
				f.tags = edited(f.tags, nil, []string{key})
			}
		}
		return nil
	})
}

// onlyItem is nil unless there is exactly one, which is all that the simulator models.
func onlyItem(items []string) *string {
	if len(items) != 1 {
		return nil
	}
	return &items[0]
}

func (i *instance) securityGroups() []string {
	if len(i.firewalls) == 0 {
		return []string{DefaultFirewall}
	}
	return i.firewalls
}
