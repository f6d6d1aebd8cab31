package balancer

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// judgeAPITargets tells the latency stage whether an API server can be taken out of our balancers, and whether they have followed.
func (b *stage) judgeAPITargets() {
	for _, lb := range b.balancers {
		for _, r := range b.rolesOf(lb) {
			// A role's only server cannot be spared.
			if !r.APIServer || (len(r.targets) < 2 && !slices.ContainsFunc(r.members, b.Withdrawn) && lb.doubt == nil) {
				continue
			}
			switch b.APIBalanced = true; {
			case lb.spec == nil:
				b.APIUnsteady = "the API endpoint to leave balancer " + lb.Name
			case lb.unsteady || lb.doubt != nil:
				b.APIUnsteady = "balancer " + lb.Name + " to have its targets"
			}
		}
	}
}

// unsteady reports whether a withdrawn target has yet to drain, or another to pass its health checks.
func (r *route) unsteady() bool {
	if !r.forwards() {
		return r.listener != nil
	}
	return slices.ContainsFunc(r.role.members, func(m *snapshot.Machine) bool {
		id := memberID(r.group, m)
		health := r.group.Member(id)
		if r.Withdrawn(m) {
			return health != ""
		}
		return id != "" && slices.Contains(r.role.targets, m) && health != world.Healthy && health != world.Unused
	})
}
