package aws

import (
	"context"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

// readMachines reads the account, groups and instances: all of them or nothing.
func (c *Cloud) readGroupsAndMachines(ctx context.Context, query world.CloudQuery) (reading, error) {
	if err := c.readAccount(ctx); err != nil {
		return reading{}, err
	}
	asked := c.instanceIDs(query)
	machines := map[string]machine{}
	if err := c.readMachines(ctx, asked, machines); err != nil {
		return reading{}, err
	}
	groups, err := c.readGroups(ctx, query, asked, machines)
	if err != nil {
		return reading{}, err
	}
	var others []string
	for _, g := range groups {
		others = append(others, without(g.Members, asked)...)
	}
	if err := c.readMachines(ctx, sortedSet(others), machines); err != nil {
		return reading{}, err
	}
	r := join(asked, groups, machines)
	r.Account = c.account
	c.nameImages(ctx, r.Instances)
	return r, nil
}

func (c *Cloud) readAccount(ctx context.Context) error {
	if c.account != "" {
		return nil
	}
	out, err := c.clients.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return explain("sts:GetCallerIdentity", err)
	}
	c.account = sdk.ToString(out.Account)
	return nil
}

var providerID = regexp.MustCompile(`^aws://[^/]*/(?:([^/]*)/)?(i-[0-9a-f]+)$`)

// instanceIDs returns the instances that a query names, sorted. Those of another region are left
// out: they would not be found here, and so would look ended.
func (c *Cloud) instanceIDs(query world.CloudQuery) []string {
	ids := slices.Clone(query.Leaving)
	var elsewhere []string
	for _, id := range query.ProviderIDs {
		match := providerID.FindStringSubmatch(id)
		if match == nil {
			continue
		}
		if zone := match[1]; zone == "" || strings.HasPrefix(zone, c.region) {
			ids = append(ids, match[2])
		} else {
			elsewhere = append(elsewhere, match[2])
		}
	}
	return without(sortedSet(ids), sortedSet(elsewhere))
}

// without returns the items that are not in a sorted list.
func without(items, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return has(sorted, item) })
}

func has(sorted []string, item string) bool {
	_, found := slices.BinarySearch(sorted, item)
	return found
}

// join combines what Auto Scaling and EC2 say of each instance.
func join(asked []string, groups map[string]*group, machines map[string]machine) reading {
	r := reading{groups: groups, vpcs: map[string]string{}, profiles: map[string]string{}, interfaces: map[string]awsworld.Interface{}}
	r.Instances = map[string]*world.Instance{}
	for _, id := range asked {
		r.Instances[id] = &world.Instance{ID: id, Phase: world.Unlisted, Weight: 1}
	}
	for _, name := range sortedKeys(groups) {
		r.Groups = append(r.Groups, &groups[name].Group)
		for id, member := range groups[name].members {
			r.Instances[id] = &member
		}
	}
	for id, instance := range r.Instances {
		m, listed := machines[id]
		if !listed {
			continue
		}
		instance.Zone, instance.Type, instance.Spot, instance.LaunchedAt = m.Zone, m.Type, m.Spot, m.LaunchedAt
		instance.PrivateName, instance.PrivateIP, instance.Warm, instance.Image = m.PrivateName, m.PrivateIP, m.Warm, m.Image
		if m.profile != "" {
			r.profiles[id] = m.profile
		}
		// A group takes a while to notice that a member has died.
		if instance.Group == "" || m.Phase == world.Terminating || m.Phase == world.Terminated {
			instance.Phase, instance.Hooked = m.Phase, false
		}
		if m.vpc != "" {
			r.vpcs[id], r.interfaces[m.PrivateIP] = m.vpc, awsworld.Interface{VPC: m.vpc, Firewalls: m.firewalls}
		}
	}
	return r
}
