package awssim

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// healthCheck has the names of the SDK's fields.
type healthCheck struct {
	HealthCheckProtocol                                   elbtypes.ProtocolEnum
	HealthCheckPort, HealthCheckPath                      string
	HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds int32
	HealthyThresholdCount, UnhealthyThresholdCount        int32
}

var (
	defaultCheck = healthCheck{elbtypes.ProtocolEnumTcp, "traffic-port", "", 30, 10, 5, 2}
	checkFields  = []string{
		"HealthCheckProtocol", "HealthCheckPort", "HealthCheckPath", "HealthCheckIntervalSeconds", "HealthCheckTimeoutSeconds",
		"HealthyThresholdCount", "UnhealthyThresholdCount", "Matcher",
	}
)

// with returns the check with the fields that are set in edit.
func (c healthCheck) with(edit *healthCheck) (healthCheck, error) {
	c = healthCheck{
		cmp.Or(edit.HealthCheckProtocol, c.HealthCheckProtocol), cmp.Or(edit.HealthCheckPort, c.HealthCheckPort), cmp.Or(edit.HealthCheckPath, c.HealthCheckPath, "/"),
		cmp.Or(edit.HealthCheckIntervalSeconds, c.HealthCheckIntervalSeconds), cmp.Or(edit.HealthCheckTimeoutSeconds, c.HealthCheckTimeoutSeconds),
		cmp.Or(edit.HealthyThresholdCount, c.HealthyThresholdCount), cmp.Or(edit.UnhealthyThresholdCount, c.UnhealthyThresholdCount),
	}
	switch thresholds := []int32{c.HealthyThresholdCount, c.UnhealthyThresholdCount}; {
	case c.HealthCheckIntervalSeconds < 5 || c.HealthCheckIntervalSeconds > 300 || c.HealthCheckTimeoutSeconds > c.HealthCheckIntervalSeconds:
		return c, invalid("The health check interval must be between 5 and 300 seconds, and no less than the timeout")
	case slices.Min(thresholds) < 2 || slices.Max(thresholds) > 10:
		return c, invalid("The health check thresholds must be between 2 and 10")
	case c.HealthCheckProtocol == elbtypes.ProtocolEnumTcp && edit.HealthCheckPath != "":
		return c, invalid("Health check paths are not supported for TCP health checks")
	case c.HealthCheckProtocol == elbtypes.ProtocolEnumTcp:
		c.HealthCheckPath = ""
	}
	return c, nil
}

func (e ELB) ModifyTargetGroup(ctx context.Context, in *elb.ModifyTargetGroupInput, _ ...func(*elb.Options)) (*elb.ModifyTargetGroupOutput, error) {
	return writeTargetGroup(ctx, e, in, in.TargetGroupArn, func(tg *targetGroup, _ *elb.ModifyTargetGroupOutput) error {
		check, err := tg.check.with(convert[healthCheck](in))
		err = cmp.Or(err, simulatesOnly(in, append([]string{"TargetGroupArn"}, checkFields...)...))
		if err == nil {
			tg.check = check
		}
		return err
	})
}

// firstCheck is when a target that is registered now stops being initial.
func (s *Sim) firstCheck(tg *targetGroup) time.Time {
	if lb := s.balancer(tg.loadBalancer); lb != nil {
		return cmp.Or(lb.activeAt, s.now).Add(s.config.BootTime)
	}
	return s.now.Add(s.config.ReactionTime)
}

// reaches reports whether the probes of a target group's balancer get an answer from an instance.
func (st *state) reaches(tg *targetGroup, t target, i *instance) bool {
	// Anything but a number is "traffic-port".
	port, _ := strconv.Atoi(tg.check.HealthCheckPort)
	port, lb := cmp.Or(port, t.port), st.balancer(tg.loadBalancer)
	return !slices.Contains(st.deadPorts, port) && (lb == nil || i == nil || st.admits(i, lb, port))
}

// SetDeadPorts makes every health check on those ports fail.
func (s *Sim) SetDeadPorts(ports ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	s.deadPorts = ports
}

// Balancer is the true state of a Network Load Balancer.
type Balancer struct {
	ARN, Name, DNSName string
	// Tags and Attributes are its own.
	Tags, Attributes map[string]string
	Listeners        map[int]Listener
}

// Listener is the true state of a listener and of its target group.
type Listener struct {
	ARN, TargetGroup string
	// Attributes are those of both.
	Attributes map[string]string
	// Check is written as "HTTPS 6443 /readyz".
	Check string
	// Targets holds the IDs or addresses in each state, sorted.
	Targets map[string][]string
}

// Balancers returns every balancer, in order of creation.
func (s *Sim) Balancers() (all []Balancer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lb := range s.balancers {
		truth := Balancer{lb.arn, lb.name, lb.dnsName, maps.Clone(lb.tags), maps.Clone(lb.attributes), map[int]Listener{}}
		for _, l := range s.listenersOf(lb) {
			tg, targets := s.targetGroup(l.targetGroup), map[string][]string{}
			for _, t := range tg.targets {
				health, _ := s.health(tg, t)
				targets[string(health)] = append(targets[string(health)], t.id)
				slices.Sort(targets[string(health)])
			}
			check := string(tg.check.HealthCheckProtocol) + " " + tg.check.HealthCheckPort + " " + tg.check.HealthCheckPath
			truth.Listeners[int(l.port)] = Listener{l.arn, tg.arn, edited(tg.attributes, l.attributes, nil), check, targets}
		}
		all = append(all, truth)
	}
	return all
}
