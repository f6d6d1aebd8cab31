package aws

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/spec"
)

const (
	maxARNsPerCall = 20
	crossZoneKey   = "load_balancing.cross_zone.enabled"
	idleTimeoutKey = "tcp.idle_timeout.seconds"
)

var balancerOfGroup = regexp.MustCompile(`^(.+)-[^-]+-[^-]+$`)

// readBalancers leaves out a part that has gone since it was listed.
func (c *Cloud) readBalancers(ctx context.Context, q awsworld.NetworkQuery, n *awsworld.Network) error {
	if len(q.Balancers) == 0 {
		return nil
	}
	for _, name := range q.Balancers {
		n.Balancers[name] = &awsworld.Balancer{}
		if err := c.readNLB(ctx, name, n.Balancers[name]); isPartGone(err) {
			n.Balancers[name] = &awsworld.Balancer{}
		} else if err != nil {
			return err
		}
	}
	if err := c.readTargetGroups(ctx, n.Balancers); err != nil {
		return err
	}
	var parts []*awsworld.Part
	for _, name := range q.Balancers {
		parts = append(parts, partsOfBalancer(n.Balancers[name])...)
	}
	err := c.readPartTags(ctx, parts)
	if !isPartGone(err) {
		return err
	}
	// One that has gone fails its whole batch, and the error does not say which.
	for _, name := range q.Balancers {
		for _, part := range partsOfBalancer(n.Balancers[name]) {
			if err := c.readPartTags(ctx, []*awsworld.Part{part}); isPartGone(err) {
				removePart(awsop.Part{Balancer: name, ID: part.ID})(n)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func isPartGone(err error) bool {
	return isOneOf(err, []string{"LoadBalancerNotFound", "ListenerNotFound", targetGroupNotFound}, nil)
}

func partsOfBalancer(b *awsworld.Balancer) (parts []*awsworld.Part) {
	if b.NLB != nil {
		parts = append(parts, &b.NLB.Part)
	}
	for _, l := range b.Listeners {
		parts = append(parts, &l.Part)
	}
	for _, g := range b.TargetGroups {
		parts = append(parts, &g.Part)
	}
	return parts
}

func (c *Cloud) readPartTags(ctx context.Context, parts []*awsworld.Part) error {
	for batch := range slices.Chunk(parts, maxARNsPerCall) {
		var arns []string
		for _, part := range batch {
			arns, part.Tags = append(arns, part.ID), map[string]string{}
		}
		out, err := c.clients.ELB.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: arns})
		if err != nil {
			return explain("elasticloadbalancing:DescribeTags", err)
		}
		for _, described := range out.TagDescriptions {
			if at := slices.Index(arns, sdk.ToString(described.ResourceArn)); at >= 0 {
				for _, tag := range described.Tags {
					batch[at].Tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
				}
			}
		}
	}
	return nil
}

func (c *Cloud) readNLB(ctx context.Context, name string, b *awsworld.Balancer) error {
	err := eachPage("elasticloadbalancing:DescribeLoadBalancers", func(token *string) (*string, error) {
		out, err := c.clients.ELB.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{name}, Marker: token})
		if err != nil {
			return nil, err
		}
		for _, described := range out.LoadBalancers {
			b.NLB = nlbOf(described)
		}
		return out.NextMarker, nil
	})
	if err != nil || b.NLB == nil {
		return err
	}
	out, err := c.clients.ELB.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &b.NLB.ID})
	if err != nil {
		return explain("elasticloadbalancing:DescribeLoadBalancerAttributes", err)
	}
	b.NLB.CrossZone = slices.ContainsFunc(out.Attributes, func(a elbtypes.LoadBalancerAttribute) bool {
		return sdk.ToString(a.Key) == crossZoneKey && sdk.ToString(a.Value) == "true"
	})
	return c.readListeners(ctx, b)
}

func nlbOf(in elbtypes.LoadBalancer) *awsworld.NLB {
	state := cmp.Or(in.State, &elbtypes.LoadBalancerState{})
	nlb := &awsworld.NLB{
		Part: awsworld.Part{ID: sdk.ToString(in.LoadBalancerArn), Name: sdk.ToString(in.LoadBalancerName)}, VPC: sdk.ToString(in.VpcId), Scheme: spec.Scheme(in.Scheme),
		Alias:     awsworld.DNSName{Zone: sdk.ToString(in.CanonicalHostedZoneId), Name: plainName(in.DNSName)},
		Firewalls: sortedSet(in.SecurityGroups), Provisioning: state.Code == elbtypes.LoadBalancerStateEnumProvisioning,
	}
	if state.Code == elbtypes.LoadBalancerStateEnumFailed {
		nlb.Failure = cmp.Or(sdk.ToString(state.Reason), "AWS gives no reason")
	}
	for _, zone := range in.AvailabilityZones {
		nlb.Subnets = append(nlb.Subnets, sdk.ToString(zone.SubnetId))
	}
	slices.Sort(nlb.Subnets)
	return nlb
}

func (c *Cloud) readListeners(ctx context.Context, b *awsworld.Balancer) error {
	var listed []*awsworld.Listener
	err := eachPage("elasticloadbalancing:DescribeListeners", func(token *string) (*string, error) {
		out, err := c.clients.ELB.DescribeListeners(ctx, &elb.DescribeListenersInput{LoadBalancerArn: &b.NLB.ID, Marker: token})
		if err != nil {
			return nil, err
		}
		for _, described := range out.Listeners {
			listed = append(listed, listenerOf(b.NLB.Name, described))
		}
		return out.NextMarker, nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(listed, func(x, y *awsworld.Listener) int { return x.Port - y.Port })
	for _, l := range listed {
		if err := c.readIdleTimeout(ctx, l); err == nil {
			b.Listeners = append(b.Listeners, l)
		} else if !isPartGone(err) {
			return err
		}
	}
	return nil
}

func listenerOf(balancer string, in elbtypes.Listener) *awsworld.Listener {
	l := &awsworld.Listener{Port: int(sdk.ToInt32(in.Port)), Protocol: spec.Protocol(strings.ToLower(string(in.Protocol))), IdleTimeout: awsworld.DefaultIdleTimeout}
	l.ID, l.Name = sdk.ToString(in.ListenerArn), balancer+":"+strconv.Itoa(l.Port)
	for _, action := range in.DefaultActions {
		l.TargetGroup = sdk.ToString(action.TargetGroupArn)
		if forward := action.ForwardConfig; forward != nil && len(forward.TargetGroups) == 1 {
			l.TargetGroup = sdk.ToString(forward.TargetGroups[0].TargetGroupArn)
		}
	}
	return l
}

func (c *Cloud) readIdleTimeout(ctx context.Context, l *awsworld.Listener) error {
	if l.Protocol != spec.ProtocolTCP {
		return nil
	}
	out, err := c.clients.ELB.DescribeListenerAttributes(ctx, &elb.DescribeListenerAttributesInput{ListenerArn: &l.ID})
	if err != nil {
		return explain("elasticloadbalancing:DescribeListenerAttributes", err)
	}
	for _, a := range out.Attributes {
		if seconds, err := strconv.Atoi(sdk.ToString(a.Value)); err == nil && sdk.ToString(a.Key) == idleTimeoutKey {
			l.IdleTimeout = time.Duration(seconds) * time.Second
		}
	}
	return nil
}
