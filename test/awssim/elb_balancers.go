package awssim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// balancerZone is the hosted zone of the balancers' own names.
const balancerZone = "Z26RNL4JYFTOTI"

// resource is what load balancers, listeners and target groups share.
type resource struct {
	arn              string
	tags, attributes map[string]string
}

type loadBalancer struct {
	resource
	name, dnsName    string
	scheme           elbtypes.LoadBalancerSchemeEnum
	zones, firewalls []string
	// activeAt is set while it is provisioning, and goneAt while its interfaces outlast it.
	activeAt, goneAt time.Time
}

func (st *state) balancer(arn string) *loadBalancer {
	return first(st.balancers, func(lb *loadBalancer) bool { return lb.arn == arn })
}

func noBalancer() error {
	return &elbtypes.LoadBalancerNotFoundException{Message: new("One or more load balancers not found")}
}

func writeBalancer[In, Out any](ctx context.Context, e ELB, in *In, arn *string, apply func(*loadBalancer, *Out) error) (*Out, error) {
	return write(ctx, e.front, in, func(out *Out) error {
		if lb := e.sim.balancer(aws.ToString(arn)); lb != nil {
			return apply(lb, out)
		}
		return noBalancer()
	})
}

func (s *Sim) zonesOfSubnets(subnets []string) (zones []string, err error) {
	for _, subnet := range subnets {
		zone, exists := s.zoneOf(subnet)
		if !exists {
			return nil, refuse("SubnetNotFound", "The subnet ID '%s' is not valid", subnet)
		}
		zones = append(zones, zone)
	}
	slices.Sort(zones)
	if len(zones) == 0 {
		return nil, invalid("At least one subnet must be specified")
	}
	return zones, nil
}

func (s *Sim) checkFirewalls(ids []string) error {
	if slices.ContainsFunc(ids, func(id string) bool { return s.firewall(id) == nil }) {
		return refuse("InvalidSecurityGroup", "One or more security groups are invalid")
	}
	return nil
}

func (e ELB) CreateLoadBalancer(ctx context.Context, in *elb.CreateLoadBalancerInput, _ ...func(*elb.Options)) (*elb.CreateLoadBalancerOutput, error) {
	return write(ctx, e.front, in, func(out *elb.CreateLoadBalancerOutput) error {
		s := e.sim
		zones, zonesErr := s.zonesOfSubnets(in.Subnets)
		tags, tagsErr := withELBTags(nil, in.Tags)
		if err := cmp.Or(simulatesOnly(in, "Name", "Type", "Scheme", "Subnets", "SecurityGroups", "Tags"), zonesErr, tagsErr, s.checkFirewalls(in.SecurityGroups)); err != nil {
			return err
		}
		lb := &loadBalancer{
			name: aws.ToString(in.Name), scheme: cmp.Or(in.Scheme, elbtypes.LoadBalancerSchemeEnumInternetFacing), zones: zones,
			firewalls: slices.Clone(in.SecurityGroups), activeAt: s.now.Add(2 * s.config.BootTime),
		}
		switch earlier := first(s.balancers, func(other *loadBalancer) bool { return other.name == lb.name }); {
		case in.Type != elbtypes.LoadBalancerTypeEnumNetwork:
			return notSimulated("load balancers of other types than network")
		case !targetGroupName.MatchString(lb.name) || strings.HasPrefix(lb.name, "internal-"):
			return invalid("The load balancer name '%s' is not valid", lb.name)
		case earlier == nil:
			id := fmt.Sprintf("%016x", s.ids.Uint64())
			lb.resource = resource{s.arn(ServiceELB, "loadbalancer/net/"+lb.name+"/"+id), tags, map[string]string{"load_balancing.cross_zone.enabled": "false"}}
			lb.dnsName, s.balancers = lb.name+"-"+id+".elb."+s.config.Region+".amazonaws.com", append(s.balancers, lb)
		case earlier.scheme == lb.scheme && slices.Equal(earlier.zones, lb.zones) && slices.Equal(earlier.firewalls, lb.firewalls):
			lb = earlier
		default:
			return &elbtypes.DuplicateLoadBalancerNameException{Message: new("A load balancer with the same name '" + lb.name + "' exists, but with different settings")}
		}
		out.LoadBalancers = []elbtypes.LoadBalancer{lb.describe()}
		return nil
	})
}

func (lb *loadBalancer) describe() elbtypes.LoadBalancer {
	out := elbtypes.LoadBalancer{
		LoadBalancerArn: new(lb.arn), LoadBalancerName: new(lb.name), DNSName: new(lb.dnsName), CanonicalHostedZoneId: new(balancerZone),
		Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: lb.scheme, VpcId: new(VPC), SecurityGroups: slices.Clone(lb.firewalls),
		State: &elbtypes.LoadBalancerState{Code: elbtypes.LoadBalancerStateEnumActive},
	}
	if !lb.activeAt.IsZero() {
		out.State.Code = elbtypes.LoadBalancerStateEnumProvisioning
	}
	for _, zone := range lb.zones {
		out.AvailabilityZones = append(out.AvailabilityZones, elbtypes.AvailabilityZone{ZoneName: &zone, SubnetId: new(Subnet(zone))})
	}
	return out
}

func (e ELB) DescribeLoadBalancers(ctx context.Context, in *elb.DescribeLoadBalancersInput, _ ...func(*elb.Options)) (*elb.DescribeLoadBalancersOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *elb.DescribeLoadBalancersOutput) (err error) {
		found := where(st.balancers, func(lb *loadBalancer) bool {
			return selected(in.Names, lb.name) && selected(in.LoadBalancerArns, lb.arn)
		})
		if len(found) < len(in.Names)+len(in.LoadBalancerArns) {
			return noBalancer()
		}
		found, out.NextMarker, err = page(e.front, found, func(lb *loadBalancer) string { return lb.arn }, in.Marker, in.PageSize, pageLimits{1, 400, 400})
		for _, lb := range found {
			out.LoadBalancers = append(out.LoadBalancers, lb.describe())
		}
		return err
	})
}

func (e ELB) SetSubnets(ctx context.Context, in *elb.SetSubnetsInput, _ ...func(*elb.Options)) (*elb.SetSubnetsOutput, error) {
	return writeBalancer(ctx, e, in, in.LoadBalancerArn, func(lb *loadBalancer, _ *elb.SetSubnetsOutput) error {
		zones, err := e.sim.zonesOfSubnets(in.Subnets)
		if err == nil {
			lb.zones = zones
		}
		return err
	})
}

func (e ELB) SetSecurityGroups(ctx context.Context, in *elb.SetSecurityGroupsInput, _ ...func(*elb.Options)) (*elb.SetSecurityGroupsOutput, error) {
	return writeBalancer(ctx, e, in, in.LoadBalancerArn, func(lb *loadBalancer, _ *elb.SetSecurityGroupsOutput) error {
		if len(lb.firewalls) == 0 || len(in.SecurityGroups) == 0 {
			return refuse("InvalidConfigurationRequest", "A Network Load Balancer has security groups from its creation on, or never")
		}
		err := e.sim.checkFirewalls(in.SecurityGroups)
		if err == nil {
			lb.firewalls = slices.Clone(in.SecurityGroups)
		}
		return err
	})
}

func (e ELB) DeleteLoadBalancer(ctx context.Context, in *elb.DeleteLoadBalancerInput, _ ...func(*elb.Options)) (*elb.DeleteLoadBalancerOutput, error) {
	return write(ctx, e.front, in, func(*elb.DeleteLoadBalancerOutput) error {
		s := e.sim
		if lb := s.balancer(aws.ToString(in.LoadBalancerArn)); lb != nil {
			lb.goneAt, s.balancers, s.released = s.now.Add(2*s.config.TerminateTime), without(s.balancers, lb), append(s.released, lb)
			s.listeners = where(s.listeners, func(l *listener) bool { return l.balancer != lb.arn })
			s.relink(lb)
		}
		return nil
	})
}

func (s *Sim) advanceBalancers() {
	for _, lb := range s.balancers {
		if s.due(lb.activeAt) {
			lb.activeAt = time.Time{}
		}
	}
	s.released = where(s.released, func(lb *loadBalancer) bool { return !s.due(lb.goneAt) })
}
