package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/spec"
)

const (
	delayKey = "deregistration_delay.timeout_seconds"
	// everyZone is the zone of an address outside the VPC.
	everyZone = "all"
)

// switchesOf returns the settings that are on or off, by their attribute.
func switchesOf(s *awsworld.TargetSettings) map[string]*bool {
	return map[string]*bool{
		"stickiness.enabled": &s.Sticky, "proxy_protocol_v2.enabled": &s.ProxyProtocol, "preserve_client_ip.enabled": &s.KeepsClientIP,
		"target_health_state.unhealthy.connection_termination.enabled": &s.CutUnhealthy,
	}
}

// readTargetGroups lists them all, since one that no listener uses cannot be found through its balancer.
func (c *Cloud) readTargetGroups(ctx context.Context, balancers map[string]*awsworld.Balancer) error {
	var listed []*awsworld.TargetGroup
	err := c.eachTargetGroup(ctx, func(described elbtypes.TargetGroup) { listed = append(listed, targetGroupOf(described)) })
	if err != nil {
		return err
	}
	slices.SortFunc(listed, func(x, y *awsworld.TargetGroup) int { return cmp.Compare(x.Name, y.Name) })
	for _, g := range listed {
		match := balancerOfGroup.FindStringSubmatch(g.Name)
		if match == nil || balancers[match[1]] == nil {
			continue
		}
		if err := c.fillTargetGroup(ctx, g); err == nil {
			balancers[match[1]].TargetGroups = append(balancers[match[1]].TargetGroups, g)
		} else if !isPartGone(err) {
			return err
		}
	}
	return nil
}

func targetGroupOf(in elbtypes.TargetGroup) *awsworld.TargetGroup {
	g := &awsworld.TargetGroup{
		Part: awsworld.Part{ID: sdk.ToString(in.TargetGroupArn), Name: sdk.ToString(in.TargetGroupName)},
		TargetKind: awsworld.TargetKind{
			VPC: sdk.ToString(in.VpcId), Protocol: spec.Protocol(strings.ToLower(string(in.Protocol))), Port: int(sdk.ToInt32(in.Port)),
			ByAddress: in.TargetType == elbtypes.TargetTypeEnumIp,
		},
		Check: awsworld.Check{
			Protocol: spec.CheckProtocol(strings.ToLower(string(in.HealthCheckProtocol))), Interval: time.Duration(sdk.ToInt32(in.HealthCheckIntervalSeconds)) * time.Second,
			Healthy: int(sdk.ToInt32(in.HealthyThresholdCount)), Unhealthy: int(sdk.ToInt32(in.UnhealthyThresholdCount)),
		},
	}
	// Anything but a number is "traffic-port".
	port, _ := strconv.Atoi(sdk.ToString(in.HealthCheckPort))
	g.Check.Port, g.Settings = cmp.Or(port, g.Port), g.Defaults()
	if g.Check.Protocol != spec.CheckTCP {
		g.Check.Path = sdk.ToString(in.HealthCheckPath)
	}
	return g
}

func (c *Cloud) fillTargetGroup(ctx context.Context, g *awsworld.TargetGroup) error {
	settings, err := c.clients.ELB.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &g.ID})
	if err != nil {
		return explain("elasticloadbalancing:DescribeTargetGroupAttributes", err)
	}
	switches := switchesOf(&g.Settings)
	for _, a := range settings.Attributes {
		key, value := sdk.ToString(a.Key), sdk.ToString(a.Value)
		if on := switches[key]; on != nil {
			*on = value == "true"
		} else if seconds, err := strconv.Atoi(value); err == nil && key == delayKey {
			g.Settings.DeregistrationDelay = time.Duration(seconds) * time.Second
		}
	}
	out, err := c.clients.ELB.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &g.ID})
	if err != nil {
		return explain("elasticloadbalancing:DescribeTargetHealth", err)
	}
	for _, described := range out.TargetHealthDescriptions {
		if t, health := described.Target, healthOf(described); health != "" {
			g.Members = append(g.Members, awsworld.Member{
				ID: sdk.ToString(t.Id), Port: cmp.Or(int(sdk.ToInt32(t.Port)), g.Port), Outside: sdk.ToString(t.AvailabilityZone) == everyZone, Health: health,
			})
		}
	}
	slices.SortFunc(g.Members, func(x, y awsworld.Member) int { return cmp.Or(cmp.Compare(x.ID, y.ID), x.Port-y.Port) })
	return nil
}

// healthOf is empty for a target that is not registered.
func healthOf(described elbtypes.TargetHealthDescription) awsworld.Health {
	switch health := cmp.Or(described.TargetHealth, &elbtypes.TargetHealth{}); {
	case described.Target == nil || health.Reason == elbtypes.TargetHealthReasonEnumNotRegistered:
		return ""
	// unhealthy.draining is a registered target that fails its checks, unless the reason says otherwise.
	case health.State == elbtypes.TargetHealthStateEnumDraining || health.Reason == elbtypes.TargetHealthReasonEnumDeregistrationInProgress:
		return awsworld.Draining
	case health.State == elbtypes.TargetHealthStateEnumHealthy:
		return awsworld.Healthy
	case health.State == elbtypes.TargetHealthStateEnumInitial:
		return awsworld.Initial
	case health.State == elbtypes.TargetHealthStateEnumUnused:
		return awsworld.Unused
	}
	return awsworld.Unhealthy
}
