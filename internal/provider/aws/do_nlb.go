package aws

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
)

var errEmptyReply = errors.New("the reply does not say what was created")

func elbProtocol[P ~string](protocol P) elbtypes.ProtocolEnum {
	return elbtypes.ProtocolEnum(strings.ToUpper(string(protocol)))
}

func secondsOf(d time.Duration) *string { return new(strconv.Itoa(int(d.Seconds()))) }

func (c *Cloud) createNLB(ctx context.Context, o awsop.CreateNLB) (networkEdit, error) {
	out, err := c.clients.ELB.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &o.Name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: elbtypes.LoadBalancerSchemeEnum(o.Scheme),
		Subnets: o.Subnets, SecurityGroups: []string{o.Firewall}, Tags: elbTags(o.Tags),
	}, onceInELB)
	if err == nil && len(out.LoadBalancers) == 0 {
		err = errEmptyReply
	}
	if err != nil {
		return nil, afterWrite("elasticloadbalancing:CreateLoadBalancer", err)
	}
	return editBalancer(o.Part, func(b *awsworld.Balancer) {
		if b.NLB == nil {
			b.NLB, b.Lingering = nlbOf(out.LoadBalancers[0]), false
			b.NLB.Tags = o.Tags
		}
	}), nil
}

func (c *Cloud) configureNLB(ctx context.Context, o awsop.ConfigureNLB) (networkEdit, error) {
	switch {
	case o.Firewalls != nil:
		_, err := c.clients.ELB.SetSecurityGroups(ctx, &elb.SetSecurityGroupsInput{LoadBalancerArn: &o.ID, SecurityGroups: o.Firewalls}, onceInELB)
		return editNLB(o.Part, func(nlb *awsworld.NLB) { nlb.Firewalls = o.Firewalls }), afterWrite("elasticloadbalancing:SetSecurityGroups", err)
	case o.Subnets != nil:
		_, err := c.clients.ELB.SetSubnets(ctx, &elb.SetSubnetsInput{LoadBalancerArn: &o.ID, Subnets: o.Subnets}, onceInELB)
		return editNLB(o.Part, func(nlb *awsworld.NLB) { nlb.Subnets = o.Subnets }), afterWrite("elasticloadbalancing:SetSubnets", err)
	}
	_, err := c.clients.ELB.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &o.ID, Attributes: []elbtypes.LoadBalancerAttribute{{Key: new(crossZoneKey), Value: new(strconv.FormatBool(*o.CrossZone))}},
	}, onceInELB)
	return editNLB(o.Part, func(nlb *awsworld.NLB) { nlb.CrossZone = *o.CrossZone }), afterWrite("elasticloadbalancing:ModifyLoadBalancerAttributes", err)
}

func (c *Cloud) setListener(ctx context.Context, o awsop.SetListener) (networkEdit, error) {
	forward := []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &o.TargetGroup}}
	if o.ID != "" {
		_, err := c.clients.ELB.ModifyListener(ctx, &elb.ModifyListenerInput{ListenerArn: &o.ID, Protocol: elbProtocol(o.Protocol), DefaultActions: forward}, onceInELB)
		return editListener(o.Part, func(l *awsworld.Listener) { l.Protocol, l.TargetGroup = o.Protocol, o.TargetGroup }), afterWrite("elasticloadbalancing:ModifyListener", err)
	}
	if err := c.checkPart(ctx, awsop.Part{Kind: awsop.NLBPart, Name: o.Balancer, ID: o.NLB, Owner: o.Owner}); err != nil {
		return nil, err
	}
	out, err := c.clients.ELB.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: &o.NLB, Port: new(int32(o.Port)), Protocol: elbProtocol(o.Protocol), DefaultActions: forward, Tags: elbTags(o.Tags),
	}, onceInELB)
	if err == nil && len(out.Listeners) == 0 {
		err = errEmptyReply
	}
	if err != nil {
		return nil, afterWrite("elasticloadbalancing:CreateListener", err)
	}
	return editBalancer(o.Part, func(b *awsworld.Balancer) {
		if b.NLB != nil && b.Listener(o.Port) == nil {
			l := listenerOf(o.Balancer, out.Listeners[0])
			l.Tags, b.Listeners = o.Tags, append(b.Listeners, l)
			slices.SortFunc(b.Listeners, func(x, y *awsworld.Listener) int { return x.Port - y.Port })
		}
	}), nil
}

func (c *Cloud) setIdleTimeout(ctx context.Context, o awsop.SetIdleTimeout) (networkEdit, error) {
	_, err := c.clients.ELB.ModifyListenerAttributes(ctx, &elb.ModifyListenerAttributesInput{
		ListenerArn: &o.ID, Attributes: []elbtypes.ListenerAttribute{{Key: new(idleTimeoutKey), Value: secondsOf(o.Idle)}},
	}, onceInELB)
	return editListener(o.Part, func(l *awsworld.Listener) { l.IdleTimeout = o.Idle }), afterWrite("elasticloadbalancing:ModifyListenerAttributes", err)
}
