package latency

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func (k *kubeadm) readable() *procedure.Gap {
	if len(k.unseen) == 0 {
		return nil
	}
	// Those that are still being read come first, so that a failure is told only of a whole reading.
	if at := slices.IndexFunc(k.unseen, func(node procedure.Member) bool { return node.Host == nil }); at > 0 {
		k.unseen[0], k.unseen[at] = k.unseen[at], k.unseen[0]
	}
	return procedure.Unseen(k.Snapshot, k.unseen[0].HostRef(), k.unseen[0].Host)
}

// sound checks, before anything changes, that every kubelet can follow and would keep up with the new grace period.
func (k *kubeadm) sound() *procedure.Gap {
	for _, node := range k.nodes {
		wanted := kubeletOf(kubeletFor(k.to, k.foundOn(node).Kubelet))
		switch tuning := &node.Host.Tuning; {
		case tuning.Pinned != "" && kubeletOf(tuning.Written.Kubelet) != wanted:
			return procedure.Block("the kubelet of %s has the flag %s, which overrides its configuration; take the timings out of that", node.Name(), tuning.Pinned)
		case k.profile != nil && flaps(wanted, k.to.Grace):
			return procedure.Block("%s has nodeLeaseDurationSeconds %d, too long for a grace period of %s; use profile Custom, which sets the Lease too",
				node.Name(), inSeconds(wanted.lease), k.to.Grace)
		}
	}
	return nil
}

// begin stores what we found and the hop, before the first change. From then on it is not held to the windows.
func (k *kubeadm) begin() *procedure.Gap {
	if k.record.Hop != nil {
		return nil
	}
	return procedure.Hold(report.Do("save the present values, and begin")).Then(func() {
		k.Record.Latency, k.record.Hop = k.record, &state.Hop{From: k.from, To: k.to, Began: k.Now}
		stamp(k.record, k.from.Tolerations, k.to.Tolerations, atLeast(k.from.Tolerations, k.to.Tolerations))
	}).Unless(k.NextWindow(nil))
}

// takeTurns lets a move of the endpoint, an upgrade, and the retirement of a control node, go first. None waits for a hop that waits for it.
func (k *kubeadm) takeTurns() *procedure.Gap {
	moving := k.Record.Endpoint != nil && k.Record.Endpoint.Move != nil
	var move report.Outcome
	for i := range k.earlier.Changes {
		switch other := &k.earlier.Changes[i]; {
		case other.Object.Kind != "endpoint":
		case moving && other.Outcome.State == report.Blocked:
			return procedure.Block("the API endpoint must move first: %s", other.Outcome.Detail)
		case moving && other.Outcome.Awaits == report.Resume:
			return procedure.Hold(other.Outcome)
		case moving:
			move = other.Outcome
		case len(other.Tasks) > 0:
			return procedure.Hold(k.AwaitBehind("the old API endpoint to be tidied away", other.Outcome))
		}
	}
	if moving {
		return procedure.Hold(k.AwaitBehind("the API endpoint to move", move))
	}
	if upgrading := k.Upgrading(); upgrading != nil {
		return procedure.Hold(*upgrading)
	}
	for _, m := range k.Machines {
		if m.ControlPlane() && k.Claimed(m) {
			return procedure.Hold(intent.AwaitTurn("control node " + m.Name() + " to be retired"))
		}
	}
	return nil
}

// holdControlPlane keeps control nodes from being retired, and their readings fresh, while a hop is moving.
func (k *kubeadm) holdControlPlane(outcome report.Outcome) {
	moving := outcome.State == report.Ready || (outcome.State == report.Waiting && outcome.Awaits == report.Progress)
	// Holding a node back makes its replacement surplus. Letting go while that is removed would have it wanted again.
	givingBack := slices.ContainsFunc(k.Machines, func(m *snapshot.Machine) bool {
		return m.ControlPlane() && k.ClaimedFor(m, report.TopicSurplus)
	})
	if k.record.Hop == nil || (!moving && !givingBack && k.atRest() == nil) {
		return
	}
	for _, m := range k.Machines {
		if m.ControlPlane() && m.Ready() {
			k.AwaitHost(m.HostRef())
			k.wants.Keep[m] = new(k.AwaitBehind("the latency profile to be applied", outcome))
		}
	}
}

// atRest waits out an edit on a control node, whose facts may be those from before it.
func (k *kubeadm) atRest() *procedure.Gap {
	if at := slices.IndexFunc(k.control, func(node procedure.Member) bool { return node.Host.Busy }); at >= 0 && k.record.Hop != nil {
		return procedure.Busy(k.Snapshot, k.control[at].HostRef())
	}
	return nil
}
