package balancer

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// sortFormer decides what becomes of a balancer on a machine that its manifest does not name.
func (b *stage) sortFormer(host *nginxHost, lb *balancer) {
	// With clients on its API port, it may have no file only because another balancer serves them there for now.
	absent := host.seen() && !host.facts.Busy && b.fileOn(host, lb).Digest == ""
	switch {
	case absent && len(lb.fronts) == 0:
		delete(lb.Hosts, host.ref.Key())
	case lb.Deleting:
		host.dropped = append(host.dropped, lb)
	case lb.spec == nil:
		host.frozen = append(host.frozen, lb)
	case host.machine != nil && host.machine.Leaving():
		// Its configuration ends with it. The last host of a group that sleeps has none to hand over to.
		others, _ := b.hostsOf(lb)
		if host.lingering = append(host.lingering, lb); (len(others) > 0 || len(lb.fronts) > 0) && !b.spared(lb, host, 0) {
			host.machine.Fronted = "the address of balancer " + lb.Name
		}
	case !b.spared(lb, host, apiSoak(lb.spec)):
		host.lingering = append(host.lingering, lb)
	case absent, host.facts != nil && !host.seen() && b.Reached(lb.Hosts[host.ref.Key()].Spare.Add(longWait)):
		// A machine that cannot be seen may have been taken out of the manifest because it is lost for good.
		delete(lb.Hosts, host.ref.Key())
	default:
		host.dropped = append(host.dropped, lb)
	}
}

func apiSoak(manifest *spec.LoadBalancerSpec) spec.Duration {
	if apiRole(manifest) == nil {
		return 0
	}
	return manifest.Endpoint.Soak
}

// spared reports whether the balancer's other hosts have served it for that long, and for its record's time to live.
func (b *stage) spared(lb *balancer, host *nginxHost, linger spec.Duration) bool {
	entry := lb.Hosts[host.ref.Key()]
	change := lb.change("leave-"+host.ref.Name, report.Update, "nginx on "+host.ref.Name+" is no longer to serve it")
	switch {
	case lb.doubt != nil || b.moving(lb):
		entry.Spare = time.Time{}
		return false
	case lb.address != "" && lb.address == host.ref.Address:
		b.add(lb, change.With(report.Block("its address %s is this machine's; change the address too", lb.address)))
		return false
	case entry.Spare.IsZero() && !b.servedWithout(lb, host):
		return false
	case entry.Spare.IsZero():
		entry.Spare = b.Now
	}
	if lb.spec.DNS != nil {
		linger = max(linger, lb.spec.DNS.TTL)
	}
	until := entry.Spare.Add(linger.Std())
	if !b.Reached(until) {
		b.add(lb, change.With(report.Await(report.Timer, "clients to turn to its other hosts", until, "this one is given up")))
	}
	return b.Reached(until)
}

// servedWithout reports whether every other host of the balancer runs its configuration.
func (b *stage) servedWithout(lb *balancer, host *nginxHost) bool {
	refs, _ := b.hostsOf(lb)
	return len(refs) > 0 && !slices.ContainsFunc(refs, func(ref world.HostRef) bool { return ref != host.ref && !b.nginxServes(lb, ref) })
}

// nginxServes reports whether a machine was last seen to run a configuration for the balancer.
func (b *stage) nginxServes(lb *balancer, ref world.HostRef) bool {
	facts := b.World.Hosts[ref.Key()]
	return facts != nil && facts.Read.Known() && facts.Nginx.Serving && facts.Nginx.Files[b.fileName(lb.Name)].Digest != ""
}

// markFronted holds back the drain of every machine that nginx there sends traffic to, or may.
func (b *stage) markFronted(host *nginxHost) {
	var fronted []*snapshot.Machine
	for _, lb := range host.balancers() {
		targets := b.fileOn(host, lb).Targets
		for _, m := range b.Machines {
			if _, listed := slices.BinarySearch(targets, m.IP()); listed {
				fronted = append(fronted, m)
			}
		}
		// Only its file tells of the roles that have left the source.
		if host.facts == nil || (!host.seen() && slices.Contains(host.frozen, lb)) {
			fronted = b.Machines
			break
		}
		if (host.seen() && host.facts.Busy) || (!host.seen() && !slices.Contains(host.dropped, lb)) {
			for _, r := range b.rolesOf(lb) {
				fronted = append(fronted, r.members...)
			}
		}
	}
	for _, m := range fronted {
		m.Fronted = "nginx on " + host.ref.Name
	}
}

// anchorNginxHosts keeps the nodes that the API is reached through and that no other machine would take over from.
func (b *stage) anchorNginxHosts() {
	for _, lb := range b.balancers {
		if lb.Provider != spec.BalancerNginx || len(lb.fronts) == 0 {
			continue
		}
		b.anchor(report.Block("nginx on this node serves the API endpoint; move LoadBalancer %s off it first", lb.Name), func(m *snapshot.Machine) bool {
			named := lb.spec == nil || len(lb.spec.Nginx.Hosts) > 0 || m.At(lb.address)
			return named && m.Ready() && lb.Hosts[m.HostRef().Key()] != nil
		})
	}
}
