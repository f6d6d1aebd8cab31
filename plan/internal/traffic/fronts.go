package traffic

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// FrontsInUse returns the addresses that clients may be using, by the stored record.
func (b *Set) FrontsInUse() []state.Front {
	endpoint := b.Record.Endpoint
	if endpoint == nil || b.World.Operator.Dismantle {
		return nil
	}
	if endpoint.Move == nil {
		return []state.Front{endpoint.Settled}
	}
	return append([]state.Front{endpoint.Settled, endpoint.Move.To}, endpoint.Move.Abandoned...)
}

// Moving reports whether clients use the balancer under an address or a role that its manifest no longer has.
func (b *Set) Moving(lb *Balancer) bool {
	return slices.ContainsFunc(lb.Fronts, func(front state.Front) bool { return lb.Spec == nil || !front.Same(FrontOf(lb)) })
}

// FrontOf returns a balancer's API address. It is zero if it has no API role.
func FrontOf(lb *Balancer) state.Front {
	api := APIRole(lb.Spec)
	if api == nil {
		return state.Front{}
	}
	return state.Front{Address: world.Address{Host: lb.Address, Port: api.Port}, Balancer: lb.Key(), Role: api, Pace: lb.Spec.Endpoint}
}

// JudgeAPITargets tells the latency stage whether an API server can be taken out of our balancers, and whether they have followed.
func (b *Set) JudgeAPITargets() (api API) {
	for _, lb := range b.Balancers {
		for _, r := range b.RolesOf(lb) {
			// A role's only server cannot be spared.
			if !r.APIServer || (len(r.Targets) < 2 && !slices.ContainsFunc(r.Members, b.Withdrawn) && lb.Doubt == nil) {
				continue
			}
			api.Balanced = true
			switch {
			case lb.Spec == nil:
				api.Unsteady = "the API endpoint to leave balancer " + lb.Name
			case lb.Unsteady || lb.Doubt != nil:
				api.Unsteady = "balancer " + lb.Name + " to have its targets"
			}
		}
	}
	return api
}

// API is how the API servers are reached.
type API struct {
	// Balanced means that a balancer of ours fronts them. Unsteady is what it is still to do before its targets are as they should be.
	Balanced bool
	Unsteady string
	// Goal is where the endpoint is to be, or zero where that is not known.
	Goal world.Address
}
