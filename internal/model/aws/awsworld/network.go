package awsworld

import (
	"net/netip"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
)

// NetworkQuery asks about load balancers and what lies between them and the nodes. Its lists are sorted.
type NetworkQuery struct {
	// Balancers are names of Network Load Balancers.
	Balancers []string
	Subnets   []string
	// Nodes asks for the security groups of the instances, and of whichever have one of Addresses.
	Nodes     bool
	Addresses []string
	// Firewalls are the IDs of further security groups.
	Firewalls []string
	Names     []DNSName
}

// Equal reports whether the two ask for the same.
func (q NetworkQuery) Equal(other NetworkQuery) bool {
	return slices.Equal(q.Balancers, other.Balancers) && slices.Equal(q.Subnets, other.Subnets) && q.Nodes == other.Nodes &&
		slices.Equal(q.Addresses, other.Addresses) && slices.Equal(q.Firewalls, other.Firewalls) && slices.Equal(q.Names, other.Names)
}

// Network answers a NetworkQuery.
type Network struct {
	// Read covers all but Names.
	Read world.Read
	// Balancers has an entry for each name that was asked for, also if nothing of it exists.
	Balancers map[string]*Balancer
	// Subnets holds the VPC of each that exists, and VPCs their IPv4 networks and those of the Interfaces.
	Subnets map[string]string
	VPCs    map[string][]string
	// Interfaces is keyed by private address. An address that several instances have is left out.
	Interfaces map[string]Interface
	// Firewalls holds, by ID, those asked for, those of Interfaces and Balancers, and those that admit a balancer's.
	Firewalls map[string]*Firewall

	NamesRead world.Read
	// Names has an entry for each that was asked for.
	Names map[DNSName]*Name
}

// Interface is an instance's place in the network.
type Interface struct {
	VPC string
	// Firewalls are sorted IDs.
	Firewalls []string
}

// Part is something in the cloud that may be ours.
type Part struct {
	ID   string
	Name string
	Tags map[string]string
}

// Firewall is a security group.
type Firewall struct {
	Part
	VPC string
	// Rules are those for incoming traffic.
	Rules []Rule
}

// AnyProtocol is the protocol of a rule for all traffic.
const AnyProtocol = "-1"

// Rule admits one source to a range of ports.
type Rule struct {
	Protocol string
	From, To int
	// Source is a network, or the ID of a security group or of a prefix list.
	Source string
	// Owner is that of a rule which nodetide added, as in OwnerTag.
	Owner string
}

// Same reports whether the two are one rule, whoever added it.
func (r Rule) Same(other Rule) bool {
	r.Owner = other.Owner
	return r == other
}

// Covers reports whether r admits all that other does.
func (r Rule) Covers(other Rule) bool {
	if r.Protocol != AnyProtocol && (r.Protocol != other.Protocol || r.From > other.From || r.To < other.To) {
		return false
	}
	outer, outerErr := netip.ParsePrefix(r.Source)
	inner, innerErr := netip.ParsePrefix(other.Source)
	return r.Source == other.Source || (outerErr == nil && innerErr == nil && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr()))
}

// DNSName is a lower-case name, with no final dot, in a hosted zone.
type DNSName struct{ Zone, Name string }

func (n DNSName) String() string { return n.Zone + "/" + n.Name }

// Name is what a zone holds under a name.
type Name struct {
	NoZone bool
	// Records are its A, AAAA and CNAME records, in that order.
	Records []RecordSet
	// Routed means that one has a routing policy or a health check.
	Routed bool
	Sync   Sync
}

// Sync is how far this process's last write to a name has spread.
type Sync int

// The states of a write to a name.
const (
	Unwritten Sync = iota
	Spreading
	InSync
)

// RecordSet has sorted Values and a TTL in seconds, or an Alias.
type RecordSet struct {
	Type   string
	TTL    int
	Values []string
	Alias  DNSName
	// FollowsHealth is an alias's evaluation of its target's health.
	FollowsHealth bool
}
