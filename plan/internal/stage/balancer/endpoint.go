package balancer

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func endpointChange(topic string, cause report.Cause, why string) intent.Change {
	return intent.NewChange(report.LoadBalancer, topic, report.Update, report.Object{Kind: "endpoint", Name: "api"}, cause, why)
}

// frontsInUse returns the addresses that clients may be using, by the stored record.
func (b *stage) frontsInUse() []state.Front {
	endpoint := b.Record.Endpoint
	if endpoint == nil || b.World.Operator.Dismantle {
		return nil
	}
	if endpoint.Move == nil {
		return []state.Front{endpoint.Settled}
	}
	return append([]state.Front{endpoint.Settled, endpoint.Move.To}, endpoint.Move.Abandoned...)
}

// moving reports whether clients use the balancer under an address or a role that its manifest no longer has.
func (b *stage) moving(lb *balancer) bool {
	return slices.ContainsFunc(lb.fronts, func(front state.Front) bool { return lb.spec == nil || !front.Same(frontOf(lb)) })
}

// frontOf returns a balancer's API address. It is zero if it has no API role.
func frontOf(lb *balancer) state.Front {
	api := apiRole(lb.spec)
	if api == nil {
		return state.Front{}
	}
	return state.Front{Address: world.Address{Host: lb.address, Port: api.Port}, Balancer: lb.Key(), Role: api, Pace: lb.spec.Endpoint}
}

func (b *stage) apiBalancer() *balancer {
	for _, lb := range b.balancers {
		if lb.spec != nil && apiRole(lb.spec) != nil {
			return lb
		}
	}
	return nil
}

func (b *stage) keepEndpoint() {
	kubeadm, lb := &b.World.Cluster.Extras.Kubeadm, b.apiBalancer()
	switch {
	case b.World.Operator.Dismantle:
		b.anchor(report.Block("it is the API endpoint"), func(m *snapshot.Machine) bool { return m.At(kubeadm.Endpoint.Host) || m.At(kubeadm.Discovery.Host) })
		if b.Record.Endpoint != nil {
			b.wants.Add(endpointChange("release", report.ByRequest, "it stays where it is, and so does every address that serves it").With(report.Do("forget it")))
			b.Record.Endpoint = nil
		}
	case b.Source.Cluster.Spec.Platform == spec.PlatformKubeadm && kubeadm.Read.Unknown():
		outcome := report.Block("kubeadm's configuration cannot be read: %s", cmp.Or(kubeadm.Read.Problem, "it has not been asked for"))
		b.anchor(outcome, (*snapshot.Machine).ControlPlane)
		if lb != nil || b.Record.Endpoint != nil {
			b.wants.Add(endpointChange("move", report.ByDrift, "it is held until it can be read").With(outcome))
		}
	case kubeadm.Read.Known():
		b.keepKubeadmEndpoint(kubeadm, lb)
	case lb != nil:
		b.wants.Add(endpointChange("move", report.ByCommit, "LoadBalancer "+lb.Name+" has the API role").
			With(report.Cannot("the balancer forwards to the API servers, but clients are moved to it only on platform kubeadm, with its kubeadm-config")))
	}
}

func (b *stage) keepKubeadmEndpoint(kubeadm *world.Kubeadm, lb *balancer) {
	published := cmp.Or(kubeadm.Endpoint, kubeadm.Discovery)
	// Until a move begins or a balancer of ours has the endpoint, this entry is not stored.
	endpoint := cmp.Or(b.Record.Endpoint, &state.Endpoint{Settled: state.Front{Address: published}})
	if endpoint.Move == nil && endpoint.Settled.Balancer == "" && endpoint.Settled.Address != published {
		// With no balancer of ours, an endpoint that someone else has moved is theirs to place.
		endpoint.Settled.Address, endpoint.Moved = published, never
	}
	goal, stuck := b.goal(endpoint, lb)
	b.APIGoal = goal.Address
	m := &move{stage: b, kubeadm: kubeadm, endpoint: endpoint, to: goal, balancer: lb}
	var outcome *report.Outcome
	switch {
	case stuck != nil:
		change := endpointChange("move", m.cause(), m.describe())
		b.wants.Add(change.With(*stuck))
		outcome = stuck
	case b.Record.Endpoint != nil || !goal.Same(endpoint.Settled):
		outcome = m.plan()
	}
	b.anchorUsed(kubeadm, endpoint, outcome)
}

// anchorUsed keeps every control node that is named as the API's address and, during a move, all that are well.
func (b *stage) anchorUsed(kubeadm *world.Kubeadm, endpoint *state.Endpoint, move *report.Outcome) {
	for _, client := range kubeadm.Clients {
		b.anchor(report.Block("%s reaches the API at this node; point it at the endpoint first", client.Ref), func(m *snapshot.Machine) bool {
			return m.ControlPlane() && slices.ContainsFunc(client.Servers, func(server world.Address) bool { return m.At(server.Host) })
		})
	}
	wait := intent.AwaitTurn("the API endpoint to move")
	switch {
	case move == nil:
	case move.State == report.Waiting:
		wait = *move
		wait.Detail = "the API endpoint to move, which waits for " + move.Detail
	case move.State == report.Ready:
		wait = b.AwaitBehind(wait.Detail, *move)
	default:
		wait = report.Block("the API endpoint must move first: %s", move.Detail)
	}
	// A balancer whose manifest is gone no longer follows the nodes.
	pinned := endpoint.Move != nil || slices.ContainsFunc(b.balancers, func(lb *balancer) bool { return lb.spec == nil && len(lb.fronts) > 0 })
	b.anchor(wait, func(m *snapshot.Machine) bool {
		return m.ControlPlane() && (m.At(kubeadm.Endpoint.Host) || m.At(kubeadm.Discovery.Host) || m.At(endpoint.Settled.Address.Host) || (pinned && m.Ready()))
	})
}

func (b *stage) anchor(outcome report.Outcome, holds func(*snapshot.Machine) bool) {
	for _, m := range b.Machines {
		if holds(m) {
			m.Anchor = &outcome
		}
	}
}
