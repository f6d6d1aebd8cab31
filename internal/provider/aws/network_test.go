package aws_test

import (
	"context"
	"sync"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

var (
	apiRecord  = awsworld.DNSName{Zone: "Z1", Name: "api.example.com"}
	frontQuery = world.CloudQuery{
		Groups:  []world.GroupRef{{Name: "workers"}},
		Details: awsworld.Query{Network: awsworld.NetworkQuery{Balancers: []string{"front"}, Subnets: subnets, Nodes: true, Names: []awsworld.DNSName{apiRecord}}},
	}
)

func (f *fixture) front() *awsworld.Balancer {
	return awsworld.Of(f.read(frontQuery)).Network.Balancers["front"]
}

func (f *fixture) buildFront() {
	f.sim.AddZone("Z1", "example.com")
	buildBalancer(f, "front", awssim.VPC, subnets, f.front)
}

func (f *fixture) setMembers(ids []string, registered bool) {
	o := awsop.SetMembers{Part: partOf("front", awsop.TargetGroupPart, f.front().TargetGroups[0].Part), Registered: registered}
	for _, id := range ids {
		o.Members = append(o.Members, awsworld.Member{ID: id, Port: 6443})
	}
	f.do(o)
}

func TestABalancersLifeTakesTime(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.buildFront()
	f.setMembers([]string{id}, true)
	assert.True(t, f.front().NLB.Provisioning)
	health := func(after time.Duration) awsworld.Health {
		f.wait(after)
		return f.front().TargetGroups[0].Member(id)
	}
	assert.Equal(t, awsworld.Initial, health(2*time.Minute))
	assert.Equal(t, awsworld.Unhealthy, health(time.Minute))
	rule := awsworld.Rule{Protocol: "tcp", From: 6443, To: 6443, Source: f.front().Firewall}
	f.do(awsop.SetRules{Firewall: awssim.DefaultFirewall, Owner: balancerOwner, Rules: []awsworld.Rule{rule}, Present: true})
	assert.Equal(t, awsworld.Healthy, health(time.Second))
	f.setMembers([]string{id}, false)
	assert.Equal(t, awsworld.Draining, health(4*time.Minute))
	assert.Empty(t, health(time.Minute))

	f.do(awsop.SetRules{Firewall: awssim.DefaultFirewall, Owner: balancerOwner, Rules: []awsworld.Rule{rule}})
	f.do(awsop.DeletePart{Part: partOf("front", awsop.NLBPart, f.front().NLB.Part)})
	assert.True(t, f.front().Lingering)
	f.fails(op.Outdated, awsop.DeletePart{Part: partOf("front", awsop.FirewallPart, awsworld.Part{ID: rule.Source})})
	f.wait(time.Minute)
	assert.False(t, f.front().Lingering)
}

func TestWritesToTheNetworkShowBeforeReadsDo(t *testing.T) {
	f := newFixture(t)
	ids := f.addWorkers()
	f.sim.AddZone("Z1", "example.com")
	f.wait(time.Minute)
	f.sim.SetFaults(awssim.Faults{Lag: 10 * time.Second, PageSize: 1})
	f.do(awsop.CreateFirewall{Part: partOf("front", awsop.FirewallPart, awsworld.Part{Name: "front"}), VPC: awssim.VPC, Tags: balancerTags})
	assert.NotEmpty(t, f.front().Firewall)
	f.do(awsop.CreateTargetGroup{
		Part: partOf("front", awsop.TargetGroupPart, awsworld.Part{Name: "front-443-abcde"}), Check: readyz, Tags: balancerTags,
		TargetKind: awsworld.TargetKind{VPC: awssim.VPC, Protocol: "tcp", Port: 6443},
	})
	assert.Equal(t, readyz, f.front().TargetGroups[0].Check)
	f.wait(10 * time.Second)
	before := f.front()
	f.setMembers(ids[:2], true)
	f.do(op.SetTarget{TargetGroup: before.TargetGroups[0].ID, Instance: ids[0], Port: 6443})
	group := f.front().TargetGroups[0]
	assert.Equal(t, []awsworld.Health{awsworld.Draining, awsworld.Initial}, []awsworld.Health{group.Member(ids[0]), group.Member(ids[1])})
	assert.Empty(t, before.TargetGroups[0].Members, "facts that were handed out never change")

	records := []awsworld.RecordSet{{Type: "A", TTL: 60, Values: []string{"192.0.2.1"}}, {Type: "AAAA", TTL: 60, Values: []string{"2001:db8::1"}}}
	f.do(awsop.SetName{Name: apiRecord, To: records})
	f.fails(op.Outdated, awsop.SetName{Name: apiRecord, To: records})
	for _, spread := range []awsworld.Sync{awsworld.Spreading, awsworld.Spreading, awsworld.InSync, awsworld.InSync} {
		assert.Equal(t, &awsworld.Name{Records: records, Sync: spread}, awsworld.Of(f.read(frontQuery)).Network.Names[apiRecord])
		f.wait(25 * time.Second)
	}
}

func TestReadingABalancerCostsNothingForEachNode(t *testing.T) {
	calls := func(nodes int) map[string]int {
		f := newFixture(t)
		ids := f.add(awssim.GroupSpec{Name: "workers", Max: nodes, Desired: nodes}).Members
		f.buildFront()
		f.setMembers(ids, true)
		f.sim.ResetCalls()
		require.Len(t, f.front().TargetGroups[0].Members, nodes)
		return f.sim.Counts()
	}
	assert.Equal(t, calls(2), calls(150))
}

// beforeTags lets something happen between the listing of a balancer's parts and the reading of their tags.
type beforeTags struct {
	aws.ELBAPI
	happen func()
}

func (b beforeTags) DescribeTags(ctx context.Context, in *elb.DescribeTagsInput, options ...func(*elb.Options)) (*elb.DescribeTagsOutput, error) {
	b.happen()
	return b.ELBAPI.DescribeTags(ctx, in, options...)
}

func TestAPartThatGoesDuringAReadIsLeftOut(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.buildFront()
	listener, clients := f.front().Listeners[0].ID, clientsFor(f.settings)
	clients.ELB = beforeTags{clients.ELB, sync.OnceFunc(func() {
		_, err := f.sim.ELB().DeleteListener(t.Context(), &elb.DeleteListenerInput{ListenerArn: &listener})
		require.NoError(t, err)
	})}
	f.cloud = aws.New(clients, region, f.clock.now)
	b := f.front()
	assert.Empty(t, b.Listeners)
	assert.Equal(t, []map[string]string{balancerTags, balancerTags}, []map[string]string{b.NLB.Tags, b.TargetGroups[0].Tags})
}

func TestAFailedReadLeavesTheNetworkUnknown(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.buildFront()
	for _, operation := range []string{
		"DescribeSubnets", "DescribeVpcs", "DescribeSecurityGroups", "DescribeLoadBalancers", "DescribeLoadBalancerAttributes", "DescribeListeners",
		"DescribeListenerAttributes", "DescribeTargetGroups", "DescribeTargetGroupAttributes", "DescribeTargetHealth", "DescribeTags", "ListResourceRecordSets",
	} {
		f.sim.Inject(awssim.Fault{Operation: operation, Kind: awssim.Fail})
		require.ErrorContains(t, f.cloud.Refresh(t.Context(), frontQuery), operation)
		facts, names := f.cloud.Facts(), operation == "ListResourceRecordSets"
		assert.Equal(t, []bool{true, names, names}, []bool{facts.Read.Known(), awsworld.Of(facts).Network.Read.Known(), awsworld.Of(facts).Network.Balancers != nil}, operation)
		assert.Equal(t, !names, awsworld.Of(facts).Network.NamesRead.Known(), operation)
		f.sim.ClearFaults()
	}
}
