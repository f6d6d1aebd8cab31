package network

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// nlbName is a LoadBalancer's name in the cloud. It leaves 12 of AWS's 32 characters for its target groups.
func nlbName(clusterUID, manifest string) string {
	const shown = 10
	stem := strings.Trim(strings.ReplaceAll(manifest[:min(shown, len(manifest))], ".", "-"), "-")
	return fmt.Sprintf("nt-%s-%.3x", stem, sha256.Sum256([]byte(clusterUID+"/"+manifest)))
}

// current reports whether the facts about the network answer for this source, these nodes and the stored record.
func (b *Planner) current() bool {
	return b.CloudCurrent && b.network.Read.Known() &&
		awsworld.Asked(b.World.Cloud.Query).Network.Equal(Query(b.Source, &b.World.Cluster, b.World.Record))
}

// Query asks for the balancers, names and security groups that the source or the record has.
func Query(source *spec.Source, cluster *world.Cluster, record state.Record) (query awsworld.NetworkQuery) {
	for i := range source.LoadBalancers {
		lb := &source.LoadBalancers[i]
		if lb.Spec.Provider == spec.BalancerNLB {
			query.Balancers = append(query.Balancers, nlbName(cluster.UID, lb.Metadata.Name))
			query.Subnets = append(query.Subnets, lb.Spec.NLB.Subnets...)
		}
		if name, kept := recordName(&lb.Spec); kept {
			query.Names = append(query.Names, name)
		}
	}
	for _, lb := range record.Balancers {
		if lb.Provider == spec.BalancerNLB {
			query.Balancers = append(query.Balancers, nlbName(cluster.UID, lb.Name))
		}
	}
	for _, name := range record.Names {
		query.Names = append(query.Names, awsworld.DNSName{Zone: name.Zone, Name: name.Name})
	}
	query.Nodes = len(query.Subnets) > 0
	if endpoint := record.Endpoint; endpoint != nil {
		query.Nodes = query.Nodes || endpoint.Settled.Balancer != "" || endpoint.Move != nil || len(endpoint.OpenedPorts) > 0
		for _, rule := range endpoint.OpenedPorts {
			query.Firewalls = append(query.Firewalls, rule.Group)
		}
	}
	for _, node := range cluster.Nodes {
		if ip, err := netip.ParseAddr((&snapshot.Machine{Node: node}).IP()); query.Nodes && awsworld.InstanceID(node) == "" && err == nil && ip.Is4() {
			query.Addresses = append(query.Addresses, ip.String())
		}
	}
	for _, list := range []*[]string{&query.Balancers, &query.Subnets, &query.Addresses, &query.Firewalls} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	slices.SortFunc(query.Names, func(a, b awsworld.DNSName) int { return cmp.Compare(a.String(), b.String()) })
	query.Names = slices.Compact(query.Names)
	return query
}

func recordName(lb *spec.LoadBalancerSpec) (awsworld.DNSName, bool) {
	name, kept := traffic.RecordName(lb)
	return awsworld.DNSName{Zone: name.Zone, Name: name.Name}, kept
}
