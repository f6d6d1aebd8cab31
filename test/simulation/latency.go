package simulation

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/hostmodel"
)

// timings adds, to those of the machines, the ends of the hop that nodetide has declared and the targets of its NLB at the endpoint.
func (s *Sim) timings(by invariant.Actor) invariant.Timings {
	truth := s.Hosts.Timings()
	if by != invariant.Nodetide || len(truth.Replicas) == 0 {
		return truth
	}
	if record := s.Record().Latency; record != nil && record.Hop != nil {
		for _, end := range []state.Timings{record.Hop.From, record.Hop.To} {
			truth.Ends = append(truth.Ends, invariant.Patience{Grace: end.Grace.Std(), NotReady: end.NotReady.Std(), Unreachable: end.Unreachable.Std()})
		}
	}
	for i, r := range truth.Replicas {
		if !r.Restarting {
			continue
		}
		for _, lb := range s.nlbsAt(s.Kube.Kubeadm().Endpoint.Host) {
			// A target that drains still has its connections.
			for _, ids := range lb.Listeners[hostmodel.APIPort].Targets {
				if slices.Contains(ids, awsworld.InstanceID(s.Node(r.Node))) {
					truth.Replicas[i].Balancer = lb.Name
				}
			}
		}
	}
	return truth
}

// nlbsAt returns those that a name leads to.
func (s *Sim) nlbsAt(name string) []awssim.Balancer {
	return slices.DeleteFunc(s.AWS.Balancers(), func(lb awssim.Balancer) bool {
		return lb.DNSName != name && !slices.Contains(s.AWS.Resolve(name), lb.DNSName)
	})
}
