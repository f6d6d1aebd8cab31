package balancer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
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
	served, lingering, frozen, dropped []*balancer
}

func (h *nginxHost) balancers() []*balancer {
	return slices.Concat(h.served, h.lingering, h.frozen, h.dropped)
}

func (h *nginxHost) seen() bool { return h.facts != nil && h.facts.Read.Known() }

// fileOn is zero if the machine has no configuration for the balancer, or was not read.
func (b *stage) fileOn(host *nginxHost, lb *balancer) world.NginxFile {
	if !host.seen() {
		return world.NginxFile{}
	}
	return host.facts.Nginx.Files[b.fileName(lb.Name)]
}

func (b *stage) machineAt(host string) *snapshot.Machine {
	if at := slices.IndexFunc(b.Machines, func(m *snapshot.Machine) bool { return m.At(host) }); at >= 0 {
		return b.Machines[at]
	}
	return nil
}

// hostsOf returns the machines that are to run a balancer's nginx.
func (b *stage) hostsOf(lb *balancer) (hosts []world.HostRef, doubt *report.Outcome) {
	for _, name := range lb.spec.Nginx.Hosts {
		ref := world.HostRef{Name: canonical(name), Address: canonical(name)}
		if m := b.machineAt(ref.Address); m != nil {
			ref = m.HostRef()
		}
		hosts = append(hosts, ref)
	}
	members, doubt := b.membersOf(lb.spec.Nginx.NodeGroups)
	for _, m := range members {
		if m.IP() != "" && !m.Leaving() && (m.Node != nil || m.Instance.Phase == world.InService) {
			hosts = append(hosts, m.HostRef())
		}
	}
	return hosts, doubt
}

// gatherNginxHosts brings the inventory's hosts up to date, and returns them in order.
func (b *stage) gatherNginxHosts() []*nginxHost {
	hosts := map[string]*nginxHost{}
	for _, lb := range b.balancers {
		if lb.Provider != spec.BalancerNginx || b.Record.Balancers[lb.Key()] == nil {
			continue
		}
		wanted := b.enlist(lb)
		for _, key := range slices.Sorted(maps.Keys(lb.Hosts)) {
			entry, host := lb.Hosts[key], hosts[key]
			if host == nil {
				host = &nginxHost{ref: entry.HostRef, facts: b.Host(world.HostAsk{Host: entry.HostRef, HostWant: world.HostWant{Nginx: true}})}
				hosts[key], host.machine = host, b.machineAt(entry.Address)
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

// enlist adds a balancer's hosts to the inventory, drops those that no longer exist, and returns the keys of the ones it is to run on.
func (b *stage) enlist(lb *balancer) map[string]bool {
	wanted := map[string]bool{}
	if lb.Hosts == nil {
		lb.Hosts = map[string]*state.NginxHost{}
	}
	if lb.spec != nil {
		refs, doubt := b.hostsOf(lb)
		lb.doubt = cmp.Or(lb.doubt, doubt)
		for _, ref := range refs {
			wanted[ref.Key()], lb.Hosts[ref.Key()] = true, &state.NginxHost{HostRef: ref}
		}
		if len(refs) == 0 {
			lb.lacks = "a machine to run nginx on"
		}
		if len(refs) == 0 && doubt == nil && apiRole(lb.spec) != nil {
			b.add(lb, lb.change("hosts", report.Update, "it has the API role").With(report.Block("nginx.nodeGroups holds no machine to run nginx on")))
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
func (b *stage) vanished(host world.HostRef) bool {
	if host.Instance == "" || !b.CloudCurrent {
		return false
	}
	m := b.MachineOf(host.Instance)
	return m == nil || m.Instance.Phase.Gone() || m.Instance.Phase == world.Terminating
}
