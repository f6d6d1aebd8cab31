package awssim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const maxListeners = 50

type listener struct {
	resource
	balancer, targetGroup string
	port                  int32
	protocol              elbtypes.ProtocolEnum
}

func (st *state) listener(arn *string) (*listener, error) {
	if l := first(st.listeners, func(l *listener) bool { return l.arn == aws.ToString(arn) }); l != nil {
		return l, nil
	}
	return nil, &elbtypes.ListenerNotFoundException{Message: new("One or more listeners not found")}
}

func (st *state) listenersOf(lb *loadBalancer) []*listener {
	return where(st.listeners, func(l *listener) bool { return l.balancer == lb.arn })
}

// forwardsTo checks a listener's actions, and returns its target group.
func (s *Sim) forwardsTo(balancer string, protocol elbtypes.ProtocolEnum, actions []elbtypes.Action) (string, error) {
	if len(actions) != 1 || actions[0].Type != elbtypes.ActionTypeEnumForward || actions[0].ForwardConfig != nil {
		return "", notSimulated("actions other than one forward to TargetGroupArn")
	}
	switch tg, err := s.existingTargetGroup(actions[0].TargetGroupArn); {
	case err != nil:
		return "", err
	case tg.protocol != protocol:
		return "", refuse("IncompatibleProtocols", "The listener and target group '%s' have incompatible protocols", tg.arn)
	case tg.loadBalancer != "" && tg.loadBalancer != balancer:
		return "", refuse("TargetGroupAssociationLimit", "The following target groups cannot be associated with more than one load balancer: %s", tg.arn)
	default:
		return tg.arn, nil
	}
}

// relink follows a change of a balancer's listeners. A target group is checked only while one forwards to it.
func (s *Sim) relink(lb *loadBalancer) {
	for _, tg := range s.targetGroups {
		switch used := slices.ContainsFunc(s.listenersOf(lb), func(l *listener) bool { return l.targetGroup == tg.arn }); {
		case used && tg.loadBalancer == "":
			tg.loadBalancer = lb.arn
			for n := range tg.targets {
				tg.targets[n].checkAt = s.firstCheck(tg)
			}
		case !used && tg.loadBalancer == lb.arn:
			tg.loadBalancer = ""
		}
	}
}

func (e ELB) CreateListener(ctx context.Context, in *elb.CreateListenerInput, _ ...func(*elb.Options)) (*elb.CreateListenerOutput, error) {
	return writeBalancer(ctx, e, in, in.LoadBalancerArn, func(lb *loadBalancer, out *elb.CreateListenerOutput) error {
		s := e.sim
		group, groupErr := s.forwardsTo(lb.arn, in.Protocol, in.DefaultActions)
		tags, tagsErr := withELBTags(nil, in.Tags)
		if err := cmp.Or(simulatesOnly(in, "LoadBalancerArn", "Port", "Protocol", "DefaultActions", "Tags"), groupErr, tagsErr); err != nil {
			return err
		}
		l := first(s.listenersOf(lb), func(l *listener) bool { return l.port == aws.ToInt32(in.Port) })
		switch {
		case l == nil && len(s.listenersOf(lb)) == maxListeners:
			return refuse("TooManyListeners", "The maximum number of listeners has been reached")
		case l == nil:
			arn := fmt.Sprintf("%s/%016x", strings.Replace(lb.arn, ":loadbalancer/", ":listener/", 1), s.ids.Uint64())
			l = &listener{resource{arn, tags, map[string]string{"tcp.idle_timeout.seconds": "350"}}, lb.arn, group, aws.ToInt32(in.Port), in.Protocol}
			s.listeners = append(s.listeners, l)
			s.relink(lb)
		case l.targetGroup != group:
			return &elbtypes.DuplicateListenerException{Message: new("A listener already exists on this port for this load balancer")}
		}
		out.Listeners = []elbtypes.Listener{l.describe()}
		return nil
	})
}

func (l *listener) describe() elbtypes.Listener {
	return elbtypes.Listener{
		ListenerArn: new(l.arn), LoadBalancerArn: new(l.balancer), Port: new(l.port), Protocol: l.protocol,
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: new(l.targetGroup)}},
	}
}

func (e ELB) ModifyListener(ctx context.Context, in *elb.ModifyListenerInput, _ ...func(*elb.Options)) (*elb.ModifyListenerOutput, error) {
	return write(ctx, e.front, in, func(*elb.ModifyListenerOutput) error {
		l, err := e.sim.listener(in.ListenerArn)
		err = cmp.Or(err, simulatesOnly(in, "ListenerArn", "Protocol", "DefaultActions"))
		if err != nil {
			return err
		}
		protocol := cmp.Or(in.Protocol, l.protocol)
		group, err := e.sim.forwardsTo(l.balancer, protocol, in.DefaultActions)
		if err == nil {
			l.protocol, l.targetGroup = protocol, group
			e.sim.relink(e.sim.balancer(l.balancer))
		}
		return err
	})
}

func (e ELB) DeleteListener(ctx context.Context, in *elb.DeleteListenerInput, _ ...func(*elb.Options)) (*elb.DeleteListenerOutput, error) {
	return write(ctx, e.front, in, func(*elb.DeleteListenerOutput) error {
		l, err := e.sim.listener(in.ListenerArn)
		if err == nil {
			e.sim.listeners = without(e.sim.listeners, l)
			e.sim.relink(e.sim.balancer(l.balancer))
		}
		return err
	})
}

func (e ELB) DescribeListeners(ctx context.Context, in *elb.DescribeListenersInput, _ ...func(*elb.Options)) (*elb.DescribeListenersOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *elb.DescribeListenersOutput) error {
		lb := st.balancer(aws.ToString(in.LoadBalancerArn))
		if lb == nil {
			return cmp.Or(simulatesOnly(in, "LoadBalancerArn", "Marker", "PageSize"), noBalancer())
		}
		found, next, err := page(e.front, st.listenersOf(lb), func(l *listener) string { return l.arn }, in.Marker, in.PageSize, pageLimits{1, 400, 400})
		for _, l := range found {
			out.Listeners = append(out.Listeners, l.describe())
		}
		out.NextMarker = next
		return err
	})
}
