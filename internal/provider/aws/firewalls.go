package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// ownerNote begins the description of a rule of ours. Unlike the rule's tags, that comes with its group.
const ownerNote = world.OwnerTag + "="

func (c *Cloud) describeFirewalls(ctx context.Context, field string, values []string, into map[string]*awsworld.Firewall) error {
	return eachFiltered("ec2:DescribeSecurityGroups", field, values, func(filters []ec2types.Filter, token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: new(int32(1000)), NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, group := range out.SecurityGroups {
			f := &awsworld.Firewall{Part: awsworld.Part{ID: sdk.ToString(group.GroupId), Name: sdk.ToString(group.GroupName), Tags: map[string]string{}}, VPC: sdk.ToString(group.VpcId)}
			for _, tag := range group.Tags {
				f.Tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
			}
			for _, permission := range group.IpPermissions {
				f.Rules = append(f.Rules, rulesOf(permission)...)
			}
			into[f.ID] = f
		}
		return out.NextToken, nil
	})
}

func rulesOf(p ec2types.IpPermission) (rules []awsworld.Rule) {
	add := func(source, description *string) {
		rule := awsworld.Rule{Protocol: sdk.ToString(p.IpProtocol), From: int(sdk.ToInt32(p.FromPort)), To: int(sdk.ToInt32(p.ToPort)), Source: sdk.ToString(source)}
		if owner, noted := strings.CutPrefix(sdk.ToString(description), ownerNote); noted {
			rule.Owner = owner
		}
		rules = append(rules, rule)
	}
	for _, r := range p.IpRanges {
		add(r.CidrIp, r.Description)
	}
	for _, r := range p.Ipv6Ranges {
		add(r.CidrIpv6, r.Description)
	}
	for _, r := range p.UserIdGroupPairs {
		add(r.GroupId, r.Description)
	}
	for _, r := range p.PrefixListIds {
		add(r.PrefixListId, r.Description)
	}
	return rules
}

func permissionsOf(o awsop.SetRules) (permissions []ec2types.IpPermission) {
	for _, rule := range o.Rules {
		var note *string
		if o.Present || rule.Owner == o.Owner {
			note = new(ownerNote + o.Owner)
		}
		p := ec2types.IpPermission{IpProtocol: &rule.Protocol}
		if rule.Protocol != awsworld.AnyProtocol {
			p.FromPort, p.ToPort = new(int32(rule.From)), new(int32(rule.To))
		}
		switch source := rule.Source; {
		case strings.HasPrefix(source, "sg-"):
			p.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &source, Description: note}}
		case strings.HasPrefix(source, "pl-"):
			p.PrefixListIds = []ec2types.PrefixListId{{PrefixListId: &source, Description: note}}
		case strings.Contains(source, ":"):
			p.Ipv6Ranges = []ec2types.Ipv6Range{{CidrIpv6: &source, Description: note}}
		default:
			p.IpRanges = []ec2types.IpRange{{CidrIp: &source, Description: note}}
		}
		permissions = append(permissions, p)
	}
	return permissions
}

func (c *Cloud) rereadFirewall(ctx context.Context, id string) (*awsworld.Firewall, error) {
	found := map[string]*awsworld.Firewall{}
	if err := c.describeFirewalls(ctx, "group-id", []string{id}, found); err != nil {
		return nil, beforeWrite(err)
	}
	if found[id] == nil {
		return nil, op.Stale("AWS does not show security group %s", id)
	}
	return found[id], nil
}

func (c *Cloud) createFirewall(ctx context.Context, o awsop.CreateFirewall) (networkEdit, error) {
	out, err := c.clients.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &o.Name, VpcId: &o.VPC, Description: new("The clients of load balancer " + o.Balancer),
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: ec2Tags(o.Tags)}},
	}, onceInEC2)
	if err != nil {
		return nil, afterWrite("ec2:CreateSecurityGroup", err)
	}
	id := sdk.ToString(out.GroupId)
	return func(n *awsworld.Network) {
		if b := n.Balancers[o.Balancer]; b != nil && b.Firewall == "" {
			b.Firewall, n.Firewalls[id] = id, &awsworld.Firewall{Part: awsworld.Part{ID: id, Name: o.Name, Tags: o.Tags}, VPC: o.VPC}
		}
	}, nil
}

func (c *Cloud) setRules(ctx context.Context, o awsop.SetRules) (networkEdit, error) {
	write := c.revoke
	if o.Present {
		write = c.authorize
	}
	return func(n *awsworld.Network) {
		f := n.Firewalls[o.Firewall]
		if f == nil {
			return
		}
		for _, rule := range o.Rules {
			if !o.Present {
				f.Rules = slices.DeleteFunc(f.Rules, rule.Same)
			} else if rule.Owner = o.Owner; !slices.ContainsFunc(f.Rules, rule.Same) {
				f.Rules = append(f.Rules, rule)
			}
		}
	}, write(ctx, o)
}

func (c *Cloud) authorize(ctx context.Context, o awsop.SetRules) error {
	_, err := c.clients.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: &o.Firewall, IpPermissions: permissionsOf(o),
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroupRule, Tags: ec2Tags(map[string]string{world.OwnerTag: o.Owner})}},
	}, onceInEC2)
	return afterWrite("ec2:AuthorizeSecurityGroupIngress", err)
}

func (c *Cloud) revoke(ctx context.Context, o awsop.SetRules) error {
	f, err := c.rereadFirewall(ctx, o.Firewall)
	if err != nil {
		return err
	}
	for _, rule := range o.Rules {
		switch at := slices.IndexFunc(f.Rules, rule.Same); {
		case at < 0:
			return op.Stale("security group %s does not show the rule for %s", f.ID, awsop.DescribeRules([]awsworld.Rule{rule}))
		case f.Rules[at].Owner != o.Owner && f.Tags[world.OwnerTag] != o.Owner:
			return op.Reject(fmt.Errorf("the rule for %s in security group %s is not nodetide's to remove", awsop.DescribeRules([]awsworld.Rule{rule}), f.ID))
		}
	}
	_, err = c.clients.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &o.Firewall, IpPermissions: permissionsOf(o)}, onceInEC2)
	return afterWrite("ec2:RevokeSecurityGroupIngress", err)
}
