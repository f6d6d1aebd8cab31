package world

import (
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Inventory is the machines of a source's groups and balancers, for tools that configure them.
type Inventory struct {
	Cluster string
	// Endpoint is where the cluster publishes its API. It is zero if that is not known.
	Endpoint  Address
	Access    spec.Hosts
	Groups    []HostGroup
	Balancers []InventoryBalancer
}

// HostGroup is a manifest's machines.
type HostGroup struct {
	Name  string
	Hosts []HostRef
}

// InventoryBalancer is a balancer, with the machines that run it.
type InventoryBalancer struct {
	HostGroup
	Provider spec.BalancerProvider
	// Address is empty while it is not known.
	Address string
	Roles   []InventoryRole
}

// InventoryRole is a forwarded port, with the addresses of its targets.
type InventoryRole struct {
	spec.Role
	Targets []string
}

// PlaybookResult is how the last run of a playbook by this writer ended. A run that was cut short has none.
type PlaybookResult struct {
	// Occasion and Revision are those of its op.
	Occasion, Revision string
	Ended              time.Time
	// Failure is empty after a success.
	Failure string
}
