package balancer

import (
	"cmp"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// Inventory lists the machines of the source's groups and balancers, or says why they are not known.
func Inventory(s *snapshot.Snapshot, cloud provider.Cloud) (world.Inventory, *report.Outcome) {
	b := traffic.NewSet(s, intent.NewWants())
	// That finds the addresses which the cloud has given.
	cloud.Network(b).KeepBalancers()
	return machineInventory(b)
}

func machineInventory(b *traffic.Set) (inventory world.Inventory, doubt *report.Outcome) {
	kubeadm := &b.World.Cluster.Extras.Kubeadm
	inventory = world.Inventory{
		Cluster: b.Source.Cluster.Metadata.Name, Endpoint: cmp.Or(kubeadm.Endpoint, kubeadm.Discovery), Access: b.Source.Cluster.Spec.HostAccess(),
	}
	for _, pool := range b.Pools {
		if pool.Spec == nil {
			continue
		}
		members, unknown := b.MembersOf([]string{pool.Name})
		group := world.HostGroup{Name: pool.Name}
		for _, m := range members {
			if m.IP() != "" && !m.Leaving() {
				group.Hosts = append(group.Hosts, m.HostRef())
			}
		}
		inventory.Groups, doubt = append(inventory.Groups, group), cmp.Or(doubt, unknown)
	}
	for _, lb := range b.Balancers {
		if lb.Spec != nil {
			inventory.Balancers = append(inventory.Balancers, inventoryEntry(b, lb))
		}
	}
	return inventory, doubt
}

func inventoryEntry(b *traffic.Set, lb *traffic.Balancer) world.InventoryBalancer {
	entry := world.InventoryBalancer{HostGroup: world.HostGroup{Name: lb.Name, Hosts: ownMachines(b, lb)}, Provider: lb.Provider, Address: lb.Address}
	for _, r := range lb.Roles {
		forwarded := world.InventoryRole{Role: r.Role}
		for _, m := range r.Targets {
			forwarded.Targets = append(forwarded.Targets, m.IP())
		}
		entry.Roles = append(entry.Roles, forwarded)
	}
	return entry
}

// ownMachines returns those that run a balancer. A cloud's has none.
func ownMachines(b *traffic.Set, lb *traffic.Balancer) []world.HostRef {
	if lb.Provider != spec.BalancerNginx {
		return nil
	}
	hosts, _ := b.HostsOf(lb) // A doubt is about a group, and is reported with that.
	return hosts
}
