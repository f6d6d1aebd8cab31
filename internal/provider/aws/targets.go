package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/time/rate"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Elastic Load Balancing allows the whole account 10 reads a second, after a burst of 40. We take half.
const targetReadsPerSecond, targetReadBurst = 5, 25

// sweep looks for the leaving instances in the target groups, a few of those in each reading. AWS cannot
// be asked which target groups hold an instance, so finding out costs a call for each.
type sweep struct {
	pace *rate.Limiter
	// unread holds, for each leaving instance, the target groups in which it has yet to be looked for.
	unread map[string][]string
	found  map[string]findings
}

// findings are the targets, by instance, that a target group had of the instances then leaving.
type findings struct {
	at      time.Time
	targets map[string][]world.Target
}

func newSweep() sweep {
	return sweep{pace: rate.NewLimiter(targetReadsPerSecond, targetReadBurst), unread: map[string][]string{}, found: map[string]findings{}}
}

func (c *Cloud) readTargets(ctx context.Context, r *reading) error {
	leaving, s := r.Query.Leaving, c.sweep
	maps.DeleteFunc(s.unread, func(id string, _ []string) bool { return !has(leaving, id) })
	if len(leaving) == 0 {
		clear(s.found)
	}
	if fresh := without(leaving, sortedKeys(s.unread)); len(fresh) > 0 {
		candidates, err := c.listTargetGroups(ctx, r.vpcsOfLeaving())
		if err != nil {
			return err
		}
		for _, id := range fresh {
			s.unread[id] = slices.Clone(candidates)
		}
	}
	for _, arn := range s.due(leaving, c.likelyHolders(*r)) {
		if !s.pace.AllowN(c.now(), 1) {
			break
		}
		found := findings{r.ReadAt, map[string][]world.Target{}}
		if err := c.readTargetGroup(ctx, arn, leaving, found.targets); slices.Contains(passingCodes, errorCode(err)) {
			break
		} else if err != nil {
			return err
		}
		s.found[arn] = found
		for id, arns := range s.unread {
			s.unread[id] = slices.DeleteFunc(arns, func(other string) bool { return other == arn })
		}
	}
	s.report(r)
	return nil
}

// due returns the target groups that are worth reading, the longest unread first.
func (s sweep) due(leaving, arns []string) []string {
	for _, id := range leaving {
		arns = append(arns, s.unread[id]...)
		for arn, found := range s.found {
			if len(found.targets[id]) > 0 {
				arns = append(arns, arn)
			}
		}
	}
	arns = sortedSet(arns)
	slices.SortStableFunc(arns, func(a, b string) int { return s.found[a].at.Compare(s.found[b].at) })
	return arns
}

func (s sweep) report(r *reading) {
	r.Targets, r.targetsAt = map[string][]world.Target{}, map[string]time.Time{}
	for _, id := range r.Query.Leaving {
		var targets []world.Target
		for arn, found := range s.found {
			targets, r.targetsAt[arn] = append(targets, found.targets[id]...), found.at
		}
		sortTargets(targets)
		keep(r.Targets, id, targets)
		if len(s.unread[id]) > 0 {
			r.Unswept = append(r.Unswept, id)
		}
	}
}

// likelyHolders returns the target groups in which a leaving instance may yet appear: those of
// its Auto Scaling group, and those in which we have just registered it.
func (c *Cloud) likelyHolders(r reading) []string {
	var arns []string
	for _, id := range r.Query.Leaving {
		if instance := r.Instances[id]; instance != nil && instance.Group != "" {
			arns = append(arns, r.groups[instance.Group].targetGroups...)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.writes.targets {
		if has(r.Query.Leaving, key.instance) {
			arns = append(arns, key.targetGroup)
		}
	}
	return arns
}

// vpcsOfLeaving returns a test for the VPCs that a leaving instance may be in.
func (r reading) vpcsOfLeaving() func(vpc string) bool {
	var vpcs []string
	for _, id := range r.Query.Leaving {
		if vpc, known := r.vpcs[id]; known {
			vpcs = append(vpcs, vpc)
		} else if instance := r.Instances[id]; instance == nil || instance.Phase != world.Terminated {
			return func(string) bool { return true }
		}
	}
	return func(vpc string) bool { return slices.Contains(vpcs, vpc) }
}

func (c *Cloud) listTargetGroups(ctx context.Context, inVPC func(string) bool) ([]string, error) {
	var arns []string
	err := c.eachTargetGroup(ctx, func(tg elbtypes.TargetGroup) {
		if tg.TargetType == elbtypes.TargetTypeEnumInstance && inVPC(sdk.ToString(tg.VpcId)) {
			arns = append(arns, sdk.ToString(tg.TargetGroupArn))
		}
	})
	return arns, err
}

func (c *Cloud) eachTargetGroup(ctx context.Context, visit func(elbtypes.TargetGroup)) error {
	return eachPage("elasticloadbalancing:DescribeTargetGroups", func(token *string) (*string, error) {
		out, err := c.clients.ELB.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{PageSize: new(int32(400)), Marker: token})
		if err != nil {
			return nil, err
		}
		for _, tg := range out.TargetGroups {
			visit(tg)
		}
		return out.NextMarker, nil
	})
}

// readTargetGroup adds the targets of the leaving instances. It asks for every target, since an
// instance may be registered on any port, and on several.
func (c *Cloud) readTargetGroup(ctx context.Context, arn string, leaving []string, into map[string][]world.Target) error {
	out, err := c.clients.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
	if errorCode(err) == targetGroupNotFound {
		return nil
	}
	if err != nil {
		return explain("elasticloadbalancing:DescribeTargetHealth", err)
	}
	for _, described := range out.TargetHealthDescriptions {
		health := healthOf(described)
		if health == "" {
			continue
		}
		if id := sdk.ToString(described.Target.Id); has(leaving, id) {
			into[id] = append(into[id], world.Target{Group: arn, Port: int(sdk.ToInt32(described.Target.Port)), Draining: health == awsworld.Draining})
		}
	}
	return nil
}

func sortTargets(targets []world.Target) {
	slices.SortFunc(targets, func(a, b world.Target) int { return cmp.Or(cmp.Compare(a.Group, b.Group), a.Port-b.Port) })
}
