package ansible

import (
	"regexp"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
)

const nodeGroupsName, balancersName = "node_groups", "balancers"

// plainHost matches what Ansible takes for one host, and not for a range, a port or a template.
var plainHost = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]*$`)

// names gives groups the names that Ansible accepts, in the one namespace that they share with hosts.
type names struct {
	nodeGroups, balancers map[string]string
	taken                 map[string]bool
}

func newNames(from world.Inventory) names {
	n := names{
		nodeGroups: map[string]string{}, balancers: map[string]string{},
		taken: map[string]bool{"all": true, "ungrouped": true, "localhost": true, nodeGroupsName: true, balancersName: true},
	}
	for _, g := range from.Groups {
		n.nodeGroups[g.Name] = n.claim("group_", g.Name)
	}
	for _, lb := range from.Balancers {
		n.balancers[lb.Name] = n.claim("balancer_", lb.Name)
	}
	return n
}

func (n names) claim(prefix, manifest string) string {
	name := strings.NewReplacer("-", "_", ".", "_").Replace(manifest)
	for n.taken[name] || (name[0] >= '0' && name[0] <= '9') {
		name = prefix + name
	}
	n.taken[name] = true
	return name
}

// group names a machine by its address where its own name will not do.
func (n names) group(from world.HostGroup) group {
	hosts := map[string]host{}
	for _, machine := range from.Hosts {
		name := machine.Name
		if n.taken[name] || !plainHost.MatchString(name) {
			name = machine.Address
		}
		for n.taken[name] {
			name += "-host"
		}
		hosts[name] = host{Address: text(machine.Address), Instance: text(machine.Instance)}
	}
	return group{Hosts: hosts}
}
