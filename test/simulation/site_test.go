package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/hostmodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	// Two machines for nginx. The names api and new-api lead to the first, and other to the second.
	edge1, edge2                = "192.0.2.101", "192.0.2.102"
	apiName, newName, otherName = "api.example", "new-api.example", "other.example"
	webRole                     = "{name: web, port: 443, targetPort: 30443, nodeGroups: [workers]}"
	// The descriptions of writes, for When.
	certify, repoint, configure = "reissue the API certificate", "point kubelet.conf", "configure nginx"
	moveID                      = "move/endpoint"
)

var (
	firstNode = at("192.0.2.1", 6443)
	// front has the API role and another; plain is the same without the API role.
	front   = Balancer{Name: "front", Address: apiName, Hosts: []string{edge1}, API: 6443, Roles: []string{webRole}, Delete: true}
	plain   = front.with(func(b *Balancer) { b.API = 0 })
	renamed = front.with(func(b *Balancer) { b.Address = newName })
	other   = Balancer{Name: "other", Address: otherName, Hosts: []string{edge2}, API: 6443, Delete: true}
)

func at(host string, port int) world.Address { return world.Address{Host: host, Port: port} }

func (b Balancer) with(edit func(*Balancer)) Balancer {
	edit(&b)
	return b
}

// site is a kubeadm cluster of no cloud, with control nodes c1 to c3 and workers from w1. Its endpoint starts on c1.
type site struct {
	*Sim
	kubeProxy, cilium *kubemodel.Client
}

func newSite(t *testing.T, workers int, options Options) *site {
	s := &site{Sim: New(t, options)}
	s.MassDelete, s.SingleEndpoint = true, true
	s.kubeProxy, s.cilium = s.Kubeadm(firstNode), &kubemodel.Client{Name: "cilium", Kind: world.Cilium, Server: firstNode}
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Clients = append(k.Clients, s.cilium) })
	for i := 1; i <= 3; i++ {
		s.addControl(i)
	}
	for i := 1; i <= workers; i++ {
		s.addWorker(i)
	}
	addEdges(s.Sim)
	return s
}

func addEdges(s *Sim) {
	s.AddHosts(edge1, edge2)
	s.Hosts.Records = map[string][]string{apiName: {edge1}, newName: {edge1}, otherName: {edge2}}
}

// siteWith returns a site of two workers that has settled with those balancers.
func siteWith(t *testing.T, balancers ...Balancer) *site {
	t.Parallel()
	s := newSite(t, 2, Options{})
	s.reach(balancers...)
	return s
}

func (s *site) addControl(i int) {
	s.AddStatic(fmt.Sprint("c", i), fmt.Sprint("192.0.2.", i), map[string]string{ControlPlane: "", "group": "control"})
}

func (s *site) addWorker(i int) {
	s.AddStatic(fmt.Sprint("w", i), fmt.Sprint("192.0.2.", 10+i), map[string]string{"group": "workers"})
}

func siteSource(balancers ...Balancer) Source {
	source := Source{Platform: "kubeadm", NoCloud: true, Balancers: balancers}
	for _, group := range []string{"control", "workers"} {
		source.More += document("NodeGroup", group, "provider: static, nodeSelector: {matchLabels: {group: "+group+"}}")
	}
	return source
}

func (s *site) commit(balancers ...Balancer) {
	s.t.Helper()
	s.Commit(siteSource(balancers...))
}

func (s *site) reach(balancers ...Balancer) {
	s.t.Helper()
	s.commit(balancers...)
	s.rest()
	s.Writes = nil
}

// rest converges, past every soak.
func (s *Sim) rest() {
	s.t.Helper()
	s.Wait(time.Second)
	s.Until("an empty plan", 3*time.Hour, func() bool { return s.Alive() && s.daemon.result.Settled && s.Plan().Summary.Pending() == 0 })
	s.Converge()
}

func (s *Sim) host(key string) *hostmodel.Machine { return s.Hosts.Machine(key) }

func (s *Sim) untilWrite(texts ...string) {
	s.t.Helper()
	s.Until(fmt.Sprint("a write of ", texts), time.Hour, func() bool { return len(s.When(texts...)) > 0 })
}

// assertEndpoint asserts that every client uses the address, but for a control node's own components.
func (s *Sim) assertEndpoint(want world.Address) {
	s.t.Helper()
	access := s.Access()
	for _, client := range access.Clients {
		file, node, _ := strings.Cut(client.Name, " of ")
		if client.Host != access.IPs[node] || file == world.AdminConf {
			assert.Equal(s.t, want, world.Address(client.Address), client.Name)
		}
	}
	assert.Empty(s.t, s.Nodes(func(n *world.Node) bool { return !n.Ready }))
}

// assertSettled asserts that too, and that nothing is left of any other balancer's address.
func (s *Sim) assertSettled(want world.Address) {
	s.t.Helper()
	s.assertEndpoint(want)
	names := slices.Clone(s.Kube.Kubeadm().CertSANs)
	for _, m := range s.Hosts.Machines() {
		if m.API != nil {
			names = append(names, m.API.Names...)
		}
	}
	for _, name := range []string{apiName, newName, otherName} {
		assert.Equal(s.t, name == want.Host, slices.Contains(names, name), "whether %s is certified", name)
	}
}

// ports returns those on which nginx listens on a machine.
func (s *Sim) ports(host string) string {
	var ports []string
	for port := range s.host(host).Nginx.Serves() {
		ports = append(ports, strings.TrimSuffix(port, "/tcp"))
	}
	slices.Sort(ports)
	return strings.Join(ports, " ")
}
