package balancer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// recordsOf returns what a balancer's name should hold, or why that is not known.
func (b *stage) recordsOf(lb *balancer, have []world.RecordSet) ([]world.RecordSet, *procedure.Gap) {
	if lb.Provider == spec.BalancerNginx {
		return b.hostRecords(lb, have)
	}
	if n := b.nlbOf(lb); n.live != nil && n.live.NLB != nil && n.owns(n.live.NLB.Part) {
		return []world.RecordSet{{Type: "A", Alias: n.live.NLB.Alias}}, nil
	}
	return nil, procedure.Hold(*b.awaitBalancer(lb, "the balancer to be set up")).Showing("leads to", describeRecords(have), "the balancer")
}

// hostRecords adds a host once it serves. One that is listed stays while it is meant to serve, since it may be only out of our reach.
func (b *stage) hostRecords(lb *balancer, have []world.RecordSet) ([]world.RecordSet, *procedure.Gap) {
	refs, doubt := b.hostsOf(lb)
	if doubt != nil {
		return nil, procedure.Hold(*doubt)
	}
	listed := func(address string) bool {
		return slices.ContainsFunc(have, func(set world.RecordSet) bool { return slices.Contains(set.Values, address) })
	}
	ttl := int(lb.spec.DNS.TTL.Std().Seconds())
	records := []world.RecordSet{{Type: "A", TTL: ttl}, {Type: "AAAA", TTL: ttl}}
	var all []string
	for _, ref := range refs {
		ip, err := netip.ParseAddr(ref.Address)
		if err != nil {
			return nil, procedure.Block("an address record cannot hold the name %s; give IP addresses in nginx.hosts, or remove dns", ref.Address)
		}
		set := &records[0]
		if all = append(all, ref.Address); ip.Is6() {
			set = &records[1]
		}
		if listed(ref.Address) || b.nginxServes(lb, ref) {
			set.Values = sortedSet(append(set.Values, ref.Address))
		}
	}
	if records = slices.DeleteFunc(records, func(set world.RecordSet) bool { return len(set.Values) == 0 }); len(records) > 0 {
		for _, m := range b.Machines {
			if m.Leaving() && listed(m.IP()) && !slices.Contains(all, m.IP()) {
				m.Fronted = cmp.Or(m.Fronted, "the DNS record "+lb.address)
			}
		}
		return records, nil
	}
	if len(refs) == 0 && len(have) > 0 && apiRole(lb.spec) == nil && have[0].Alias.Name == "" {
		// Its group sleeps, and a record cannot be empty.
		return have, nil
	}
	return nil, procedure.Hold(*b.awaitBalancer(lb, "nginx to serve on one of its hosts")).Showing("leads to", describeRecords(have), list(all))
}

// foreseeable reports whether the records will differ from a balancer's whatever those turn out to be.
func foreseeable(lb *balancer, have []world.RecordSet) bool {
	return have[0].Type == "CNAME" || (have[0].Alias.Name != "") != (lb.Provider == spec.BalancerNLB)
}

// unfit returns why a balancer may not take over a name that leads elsewhere, or nil.
func (b *stage) unfit(lb *balancer) *report.Outcome {
	if lb.lacks != "" {
		return b.awaitBalancer(lb, lb.lacks)
	}
	if lb.Provider != spec.BalancerNLB {
		return nil
	}
	live := b.nlbOf(lb).live
	for _, r := range lb.roles {
		// It lacks nothing, so each role has its listener and target group.
		if g := live.TargetGroup(live.Listener(r.Port).TargetGroup); len(r.targets) > 0 && !g.Has(world.Healthy) {
			return new(report.Block("the name passes to balancer %s once that serves, but no target of role %s is healthy", lb.Name, r.Name))
		}
	}
	return nil
}

func describeRecords(records []world.RecordSet) string {
	var words []string
	for _, set := range records {
		if set.Alias.Name != "" {
			words = append(words, set.Alias.Name)
		} else {
			words = append(words, fmt.Sprintf("%s (TTL %ds)", list(set.Values), set.TTL))
		}
	}
	return list(words)
}
