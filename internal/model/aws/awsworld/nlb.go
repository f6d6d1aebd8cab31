package awsworld

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Balancer is all that exists under the name of a Network Load Balancer.
type Balancer struct {
	// NLB is nil if there is none.
	NLB *NLB
	// Firewall is the ID of the security group of that name, or empty.
	Firewall string
	// Lingering means that network interfaces still hold the Firewall, though there is no NLB.
	Lingering bool
	// Listeners are sorted by port.
	Listeners []*Listener
	// TargetGroups are those whose names are the balancer's and two more words, sorted by name.
	TargetGroups []*TargetGroup
}

// Listener returns the one on a port, or nil.
func (b *Balancer) Listener(port int) *Listener {
	return find(b.Listeners, func(l *Listener) bool { return l.Port == port })
}

// TargetGroup returns the one with that ID or name, or nil.
func (b *Balancer) TargetGroup(key string) *TargetGroup {
	return find(b.TargetGroups, func(g *TargetGroup) bool { return g.ID == key || g.Name == key })
}

func find[T any](items []*T, match func(*T) bool) *T {
	if at := slices.IndexFunc(items, match); at >= 0 {
		return items[at]
	}
	return nil
}

// NLB is a Network Load Balancer. Its lists are sorted.
type NLB struct {
	Part
	VPC    string
	Scheme spec.Scheme
	// Alias is its own DNS name.
	Alias              DNSName
	Subnets, Firewalls []string
	CrossZone          bool
	Provisioning       bool
	// Failure is why it could not be set up.
	Failure string
}

// DefaultIdleTimeout is that of a new TCP listener.
const DefaultIdleTimeout = 350 * time.Second

// Listener forwards a port.
type Listener struct {
	Part
	Port     int
	Protocol spec.Protocol
	// TargetGroup is an ID.
	TargetGroup string
	IdleTimeout time.Duration
}

// TargetGroup is where a listener forwards to.
type TargetGroup struct {
	Part
	TargetKind
	Check    Check
	Settings TargetSettings
	Members  []Member
}

// Member returns the state of a target on the group's port. It is empty if that is not registered.
func (g *TargetGroup) Member(id string) Health {
	if at := slices.IndexFunc(g.Members, func(m Member) bool { return m.ID == id && m.Port == g.Port }); at >= 0 {
		return g.Members[at].Health
	}
	return ""
}

// Has reports whether any target is in that state.
func (g *TargetGroup) Has(health Health) bool {
	return slices.ContainsFunc(g.Members, func(m Member) bool { return m.Health == health })
}

// TargetKind is what cannot change in a target group.
type TargetKind struct {
	VPC      string
	Protocol spec.Protocol
	Port     int
	// ByAddress groups hold IP addresses, and the others instances.
	ByAddress bool
}

// Check is a target group's health check.
type Check struct {
	Protocol spec.CheckProtocol
	Path     string
	Port     int
	Interval time.Duration
	// Healthy and Unhealthy are how many probes in a row make a target so.
	Healthy, Unhealthy int
}

// TargetSettings are a target group's attributes.
type TargetSettings struct {
	DeregistrationDelay                                time.Duration
	Sticky, ProxyProtocol, KeepsClientIP, CutUnhealthy bool
}

// Defaults returns the settings of a new target group.
func (k TargetKind) Defaults() TargetSettings {
	udp := k.Protocol == spec.ProtocolUDP
	return TargetSettings{DeregistrationDelay: 5 * time.Minute, KeepsClientIP: udp || !k.ByAddress, CutUnhealthy: !udp}
}

// Member is a target, by instance ID or IP address.
type Member struct {
	ID   string
	Port int
	// Outside marks an address that is not in the VPC.
	Outside bool
	Health  Health
}

// Health is a target's state.
type Health string

// The states of a target.
const (
	Initial   Health = "initial"
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	// Unused targets are not checked: no listener forwards to their group, their zone has no subnet of the balancer, or they are stopped.
	Unused   Health = "unused"
	Draining Health = "draining"
)
