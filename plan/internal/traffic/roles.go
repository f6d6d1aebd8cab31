package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Role is a port to forward, with the machines behind it.
type Role struct {
	spec.Role
	// Members are the machines of its groups, and Targets those of them that are to get traffic.
	Members, Targets []*snapshot.Machine
	// Kept marks an API role that the manifest no longer has.
	Kept bool
}

// PortName is written as in world.NginxFile.
func (r Role) PortName() string { return strconv.Itoa(r.Port) + "/" + string(r.Protocol) }

func (b *Set) resolveRoles(lb *Balancer) {
	for _, declared := range lb.Spec.Roles {
		members, doubt := b.MembersOf(declared.NodeGroups)
		lb.Roles, lb.Doubt = append(lb.Roles, b.newRole(declared, members)), cmp.Or(lb.Doubt, doubt)
	}
	for _, front := range lb.Fronts {
		at := slices.IndexFunc(lb.Roles, func(r Role) bool { return r.Port == front.Role.Port && r.Protocol == spec.ProtocolTCP })
		if at >= 0 && lb.Roles[at].APIServer {
			continue
		}
		if kept := b.keptRole(front); at >= 0 {
			b.Withhold(lb, lb.Roles[at].Role)
			lb.Roles[at] = kept
		} else {
			lb.Roles = append(lb.Roles, kept)
		}
	}
	for _, r := range lb.Roles {
		if r.APIServer && len(r.Targets) == 0 {
			lb.Doubt = cmp.Or(lb.Doubt, new(report.Block("API role %s would have no target; its nodeGroups must hold a control-plane node", r.Name)))
		}
	}
}

// keptRole goes to every control node, since the role's groups may have left the source with it.
func (b *Set) keptRole(front state.Front) Role {
	r := b.newRole(*front.Role, b.Machines)
	r.Kept = true
	return r
}

// Withhold explains why a role is not served yet.
func (b *Set) Withhold(lb *Balancer, waiting spec.Role) {
	lb.Differs = true
	b.NoteOnce("role %s of LoadBalancer %s is not served while port %d leads to the API servers", waiting.Name, lb.Name, waiting.Port)
}

func (b *Set) NoteOnce(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.Wants.Notes, note) {
		b.Wants.Note("%s", note)
	}
}

func (b *Set) newRole(declared spec.Role, machines []*snapshot.Machine) Role {
	r := Role{Role: declared}
	for _, m := range machines {
		if m.Node == nil || m.IP() == "" || (declared.APIServer && !m.ControlPlane()) {
			continue
		}
		// A node that turns unready stays: the balancer's own checks pass over it, and it may be only cut off from the API.
		r.Members = append(r.Members, m)
		if !m.Joining() && !m.Vanished && !m.Excluded() && (!declared.APIServer || !b.Withdrawn(m)) {
			r.Targets = append(r.Targets, m)
		}
	}
	if declared.APIServer && len(r.Members) == 1 && b.ClaimedFor(r.Members[0], report.TopicMaintain) && b.OnlyControlNode(r.Members[0]) {
		// Its API server serves on while it is drained for a new kubelet.
		r.Targets = r.Members
	}
	return r
}

// MembersOf returns the machines of NodeGroups, or why they are not known.
func (b *Set) MembersOf(groups []string) (members []*snapshot.Machine, doubt *report.Outcome) {
	for _, pool := range b.Pools {
		if pool.Spec == nil || !slices.Contains(groups, pool.Name) {
			continue
		}
		switch read := b.ReadOf(pool); {
		case pool.Spec.Provider == spec.ProviderStatic:
		case pool.Problem != "" || read.Problem != "":
			doubt = new(report.Block("the machines of group %s are not known: %s", pool.Name, cmp.Or(pool.Problem, read.Problem)))
		case !b.Located(pool):
			doubt = new(b.Reading("group " + pool.Name))
		}
		members = append(members, pool.Machines...)
	}
	return members, doubt
}

// Canonical returns the one spelling of a host name or IP address.
func Canonical(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func SortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

// RolesOf gives a balancer whose manifest is gone the API roles that clients still use.
func (b *Set) RolesOf(lb *Balancer) []Role {
	if lb.Spec != nil {
		return lb.Roles
	}
	var roles []Role
	for _, front := range lb.Fronts {
		if kept := b.keptRole(front); !slices.ContainsFunc(roles, func(r Role) bool { return r.Port == kept.Port }) {
			roles = append(roles, kept)
		}
	}
	return roles
}
