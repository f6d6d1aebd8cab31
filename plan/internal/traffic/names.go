package traffic

import (
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// RecordName returns the DNS name that a LoadBalancer has us keep, if there is one.
func RecordName(lb *spec.LoadBalancerSpec) (state.Name, bool) {
	if lb == nil || lb.DNS == nil {
		return state.Name{}, false
	}
	return state.Name{Zone: lb.DNS.ZoneID, Name: strings.TrimSuffix(strings.ToLower(lb.Address), ".")}, true
}

// HandsOver reports whether a balancer has a name that another is to have, or has only just lost one.
func (b *Set) HandsOver(lb *Balancer) bool {
	for _, other := range b.Balancers {
		id, kept := RecordName(other.Spec)
		if entry := b.Record.Names[id.Key()]; kept && entry != nil && (entry.Balancer == lb.Key() || (entry.Passing != nil && entry.Passing.From == lb.Key())) {
			return true
		}
	}
	return false
}
