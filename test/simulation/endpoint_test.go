package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
)

type balancers = []Balancer

// endpointCase is one commit, with the case that the plan must name and the ports that the two machines are left with.
type endpointCase struct {
	before, after balancers
	why           string
	want          world.Address
	edge1, edge2  string
}

var endpointCases = map[string]endpointCase{
	"attach":   {nil, balancers{front}, "attaching a balancer", at(apiName, 6443), "443 6443", ""},
	"detach":   {balancers{front}, nil, "detaching the balancer", firstNode, "", ""},
	"rename":   {balancers{front}, balancers{renamed}, "endpoint renamed", at(newName, 6443), "443 6443", ""},
	"role on":  {balancers{plain}, balancers{front}, "role changed to API server", at(apiName, 6443), "443 6443", ""},
	"role off": {balancers{front}, balancers{plain}, "role changed from API server", firstNode, "443", ""},
	"another":  {balancers{front}, balancers{other}, "moved to another balancer", at(otherName, 6443), "", "6443"},

	"another port":             {balancers{front}, balancers{front.with(func(b *Balancer) { b.API = 8443 })}, "endpoint renamed", at(apiName, 8443), "443 8443", ""},
	"role on under a new name": {balancers{plain}, balancers{renamed}, "role changed to API server", at(newName, 6443), "443 6443", ""},
	"role off under a new name": {
		balancers{front}, balancers{renamed.with(func(b *Balancer) { b.API = 0 })}, "role changed from API server", firstNode, "443", "",
	},
	"the role goes to another": {balancers{front}, balancers{plain, other}, "moved to another balancer", at(otherName, 6443), "443", "6443"},
	"the role goes to another on the same machine": {
		balancers{front}, balancers{plain, other.with(func(b *Balancer) { b.Address, b.Hosts = newName, front.Hosts })},
		"moved to another balancer", at(newName, 6443), "443 6443", "",
	},
	"a new name on a new machine": {
		balancers{front}, balancers{front.with(func(b *Balancer) { b.Address, b.Hosts = otherName, other.Hosts })},
		"endpoint renamed", at(otherName, 6443), "", "443 6443",
	},
	"its port goes to another role": {
		balancers{front}, balancers{plain.with(func(b *Balancer) {
			b.Roles = []string{"{name: db, port: 6443, targetPort: 5432, nodeGroups: [workers]}"}
		})},
		"role changed from API server", firstNode, "6443", "",
	},
	"its port goes to a role of another balancer": {
		balancers{front}, balancers{{Name: "db", Hosts: front.Hosts, Roles: []string{"{name: db, port: 6443, targetPort: 5432, nodeGroups: [workers]}"}}},
		"detaching the balancer", firstNode, "6443", "",
	},
	"a renamed manifest": {
		balancers{front}, balancers{front.with(func(b *Balancer) { b.Name = "gate" })}, "moved to another balancer", at(apiName, 6443), "443 6443", "",
	},
	"a renamed manifest that was to be kept": {
		balancers{front.with(func(b *Balancer) { b.Delete = false })}, balancers{front.with(func(b *Balancer) { b.Name = "gate" })},
		"moved to another balancer", at(apiName, 6443), "443 6443", "",
	},
	"a renamed manifest with another port": {
		balancers{front}, balancers{front.with(func(b *Balancer) { b.Name, b.API = "gate", 8443 })}, "moved to another balancer", at(apiName, 8443), "443 8443", "",
	},
	"detach and keep": {balancers{front.with(func(b *Balancer) { b.Delete = false })}, nil, "detaching the balancer", firstNode, "443 6443", ""},
}

func TestEachCaseOfTheEndpoint(t *testing.T) {
	for name, c := range endpointCases {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, c.before...)
			s.commit(c.after...)
			assert.Equal(t, c.why, planned(s.Sim, moveID).Why)
			s.rest()
			s.assertSettled(c.want)
			assert.Equal(t, []string{c.edge1, c.edge2}, []string{s.ports(edge1), s.ports(edge2)})
		})
	}
}

func TestAMissingManifestDoesNotPutTheAPIOnOneNode(t *testing.T) {
	s := siteWith(t, front)
	s.SingleEndpoint = false
	s.Crash()
	s.commit()
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Refused, "--allow-endpoint-on-node"))
	assert.Equal(t, at(apiName, 6443), s.Kube.Kubeadm().Endpoint)
	s.commit(plain)
	s.rest()
	s.assertSettled(firstNode)
}
