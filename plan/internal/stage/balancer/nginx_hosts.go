package balancer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// nginxHost is a machine that has, or is to have, configurations of ours.
type nginxHost struct {
	ref   world.HostRef
	facts *world.Host
	// machine is nil for one that is no node and in no group.
	machine *snapshot.Machine
	// served are the balancers that are to run there. Of those that have left it, lingering ones are kept up
	// to date for their last clients, frozen ones have no manifest to go by, and dropped ones are to be removed.
	served, lingering, frozen, dropped []*traffic.Balancer
}

func (h *nginxHost) balancers() []*traffic.Balancer {
	return slices.Concat(h.served, h.lingering, h.frozen, h.dropped)
}

func (h *nginxHost) seen() bool { return h.facts != nil && h.facts.Read.Known() }

// fileOn is zero if the machine has no configuration for the balancer, or was not read.
func (b nginx) fileOn(host *nginxHost, lb *traffic.Balancer) world.NginxFile {
	if !host.seen() {
		return world.NginxFile{}
	}
	return host.facts.Nginx.Files[b.FileName(lb.Name)]
}

// gatherNginxHosts brings the inventory's hosts up to date, and returns them in order.
func (b nginx) gatherNginxHosts() []*nginxHost {
	hosts := map[string]*nginxHost{}
	for _, lb := range b.Balancers {
		if lb.Provider != spec.BalancerNginx || b.Record.Balancers[lb.Key()] == nil {
			continue
		}
		wanted := b.recordHosts(lb)
		for _, key := range slices.Sorted(maps.Keys(lb.Hosts)) {
			entry, host := lb.Hosts[key], hosts[key]
			if host == nil {
				host = &nginxHost{ref: entry.HostRef, facts: b.Host(world.HostAsk{Host: entry.HostRef, HostWant: world.HostWant{Nginx: true}})}
				hosts[key], host.machine = host, b.MachineAt(entry.Address)
			}
			if wanted[key] {
				host.served = append(host.served, lb)
			} else {
				b.sortFormer(host, lb)
			}
		}
	}
	return slices.SortedFunc(maps.Values(hosts), func(x, y *nginxHost) int { return cmp.Compare(x.ref.Key(), y.ref.Key()) })
}

// recordHosts adds a balancer's hosts to the inventory, drops those that no longer exist, and returns the keys of the ones it is to run on.
func (b nginx) recordHosts(lb *traffic.Balancer) map[string]bool {
	wanted := map[string]bool{}
	if lb.Hosts == nil {
		lb.Hosts = map[string]*state.NginxHost{}
	}
	if lb.Spec != nil {
		refs, doubt := b.HostsOf(lb)
		lb.Doubt = cmp.Or(lb.Doubt, doubt)
		for _, ref := range refs {
			wanted[ref.Key()], lb.Hosts[ref.Key()] = true, &state.NginxHost{HostRef: ref}
		}
		if len(refs) == 0 {
			lb.Lacks = "a machine to run nginx on"
		}
		if len(refs) == 0 && doubt == nil && traffic.APIRole(lb.Spec) != nil {
			b.Add(lb, lb.Change("hosts", report.Update, "it has the API role").With(report.Block("nginx.nodeGroups holds no machine to run nginx on")))
		}
	}
	for key, entry := range lb.Hosts {
		if !wanted[key] && b.vanished(entry.HostRef) {
			delete(lb.Hosts, key)
		}
	}
	return wanted
}

// vanished reports whether a host was an instance of a group, and is no more.
func (b nginx) vanished(host world.HostRef) bool {
	if host.Instance == "" || !b.CloudCurrent {
		return false
	}
	m := b.MachineOf(host.Instance)
	return m == nil || m.Instance.Phase.Gone() || m.Instance.Phase == world.Terminating
}
