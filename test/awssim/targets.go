package awssim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const defaultDeregistrationDelay = 300 * time.Second

type targetGroup struct {
	resource
	name, vpc  string
	protocol   elbtypes.ProtocolEnum
	targetType elbtypes.TargetTypeEnum
	port       int
	check      healthCheck
	// loadBalancer is empty while no listener forwards to the group.
	loadBalancer string
	targets      []target
}

type target struct {
	id   string
	port int
	// zone is "all" for an address outside the VPC.
	zone string
	// checkAt is set until the first health check, and drainedAt once it is deregistered.
	checkAt, drainedAt time.Time
}

func (s *Sim) addTargetGroup(tg *targetGroup, delay time.Duration) {
	udp := tg.protocol == elbtypes.ProtocolEnumUdp
	tg.attributes = map[string]string{
		delayAttribute: strconv.Itoa(int(delay.Seconds())), "proxy_protocol_v2.enabled": "false", "stickiness.enabled": "false", "stickiness.type": "source_ip",
		clientIPAttribute: strconv.FormatBool(udp || tg.targetType == elbtypes.TargetTypeEnumInstance), cutAttribute: strconv.FormatBool(!udp),
	}
	tg.arn = s.arn(ServiceELB, fmt.Sprintf("targetgroup/%s/%016x", tg.name, s.ids.Uint64()))
	s.targetGroups = append(s.targetGroups, tg)
}

func (tg *targetGroup) target(id string, port int) *target {
	if n := slices.IndexFunc(tg.targets, func(t target) bool { return t.id == id && t.port == port }); n >= 0 {
		return &tg.targets[n]
	}
	return nil
}

func (s *Sim) register(tg *targetGroup, id string, port int) {
	fresh := target{id: id, port: port, checkAt: s.firstCheck(tg)}
	switch t := tg.target(id, port); {
	case t == nil:
		tg.targets = append(tg.targets, fresh)
	case !t.drainedAt.IsZero():
		*t = fresh
	}
}

// deregister returns when the target will have drained.
func (s *Sim) deregister(tg *targetGroup, id string, port int) time.Time {
	t := tg.target(id, port)
	if t == nil {
		return s.now
	}
	if t.drainedAt.IsZero() {
		seconds, _ := strconv.Atoi(tg.attributes[delayAttribute]) // It was checked when it was set.
		t.drainedAt = s.now.Add(time.Duration(seconds) * time.Second)
	}
	return t.drainedAt
}

func (s *Sim) joinTargetGroups(i *instance, arns []string) {
	for _, arn := range arns {
		if tg := s.targetGroup(arn); tg != nil {
			s.register(tg, i.ID, tg.port)
		}
	}
}

// leaveTargetGroups returns when the instance will have drained from all of them.
func (s *Sim) leaveTargetGroups(i *instance, arns []string) time.Time {
	last := s.now
	for _, arn := range arns {
		if tg := s.targetGroup(arn); tg != nil {
			if drained := s.deregister(tg, i.ID, tg.port); drained.After(last) {
				last = drained
			}
		}
	}
	return last
}

func (s *Sim) advanceTargets() {
	for _, tg := range s.targetGroups {
		tg.targets = slices.DeleteFunc(tg.targets, func(t target) bool {
			if i := s.instance(t.id); i != nil && s.due(t.drainedAt) {
				s.reviewSoon(s.group(i.Group))
			}
			return s.due(t.drainedAt)
		})
		for n := range tg.targets {
			if s.due(tg.targets[n].checkAt) {
				tg.targets[n].checkAt = time.Time{}
			}
		}
	}
}

func (st *state) health(tg *targetGroup, t target) (elbtypes.TargetHealthStateEnum, elbtypes.TargetHealthReasonEnum) {
	i, lb := first(st.instances, func(i *instance) bool { return i.ID == t.id || i.PrivateIP == t.id }), st.balancer(tg.loadBalancer)
	switch {
	case !t.drainedAt.IsZero():
		return elbtypes.TargetHealthStateEnumDraining, elbtypes.TargetHealthReasonEnumDeregistrationInProgress
	case tg.loadBalancer == "", i != nil && lb != nil && !slices.Contains(lb.zones, i.Zone):
		return elbtypes.TargetHealthStateEnumUnused, elbtypes.TargetHealthReasonEnumNotInUse
	case i != nil && !i.up() && i.ID == t.id:
		return elbtypes.TargetHealthStateEnumUnused, elbtypes.TargetHealthReasonEnumInvalidState
	case !t.checkAt.IsZero():
		return elbtypes.TargetHealthStateEnumInitial, elbtypes.TargetHealthReasonEnumRegistrationInProgress
	case i != nil && (!i.up() || !i.Booted || i.Behaviour != ImageWorks), !st.reaches(tg, t, i):
		return elbtypes.TargetHealthStateEnumUnhealthy, elbtypes.TargetHealthReasonEnumFailedHealthChecks
	}
	return elbtypes.TargetHealthStateEnumHealthy, ""
}
