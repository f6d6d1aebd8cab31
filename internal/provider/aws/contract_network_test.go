package aws_test

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/spec"
)

const balancerOwner = "v1:ours"

var (
	readyz       = world.Check{Protocol: spec.CheckHTTPS, Path: "/readyz", Port: 6443, Interval: 10 * time.Second, Healthy: 2, Unhealthy: 2}
	balancerTags = map[string]string{world.OwnerTag: balancerOwner, "team": "a"}
)

func partOf(balancer string, kind op.PartKind, part world.Part) op.Part {
	return op.Part{Kind: kind, Balancer: balancer, Name: part.Name, ID: part.ID, Owner: balancerOwner}
}

// network reads through a new adapter, which has no writes of its own to lay over the backend's answer.
func (a *account) network(query world.NetworkQuery) world.Network {
	a.Helper()
	a.settle()
	cloud := aws.New(a.clients, region, time.Now)
	require.NoError(a, cloud.Refresh(a.Context(), world.CloudQuery{Groups: []world.GroupRef{{Name: a.group}}, Network: query}))
	return cloud.Facts().Network
}

// buildBalancer makes one of every part. It learns their IDs from read.
func buildBalancer(f *fixture, name, vpc string, subnets []string, read func() *world.Balancer) {
	f.Helper()
	f.do(op.CreateFirewall{Part: partOf(name, op.FirewallPart, world.Part{Name: name}), VPC: vpc, Tags: balancerTags})
	f.do(op.CreateNLB{Part: partOf(name, op.NLBPart, world.Part{Name: name}), Scheme: spec.SchemeInternal, Subnets: subnets, Firewall: read().Firewall, Tags: balancerTags})
	f.do(op.CreateTargetGroup{
		Part: partOf(name, op.TargetGroupPart, world.Part{Name: name + "-443-abcde"}), Check: readyz, Tags: balancerTags,
		TargetKind: world.TargetKind{VPC: vpc, Protocol: spec.ProtocolTCP, Port: 6443},
	})
	b := read()
	f.do(op.SetListener{
		Part: partOf(name, op.ListenerPart, world.Part{Name: name + ":443"}), NLB: b.NLB.ID, TargetGroup: b.TargetGroups[0].ID, Port: 443, Protocol: spec.ProtocolTCP, Tags: balancerTags,
	})
}

func checkBalancer(a *account) {
	name := a.group
	query := world.NetworkQuery{Balancers: []string{name}, Subnets: a.subnets, Nodes: true}
	read := func() *world.Balancer { return a.network(query).Balancers[name] }
	n := a.network(query)
	assert.Equal(a, &world.Balancer{}, n.Balancers[name])
	assert.Equal(a, a.vpc, n.Subnets[a.subnets[0]])
	assert.Len(a, n.VPCs[a.vpc], 1)
	assert.Len(a, n.Interfaces, 3)

	buildBalancer(a.fixture, name, a.vpc, a.subnets, read)
	b := read()
	nlb, listener, group := partOf(name, op.NLBPart, b.NLB.Part), partOf(name, op.ListenerPart, b.Listeners[0].Part), partOf(name, op.TargetGroupPart, b.TargetGroups[0].Part)
	firewall := partOf(name, op.FirewallPart, world.Part{ID: b.Firewall})
	assert.Equal(a, []any{spec.SchemeInternal, []string{b.Firewall}, false, false}, []any{b.NLB.Scheme, b.NLB.Firewalls, b.NLB.CrossZone, b.NLB.Provisioning})
	assert.NotEmpty(a, b.NLB.Alias.Zone)
	assert.Equal(a, readyz, b.TargetGroups[0].Check)
	assert.Equal(a, group.ID, b.Listeners[0].TargetGroup)

	settings := world.TargetSettings{DeregistrationDelay: time.Minute, Sticky: true, ProxyProtocol: true}
	check := world.Check{Protocol: spec.CheckTCP, Port: 10256, Interval: 30 * time.Second, Healthy: 3, Unhealthy: 3}
	rules := []world.Rule{{Protocol: "tcp", From: 443, To: 443, Source: "192.0.2.0/24", Owner: balancerOwner}, {Protocol: "udp", From: 53, To: 53, Source: "2001:db8::/32", Owner: balancerOwner}}
	a.do(op.CreateFirewall{Part: partOf(name, op.FirewallPart, world.Part{Name: name + "-nodes"}), VPC: a.vpc, Tags: map[string]string{"team": "b"}})
	nodes := a.network(world.NetworkQuery{Balancers: []string{name + "-nodes"}}).Balancers[name+"-nodes"].Firewall
	fromBalancer := []world.Rule{{Protocol: "tcp", From: 6443, To: 6443, Source: b.Firewall, Owner: balancerOwner}}
	for _, o := range []op.Op{
		op.ConfigureNLB{Part: nlb, CrossZone: new(true)}, op.SetIdleTimeout{Part: listener, Idle: time.Hour}, op.SetCheck{Part: group, Check: check},
		op.ConfigureTargets{Part: group, From: b.TargetGroups[0].Settings, To: settings},
		op.SetMembers{Part: group, Members: []world.Member{{ID: a.members[0], Port: 6443}}, Registered: true},
		op.SetRules{Firewall: b.Firewall, Owner: balancerOwner, Rules: rules, Present: true},
		op.SetRules{Firewall: nodes, Owner: balancerOwner, Rules: fromBalancer, Present: true},
	} {
		a.do(o)
	}
	for _, part := range []op.Part{nlb, listener, group, firewall} {
		a.do(op.TagPart{Part: part, Set: map[string]string{"cost": "b"}})
		a.do(op.TagPart{Part: part, Remove: []string{"team"}})
		part.Owner = "v1:theirs"
		assert.Contains(a, a.fails(op.Rejected, op.DeletePart{Part: part}), "belongs to another cluster")
	}
	a.fails(op.Rejected, op.SetRules{Firewall: nodes, Owner: "v1:theirs", Rules: fromBalancer})
	a.fails(op.Outdated, op.SetRules{Firewall: b.Firewall, Owner: balancerOwner, Rules: rules, Present: true})
	a.fails(op.Outdated, op.DeletePart{Part: group})
	n = a.network(query)
	b = n.Balancers[name]
	assert.Equal(a, []any{true, time.Hour, check, settings}, []any{b.NLB.CrossZone, b.Listeners[0].IdleTimeout, b.TargetGroups[0].Check, b.TargetGroups[0].Settings})
	assert.NotEmpty(a, b.TargetGroups[0].Member(a.members[0]))
	assert.ElementsMatch(a, rules, n.Firewalls[b.Firewall].Rules)
	require.Contains(a, n.Firewalls, nodes, "a group that admits the balancer's is found through that")
	assert.Equal(a, fromBalancer, n.Firewalls[nodes].Rules)
	for _, part := range []world.Part{b.NLB.Part, b.Listeners[0].Part, b.TargetGroups[0].Part, n.Firewalls[b.Firewall].Part} {
		assert.Equal(a, map[string]string{world.OwnerTag: balancerOwner, "cost": "b"}, part.Tags, part.Name)
	}

	a.do(op.SetRules{Firewall: nodes, Owner: balancerOwner, Rules: fromBalancer})
	for _, part := range []op.Part{listener, nlb, group, firewall} {
		a.do(op.DeletePart{Part: part})
		a.settle()
	}
	assert.Equal(a, &world.Balancer{}, read())
}

func checkName(a *account) {
	zone := a.addZone("example.com")
	name, below, nowhere := world.DNSName{Zone: zone, Name: "api.example.com"}, world.DNSName{Zone: zone, Name: "a.api.example.com"}, world.DNSName{Zone: "Z0NONE", Name: "api.example.com"}
	query := world.NetworkQuery{Names: []world.DNSName{name, nowhere}}
	hosts := []world.RecordSet{{Type: "A", TTL: 60, Values: []string{"192.0.2.1", "192.0.2.2"}}, {Type: "AAAA", TTL: 60, Values: []string{"2001:db8::1"}}}
	alias := []world.RecordSet{{Type: "A", Alias: world.DNSName{Zone: "Z26RNL4JYFTOTI", Name: "nt.elb.us-east-1.amazonaws.com"}}}
	a.do(op.SetName{Name: below, To: hosts})
	assert.Equal(a, map[world.DNSName]*world.Name{name: {}, nowhere: {NoZone: true}}, a.network(query).Names)
	var from []world.RecordSet
	for _, to := range [][]world.RecordSet{hosts, alias, alias, nil} {
		a.do(op.SetName{Name: name, From: from, To: to})
		from = a.network(query).Names[name].Records
		assert.Equal(a, to, from)
		assert.Equal(a, world.InSync, a.read(world.CloudQuery{Network: query}).Network.Names[name].Sync)
	}
	a.fails(op.Outdated, op.SetName{Name: name, From: hosts})
	a.fails(op.Rejected, op.SetName{Name: world.DNSName{Zone: zone, Name: "api.example.org"}, To: hosts})
}
