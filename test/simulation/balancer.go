package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/hostmodel"
)

// Balancer is the manifest of a LoadBalancer on nginx.
type Balancer struct {
	Name, Address string
	// It runs on Hosts or, without any, on the machines of the NodeGroup On.
	Hosts []string
	On    string
	// API is the port of an API role for the NodeGroup "control", or 0. Roles holds its other roles.
	API   int
	Roles []string
	// Batch is 25% by default, and Soak is a minute.
	Batch, Soak string
	Delete      bool
}

func (b Balancer) body() string {
	roles, where := b.Roles, "nodeGroups: ["+b.On+"]"
	if b.API != 0 {
		roles = append(slices.Clip(roles), fmt.Sprintf("{name: api, apiServer: true, port: %d, targetPort: 6443, nodeGroups: [control]}", b.API))
	}
	if len(b.Hosts) > 0 {
		where = "hosts: [" + strings.Join(b.Hosts, ", ") + "]"
	}
	body := fmt.Sprintf("provider: nginx, nginx: {%s}, roles: [%s], endpoint: {batchSize: %s, soak: %s}, deletionPolicy: %s",
		where, strings.Join(roles, ", "), cmp.Or(b.Batch, "25%"), cmp.Or(b.Soak, "1m"), map[bool]string{false: "keep", true: "delete"}[b.Delete])
	if b.Address != "" {
		body += ", address: " + b.Address
	}
	return body
}

// limitBalancers restates the batch of the latest API balancer, which also paces a move away from it.
func (s *Sim) limitBalancers(l *invariant.Limits) {
	if l.Batch == nil {
		l.Batch = s.amount("25%")
	}
	for _, b := range s.inForce.Balancers {
		if b.API != 0 {
			l.Batch = s.amount(cmp.Or(b.Batch, "25%"))
		}
	}
}

// releaseFiles tells the machines which files keep the targets that they had: those of a balancer that has
// left the inventory, and those that are to be removed from a machine that takes no commands.
func (s *Sim) releaseFiles() {
	s.Hosts.Release(func(balancer string, m *hostmodel.Machine) bool {
		entry := s.storedRecord().Balancers["nginx/"+balancer]
		return entry == nil || (m.Unreachable && (entry.Deleting || entry.Hosts[m.IP] == nil || !entry.Hosts[m.IP].Spare.IsZero()))
	})
}
