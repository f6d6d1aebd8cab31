package state

import (
	"cmp"
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Balancer is a load balancer in our inventory. It is stored before anything is made for it.
type Balancer struct {
	// Name is the manifest's.
	Name     string                `json:"name"`
	Provider spec.BalancerProvider `json:"provider"`
	// Delete is the deletionPolicy as last seen in the source.
	Delete bool `json:"delete,omitempty"`
	// Deleting is set once its deletion has passed the guard against mass deletion.
	Deleting bool `json:"deleting,omitempty"`
	// Matched is the digest of the manifest when the balancer last matched it. A difference under the same digest is drift.
	Matched string `json:"matched,omitempty"`
	// Plain means that it has served without an API role.
	Plain bool `json:"plain,omitempty"`
	// Hosts holds the machines that have its nginx configuration, by HostRef.Key.
	Hosts map[string]*NginxHost `json:"hosts,omitempty"`
	// Playbooks is keyed by trigger and path.
	Playbooks map[string]*PlaybookRuns `json:"playbooks,omitempty"`
	Cloud     CloudBalancer            `json:"nlb,omitzero"`
}

// Key is the entry's place in the inventory.
func (b Balancer) Key() string { return string(b.Provider) + "/" + b.Name }

// NginxHost is a machine that runs nginx for a balancer.
type NginxHost struct {
	HostRef
	// Spare is since when the balancer has been served without it.
	Spare time.Time `json:"spare,omitzero"`
}

// HostRef says how to reach a machine.
type HostRef struct {
	// Name is the Node's or, without one, the address.
	Name string `json:"name"`
	// Address is a host name or an IP address, and Instance the cloud's ID if that is known.
	Address  string `json:"address,omitempty"`
	Instance string `json:"instance,omitempty"`
}

// Key identifies the machine.
func (h HostRef) Key() string { return cmp.Or(h.Address, h.Instance, h.Name) }
