package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

var otherPort = shop.with(func(m *nlbManifest) { m.roles = strings.Replace(m.roles, "30443", "31443", 1) })

func TestAnNLBFollowsItsManifestAndThenIsSilent(t *testing.T) {
	s := shopWith(t, shop.with(func(m *nlbManifest) {
		m.settings = "allowedCIDRs: [192.0.2.0/24, '2001:db8::/32'], crossZone: false, tags: {team: shop}"
		m.roles = "{name: web, port: 443, targetPort: 30443, nodeGroups: [workers], proxyProtocol: true, stickySessions: true, idleTimeout: 10m, " +
			"terminateUnhealthyConnections: false, healthCheck: {path: /healthz, port: 10256}}, {name: dns, protocol: udp, port: 53, targetPort: 30053, nodeGroups: [workers]}"
	}))
	lb := s.onlyNLB()
	assert.Subset(t, lb.Listeners[443].Attributes, map[string]string{
		"proxy_protocol_v2.enabled": "true", "stickiness.enabled": "true", "tcp.idle_timeout.seconds": "600", "target_health_state.unhealthy.connection_termination.enabled": "false",
	})
	assert.Equal(t, "HTTP 10256 /healthz", lb.Listeners[443].Check)
	assert.Equal(t, s.instanceIDs("workers"), lb.Listeners[53].Targets["healthy"])
	assert.Equal(t, []string{"443/tcp from 192.0.2.0/24", "443/tcp from 2001:db8::/32", "53/udp from 192.0.2.0/24", "53/udp from 2001:db8::/32"}, s.admitted(lb.Name))
	assert.Equal(t, "shop", lb.Tags["team"])
	accepted(s.AWS.ELB().AddTags(t.Context(), &elb.AddTagsInput{ResourceArns: []string{lb.ARN}, Tags: []elbtypes.Tag{{Key: new("cost"), Value: new("theirs")}}}))

	s.reachNLBs(shop)
	s.assertShop(30443)
	lb = s.onlyNLB()
	assert.Subset(t, lb.Listeners[443].Attributes, map[string]string{"proxy_protocol_v2.enabled": "false", "tcp.idle_timeout.seconds": "350", "deregistration_delay.timeout_seconds": "30"})
	assert.NotContains(t, lb.Tags, "team")
	assert.Contains(t, lb.Tags, "cost")
	assert.Empty(t, s.Group("workers").TargetGroups, "whoever owns the group finds no difference")
	s.Writes = nil
	s.Crash()
	s.Wait(time.Hour)
	assert.Empty(t, s.deeds())
}

func TestAnNLBsDriftIsMended(t *testing.T) {
	for name, drift := range map[string]func(s *Sim, lb awssim.Balancer){
		"it is deleted": func(s *Sim, lb awssim.Balancer) {
			accepted(s.AWS.ELB().DeleteLoadBalancer(s.t.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &lb.ARN}))
		},
		"its listener and target group are deleted": func(s *Sim, lb awssim.Balancer) {
			accepted(s.AWS.ELB().DeleteListener(s.t.Context(), &elb.DeleteListenerInput{ListenerArn: new(lb.Listeners[443].ARN)}))
			accepted(s.AWS.ELB().DeleteTargetGroup(s.t.Context(), &elb.DeleteTargetGroupInput{TargetGroupArn: new(lb.Listeners[443].TargetGroup)}))
		},
		"its targets and check are changed": func(s *Sim, lb awssim.Balancer) {
			group, id := new(lb.Listeners[443].TargetGroup), new(s.instanceIDs("workers")[0])
			accepted(s.AWS.ELB().DeregisterTargets(s.t.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: group, Targets: []elbtypes.TargetDescription{{Id: id}}}))
			accepted(s.AWS.ELB().RegisterTargets(s.t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: group, Targets: []elbtypes.TargetDescription{{Id: id, Port: new(int32(22))}}}))
			accepted(s.AWS.ELB().ModifyTargetGroup(s.t.Context(), &elb.ModifyTargetGroupInput{TargetGroupArn: group, HealthCheckPort: new("22")}))
		},
		"it is opened to the world": func(s *Sim, lb awssim.Balancer) { s.admit(lb.Name, 443, "0.0.0.0/0") },
		"it loses zones and its security group": func(s *Sim, lb awssim.Balancer) {
			accepted(s.AWS.ELB().SetSubnets(s.t.Context(), &elb.SetSubnetsInput{LoadBalancerArn: &lb.ARN, Subnets: []string{awssim.Subnet("c")}}))
			accepted(s.AWS.ELB().SetSecurityGroups(s.t.Context(), &elb.SetSecurityGroupsInput{LoadBalancerArn: &lb.ARN, SecurityGroups: []string{awssim.DefaultFirewall}}))
		},
		"its record is changed": func(s *Sim, _ awssim.Balancer) { s.setRecord(shopName, "192.0.2.9") },
	} {
		t.Run(name, func(t *testing.T) {
			s := shopWith(t, shop)
			drift(s, s.onlyNLB())
			s.Wait(2 * time.Minute)
			s.rest()
			s.assertShop(30443)
		})
	}
}

func TestANewTargetGroupTakesOverOnlyOnceItIsHealthy(t *testing.T) {
	s := shopWith(t, shop)
	s.requireServed(shopName, 443)
	s.AWS.SetDeadPorts(31443)
	s.Commit(nlbSource(otherPort))
	s.Expect(report.Blocked, "check that the nodes answer tcp probes on port 31443", time.Hour)
	assert.Len(t, s.admitted(s.onlyNLB().Name), 1, "the port on which it is tried stays shut")
	s.reachNLBs(shop)
	s.assertShop(30443)
	s.AWS.SetDeadPorts()
	s.reachNLBs(otherPort)
	s.assertShop(31443)
}

func TestARoleKeepsItsOldNodesUntilANewOneIsHealthy(t *testing.T) {
	s := shopWith(t, shop)
	addWorkers(s, 1, func(g *awssim.GroupSpec) { g.Name = "edge" })
	s.requireServed(shopName, 443)
	source := nlbSource(shop.with(func(m *nlbManifest) { m.roles = strings.Replace(m.roles, "workers", "edge", 1) }))
	source.Groups = append(source.Groups, Group{Name: "edge"})
	s.Commit(source)
	s.rest()
	assert.Equal(t, map[string][]string{"healthy": s.instanceIDs("edge")}, s.onlyNLB().Listeners[443].Targets)
}

func TestWhatCannotOrMayNotChangeInAnNLBIsLeftAlone(t *testing.T) {
	for says, c := range map[string]struct {
		state report.State
		act   func(*Sim) Source
	}{
		"give the LoadBalancer a new name": {report.Refused, func(*Sim) Source {
			return nlbSource(shop.with(func(m *nlbManifest) { m.settings = "scheme: internet-facing, allowedCIDRs: [10.0.0.0/16]" }))
		}},
		"is not this cluster's": {report.Refused, func(s *Sim) Source {
			accepted(s.AWS.ELB().AddTags(s.t.Context(), &elb.AddTagsInput{ResourceArns: []string{s.onlyNLB().ARN}, Tags: []elbtypes.Tag{{Key: new(world.OwnerTag), Value: new("v1:other")}}}))
			s.Wait(2 * time.Minute)
			return nlbSource(otherPort)
		}},
		"denied elasticloadbalancing:DescribeListeners": {report.Blocked, func(s *Sim) Source {
			s.AWS.Deny("elasticloadbalancing:DescribeListeners")
			return nlbSource(shop)
		}},
		"there is no subnet": {report.Blocked, func(*Sim) Source {
			source := nlbSource(shop)
			source.More = strings.Replace(source.More, awssim.Subnet("c"), "subnet-0bad", 1)
			return source
		}},
	} {
		t.Run(says, func(t *testing.T) {
			s := shopWith(t, shop)
			s.Commit(c.act(s))
			s.Wait(10 * time.Minute)
			assert.True(t, s.Says(c.state, says))
			s.AWS.ClearFaults()
			s.assertShop(30443)
		})
	}
}

func TestNLBTargetsFollowARollout(t *testing.T) {
	const static = "provider: static, nodeSelector: {matchLabels: {group: racked}}"
	for name, groups := range map[string]string{"instances": "workers", "addresses": "workers, racked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{})
			s.AWS.AddZone(hostedZone, "example")
			old := addWorkers(s, 1)
			s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
			source := nlbSource(shop.with(func(m *nlbManifest) { m.roles = strings.Replace(m.roles, "workers", groups, 1) }))
			source.More += document("NodeGroup", "racked", static)
			s.Commit(source)
			s.rest()
			s.requireServed(shopName, 443)
			source.Lifecycle = expiry.Lifecycle
			s.Commit(source)
			s.Expect(report.Waiting, "another target of balancer shop to be healthy", time.Hour)
			s.rest()
			assert.Empty(t, s.Surviving(old))
			assert.Len(t, s.When("DeregisterTargets"), 1)
			assert.Len(t, s.When("RegisterTargets"), 2)

			s.AddStatic("r1", "192.0.2.7", map[string]string{"group": "racked"})
			s.Wait(5 * time.Minute)
			want := s.instanceIDs("workers")
			if name == "addresses" {
				want = []string{s.Members("workers")[0].PrivateIP, "192.0.2.7"}
				assert.Contains(t, fmt.Sprint(s.Plan().Notes), "no security group of r1")
			}
			assert.Equal(t, map[string][]string{"healthy": want}, s.onlyNLB().Listeners[443].Targets)
		})
	}
}

func TestADrainThatIsCalledOffRejoinsTheNLB(t *testing.T) {
	s := shopWith(t, shop)
	source := nlbSource(shop)
	source.Lifecycle = expiry.Lifecycle
	s.Commit(source)
	s.untilWrite("DeregisterTargets")
	s.Wait(5 * time.Second)
	s.reachNLBs(shop)
	s.assertShop(30443)
}

func TestNLBTargetsFollowANight(t *testing.T) {
	w := townOf(t, "external")
	w.AWS.AddZone(hostedZone, "example")
	w.source.More = shop.String()
	w.night.From = w.night.From.Add(10 * time.Minute)
	w.turndown().Nights = []Night{w.night}
	w.sleep()
	assert.Empty(t, w.onlyNLB().Listeners[443].Targets)
	w.waitUntil(w.night.To.Add(20 * time.Minute))
	w.assertShop(30443)
	assert.Len(t, w.instanceIDs("workers"), 4)
	assert.Empty(t, w.When("RevokeSecurityGroupIngress"))
}

func TestAReleasedNLBKeepsAllItsParts(t *testing.T) {
	for name, release := range map[string]func(*Sim){
		"deletionPolicy keep": func(s *Sim) {
			s.reachNLBs(shop.with(func(m *nlbManifest) { m.keep = true }))
			s.Commit(nlbSource())
		},
		"uninstall, with no access to it": func(s *Sim) {
			s.AWS.Deny("elasticloadbalancing:DescribeLoadBalancers")
			s.Uninstall()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := shopWith(t, shop)
			release(s)
			s.Converge()
			s.assertShop(30443)
		})
	}
}

func TestAKillAfterAnyWriteChangesNothingForAnNLB(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after []nlbManifest
		check         func(*Sim)
	}{
		"creation": {nil, []nlbManifest{shop}, func(s *Sim) { s.assertShop(30443) }},
		"switch":   {[]nlbManifest{shop}, []nlbManifest{otherPort}, func(s *Sim) { s.assertShop(31443) }},
		"renaming": {[]nlbManifest{shop}, []nlbManifest{shop.with(func(m *nlbManifest) { m.name = "store" })}, func(s *Sim) { s.assertShop(30443) }},
		"deletion": {[]nlbManifest{shop}, nil, (*Sim).assertNoNLB},
	} {
		for _, lag := range []time.Duration{0, worstLag} {
			t.Run(fmt.Sprint(name, ", lag ", lag), func(t *testing.T) {
				t.Parallel()
				atEachWrite(t, func(t *testing.T, write int) int {
					s := newShop(t)
					s.reachNLBs(c.before...)
					s.Writes = nil
					if c.before != nil && c.after != nil {
						s.requireServed(shopName, 443)
					}
					s.AWS.SetFaults(awssim.Faults{Lag: lag, PageSize: 1})
					s.CrashAfter(write)
					s.reachNLBs(c.after...)
					s.AWS.ClearFaults()
					c.check(s)
					return len(s.Writes)
				})
			})
		}
	}
}

func TestAnNLBThatIsRemovedWhileItIsMadeLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, made := range []string{"CreateSecurityGroup", "CreateLoadBalancer", "CreateListener", "ChangeResourceRecordSets"} {
		t.Run(made, func(t *testing.T) {
			s := newShop(t)
			s.AWS.SetFaults(awssim.Faults{Lag: worstLag})
			s.Commit(nlbSource(shop))
			s.untilWrite(made)
			s.Crash()
			s.reachNLBs()
			s.AWS.ClearFaults()
			s.assertNoNLB()
		})
	}
}

func TestAnNLBIsMadeAndDeletedThroughThrottlingAndLostReplies(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	faults := awssim.Faults{Lag: worstLag, ThrottleRate: 0.02, FailureRate: 0.01, LostReplyRate: 0.3}
	s.AWS.SetFaults(faults)
	s.Commit(nlbSource(shop))
	s.Wait(30 * time.Minute)
	s.AWS.ClearFaults()
	s.assertShop(30443)
	s.AWS.SetFaults(faults)
	s.Commit(nlbSource())
	s.Wait(30 * time.Minute)
	s.AWS.ClearFaults()
	s.assertNoNLB()
}
