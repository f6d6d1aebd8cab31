package snapshot

import (
	"maps"
	"net/netip"
	"path"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Host returns a machine's facts, or nil while they are not read, and notes that the plan needs them.
func (s *Snapshot) Host(ask world.HostAsk) *world.Host {
	key := ask.Host.Key()
	all, asked := s.hostAsks[key]
	if !asked {
		all.Host = ask.Host
	}
	all.HostWant, all.Awaited = all.With(ask.HostWant), all.Awaited || ask.Awaited
	if ask.After.After(all.After) {
		all.After = ask.After
	}
	s.hostAsks[key] = all
	host := s.World.Hosts[key]
	if !host.Answers(ask) {
		s.timely = true
		return nil
	}
	// An edit that is on its way to the machine does not show there yet.
	if s.World.Unsettled[op.HostTarget(ask.Host)] {
		host = new(*host)
		host.Busy = true
	}
	return host
}

// AwaitHost notes that work waits for a machine's facts to change.
func (s *Snapshot) AwaitHost(host world.HostRef) { s.Host(world.HostAsk{Host: host, Awaited: true}) }

// HostAsks returns what the stages have asked of machines.
func (s *Snapshot) HostAsks() []world.HostAsk {
	var asks []world.HostAsk
	for _, key := range slices.Sorted(maps.Keys(s.hostAsks)) {
		asks = append(asks, s.hostAsks[key])
	}
	return asks
}

// IP is the machine's address inside the cluster's network. It is empty if none is known.
func (m *Machine) IP() string {
	candidates := make([]string, 0, 8)
	if m.Node != nil {
		candidates = append(append(candidates, m.Node.InternalIP), m.Node.Addresses...)
	}
	if m.Instance != nil {
		candidates = append(candidates, m.Instance.PrivateIP)
	}
	for _, candidate := range candidates {
		if ip, err := netip.ParseAddr(candidate); err == nil && ip.Is4() {
			return candidate
		} else if err == nil && ip.Zone() == "" {
			return ip.String()
		}
	}
	return ""
}

// HostRef says how to reach the machine.
func (m *Machine) HostRef() world.HostRef {
	ref := world.HostRef{Name: m.Name(), Address: m.IP()}
	switch {
	case m.CloudInstance() != nil:
		ref.Instance = m.CloudInstance().ID
	case m.Node != nil && m.Node.ProviderID != "":
		// While the cloud is unread, this is the form that the record has.
		ref.Instance = path.Base(m.Node.ProviderID)
	}
	return ref
}

// At reports whether a host name or IP address is the machine's.
func (m *Machine) At(host string) bool {
	return host != "" && (host == m.IP() || (m.Node != nil && (host == m.Node.Name || slices.Contains(m.Node.Addresses, host))))
}

// Leaving reports whether the machine is being drained by us, or is on its way out.
func (m *Machine) Leaving() bool {
	return !m.Marks.DrainSince.IsZero() || m.Class == Orphaned || (m.Class == Member && !m.Live())
}

// ExcludeFromBalancers is the label by which a node asks load balancers to pass over it.
const ExcludeFromBalancers = "node.kubernetes.io/exclude-from-external-load-balancers"

// Excluded is Leaving, or about to be through someone else's drain. The label alone may be there for good.
func (m *Machine) Excluded() bool {
	if m.Leaving() || m.Node == nil || m.ControlPlane() {
		return m.Leaving()
	}
	_, excluded := m.Node.Labels[ExcludeFromBalancers]
	return m.Remover() != "" || (excluded && m.Node.Cordoned)
}
