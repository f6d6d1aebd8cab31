package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var apiOnly = front.with(func(b *Balancer) { b.Roles = nil })

// cloudSite starts a kubeadm cluster in groups, with three month-old control nodes, the endpoint on the first, and a young worker.
func cloudSite(t *testing.T, options Options) (s *Sim, control []string) {
	s = New(t, options)
	s.MassDelete, s.SingleEndpoint = true, true
	control = addWorkers(s, 3, controlPlane, oneZone, func(g *awssim.GroupSpec) { g.Name = "control" })
	addWorkers(s, 1, func(g *awssim.GroupSpec) { g.Age = Day })
	s.Kubeadm(at(s.InstanceOf(control[0]).PrivateIP, 6443))
	addEdges(s)
	return s, control
}

func cloudSource(lifecycle string, balancers ...Balancer) Source {
	return Source{Platform: "kubeadm", Groups: []Group{{Name: "control", Etcd: true}, {Name: "workers"}}, Lifecycle: lifecycle, Balancers: balancers}
}

func TestTheControlGroupIsReplacedUnderItsClients(t *testing.T) {
	for name, c := range map[string]struct{ before, after balancers }{
		"with no balancer":      {},
		"behind a balancer":     {balancers{apiOnly}, balancers{apiOnly}},
		"as one is attached":    {nil, balancers{apiOnly}},
		"as one is detached":    {balancers{apiOnly}, nil},
		"as one loses its role": {balancers{front}, balancers{plain}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, old := cloudSite(t, Options{})
			s.Commit(cloudSource("", c.before...))
			s.rest()
			s.Commit(cloudSource(expiry.Lifecycle, c.after...))
			s.rest()
			assert.Empty(t, s.Surviving(old))
			endpoint := s.Kube.Kubeadm().Endpoint
			s.assertSettled(endpoint)
			if len(c.after) > 0 && c.after[0].API != 0 {
				assert.Equal(t, apiName, endpoint.Host)
				assertForwards(s, edge1, "6443", "control")
			}
		})
	}
}

func TestANodeThatAClientNamesIsNotRetired(t *testing.T) {
	for want, use := range map[string]func(s *Sim, ip string) balancers{
		"kube-system/cilium reaches the API at this node": func(s *Sim, ip string) balancers {
			s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) {
				k.Clients = append(k.Clients, &kubemodel.Client{Name: "cilium", Kind: world.Cilium, Server: at(ip, 6443)})
			})
			return nil
		},
		"nginx on this node serves the API endpoint": func(_ *Sim, ip string) balancers {
			return balancers{{Name: "front", Address: ip, Hosts: []string{ip}, API: 8443}}
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s, control := cloudSite(t, Options{})
			s.Commit(cloudSource("", use(s, s.InstanceOf(control[1]).PrivateIP)...))
			s.rest()
			s.Retire(control[1], false)
			s.Wait(30 * time.Minute)
			assert.True(t, s.Says(report.Blocked, want))
			assert.Empty(t, s.When(cordon))
		})
	}
}

func TestTheEndpointsNodeStaysWithoutHostCredentials(t *testing.T) {
	t.Parallel()
	s, control := cloudSite(t, Options{})
	s.NoHostKey = true
	s.Commit(cloudSource(""))
	s.Retire(control[0], false)
	s.Expect(report.Blocked, "the API endpoint must move first: host ", time.Minute)
	assert.Empty(t, s.deeds())
}
