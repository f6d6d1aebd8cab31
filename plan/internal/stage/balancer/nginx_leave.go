package balancer

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// sortFormer decides what becomes of a balancer on a machine that its manifest does not name.
func (b nginx) sortFormer(host *nginxHost, lb *traffic.Balancer) {
	// With clients on its API port, it may have no file only because another balancer serves them there for now.
	absent := host.seen() && !host.facts.Busy && b.fileOn(host, lb).Digest == ""
	switch {
	case absent && len(lb.Fronts) == 0:
		delete(lb.Hosts, host.ref.Key())
	case lb.Deleting:
		host.dropped = append(host.dropped, lb)
	case lb.Spec == nil:
		host.frozen = append(host.frozen, lb)
	case host.machine != nil && host.machine.Leaving():
		// Its configuration ends with it. The last host of a group that sleeps has none to hand over to.
		others, _ := b.HostsOf(lb)
		host.lingering = append(host.lingering, lb)
		if (len(others) > 0 || len(lb.Fronts) > 0) && !b.spared(lb, host, 0) {
			b.Wants.InBalancer[host.machine] = "the address of balancer " + lb.Name
		}
	case !b.spared(lb, host, apiSoak(lb.Spec)):
		host.lingering = append(host.lingering, lb)
	case absent, host.facts != nil && !host.seen() && b.Reached(lb.Hosts[host.ref.Key()].Spare.Add(longWait)):
		// A machine that cannot be seen may have been taken out of the manifest because it is lost for good.
		delete(lb.Hosts, host.ref.Key())
	default:
		host.dropped = append(host.dropped, lb)
	}
}

func apiSoak(manifest *spec.LoadBalancerSpec) spec.Duration {
	if traffic.APIRole(manifest) == nil {
		return 0
	}
	return manifest.Endpoint.Soak
}

// spared reports whether the balancer's other hosts have served it for that long, and for its record's time to live.
func (b nginx) spared(lb *traffic.Balancer, host *nginxHost, linger spec.Duration) bool {
	entry := lb.Hosts[host.ref.Key()]
	change := lb.Change(report.Topic("leave-"+host.ref.Name), report.Update, "nginx on "+host.ref.Name+" is no longer to serve it")
	switch {
	case lb.Doubt != nil || b.Moving(lb):
		entry.Spare = time.Time{}
		return false
	case lb.Address != "" && lb.Address == host.ref.Address:
		b.Add(lb, change.With(report.Block("its address %s is this machine's; change the address too", lb.Address)))
		return false
	case entry.Spare.IsZero() && !b.servedWithout(lb, host):
		return false
	case entry.Spare.IsZero():
		entry.Spare = b.Now
	}
	if lb.Spec.DNS != nil {
		linger = max(linger, lb.Spec.DNS.TTL)
	}
	until := entry.Spare.Add(linger.Std())
	if !b.Reached(until) {
		b.Add(lb, change.With(report.Await(report.Timer, "clients to turn to its other hosts", until, "this one is given up")))
	}
	return b.Reached(until)
}

// servedWithout reports whether every other host of the balancer runs its configuration.
func (b nginx) servedWithout(lb *traffic.Balancer, host *nginxHost) bool {
	refs, _ := b.HostsOf(lb)
	return len(refs) > 0 && !slices.ContainsFunc(refs, func(ref world.HostRef) bool { return ref != host.ref && !b.NginxServes(lb, ref) })
}

// markInBalancer holds back the drain of every machine that nginx there sends traffic to, or may.
func (b nginx) markInBalancer(host *nginxHost) {
	var targeted []*snapshot.Machine
	for _, lb := range host.balancers() {
		targets := b.fileOn(host, lb).Targets
		for _, m := range b.Machines {
			if _, listed := slices.BinarySearch(targets, m.IP()); listed {
				targeted = append(targeted, m)
			}
		}
		// Only its file tells of the roles that have left the source.
		edited := lb.Matched != "" && lb.Cause == report.ByCommit && !slices.Contains(host.dropped, lb)
		if host.facts == nil || (!host.seen() && (edited || slices.Contains(host.frozen, lb))) {
			targeted = b.Machines
			break
		}
		if (host.seen() && host.facts.Busy) || (!host.seen() && !slices.Contains(host.dropped, lb)) {
			for _, r := range b.RolesOf(lb) {
				targeted = append(targeted, r.Members...)
			}
		}
	}
	for _, m := range targeted {
		b.Wants.InBalancer[m] = "nginx on " + host.ref.Name
	}
}

// keepHosts keeps the nodes that the API is reached through and that no other machine would take over from.
func (b nginx) keepHosts() {
	for _, lb := range b.Balancers {
		if lb.Provider != spec.BalancerNginx || len(lb.Fronts) == 0 {
			continue
		}
		keepMachines(b.Set, report.Block("nginx on this node serves the API endpoint; move LoadBalancer %s off it first", lb.Name), func(m *snapshot.Machine) bool {
			named := lb.Spec == nil || len(lb.Spec.Nginx.Hosts) > 0 || m.At(lb.Address)
			return named && m.Ready() && lb.Hosts[m.HostRef().Key()] != nil
		})
	}
}
