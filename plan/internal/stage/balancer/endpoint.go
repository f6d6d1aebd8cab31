package balancer

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// endpoints plans where the API is reached.
type endpoints struct {
	*traffic.Set
	network provider.Network
	// goalAddress is where it is to be, once that is known.
	goalAddress world.Address
}

func endpointChange(topic report.Topic, cause report.Cause, why string) intent.Change {
	return intent.NewChange(report.LoadBalancer, topic, report.Update, report.Object{Kind: "endpoint", Name: "api"}, cause, why)
}

func (b *endpoints) apiBalancer() *traffic.Balancer {
	for _, lb := range b.Balancers {
		if lb.Spec != nil && traffic.APIRole(lb.Spec) != nil {
			return lb
		}
	}
	return nil
}

func (b *endpoints) keepEndpoint() {
	kubeadm, lb := &b.World.Cluster.Extras.Kubeadm, b.apiBalancer()
	switch {
	case b.World.Operator.Dismantle:
		keepMachines(b.Set, report.Block("it is the API endpoint"), func(m *snapshot.Machine) bool { return m.At(kubeadm.Endpoint.Host) || m.At(kubeadm.Discovery.Host) })
		if b.Record.Endpoint != nil {
			b.Wants.Add(endpointChange("release", report.ByRequest, "it stays where it is, and so does every address that serves it").With(report.Do("forget it")))
			b.Record.Endpoint = nil
		}
	case b.Source.Cluster.Spec.Platform == spec.PlatformKubeadm && kubeadm.Read.Unknown():
		outcome := report.Block("kubeadm's configuration cannot be read: %s", cmp.Or(kubeadm.Read.Problem, "it has not been asked for"))
		keepMachines(b.Set, outcome, (*snapshot.Machine).ControlPlane)
		if lb != nil || b.Record.Endpoint != nil {
			b.Wants.Add(endpointChange("move", report.ByDrift, "it is held until it can be read").With(outcome))
		}
	case kubeadm.Read.Known():
		b.keepKubeadmEndpoint(kubeadm, lb)
	case lb != nil:
		b.Wants.Add(endpointChange("move", report.ByCommit, "LoadBalancer "+lb.Name+" has the API role").
			With(report.Cannot("the balancer forwards to the API servers, but clients are moved to it only on platform kubeadm, with its kubeadm-config")))
	}
}

func (b *endpoints) keepKubeadmEndpoint(kubeadm *world.Kubeadm, lb *traffic.Balancer) {
	published := cmp.Or(kubeadm.Endpoint, kubeadm.Discovery)
	// Until a move begins or a balancer of ours has the endpoint, this entry is not stored.
	endpoint := cmp.Or(b.Record.Endpoint, &state.Endpoint{Settled: state.Front{Address: published}})
	if endpoint.Move == nil && endpoint.Settled.Balancer == "" && endpoint.Settled.Address != published {
		// With no balancer of ours, an endpoint that someone else has moved is theirs to place.
		endpoint.Settled.Address, endpoint.Moved = published, never
	}
	goal, stuck := b.goal(endpoint, lb)
	b.goalAddress = goal.Address
	m := &move{endpoints: b, kubeadm: kubeadm, endpoint: endpoint, to: goal, balancer: lb}
	var outcome *report.Outcome
	switch {
	case stuck != nil:
		change := endpointChange("move", m.cause(), m.describe())
		b.Wants.Add(change.With(*stuck))
		outcome = stuck
	case b.Record.Endpoint != nil || !goal.Same(endpoint.Settled):
		outcome = m.plan()
	}
	b.keepUsed(kubeadm, endpoint, outcome)
}

// keepUsed keeps every control node that is named as the API's address and, during a move, all that are well.
func (b *endpoints) keepUsed(kubeadm *world.Kubeadm, endpoint *state.Endpoint, move *report.Outcome) {
	for _, client := range kubeadm.Clients {
		keepMachines(b.Set, report.Block("%s reaches the API at this node; point it at the endpoint first", client.Ref), func(m *snapshot.Machine) bool {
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
	pinned := endpoint.Move != nil || slices.ContainsFunc(b.Balancers, func(lb *traffic.Balancer) bool { return lb.Spec == nil && len(lb.Fronts) > 0 })
	keepMachines(b.Set, wait, func(m *snapshot.Machine) bool {
		return m.ControlPlane() && (m.At(kubeadm.Endpoint.Host) || m.At(kubeadm.Discovery.Host) || m.At(endpoint.Settled.Address.Host) || (pinned && m.Ready()))
	})
}

func keepMachines(b *traffic.Set, outcome report.Outcome, holds func(*snapshot.Machine) bool) {
	for _, m := range b.Machines {
		if holds(m) {
			b.Wants.Keep[m] = &outcome
		}
	}
}
