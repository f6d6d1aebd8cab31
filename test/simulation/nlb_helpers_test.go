package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
)

const (
	hostedZone, shopName = "Z0EXAMPLE", "shop.example"
	quickRole            = "{name: web, port: 443, targetPort: 30443, nodeGroups: [workers], deregistrationDelay: 30s}"
)

// nlbManifest is a LoadBalancer of that provider. Its texts are the insides of YAML flow collections.
type nlbManifest struct {
	name, address, roles, settings string
	keep                           bool
}

var shop = nlbManifest{name: "shop", address: shopName, roles: quickRole}

func (m nlbManifest) with(edit func(*nlbManifest)) nlbManifest {
	edit(&m)
	return m
}

func (m nlbManifest) String() string {
	body := fmt.Sprintf("provider: nlb, nlb: {subnets: [%s, %s, %s], %s}, roles: [%s], endpoint: {soak: 1m}, deletionPolicy: %s",
		awssim.Subnet("a"), awssim.Subnet("b"), awssim.Subnet("c"), m.settings, m.roles, map[bool]string{false: "delete", true: "keep"}[m.keep])
	if m.address != "" {
		body += ", address: " + m.address + ", dns: {zoneID: " + hostedZone + "}"
	}
	return document("LoadBalancer", m.name, body)
}

func nlbSource(manifests ...nlbManifest) Source {
	source := Source{Groups: []Group{{Name: "workers"}}}
	for _, m := range manifests {
		source.More += m.String()
	}
	return source
}

// newShop starts a world of two workers and a hosted zone.
func newShop(t *testing.T) *Sim {
	s := New(t, Options{})
	s.MassDelete, s.SingleEndpoint = true, true
	s.AWS.AddZone(hostedZone, "example")
	addWorkers(s, 2)
	return s
}

func shopWith(t *testing.T, manifests ...nlbManifest) *Sim {
	t.Parallel()
	s := newShop(t)
	s.reachNLBs(manifests...)
	s.Writes = nil
	return s
}

func (s *Sim) reachNLBs(manifests ...nlbManifest) {
	s.t.Helper()
	s.Commit(nlbSource(manifests...))
	s.rest()
}

func (s *Sim) onlyNLB() awssim.Balancer {
	s.t.Helper()
	all := s.AWS.Balancers()
	require.Len(s.t, all, 1)
	return all[0]
}

func (s *Sim) instanceIDs(group string) (ids []string) {
	for _, instance := range s.Members(group) {
		ids = append(ids, instance.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// admitted describes the rules of a security group, but for the default group's own.
func (s *Sim) admitted(group string) (rules []string) {
	for _, r := range s.AWS.Rules(group) {
		source := r.Source
		if strings.HasPrefix(source, "sg-") {
			source = "a group"
		}
		if r.Source != awssim.DefaultFirewall {
			rules = append(rules, fmt.Sprintf("%d/%s from %s", r.From, r.Protocol, source))
		}
	}
	return slices.Sorted(slices.Values(rules))
}

func (s *Sim) firewallIDs() map[string]string {
	out, err := s.AWS.EC2().DescribeSecurityGroups(s.t.Context(), &ec2.DescribeSecurityGroupsInput{})
	require.NoError(s.t, err)
	ids := map[string]string{}
	for _, group := range out.SecurityGroups {
		ids[*group.GroupName] = *group.GroupId
	}
	return ids
}

// admit adds someone else's rule, to the default security group unless one is named.
func (s *Sim) admit(group string, port int32, cidr string) {
	accepted(s.AWS.EC2().AuthorizeSecurityGroupIngress(s.t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       new(s.firewallIDs()[cmp.Or(group, "default")]),
		IpPermissions: []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []ec2types.IpRange{{CidrIp: &cidr}}}},
	}))
}

func (s *Sim) targetGroupCount() int {
	out, err := s.AWS.ELB().DescribeTargetGroups(s.t.Context(), &elb.DescribeTargetGroupsInput{})
	require.NoError(s.t, err)
	return len(out.TargetGroups)
}

// assertShop asserts that there is one balancer with all of its parts and no more, which sends port 443 to the workers.
func (s *Sim) assertShop(targetPort int) {
	s.t.Helper()
	lb := s.onlyNLB()
	assert.Len(s.t, lb.Listeners, 1)
	assert.Equal(s.t, 1, s.targetGroupCount())
	assert.Len(s.t, s.firewallIDs(), 2)
	assert.Equal(s.t, map[string][]string{"healthy": s.instanceIDs("workers")}, lb.Listeners[443].Targets)
	assert.Equal(s.t, fmt.Sprintf("TCP %d ", targetPort), lb.Listeners[443].Check)
	assert.Equal(s.t, "true", lb.Attributes["load_balancing.cross_zone.enabled"])
	assert.Equal(s.t, []string{"443/tcp from " + awssim.VPCNetwork}, s.admitted(lb.Name))
	assert.Equal(s.t, []string{fmt.Sprintf("%d/tcp from a group", targetPort)}, s.admitted("default"))
	assert.Equal(s.t, []string{lb.DNSName}, s.AWS.Resolve(shopName))
}

func (s *Sim) assertNoNLB() {
	s.t.Helper()
	assert.Empty(s.t, s.AWS.Balancers())
	assert.Zero(s.t, s.targetGroupCount())
	assert.Len(s.t, s.firewallIDs(), 1)
	assert.Empty(s.t, s.admitted("default"))
	assert.Empty(s.t, s.AWS.Resolve(shopName))
}

// requireServed fails the test after any write that leaves the name's port with no healthy target.
func (s *Sim) requireServed(name string, port int) {
	s.AWS.OnWrite(func(call awssim.Call) {
		serves := func(lb awssim.Balancer) bool {
			return slices.Contains(s.AWS.Resolve(name), lb.DNSName) && len(lb.Listeners[port].Targets["healthy"]) > 0
		}
		require.True(s.t, slices.ContainsFunc(s.AWS.Balancers(), serves), "nothing serves %s after %s", name, call.Operation)
	})
}
