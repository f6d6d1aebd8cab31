package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
)

const writeRecord = "ChangeResourceRecordSets"

// setRecord writes an A record as someone else would.
func (s *Sim) setRecord(name, address string) {
	accepted(s.AWS.Route53().ChangeResourceRecordSets(s.t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: new(hostedZone), ChangeBatch: &dnstypes.ChangeBatch{Changes: []dnstypes.Change{{
			Action:            dnstypes.ChangeActionUpsert,
			ResourceRecordSet: &dnstypes.ResourceRecordSet{Name: &name, Type: dnstypes.RRTypeA, TTL: new(int64(300)), ResourceRecords: []dnstypes.ResourceRecord{{Value: &address}}},
		}}},
	}))
}

func nginxShop(hosts ...string) Source {
	source := nlbSource()
	source.More = document("LoadBalancer", "shop", "provider: nginx, nginx: {hosts: ["+strings.Join(hosts, ", ")+"]}, roles: ["+webRole+"], "+
		"deletionPolicy: delete, address: "+shopName+", dns: {zoneID: "+hostedZone+", ttl: 5m}")
	return source
}

func TestSomeoneElsesRecordIsNeitherChangedNorDeleted(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.setRecord(shopName, "192.0.2.9")
	s.Commit(nlbSource(shop))
	s.Wait(10 * time.Minute)
	assert.True(t, s.Says(report.Refused, "nodetide did not make it"))
	s.reachNLBs()
	assert.Equal(t, []string{"192.0.2.9"}, s.AWS.Resolve(shopName))
	assert.Empty(t, s.When(writeRecord))
}

func TestAFaultyNameIsExplained(t *testing.T) {
	for says, edit := range map[string][2]string{"there is no hosted zone": {hostedZone, "Z0OTHER"}, "is not permitted in zone": {shopName, "shop.test"}} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			s, source := newShop(t), nlbSource(shop)
			source.More = strings.Replace(source.More, edit[0], edit[1], 1)
			s.Commit(source)
			s.Expect(report.Blocked, says, 10*time.Minute)
			s.reachNLBs(shop)
			s.assertShop(30443)
		})
	}
}

func TestAnOldAddressGoesOnceTheNewOneHasSpread(t *testing.T) {
	s := shopWith(t, shop.with(func(m *nlbManifest) { m.address = "old.example" }))
	s.reachNLBs(shop)
	s.assertShop(30443)
	assert.Empty(t, s.AWS.Resolve("old.example"))
	if writes := s.When(writeRecord); assert.Len(t, writes, 2) {
		assert.GreaterOrEqual(t, writes[1].Sub(writes[0]), 30*time.Second)
	}
}

func TestAnAddressWithoutDNSKeepsItsRecord(t *testing.T) {
	s, source := shopWith(t, shop), nlbSource(shop)
	source.More = strings.Replace(source.More, ", dns: {zoneID: "+hostedZone+"}", "", 1)
	s.Commit(source)
	s.rest()
	s.assertShop(30443)
	assert.Empty(t, s.Record().Names)
}

func TestANameFollowsNginxHostsAndPassesToAnNLBThatServes(t *testing.T) {
	t.Parallel()
	const sixth = "2001:db8::6"
	s := newShop(t)
	s.AddHosts(edge1, edge2, sixth)
	s.Commit(nginxShop(edge1))
	s.rest()
	assert.Equal(t, []string{edge1}, s.AWS.Resolve(shopName))
	s.Commit(nginxShop(edge2, "'"+sixth+"'"))
	s.rest()
	assert.Equal(t, []string{edge2, sixth}, s.AWS.Resolve(shopName))

	s.AWS.SetDeadPorts(30443)
	s.Commit(nlbSource(shop))
	s.Expect(report.Blocked, "no target of role web is healthy", time.Hour)
	assert.Equal(t, []string{edge2, sixth}, s.AWS.Resolve(shopName))
	assert.Equal(t, "443", s.ports(edge2))

	s.Writes = nil
	s.AWS.SetDeadPorts()
	s.rest()
	s.assertShop(30443)
	assert.Empty(t, s.ports(edge2))
	assert.Greater(t, first(s, configure).Sub(first(s, writeRecord)), 5*time.Minute, "nginx outlasts the old record's time to live")
}
