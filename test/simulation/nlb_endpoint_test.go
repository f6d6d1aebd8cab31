package simulation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

const vpcToAPI, nlbToAPI = "6443/tcp from " + awssim.VPCNetwork, "6443/tcp from a group"

var apiNLB = nlbManifest{name: "api", address: apiName, roles: "{name: api, apiServer: true, port: 6443, nodeGroups: [control], deregistrationDelay: 30s}"}

// nlbSite is a cloudSite whose machines reach the simulated balancers.
func nlbSite(t *testing.T) (s *Sim, control []string) {
	t.Parallel()
	s, control = cloudSite(t, Options{})
	s.AWS.AddZone(hostedZone, "example")
	s.Hosts.Records = map[string][]string{}
	s.reachNLBsFromHosts()
	return s, control
}

func (s *Sim) reachNLBsFromHosts() {
	s.Hosts.Outside = func(address world.Address) (targets []world.Address, exists bool) {
		if s.Hosts.Records[address.Host] != nil || s.host(address.Host) != nil {
			return nil, false
		}
		nlbs := s.nlbsAt(address.Host)
		for _, lb := range nlbs {
			for _, id := range lb.Listeners[address.Port].Targets["healthy"] {
				targets = append(targets, at(s.instance(id).PrivateIP, 6443))
			}
		}
		return targets, len(nlbs) > 0
	}
}

func (s *Sim) reachSite(lifecycle string, manifests ...nlbManifest) {
	s.t.Helper()
	source := cloudSource(lifecycle)
	source.More = nlbSource(manifests...).More
	s.Commit(source)
	s.rest()
}

func TestTheEndpointMovesToAnNLBAndBack(t *testing.T) {
	s, old := nlbSite(t)
	s.reachSite("", apiNLB)
	s.assertSettled(at(apiName, 6443))
	listener := s.onlyNLB().Listeners[6443]
	assert.Equal(t, "HTTPS 6443 /readyz", listener.Check)
	assert.Equal(t, "false", listener.Attributes["preserve_client_ip.enabled"])

	s.reachSite(expiry.Lifecycle, apiNLB.with(func(m *nlbManifest) { m.address = newName }))
	s.assertSettled(at(newName, 6443))
	assert.Empty(t, s.Surviving(old))
	assert.Empty(t, s.AWS.Resolve(apiName))

	s.Writes = nil
	s.reachSite("")
	assert.Empty(t, s.AWS.Balancers())
	assert.Equal(t, []string{vpcToAPI}, s.admitted("default"))
	assert.True(t, first(s, "AuthorizeSecurityGroupIngress").Before(first(s, repoint)))

	s.reachSite("", apiNLB.with(func(m *nlbManifest) { m.address = "" }))
	s.assertSettled(at(s.onlyNLB().DNSName, 6443))
	assert.Equal(t, []string{nlbToAPI}, s.admitted("default"))
	assert.Equal(t, s.instanceIDs("control"), s.onlyNLB().Listeners[6443].Targets["healthy"])
	assert.Empty(t, s.Record().Endpoint.OpenedPorts)
}

func TestSomeoneElsesRuleForTheAPIPortIsUsedAndStays(t *testing.T) {
	s, _ := nlbSite(t)
	s.admit("", 6443, "10.0.0.0/8")
	for _, manifests := range [][]nlbManifest{{apiNLB}, nil, {apiNLB}} {
		s.reachSite("", manifests...)
		assert.Equal(t, []string{"6443/tcp from 10.0.0.0/8"}, s.admitted("default"))
	}
}
