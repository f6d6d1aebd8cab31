package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

// fronted starts a world in which nginx forwards to a group of two month-old nodes.
func fronted(t *testing.T, b Balancer) (s *Sim, old []string, source Source) {
	s, old = workers(t, 2, oneZone)
	addEdges(s)
	web(s, 2)
	source = Source{Groups: []Group{{Name: "workers"}}, Balancers: balancers{b}}
	s.Commit(source)
	s.Converge()
	return s, old, source
}

func assertForwards(s *Sim, host, port, group string) {
	s.t.Helper()
	var ips []string
	for _, instance := range s.Members(group) {
		ips = append(ips, instance.PrivateIP)
	}
	assert.ElementsMatch(s.t, ips, s.host(host).Nginx.Serves()[port+"/tcp"])
}

func TestNginxFollowsARollout(t *testing.T) {
	s, old, source := fronted(t, plain)
	source.Lifecycle = expiry.Lifecycle
	s.Commit(source)
	s.Until("the rollout", time.Hour, func() bool {
		assert.GreaterOrEqual(t, len(s.host(edge1).Nginx.Serves()["443/tcp"]), 2)
		return len(s.Surviving(old)) == 0
	})
	s.Converge()
	assertForwards(s, edge1, "443", "workers")
}

func TestNginxFollowsANight(t *testing.T) {
	s, _, source := fronted(t, plain)
	s.AddGroup(awssim.GroupSpec{Name: "system", Min: 1, Max: 1, Desired: 1})
	night := Night{s.now.Truncate(time.Second), s.now.Truncate(time.Second).Add(30 * time.Minute)}
	source.Turndowns = []Turndown{{Name: "nights", Groups: []string{"workers"}, Nights: []Night{night}}}
	s.Commit(source)
	s.Wait(20 * time.Minute)
	assert.Empty(t, s.Members("workers"))
	assert.Equal(t, map[string][]string{"443/tcp": nil}, s.host(edge1).Nginx.Serves())
	s.Wait(15 * time.Minute)
	s.Converge()
	assert.Len(t, s.Members("workers"), 2)
	assertForwards(s, edge1, "443", "workers")
}

func TestADrainHaltsWhileNginxCannotBeTold(t *testing.T) {
	for name, fault := range map[string]func(s *Sim){
		"unreachable": func(s *Sim) { s.host(edge1).Unreachable = true },
		"failing":     func(s *Sim) { s.host(edge1).Flaw = "nginx -t failed" },
	} {
		t.Run(name, func(t *testing.T) {
			s, old, source := fronted(t, plain)
			fault(s)
			source.Lifecycle, source.Disruption = expiry.Lifecycle, "drainTimeout: 3m"
			s.Commit(source)
			s.Expect(report.Blocked, "nginx on "+edge1+" to stop sending it traffic", time.Hour)
			assert.Equal(t, old, s.Surviving(old))
		})
	}
}

func TestAHostThatIsLeftFollowsTheNodesUntilItsClientsHaveGone(t *testing.T) {
	s := siteWith(t, front)
	s.commit(front.with(func(b *Balancer) { b.Hosts, b.Soak = other.Hosts, "5m" }))
	s.Expect(report.Waiting, "clients to turn to its other hosts", time.Minute)
	s.Hosts.Records[apiName] = other.Hosts
	s.addWorker(3)
	s.Wait(4 * time.Minute)
	assert.Equal(t, s.host(edge2).Nginx.Serves(), s.host(edge1).Nginx.Serves())
	s.rest()
	assert.Equal(t, []string{"", "443 6443"}, []string{s.ports(edge1), s.ports(edge2)})
	assert.Empty(t, s.When(repoint))
}

func TestAnAPIPortThatWasHandedOverIsTakenBack(t *testing.T) {
	s := siteWith(t, front)
	s.Pause(0)
	s.commit(front.with(func(b *Balancer) { b.Name = "gate" }))
	s.Wait(time.Minute)
	s.commit(plain.with(func(b *Balancer) { b.Name = "gate" }), other.with(func(b *Balancer) { b.Name = "front" }))
	s.Wait(time.Minute)
	assert.Equal(t, "443 6443", s.ports(edge1))
	s.Resume()
	s.rest()
	s.assertSettled(at(otherName, 6443))
	assert.Equal(t, "443", s.ports(edge1))
}

func TestAHostThatIsTheAddressIsNotLeft(t *testing.T) {
	byIP := front.with(func(b *Balancer) { b.Address = edge1 })
	s := siteWith(t, byIP)
	s.commit(byIP.with(func(b *Balancer) { b.Hosts = other.Hosts }))
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "change the address too"))
}

func TestAHostThatIsLostIsForgotten(t *testing.T) {
	s := siteWith(t, plain.with(func(b *Balancer) { b.Hosts = []string{edge1, edge2} }))
	s.host(edge2).Down = true
	s.commit(plain)
	s.rest()
	assert.Len(t, s.Record().Balancers["nginx/front"].Hosts, 1)
}

func TestNginxRunsOnAGroupThatIsReplaced(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	addWorkers(s, 2, func(g *awssim.GroupSpec) { g.Age = Day })
	old := s.AddGroup(awssim.GroupSpec{Name: "edge", Min: 1, Max: 2, Desired: 1, Age: month})
	s.AddHosts()
	source := Source{Groups: []Group{{Name: "workers"}, {Name: "edge"}}, Balancers: balancers{{Name: "front", On: "edge", Roles: plain.Roles}}}
	s.Commit(source)
	s.Converge()
	source.Lifecycle = expiry.Lifecycle
	s.Commit(source)
	s.Until("the old host to end", time.Hour, func() bool { return len(s.Surviving(old)) == 0 })
	assertForwards(s, s.Members("edge")[0].PrivateIP, "443", "workers")
	s.Converge()
	assert.Len(t, s.Record().Balancers["nginx/front"].Hosts, 1)
}

func TestRemovingOrRenamingAManifest(t *testing.T) {
	kept := plain.with(func(b *Balancer) { b.Delete = false })
	gate := plain.with(func(b *Balancer) { b.Name = "gate" })
	for name, c := range map[string]struct {
		before Balancer
		after  balancers
		files  []string
	}{
		"keep":              {kept, nil, []string{"front_6f1f3c1e"}},
		"delete":            {plain, nil, nil},
		"rename and keep":   {kept, balancers{gate}, []string{"gate_6f1f3c1e"}},
		"rename and delete": {plain, balancers{gate}, []string{"gate_6f1f3c1e"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, c.before)
			s.commit(c.after...)
			s.rest()
			var files []string
			for file := range s.host(edge1).Nginx.Files {
				files = append(files, file)
			}
			assert.Equal(t, c.files, files)
			assert.LessOrEqual(t, len(s.When(configure)), 1, "one reload hands the port over")
		})
	}
}

func TestDeletingTheOnlyBalancerIsRefused(t *testing.T) {
	s := siteWith(t, front)
	s.MassDelete = false
	s.Crash()
	s.commit()
	s.Expect(report.Refused, "--allow-mass-delete", time.Hour)
	s.Settle()
	s.assertEndpoint(firstNode)
	assert.Empty(t, s.When(configure))
	assert.Equal(t, "443 6443", s.ports(edge1))
}
