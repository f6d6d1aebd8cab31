// Package balancer is the load balancer stage: balancers whose targets follow the nodes, and the API endpoint.
package balancer

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// Plan keeps the balancers and the endpoint. It must follow the stages that retire machines.
func Plan(s *snapshot.Snapshot, cloud provider.Cloud, earlier *intent.Wants) (*intent.Wants, traffic.API) {
	b := traffic.NewSet(s, earlier)
	network := cloud.Network(b)
	judgeRemoved(b)
	nginx{b}.keep()
	network.KeepBalancers()
	network.KeepNames()
	api := b.JudgeAPITargets()
	endpoints := &endpoints{Set: b, network: network}
	endpoints.keepEndpoint()
	api.Goal = endpoints.goalAddress
	nginx{b}.keepHosts()
	playbooks{b}.run()
	for _, lb := range b.Balancers {
		if lb.Spec != nil && !lb.Differs && lb.Lacks == "" && !b.Moving(lb) {
			holds := b.Record.Endpoint != nil && b.Record.Endpoint.Settled.Balancer == lb.Key()
			lb.Matched, lb.Plain = traffic.Digest(lb.Spec), !holds && (lb.Plain || traffic.APIRole(lb.Spec) == nil)
		}
	}
	return b.Wants, api
}

// judgeRemoved decides, for each balancer whose manifest is gone, whether it is released or Deleting.
// A provider takes a Deleting balancer apart, and then calls forget.
func judgeRemoved(b *traffic.Set) {
	var going []*traffic.Balancer
	for _, lb := range b.Balancers {
		switch {
		case lb.Spec != nil || len(lb.Fronts) > 0:
		case lb.Delete && b.HandsOver(lb):
			lb.Deleting = false
		case lb.Delete && !b.World.Operator.Dismantle:
			going = append(going, lb)
		default:
			lb.Deleting = false
			b.Forget(lb, "its manifest is gone, and it stays as it is")
		}
	}
	inventory := len(b.Balancers) + len(b.Record.Owned)
	for _, lb := range going {
		lb.Deleting = lb.Deleting || 2*len(going) <= inventory || b.World.Operator.MassDelete
		if !lb.Deleting {
			b.Add(lb, lb.Deletion().With(report.Refuse("this would delete %d of the %d groups and balancers that nodetide owns; if that is meant, pass --allow-mass-delete",
				len(going), inventory)))
		}
	}
}
