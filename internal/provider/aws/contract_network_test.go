package aws_test

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/spec"
)

const balancerOwner = "v1:ours"

var (
	readyz       = awsworld.Check{Protocol: spec.CheckHTTPS, Path: "/readyz", Port: 6443, Interval: 10 * time.Second, Healthy: 2, Unhealthy: 2}
	balancerTags = map[string]string{world.OwnerTag: balancerOwner, "team": "a"}
)

func partOf(balancer string, kind awsop.PartKind, part awsworld.Part) awsop.Part {
	return awsop.Part{Kind: kind, Balancer: balancer, Name: part.Name, ID: part.ID, Owner: balancerOwner}
}

// network reads through a new adapter, which has no writes of its own to lay over the backend's answer.
func (a *account) network(query awsworld.NetworkQuery) awsworld.Network {
	a.Helper()
	a.settle()
	cloud := aws.New(a.clients, region, time.Now)
	require.NoError(a, cloud.Refresh(a.Context(), world.CloudQuery{Groups: []world.GroupRef{{Name: a.group}}, Details: awsworld.Query{Network: query}}))
	return awsworld.Of(cloud.Facts()).Network
}

// buildBalancer makes one of every part. It learns their IDs from read.
func buildBalancer(f *fixture, name, vpc string, subnets []string, read func() *awsworld.Balancer) {
	f.Helper()
	f.do(awsop.CreateFirewall{Part: partOf(name, awsop.FirewallPart, awsworld.Part{Name: name}), VPC: vpc, Tags: balancerTags})
	f.do(awsop.CreateNLB{Part: partOf(name, awsop.NLBPart, awsworld.Part{Name: name}), Scheme: spec.SchemeInternal, Subnets: subnets, Firewall: read().Firewall, Tags: balancerTags})
	f.do(awsop.CreateTargetGroup{
		Part: partOf(name, awsop.TargetGroupPart, awsworld.Part{Name: name + "-443-abcde"}), Check: readyz, Tags: balancerTags,
		TargetKind: awsworld.TargetKind{VPC: vpc, Protocol: spec.ProtocolTCP, Port: 6443},
	})
	b := read()
	f.do(awsop.SetListener{
		Part: partOf(name, awsop.ListenerPart, awsworld.Part{Name: name + ":443"}), NLB: b.NLB.ID, TargetGroup: b.TargetGroups[0].ID, Port: 443, Protocol: spec.ProtocolTCP, Tags: balancerTags,
	})
}

func checkBalancer(a *account) {
	name := a.group
	query := awsworld.NetworkQuery{Balancers: []string{name}, Subnets: a.subnets, Nodes: true}
	read := func() *awsworld.Balancer { return a.network(query).Balancers[name] }
	n := a.network(query)
	assert.Equal(a, &awsworld.Balancer{}, n.Balancers[name])
	assert.Equal(a, a.vpc, n.Subnets[a.subnets[0]])
	assert.Len(a, n.VPCs[a.vpc], 1)
	assert.Len(a, n.Interfaces, 3)

	buildBalancer(a.fixture, name, a.vpc, a.subnets, read)
	b := read()
	nlb, listener, group := partOf(name, awsop.NLBPart, b.NLB.Part), partOf(name, awsop.ListenerPart, b.Listeners[0].Part), partOf(name, awsop.TargetGroupPart, b.TargetGroups[0].Part)
	firewall := partOf(name, awsop.FirewallPart, awsworld.Part{ID: b.Firewall})
	assert.Equal(a, []any{spec.SchemeInternal, []string{b.Firewall}, false, false}, []any{b.NLB.Scheme, b.NLB.Firewalls, b.NLB.CrossZone, b.NLB.Provisioning})
	assert.NotEmpty(a, b.NLB.Alias.Zone)
	assert.Equal(a, readyz, b.TargetGroups[0].Check)
	assert.Equal(a, group.ID, b.Listeners[0].TargetGroup)

	settings := awsworld.TargetSettings{DeregistrationDelay: time.Minute, Sticky: true, ProxyProtocol: true}
	check := awsworld.Check{Protocol: spec.CheckTCP, Port: 10256, Interval: 30 * time.Second, Healthy: 3, Unhealthy: 3}
	rules := []awsworld.Rule{{Protocol: "tcp", From: 443, To: 443, Source: "192.0.2.0/24", Owner: balancerOwner}, {Protocol: "udp", From: 53, To: 53, Source: "2001:db8::/32", Owner: balancerOwner}}
	a.do(awsop.CreateFirewall{Part: partOf(name, awsop.FirewallPart, awsworld.Part{Name: name + "-nodes"}), VPC: a.vpc, Tags: map[string]string{"team": "b"}})
	nodes := a.network(awsworld.NetworkQuery{Balancers: []string{name + "-nodes"}}).Balancers[name+"-nodes"].Firewall
	fromBalancer := []awsworld.Rule{{Protocol: "tcp", From: 6443, To: 6443, Source: b.Firewall, Owner: balancerOwner}}
	for _, o := range []op.Op{
		awsop.ConfigureNLB{Part: nlb, CrossZone: new(true)}, awsop.SetIdleTimeout{Part: listener, Idle: time.Hour}, awsop.SetCheck{Part: group, Check: check},
		awsop.ConfigureTargets{Part: group, From: b.TargetGroups[0].Settings, To: settings},
		awsop.SetMembers{Part: group, Members: []awsworld.Member{{ID: a.members[0], Port: 6443}}, Registered: true},
		awsop.SetRules{Firewall: b.Firewall, Owner: balancerOwner, Rules: rules, Present: true},
		awsop.SetRules{Firewall: nodes, Owner: balancerOwner, Rules: fromBalancer, Present: true},
	} {
		a.do(o)
	}
	for _, part := range []awsop.Part{nlb, listener, group, firewall} {
		a.do(awsop.TagPart{Part: part, Set: map[string]string{"cost": "b"}})
		a.do(awsop.TagPart{Part: part, Remove: []string{"team"}})
		part.Owner = "v1:theirs"
		assert.Contains(a, a.fails(op.Rejected, awsop.DeletePart{Part: part}), "belongs to another cluster")
	}
	a.fails(op.Rejected, awsop.SetRules{Firewall: nodes, Owner: "v1:theirs", Rules: fromBalancer})
	a.fails(op.Outdated, awsop.SetRules{Firewall: b.Firewall, Owner: balancerOwner, Rules: rules, Present: true})
	a.fails(op.Outdated, awsop.DeletePart{Part: group})
	n = a.network(query)
	b = n.Balancers[name]
	assert.Equal(a, []any{true, time.Hour, check, settings}, []any{b.NLB.CrossZone, b.Listeners[0].IdleTimeout, b.TargetGroups[0].Check, b.TargetGroups[0].Settings})
	assert.NotEmpty(a, b.TargetGroups[0].Member(a.members[0]))
	assert.ElementsMatch(a, rules, n.Firewalls[b.Firewall].Rules)
	require.Contains(a, n.Firewalls, nodes, "a group that admits the balancer's is found through that")
	assert.Equal(a, fromBalancer, n.Firewalls[nodes].Rules)
	for _, part := range []awsworld.Part{b.NLB.Part, b.Listeners[0].Part, b.TargetGroups[0].Part, n.Firewalls[b.Firewall].Part} {
		assert.Equal(a, map[string]string{world.OwnerTag: balancerOwner, "cost": "b"}, part.Tags, part.Name)
	}

	a.do(awsop.SetRules{Firewall: nodes, Owner: balancerOwner, Rules: fromBalancer})
	for _, part := range []awsop.Part{listener, nlb, group, firewall} {
		a.do(awsop.DeletePart{Part: part})
		a.settle()
	}
	assert.Equal(a, &awsworld.Balancer{}, read())
}

func checkName(a *account) {
	zone := a.addZone("example.com")
	name, below, nowhere := awsworld.DNSName{Zone: zone, Name: "api.example.com"}, awsworld.DNSName{Zone: zone, Name: "a.api.example.com"}, awsworld.DNSName{Zone: "Z0NONE", Name: "api.example.com"}
	query := awsworld.NetworkQuery{Names: []awsworld.DNSName{name, nowhere}}
	hosts := []awsworld.RecordSet{{Type: "A", TTL: 60, Values: []string{"192.0.2.1", "192.0.2.2"}}, {Type: "AAAA", TTL: 60, Values: []string{"2001:db8::1"}}}
	alias := []awsworld.RecordSet{{Type: "A", Alias: awsworld.DNSName{Zone: "Z26RNL4JYFTOTI", Name: "nt.elb.us-east-1.amazonaws.com"}}}
	a.do(awsop.SetName{Name: below, To: hosts})
	assert.Equal(a, map[awsworld.DNSName]*awsworld.Name{name: {}, nowhere: {NoZone: true}}, a.network(query).Names)
	var from []awsworld.RecordSet
	for _, to := range [][]awsworld.RecordSet{hosts, alias, alias, nil} {
		a.do(awsop.SetName{Name: name, From: from, To: to})
		from = a.network(query).Names[name].Records
		assert.Equal(a, to, from)
		assert.Equal(a, awsworld.InSync, awsworld.Of(a.read(world.CloudQuery{Details: awsworld.Query{Network: query}})).Network.Names[name].Sync)
	}
	a.fails(op.Outdated, awsop.SetName{Name: name, From: hosts})
	a.fails(op.Rejected, awsop.SetName{Name: awsworld.DNSName{Zone: zone, Name: "api.example.org"}, To: hosts})
}
