package snapshot

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// NLBName is a LoadBalancer's name in the cloud. It leaves 12 of AWS's 32 characters for its target groups.
func NLBName(clusterUID, manifest string) string {
	const shown = 10
	stem := strings.Trim(strings.ReplaceAll(manifest[:min(shown, len(manifest))], ".", "-"), "-")
	return fmt.Sprintf("nt-%s-%.3x", stem, sha256.Sum256([]byte(clusterUID+"/"+manifest)))
}

// RecordName returns the DNS name that a LoadBalancer has us keep, if there is one.
func RecordName(lb *spec.LoadBalancerSpec) (world.DNSName, bool) {
	if lb == nil || lb.DNS == nil {
		return world.DNSName{}, false
	}
	return world.DNSName{Zone: lb.DNS.ZoneID, Name: strings.TrimSuffix(strings.ToLower(lb.Address), ".")}, true
}

// NetworkCurrent reports whether the facts about the network answer for this source, these nodes and the stored record.
func (s *Snapshot) NetworkCurrent() bool {
	return s.CloudCurrent && s.World.Cloud.Network.Read.Known() &&
		s.World.Cloud.Query.Network.Equal(networkQuery(s.Source, &s.World.Cluster, s.World.Record))
}

func networkQuery(source *spec.Source, cluster *world.Cluster, record state.Record) (query world.NetworkQuery) {
	for i := range source.LoadBalancers {
		lb := &source.LoadBalancers[i]
		if lb.Spec.Provider == spec.BalancerNLB {
			query.Balancers = append(query.Balancers, NLBName(cluster.UID, lb.Metadata.Name))
			query.Subnets = append(query.Subnets, lb.Spec.NLB.Subnets...)
		}
		if name, kept := RecordName(&lb.Spec); kept {
			query.Names = append(query.Names, name)
		}
	}
	for _, lb := range record.Balancers {
		if lb.Provider == spec.BalancerNLB {
			query.Balancers = append(query.Balancers, NLBName(cluster.UID, lb.Name))
		}
	}
	for _, name := range record.Names {
		query.Names = append(query.Names, world.DNSName{Zone: name.Zone, Name: name.Name})
	}
	query.Nodes = len(query.Subnets) > 0
	if endpoint := record.Endpoint; endpoint != nil {
		query.Nodes = query.Nodes || endpoint.Settled.Balancer != "" || endpoint.Move != nil || len(endpoint.OpenedPorts) > 0
		for _, rule := range endpoint.OpenedPorts {
			query.Firewalls = append(query.Firewalls, rule.Group)
		}
	}
	for _, node := range cluster.Nodes {
		if ip, err := netip.ParseAddr((&Machine{Node: node}).IP()); query.Nodes && node.InstanceID() == "" && err == nil && ip.Is4() {
			query.Addresses = append(query.Addresses, ip.String())
		}
	}
	for _, list := range []*[]string{&query.Balancers, &query.Subnets, &query.Addresses, &query.Firewalls} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	slices.SortFunc(query.Names, func(a, b world.DNSName) int { return cmp.Compare(a.String(), b.String()) })
	query.Names = slices.Compact(query.Names)
	return query
}
