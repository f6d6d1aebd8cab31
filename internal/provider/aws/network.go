package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
)

// readNetwork answers a NetworkQuery but for its names, whole or not at all.
func (c *Cloud) readNetwork(ctx context.Context, r reading) (awsworld.Network, error) {
	q := awsworld.Asked(r.Query).Network
	if q.Equal(awsworld.NetworkQuery{Names: q.Names}) {
		return awsworld.Network{}, nil
	}
	if !r.Read.Known() {
		return awsworld.Network{}, fmt.Errorf("reading groups: %s", r.Read.Problem)
	}
	n := awsworld.Network{
		Balancers: map[string]*awsworld.Balancer{}, Subnets: map[string]string{}, VPCs: map[string][]string{},
		Interfaces: map[string]awsworld.Interface{}, Firewalls: map[string]*awsworld.Firewall{},
	}
	if q.Nodes {
		maps.Copy(n.Interfaces, r.interfaces)
	}
	for _, read := range []func(context.Context, awsworld.NetworkQuery, *awsworld.Network) error{
		c.readInterfaces, c.readSubnets, c.readVPCs, c.readBalancers, c.readFirewalls,
	} {
		if err := read(ctx, q, &n); err != nil {
			return awsworld.Network{}, err
		}
	}
	return n, nil
}

func (c *Cloud) readInterfaces(ctx context.Context, q awsworld.NetworkQuery, n *awsworld.Network) error {
	for batch := range slices.Chunk(q.Addresses, maxFilterValues) {
		found := map[string][]machine{}
		err := c.eachInstance(ctx, []ec2types.Filter{filter("private-ip-address", batch...)}, func(instance ec2types.Instance) {
			m := machineOf(instance)
			found[m.PrivateIP] = append(found[m.PrivateIP], m)
		})
		if err != nil {
			return err
		}
		for address, machines := range found {
			if _, known := n.Interfaces[address]; !known && len(machines) == 1 {
				n.Interfaces[address] = awsworld.Interface{VPC: machines[0].vpc, Firewalls: machines[0].firewalls}
			}
		}
	}
	return nil
}

// eachFiltered reads every page for some values of a filter. With no values, where EC2 would list everything, it reads nothing.
func eachFiltered(action, name string, values []string, read func(filters []ec2types.Filter, token *string) (*string, error)) error {
	for batch := range slices.Chunk(sortedSet(values), maxFilterValues) {
		err := eachPage(action, func(token *string) (*string, error) { return read([]ec2types.Filter{filter(name, batch...)}, token) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cloud) readSubnets(ctx context.Context, q awsworld.NetworkQuery, n *awsworld.Network) error {
	return eachFiltered("ec2:DescribeSubnets", "subnet-id", q.Subnets, func(filters []ec2types.Filter, token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filters, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, subnet := range out.Subnets {
			n.Subnets[sdk.ToString(subnet.SubnetId)] = sdk.ToString(subnet.VpcId)
		}
		return out.NextToken, nil
	})
}

func (c *Cloud) readVPCs(ctx context.Context, _ awsworld.NetworkQuery, n *awsworld.Network) error {
	ids := slices.Collect(maps.Values(n.Subnets))
	for _, place := range n.Interfaces {
		ids = append(ids, place.VPC)
	}
	return eachFiltered("ec2:DescribeVpcs", "vpc-id", ids, func(filters []ec2types.Filter, token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: filters, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, vpc := range out.Vpcs {
			networks := []string{sdk.ToString(vpc.CidrBlock)}
			for _, block := range vpc.CidrBlockAssociationSet {
				if block.CidrBlockState != nil && block.CidrBlockState.State == ec2types.VpcCidrBlockStateCodeAssociated {
					networks = append(networks, sdk.ToString(block.CidrBlock))
				}
			}
			n.VPCs[sdk.ToString(vpc.VpcId)] = sortedSet(networks)
		}
		return out.NextToken, nil
	})
}

func (c *Cloud) readFirewalls(ctx context.Context, q awsworld.NetworkQuery, n *awsworld.Network) error {
	if err := c.describeFirewalls(ctx, "group-name", q.Balancers, n.Firewalls); err != nil {
		return err
	}
	own := sortedKeys(n.Firewalls)
	for _, id := range own {
		// A name is unique only within a VPC.
		if b := n.Balancers[n.Firewalls[id].Name]; b != nil && (b.Firewall == "" || (b.NLB != nil && b.NLB.VPC == n.Firewalls[id].VPC)) {
			b.Firewall = id
		}
	}
	ids := slices.Clone(q.Firewalls)
	for _, place := range n.Interfaces {
		ids = append(ids, place.Firewalls...)
	}
	if err := c.describeFirewalls(ctx, "group-id", ids, n.Firewalls); err != nil {
		return err
	}
	for _, name := range q.Balancers {
		if b := n.Balancers[name]; b.NLB == nil && b.Firewall != "" {
			if err := c.readLingering(ctx, b); err != nil {
				return err
			}
		}
	}
	return c.describeFirewalls(ctx, "ip-permission.group-id", own, n.Firewalls)
}

func (c *Cloud) readLingering(ctx context.Context, b *awsworld.Balancer) error {
	return eachFiltered("ec2:DescribeNetworkInterfaces", "group-id", []string{b.Firewall}, func(filters []ec2types.Filter, token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: filters, NextToken: token})
		if err != nil {
			return nil, err
		}
		b.Lingering = b.Lingering || len(out.NetworkInterfaces) > 0
		return out.NextToken, nil
	})
}
