package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// recordsOf returns what a balancer's name should hold, or why that is not known.
func (b *Planner) recordsOf(lb *traffic.Balancer, have []awsworld.RecordSet) ([]awsworld.RecordSet, *procedure.Gap) {
	if lb.Provider == spec.BalancerNginx {
		return b.hostRecords(lb, have)
	}
	if n := b.nlbOf(lb); n.live != nil && n.live.NLB != nil && n.owns(n.live.NLB.Part) {
		return []awsworld.RecordSet{{Type: "A", Alias: n.live.NLB.Alias}}, nil
	}
	return nil, procedure.Hold(*b.AwaitBalancer(lb, "the balancer to be set up")).Showing("leads to", describeRecords(have), "the balancer")
}

// hostRecords adds a host once it serves. One that is listed stays while it is meant to serve, since it may be only out of our reach.
func (b *Planner) hostRecords(lb *traffic.Balancer, have []awsworld.RecordSet) ([]awsworld.RecordSet, *procedure.Gap) {
	refs, doubt := b.HostsOf(lb)
	if doubt != nil {
		return nil, procedure.Hold(*doubt)
	}
	listed := func(address string) bool {
		return slices.ContainsFunc(have, func(set awsworld.RecordSet) bool { return slices.Contains(set.Values, address) })
	}
	ttl := int(lb.Spec.DNS.TTL.Std().Seconds())
	records := []awsworld.RecordSet{{Type: "A", TTL: ttl}, {Type: "AAAA", TTL: ttl}}
	var all []string
	for _, ref := range refs {
		ip, err := netip.ParseAddr(ref.Address)
		if err != nil {
			return nil, procedure.Block("an address record cannot hold the name %s; give IP addresses in nginx.hosts, or remove dns", ref.Address)
		}
		set := &records[0]
		all = append(all, ref.Address)
		if ip.Is6() {
			set = &records[1]
		}
		if listed(ref.Address) || b.NginxServes(lb, ref) {
			set.Values = traffic.SortedSet(append(set.Values, ref.Address))
		}
	}
	records = slices.DeleteFunc(records, func(set awsworld.RecordSet) bool { return len(set.Values) == 0 })
	if len(records) > 0 {
		for _, m := range b.Machines {
			if m.Leaving() && listed(m.IP()) && !slices.Contains(all, m.IP()) {
				b.Wants.InBalancer[m] = cmp.Or(b.Wants.InBalancer[m], "the DNS record "+lb.Address)
			}
		}
		return records, nil
	}
	if len(refs) == 0 && len(have) > 0 && traffic.APIRole(lb.Spec) == nil && have[0].Alias.Name == "" {
		// Its group sleeps, and a record cannot be empty.
		return have, nil
	}
	return nil, procedure.Hold(*b.AwaitBalancer(lb, "nginx to serve on one of its hosts")).Showing("leads to", describeRecords(have), traffic.List(all))
}

// foreseeable reports whether the records will differ from a balancer's whatever those turn out to be.
func foreseeable(lb *traffic.Balancer, have []awsworld.RecordSet) bool {
	return have[0].Type == "CNAME" || (have[0].Alias.Name != "") != (lb.Provider == spec.BalancerNLB)
}

// unfit returns why a balancer may not take over a name that leads elsewhere, or nil.
func (b *Planner) unfit(lb *traffic.Balancer) *report.Outcome {
	if lb.Lacks != "" {
		return b.AwaitBalancer(lb, lb.Lacks)
	}
	if lb.Provider != spec.BalancerNLB {
		return nil
	}
	live := b.nlbOf(lb).live
	for _, r := range lb.Roles {
		// It lacks nothing, so each role has its listener and target group.
		if g := live.TargetGroup(live.Listener(r.Port).TargetGroup); len(r.Targets) > 0 && !g.Has(awsworld.Healthy) {
			return new(report.Block("the name passes to balancer %s once that serves, but no target of role %s is healthy", lb.Name, r.Name))
		}
	}
	return nil
}

func describeRecords(records []awsworld.RecordSet) string {
	var words []string
	for _, set := range records {
		if set.Alias.Name != "" {
			words = append(words, set.Alias.Name)
		} else {
			words = append(words, fmt.Sprintf("%s (TTL %ds)", traffic.List(set.Values), set.TTL))
		}
	}
	return traffic.List(words)
}
