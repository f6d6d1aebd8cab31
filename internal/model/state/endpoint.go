package state

import (
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Endpoint is the cluster's API endpoint, from the time that it is ours to keep.
type Endpoint struct {
	// Settled is where it was when the last move ended.
	Settled Front `json:"settled"`
	Move    *Move `json:"move,omitempty"`
	// Moved is when the last move to another address ended.
	Moved time.Time `json:"moved,omitzero"`
	// AddedNames are the entries of kubeadm's certSANs that are ours.
	AddedNames []string `json:"addedNames,omitempty"`
	// FormerNames are those of balancers that it has left, until no certificate has them.
	FormerNames []string `json:"formerNames,omitempty"`
	// OpenedPorts are the firewall rules that we added to control nodes.
	OpenedPorts []PortRule `json:"openedPorts,omitempty"`
	Waiting     Waiting    `json:"waiting,omitzero"`
}

// Front is an address of the API, and the balancer behind it if that is one of ours.
type Front struct {
	Address Address `json:"address"`
	// Balancer is a key of Record.Balancers. Role and Pace are kept for when its manifest no longer has them.
	Balancer string            `json:"balancer,omitempty"`
	Role     *spec.Role        `json:"role,omitempty"`
	Pace     spec.EndpointMove `json:"pace,omitzero"`
}

// Same reports whether the two are one address on one balancer.
func (f Front) Same(other Front) bool {
	return f.Address == other.Address && f.Balancer == other.Balancer
}

// Move is a change of the endpoint that has begun.
type Move struct {
	To Front `json:"to"`
	// Abandoned are earlier targets of this move, which clients may still use.
	Abandoned []Front   `json:"abandoned,omitempty"`
	Began     time.Time `json:"began"`
	// Quiet is since when nothing has been seen to use an old address.
	Quiet time.Time `json:"quiet,omitzero"`
	// Restarts holds, by ObjectRef.String, the workloads whose pods must start afresh.
	Restarts map[string]Restart `json:"restarts,omitempty"`
}

// Restart is a decision to restart a workload's pods, so that they read a new address.
type Restart struct {
	For Address   `json:"for"`
	At  time.Time `json:"at"`
}

// PortRule admits a network to a port of a security group.
type PortRule struct {
	Group string `json:"group"`
	Port  int    `json:"port"`
	CIDR  string `json:"cidr"`
}

// Waiting is what a procedure last waited for, and since when. It only dates the deadline.
type Waiting struct {
	For   string    `json:"for"`
	Since time.Time `json:"since"`
}
