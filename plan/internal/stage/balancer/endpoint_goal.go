package balancer

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// goal returns where the endpoint should be, or why that cannot be said yet.
func (b *endpoints) goal(endpoint *state.Endpoint, lb *traffic.Balancer) (state.Front, *report.Outcome) {
	if lb != nil {
		if lb.Address == "" {
			return traffic.FrontOf(lb), b.AwaitBalancer(lb, "balancer "+lb.Name+" to be given an address")
		}
		return traffic.FrontOf(lb), nil
	}
	if move := endpoint.Move; move != nil && move.To.Balancer == "" {
		if m := b.controlNodeAt(move.To.Address.Host); m != nil && !b.departs(m, endpoint) {
			return move.To, nil
		}
	}
	if former := b.Find(endpoint.Settled.Balancer); former != nil && former.Spec == nil && !b.World.Operator.SingleEndpoint && !leavesForNode(endpoint) {
		// A manifest can go missing by accident, as under a wrong --path.
		return state.Front{}, new(report.Refuse("LoadBalancer %s is gone from the source, so the API would depend on one control node; "+
			"put it back and take its API role away, or pass --allow-endpoint-on-node", former.Name))
	}
	port := endpoint.Settled.Address.Port
	if role := endpoint.Settled.Role; role != nil {
		port = role.TargetPort
	} else if m := b.controlNodeAt(endpoint.Settled.Address.Host); m == nil || !b.departs(m, endpoint) {
		return endpoint.Settled, nil
	}
	fit := slices.DeleteFunc(slices.Clone(b.Machines), func(m *snapshot.Machine) bool { return !m.ControlPlane() || !m.ControlPlaneHealthy() || m.IP() == "" })
	on := func(m *snapshot.Machine) state.Front {
		return state.Front{Address: world.Address{Host: m.IP(), Port: port}}
	}
	if at := slices.IndexFunc(fit, func(m *snapshot.Machine) bool { return !b.departs(m, endpoint) }); at >= 0 {
		return on(fit[at]), nil
	}
	// No control node is replaced until such a move ends, so one that is to go takes the endpoint for now.
	if len(fit) > 0 && (endpoint.Move != nil || endpoint.Settled.Role != nil) {
		for _, front := range []state.Front{cmp.Or(endpoint.Move, &state.Move{}).To, endpoint.Settled} {
			if front.Balancer == "" && slices.Contains(fit, b.controlNodeAt(front.Address.Host)) {
				return front, nil
			}
		}
		return on(fit[0]), nil
	}
	replaced := func(r intent.Retire) bool {
		return r.Machine.ControlPlane() && !r.Machine.At(endpoint.Settled.Address.Host)
	}
	if slices.ContainsFunc(b.Earlier.Retire, replaced) {
		return state.Front{}, new(intent.AwaitTurn("a control node that stays, to take the endpoint"))
	}
	return state.Front{}, new(report.Block("no healthy control node stays to take the endpoint; add one, or a LoadBalancer with an API role"))
}

func leavesForNode(endpoint *state.Endpoint) bool {
	return endpoint.Move != nil && endpoint.Move.To.Balancer == ""
}

func (b *endpoints) controlNodeAt(host string) *snapshot.Machine {
	for _, m := range b.Machines {
		if m.ControlPlane() && m.At(host) {
			return m
		}
	}
	return nil
}

// departs reports whether a control node is to go or, where the endpoint is ours, has been down too long to keep it.
func (b *endpoints) departs(m *snapshot.Machine, endpoint *state.Endpoint) bool {
	const downTooLong = 5 * time.Minute
	wanted := slices.ContainsFunc(b.Earlier.Retire, func(r intent.Retire) bool { return r.Machine == m && r.Veto == nil })
	return wanted || m.Leaving() || m.Node.Deleting() || (ours(endpoint) && !m.Ready() && b.Reached(m.Node.ReadySince.Add(downTooLong)))
}

// ours reports whether we put the endpoint where it is.
func ours(endpoint *state.Endpoint) bool {
	return endpoint.Settled.Balancer != "" || !endpoint.Moved.IsZero()
}

// describe names the case. It is only a label: what is done follows from the two addresses.
func (m *move) describe() string {
	from, to := m.endpoint.Settled, m.to
	former := m.Find(from.Balancer)
	switch {
	case to.Same(from) && m.endpoint.Move != nil && len(m.oldFronts()) > 0:
		return "moving back"
	case to.Same(from):
		return "no change, but not everything uses it"
	case to.Balancer == "" && from.Balancer == "":
		return "moving off a control node that does not stay"
	case to.Balancer == "" && former != nil && former.Spec != nil:
		return "role changed from API server"
	case to.Balancer == "":
		return "detaching the balancer"
	case to.Balancer == from.Balancer:
		return "endpoint renamed"
	case from.Balancer != "" || (!from.Address.IsZero() && m.controlNodeAt(from.Address.Host) == nil):
		return "moved to another balancer"
	case m.balancer.Plain:
		return "role changed to API server"
	}
	return "attaching a balancer"
}

func (m *move) cause() report.Cause {
	switch from := m.endpoint.Settled; {
	case m.to.Same(from) && len(m.oldFronts()) == 0:
		return report.ByDrift
	case m.to.Balancer == "" && from.Balancer == "" && !m.to.Same(from):
		return report.ByPolicy
	}
	return report.ByCommit
}
