package traffic

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func (b *Set) MachineAt(host string) *snapshot.Machine {
	if at := slices.IndexFunc(b.Machines, func(m *snapshot.Machine) bool { return m.At(host) }); at >= 0 {
		return b.Machines[at]
	}
	return nil
}

// HostsOf returns the machines that are to run a balancer's nginx.
func (b *Set) HostsOf(lb *Balancer) (hosts []world.HostRef, doubt *report.Outcome) {
	for _, name := range lb.Spec.Nginx.Hosts {
		ref := world.HostRef{Name: Canonical(name), Address: Canonical(name)}
		if m := b.MachineAt(ref.Address); m != nil {
			ref = m.HostRef()
		}
		hosts = append(hosts, ref)
	}
	members, doubt := b.MembersOf(lb.Spec.Nginx.NodeGroups)
	for _, m := range members {
		if m.IP() != "" && !m.Leaving() && (m.Node != nil || m.Instance.Phase == world.InService) {
			hosts = append(hosts, m.HostRef())
		}
	}
	return hosts, doubt
}

// NginxServes reports whether a machine was last seen to run a configuration for the balancer.
func (b *Set) NginxServes(lb *Balancer, ref world.HostRef) bool {
	facts := b.World.Hosts[ref.Key()]
	return facts != nil && facts.Read.Known() && facts.Nginx.Serving && facts.Nginx.Files[b.FileName(lb.Name)].Digest != ""
}

// FileName keeps apart the balancers of clusters that share a machine.
func (b *Set) FileName(balancer string) string {
	const enough = 8
	uid := b.World.Cluster.UID
	return balancer + "_" + uid[:min(enough, len(uid))]
}
