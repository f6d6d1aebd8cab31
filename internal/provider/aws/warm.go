package aws

import (
	"context"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func (c *Cloud) eachWarm(ctx context.Context, group string, visit func(asgtypes.Instance)) error {
	return eachPage("autoscaling:DescribeWarmPool", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeWarmPool(ctx, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &group, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, instance := range out.Instances {
			visit(instance)
		}
		return out.NextToken, nil
	})
}

// readWarm marks the machines that are in a group's warm pool. It asks only if one has the group's tag and is no member.
func (c *Cloud) readWarm(ctx context.Context, g *group, machines map[string]machine) error {
	stray := false
	for id, m := range machines {
		stray = stray || (m.taggedGroup == g.Name && !has(g.Members, id) && !m.Phase.Gone())
	}
	if !stray || g.described.WarmPoolConfiguration == nil {
		return nil
	}
	return c.eachWarm(ctx, g.Name, func(instance asgtypes.Instance) {
		id := sdk.ToString(instance.InstanceId)
		if m, asked := machines[id]; asked {
			m.Warm = true
			machines[id] = m
		}
	})
}

// readWarmBehind reports whether the warm pool holds an instance of an earlier template, or one that does not wait as the template's now do.
func (c *Cloud) readWarmBehind(ctx context.Context, g *group, templates catalogue) (behind bool, err error) {
	current, unresolved := templates.revisionOf(g)
	if unresolved != nil {
		return false, nil // the group's RevisionProblem tells
	}
	err = c.eachWarm(ctx, g.Name, func(i asgtypes.Instance) {
		launched, now := sourceOf(i), current[0]
		number, _ := strconv.Atoi(launched.template.version) // absent without a template
		otherwise := now.resolved != nil && now.resolved.versions[number].Warm != now.resolved.versions[now.number].Warm
		behind = behind || (!strings.HasPrefix(string(i.LifecycleState), "Warmed:Terminat") && (otherwise || current.behind(launched) != ""))
	})
	return behind, err
}
