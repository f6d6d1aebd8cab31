package aws

import (
	"context"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	maxGroupsPerCall    = 100
	maxInstancesPerCall = 50
)

// group is one reply of Auto Scaling, so its size and its members' phases are of the same moment.
type group struct {
	world.Group
	described    asgtypes.AutoScalingGroup
	members      map[string]world.Instance
	targetGroups []string
	// choices are what it may launch, and sources what each member was launched from.
	choices []source
	sources map[string]source
}

// deleting relies on a status being set only then.
func (g *group) deleting() bool { return sdk.ToString(g.described.Status) != "" }

// counts reports whether an instance is part of the group's capacity.
func (g *group) counts(id string) bool {
	phase := g.members[id].Phase
	return phase == world.Starting || phase == world.InService
}

// mayMatch is Matches as far as that can be told without asking EKS.
func (g *group) mayMatch(ref world.GroupRef) bool {
	if ref.ManagedBy == "" {
		return ref.Matches(&g.Group)
	}
	return g.Tags[clusterTag] == ref.ManagedBy && (ref.Name == "" || ref.Name == g.Tags[nodeGroupTag])
}

// readGroups returns the groups that the query refers to or that hold one of the asked instances.
func (c *Cloud) readGroups(ctx context.Context, query world.CloudQuery, asked []string, machines map[string]machine) (map[string]*group, error) {
	groups, err := c.readCandidates(ctx, query.Groups, asked, machines)
	if err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(groups) {
		g := groups[name]
		holds := slices.ContainsFunc(g.Members, func(id string) bool { return has(asked, id) })
		if !holds && !slices.ContainsFunc(query.Groups, g.mayMatch) && g.described.WarmPoolConfiguration == nil {
			delete(groups, name)
			continue
		}
		if err := c.readWarm(ctx, g, machines); err != nil {
			return nil, err
		}
		if err := c.readManaged(ctx, g, awsworld.Asked(query).Owned); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(query.Groups, func(ref world.GroupRef) bool { return ref.Matches(&g.Group) }) && !holds {
			delete(groups, name)
			continue
		}
		if err := c.readRefresh(ctx, g, query.Leaving, len(groups)); err != nil {
			return nil, err
		}
		if err := c.readLaunchError(ctx, g); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

func (c *Cloud) readCandidates(ctx context.Context, refs []world.GroupRef, asked []string, machines map[string]machine) (map[string]*group, error) {
	var names, unlisted []string
	for _, id := range asked {
		if m, listed := machines[id]; !listed {
			unlisted = append(unlisted, id)
		} else if m.taggedGroup != "" {
			names = append(names, m.taggedGroup)
		}
	}
	// EC2 may only be lagging, and an unlisted instance would pass for an ended one.
	holders, err := c.readHolders(ctx, unlisted)
	if err != nil {
		return nil, err
	}
	groups := map[string]*group{}
	var clusters []string
	for _, ref := range refs {
		if slices.Contains(clusters, ref.ManagedBy) {
			continue
		} else if ref.ManagedBy != "" {
			clusters = append(clusters, ref.ManagedBy)
		}
		if filters := filtersFor(ref); len(filters) > 0 {
			if err := c.describeGroups(ctx, nil, filters, groups); err != nil {
				return nil, err
			}
		} else if ref.Name != "" {
			names = append(names, ref.Name)
		}
	}
	missing := without(sortedSet(append(names, holders...)), sortedKeys(groups))
	for batch := range slices.Chunk(missing, maxGroupsPerCall) {
		if err := c.describeGroups(ctx, batch, nil, groups); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// filtersFor returns the tag filters that find a reference's groups, if its name does not.
func filtersFor(ref world.GroupRef) []asgtypes.Filter {
	var tags map[string]string
	switch {
	case ref.TagKey != "":
		tags = map[string]string{ref.TagKey: ""}
	case ref.ManagedBy != "":
		tags = map[string]string{clusterTag: ref.ManagedBy}
	case ref.Name == "":
		tags = ref.Tags
	}
	var filters []asgtypes.Filter
	for _, key := range sortedKeys(tags) {
		filter := asgtypes.Filter{Name: new("tag:" + key), Values: []string{tags[key]}}
		if tags[key] == "" {
			// A filter's value may not be empty.
			filter = asgtypes.Filter{Name: new("tag-key"), Values: []string{key}}
		}
		filters = append(filters, filter)
	}
	return filters
}

// describeGroups needs names or filters: with neither, AWS describes every group.
func (c *Cloud) describeGroups(ctx context.Context, names []string, filters []asgtypes.Filter, into map[string]*group) error {
	return eachPage("autoscaling:DescribeAutoScalingGroups", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
			AutoScalingGroupNames: names, Filters: filters, MaxRecords: new(int32(maxGroupsPerCall)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, described := range out.AutoScalingGroups {
			g := groupOf(described)
			into[g.Name] = g
		}
		return out.NextToken, nil
	})
}

// readHolders returns the names of the groups that hold any of the instances.
func (c *Cloud) readHolders(ctx context.Context, ids []string) ([]string, error) {
	var names []string
	for batch := range slices.Chunk(ids, maxInstancesPerCall) {
		err := eachPage("autoscaling:DescribeAutoScalingInstances", func(token *string) (*string, error) {
			out, err := c.clients.AutoScaling.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: batch, NextToken: token})
			if err != nil {
				return nil, err
			}
			for _, instance := range out.AutoScalingInstances {
				names = append(names, sdk.ToString(instance.AutoScalingGroupName))
			}
			return out.NextToken, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

func groupOf(in asgtypes.AutoScalingGroup) *group {
	g := &group{described: in, members: map[string]world.Instance{}, targetGroups: in.TargetGroupARNs, Group: world.Group{
		Name: sdk.ToString(in.AutoScalingGroupName), Zones: sortedSet(in.AvailabilityZones), Tags: map[string]string{},
		Size: world.Size{Min: int(sdk.ToInt32(in.MinSize)), Max: int(sdk.ToInt32(in.MaxSize)), Desired: int(sdk.ToInt32(in.DesiredCapacity))},
	}}
	g.choices, g.sources, g.BalancerChecks = choicesOf(in), map[string]source{}, strings.Contains(sdk.ToString(in.HealthCheckType), "ELB")
	if g.deleting() {
		g.RolledBy = "a deletion of the group"
	}
	for _, tag := range in.Tags {
		g.Tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	for _, process := range in.SuspendedProcesses {
		g.Suspended = append(g.Suspended, world.Process(sdk.ToString(process.ProcessName)))
	}
	slices.Sort(g.Suspended)
	for _, member := range in.Instances {
		if strings.HasPrefix(string(member.LifecycleState), "Warmed:") {
			continue
		}
		id := sdk.ToString(member.InstanceId)
		weight, _ := strconv.Atoi(sdk.ToString(member.WeightedCapacity)) // absent in a group without weights
		g.sources[id] = sourceOf(member)
		version, _ := strconv.Atoi(g.sources[id].template.version) // absent without a template
		g.members[id] = world.Instance{
			ID: id, Group: g.Name, Phase: memberPhase(member.LifecycleState), Weight: max(weight, 1),
			Zone: sdk.ToString(member.AvailabilityZone), Type: sdk.ToString(member.InstanceType),
			Hooked:   member.LifecycleState == asgtypes.LifecycleStateTerminatingWait,
			Template: g.sources[id].template.name, TemplateVersion: version, Protected: sdk.ToBool(member.ProtectedFromScaleIn),
		}
	}
	g.Members = sortedKeys(g.members)
	return g
}

// memberPhase sets aside every state that it does not know, so that nothing acts on it.
func memberPhase(state asgtypes.LifecycleState) world.Phase {
	switch stem, _, _ := strings.Cut(string(state), ":"); asgtypes.LifecycleState(stem) {
	case asgtypes.LifecycleStatePending:
		return world.Starting
	case asgtypes.LifecycleStateInService:
		return world.InService
	case asgtypes.LifecycleStateTerminating:
		return world.Terminating
	case asgtypes.LifecycleStateTerminated:
		return world.Terminated
	}
	return world.SetAside
}
