package balancer

import (
	"cmp"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Inventory lists the machines of the source's groups and balancers, or says why they are not known.
func Inventory(s *snapshot.Snapshot) (world.Inventory, *report.Outcome) {
	b := &stage{Snapshot: s, wants: &intent.Wants{}}
	b.resolve()
	// That finds the addresses which AWS has given.
	b.keepNLBs()
	return b.machineInventory()
}

func (b *stage) machineInventory() (inventory world.Inventory, doubt *report.Outcome) {
	kubeadm := &b.World.Cluster.Extras.Kubeadm
	inventory = world.Inventory{
		Cluster: b.Source.Cluster.Metadata.Name, Endpoint: cmp.Or(kubeadm.Endpoint, kubeadm.Discovery), Access: b.Source.Cluster.Spec.HostAccess(),
	}
	for _, pool := range b.Pools {
		if pool.Spec == nil {
			continue
		}
		members, unknown := b.membersOf([]string{pool.Name})
		group := world.HostGroup{Name: pool.Name}
		for _, m := range members {
			if m.IP() != "" && !m.Leaving() {
				group.Hosts = append(group.Hosts, m.HostRef())
			}
		}
		inventory.Groups, doubt = append(inventory.Groups, group), cmp.Or(doubt, unknown)
	}
	for _, lb := range b.balancers {
		if lb.spec != nil {
			inventory.Balancers = append(inventory.Balancers, b.inventoryEntry(lb))
		}
	}
	return inventory, doubt
}

func (b *stage) inventoryEntry(lb *balancer) world.InventoryBalancer {
	entry := world.InventoryBalancer{HostGroup: world.HostGroup{Name: lb.Name, Hosts: b.ownMachines(lb)}, Provider: lb.Provider, Address: lb.address}
	for _, r := range lb.roles {
		forwarded := world.InventoryRole{Role: r.Role}
		for _, m := range r.targets {
			forwarded.Targets = append(forwarded.Targets, m.IP())
		}
		entry.Roles = append(entry.Roles, forwarded)
	}
	return entry
}

// ownMachines returns those that run a balancer. An NLB has none.
func (b *stage) ownMachines(lb *balancer) []world.HostRef {
	if lb.Provider != spec.BalancerNginx {
		return nil
	}
	hosts, _ := b.hostsOf(lb) // A doubt is about a group, and is reported with that.
	return hosts
}
