package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/spec"
)

func checkInput(check awsworld.Check) *elb.ModifyTargetGroupInput {
	// A probe must time out before the next is due.
	const longestProbe = 10
	interval := int32(check.Interval.Seconds())
	in := &elb.ModifyTargetGroupInput{
		HealthCheckProtocol: elbProtocol(check.Protocol), HealthCheckPort: new(strconv.Itoa(check.Port)),
		HealthCheckIntervalSeconds: &interval, HealthCheckTimeoutSeconds: new(min(interval-1, longestProbe)),
		HealthyThresholdCount: new(int32(check.Healthy)), UnhealthyThresholdCount: new(int32(check.Unhealthy)),
	}
	if check.Protocol != spec.CheckTCP {
		in.HealthCheckPath, in.Matcher = &check.Path, &elbtypes.Matcher{HttpCode: new("200-399")}
	}
	return in
}

func (c *Cloud) createTargetGroup(ctx context.Context, o awsop.CreateTargetGroup) (networkEdit, error) {
	kind, check := o.TargetKind, checkInput(o.Check)
	in := &elb.CreateTargetGroupInput{
		Name: &o.Name, VpcId: &kind.VPC, Protocol: elbProtocol(kind.Protocol), Port: new(int32(kind.Port)), TargetType: elbtypes.TargetTypeEnumInstance,
		HealthCheckProtocol: check.HealthCheckProtocol, HealthCheckPort: check.HealthCheckPort, HealthCheckPath: check.HealthCheckPath, Matcher: check.Matcher,
		HealthCheckIntervalSeconds: check.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: check.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: check.HealthyThresholdCount, UnhealthyThresholdCount: check.UnhealthyThresholdCount, Tags: elbTags(o.Tags),
	}
	if kind.ByAddress {
		in.TargetType = elbtypes.TargetTypeEnumIp
	}
	out, err := c.clients.ELB.CreateTargetGroup(ctx, in, onceInELB)
	if err == nil && len(out.TargetGroups) == 0 {
		err = errEmptyReply
	}
	if err != nil {
		return nil, afterWrite("elasticloadbalancing:CreateTargetGroup", err)
	}
	return editBalancer(o.Part, func(b *awsworld.Balancer) {
		if b.TargetGroup(o.Name) == nil {
			g := targetGroupOf(out.TargetGroups[0])
			g.Tags, b.TargetGroups = o.Tags, append(b.TargetGroups, g)
			slices.SortFunc(b.TargetGroups, func(x, y *awsworld.TargetGroup) int { return cmp.Compare(x.Name, y.Name) })
		}
	}), nil
}

func (c *Cloud) setCheck(ctx context.Context, o awsop.SetCheck) (networkEdit, error) {
	in := checkInput(o.Check)
	in.TargetGroupArn = &o.ID
	_, err := c.clients.ELB.ModifyTargetGroup(ctx, in, onceInELB)
	return editTargetGroup(o.ID, func(g *awsworld.TargetGroup) { g.Check = o.Check }), afterWrite("elasticloadbalancing:ModifyTargetGroup", err)
}

func (c *Cloud) configureTargets(ctx context.Context, o awsop.ConfigureTargets) (networkEdit, error) {
	in := &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &o.ID}
	set := func(key string, value *string) {
		in.Attributes = append(in.Attributes, elbtypes.TargetGroupAttribute{Key: &key, Value: value})
	}
	from, to := switchesOf(&o.From), switchesOf(&o.To)
	for _, key := range sortedKeys(to) {
		if *from[key] != *to[key] {
			set(key, new(strconv.FormatBool(*to[key])))
		}
	}
	if o.To.Sticky && !o.From.Sticky {
		set("stickiness.type", new("source_ip"))
	}
	if o.From.DeregistrationDelay != o.To.DeregistrationDelay {
		set(delayKey, secondsOf(o.To.DeregistrationDelay))
	}
	_, err := c.clients.ELB.ModifyTargetGroupAttributes(ctx, in, onceInELB)
	return editTargetGroup(o.ID, func(g *awsworld.TargetGroup) { g.Settings = o.To }), afterWrite("elasticloadbalancing:ModifyTargetGroupAttributes", err)
}

func (c *Cloud) setMembers(ctx context.Context, o awsop.SetMembers) (networkEdit, error) {
	var targets []elbtypes.TargetDescription
	for _, member := range o.Members {
		target := elbtypes.TargetDescription{Id: &member.ID, Port: new(int32(member.Port))}
		if member.Outside {
			target.AvailabilityZone = new(everyZone)
		}
		targets = append(targets, target)
	}
	if action, err := c.writeTargets(ctx, o.ID, targets, o.Registered); err != nil {
		return nil, afterWrite(action, err)
	}
	// A drain that begins now must know of these before a reading does.
	c.update(func() {
		for _, member := range o.Members {
			if key := (targetKey{o.ID, member.ID, member.Port}); strings.HasPrefix(member.ID, "i-") {
				c.writes.targets[key] = append(c.writes.targets[key], switchWrite{c.now(), o.Registered})
			}
		}
	})
	return editMembers(o.ID, o.Members, o.Registered), nil
}

func (c *Cloud) writeTargets(ctx context.Context, group string, targets []elbtypes.TargetDescription, registered bool) (action string, err error) {
	if registered {
		_, err = c.clients.ELB.RegisterTargets(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: targets}, onceInELB)
		return "elasticloadbalancing:RegisterTargets", err
	}
	_, err = c.clients.ELB.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &group, Targets: targets}, onceInELB)
	return "elasticloadbalancing:DeregisterTargets", err
}
