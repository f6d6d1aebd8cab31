package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

// recentActivities is how far back to look for a group's last launch.
const recentActivities = 20

var endedRefresh = []asgtypes.InstanceRefreshStatus{
	asgtypes.InstanceRefreshStatusSuccessful, asgtypes.InstanceRefreshStatusFailed, asgtypes.InstanceRefreshStatusCancelled,
	asgtypes.InstanceRefreshStatusRollbackSuccessful, asgtypes.InstanceRefreshStatusRollbackFailed,
}

// quietTime is how long a group in which nothing moves is taken to have no instance refresh.
// EKS supports none on a managed group, which is asked more seldom.
const quietTime, managedQuietTime = 15 * time.Second, time.Minute

// quietGroups is how many get that time. More get longer, so that the calls do not grow with their number.
const quietGroups = 10

// quietGroup is a group as it was when it was found to have none.
type quietGroup struct {
	at      time.Time
	size    world.Size
	members map[string]world.Instance
}

// readRefresh notes a running instance refresh. One that has begun to act shows in the group's members.
func (c *Cloud) readRefresh(ctx context.Context, g *group, leaving []string, groups int) error {
	last, trusted := c.quiet[g.Name], quietTime*time.Duration(max(groups, quietGroups))/quietGroups
	if g.Managed != nil {
		trusted = max(trusted, managedQuietTime)
	}
	unmoved := last.size == g.Size && maps.EqualFunc(last.members, g.members, func(a, b world.Instance) bool { return a.Phase == b.Phase })
	if unmoved && c.now().Sub(last.at) < trusted && !slices.ContainsFunc(leaving, g.counts) {
		return nil
	}
	delete(c.quiet, g.Name)
	err := c.describeRefresh(ctx, g)
	if err == nil && g.RolledBy == "" {
		c.quiet[g.Name] = quietGroup{c.now(), g.Size, g.members}
	}
	return err
}

// readRefreshesOfStale gives no longer trust to a group with machines to replace, since a refresh often comes with a new template.
func (c *Cloud) readRefreshesOfStale(ctx context.Context, r reading, leaving []string) error {
	for _, name := range sortedKeys(r.groups) {
		g := r.groups[name]
		if slices.ContainsFunc(g.Members, func(id string) bool { return r.Instances[id].Behind != "" }) && !slices.ContainsFunc(leaving, g.counts) {
			if err := c.readRefresh(ctx, g, nil, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// describeRefresh looks only at the newest, which comes first, since no other can be running.
func (c *Cloud) describeRefresh(ctx context.Context, g *group) error {
	if g.RolledBy != "" {
		return nil
	}
	return eachPage("autoscaling:DescribeInstanceRefreshes", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{
			AutoScalingGroupName: &g.Name, MaxRecords: new(int32(1)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		if len(out.InstanceRefreshes) == 0 {
			return out.NextToken, nil
		}
		if newest := out.InstanceRefreshes[0]; !slices.Contains(endedRefresh, newest.Status) {
			g.RolledBy = "instance refresh " + sdk.ToString(newest.InstanceRefreshId)
		}
		return nil, nil
	})
}

func (c *Cloud) readLaunchError(ctx context.Context, g *group) error {
	capacity := 0
	for id, member := range g.members {
		if g.counts(id) {
			capacity += member.Weight
		}
	}
	if capacity >= g.Size.Desired {
		return nil
	}
	seen := 0
	return eachPage("autoscaling:DescribeScalingActivities", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{
			AutoScalingGroupName: &g.Name, MaxRecords: new(int32(recentActivities)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, a := range out.Activities {
			if !strings.HasPrefix(sdk.ToString(a.Description), "Launching") {
				continue
			}
			if a.StatusCode == asgtypes.ScalingActivityStatusCodeFailed || a.StatusCode == asgtypes.ScalingActivityStatusCodeCancelled {
				g.LaunchError = cmp.Or(sdk.ToString(a.StatusMessage), sdk.ToString(a.Description))
			}
			return nil, nil
		}
		seen += len(out.Activities)
		if seen >= recentActivities {
			return nil, nil
		}
		return out.NextToken, nil
	})
}
