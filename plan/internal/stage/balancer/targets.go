package balancer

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

// role is a port to forward, with the machines behind it.
type role struct {
	spec.Role
	// members are the machines of its groups, and targets those of them that are to get traffic.
	members, targets []*snapshot.Machine
	// kept marks an API role that the manifest no longer has.
	kept bool
}

// port is written as in world.NginxFile.
func (r role) port() string { return strconv.Itoa(r.Port) + "/" + string(r.Protocol) }

func (b *stage) resolveRoles(lb *balancer) {
	for _, declared := range lb.spec.Roles {
		members, doubt := b.membersOf(declared.NodeGroups)
		lb.roles, lb.doubt = append(lb.roles, b.newRole(declared, members)), cmp.Or(lb.doubt, doubt)
	}
	for _, front := range lb.fronts {
		at := slices.IndexFunc(lb.roles, func(r role) bool { return r.Port == front.Role.Port && r.Protocol == spec.ProtocolTCP })
		if at >= 0 && lb.roles[at].APIServer {
			continue
		}
		if kept := b.keptRole(front); at >= 0 {
			b.withhold(lb, lb.roles[at].Role)
			lb.roles[at] = kept
		} else {
			lb.roles = append(lb.roles, kept)
		}
	}
	for _, r := range lb.roles {
		if r.APIServer && len(r.targets) == 0 {
			lb.doubt = cmp.Or(lb.doubt, new(report.Block("API role %s would have no target; its nodeGroups must hold a control-plane node", r.Name)))
		}
	}
}

// keptRole goes to every control node, since the role's groups may have left the source with it.
func (b *stage) keptRole(front state.Front) role {
	r := b.newRole(*front.Role, b.Machines)
	r.kept = true
	return r
}

// withhold explains why a role is not served yet.
func (b *stage) withhold(lb *balancer, waiting spec.Role) {
	lb.differs = true
	b.noteOnce("role %s of LoadBalancer %s is not served while port %d leads to the API servers", waiting.Name, lb.Name, waiting.Port)
}

func (b *stage) noteOnce(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.wants.Notes, note) {
		b.wants.Note("%s", note)
	}
}

func (b *stage) newRole(declared spec.Role, machines []*snapshot.Machine) role {
	r := role{Role: declared}
	for _, m := range machines {
		if m.Node == nil || m.IP() == "" || (declared.APIServer && !m.ControlPlane()) {
			continue
		}
		// A node that turns unready stays: the balancer's own checks pass over it, and it may be only cut off from the API.
		if r.members = append(r.members, m); !m.Joining() && !m.Vanished && !m.Shunned() && (!declared.APIServer || !b.Withdrawn(m)) {
			r.targets = append(r.targets, m)
		}
	}
	return r
}

// membersOf returns the machines of NodeGroups, or why they are not known.
func (b *stage) membersOf(groups []string) (members []*snapshot.Machine, doubt *report.Outcome) {
	for _, pool := range b.Pools {
		if pool.Spec == nil || !slices.Contains(groups, pool.Name) {
			continue
		}
		switch read := b.World.Cloud.Read; {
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

// canonical returns the one spelling of a host name or IP address.
func canonical(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
