package latency

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// route settles the hop to make. It returns why the goal must wait for it, if so, or why there can be none.
func (k *kubeadm) route(goal state.Timings) (held string, stop *report.Outcome) {
	if hop := k.record.Hop; hop != nil {
		k.reverse(hop, goal)
		k.from, k.to = hop.From, hop.To
		if k.to != goal && k.to != k.nextStop(k.from, goal) {
			held = "the replicas disagree; " + goingBack(k.from)
		}
		return held, nil
	}
	running := []state.Timings{k.controlOf(k.stored.Tuning)}
	if len(k.control) > 0 {
		running = nil
	}
	for _, node := range k.control {
		if timings := k.controlOf(node.Host.Tuning.Running); !slices.Contains(running, timings) {
			running = append(running, timings)
		}
	}
	k.from, k.to = running[0], goal
	switch settled := k.record.Settled; {
	case len(running) == 1:
		k.to = k.nextStop(k.from, goal)
		return "", k.rejected(nameOf(k.from), nameOf(goal))
	case slices.ContainsFunc(running, func(timings state.Timings) bool { return sameControl(timings, goal) }):
		k.from = goal
	case settled.Grace != 0:
		k.from, k.to = settled, settled
		if settled != goal {
			held = "the replicas disagree"
		}
	default:
		return "", new(report.Block("the control nodes disagree, running %s and %s; commit either first", nameOf(running[0]), nameOf(running[1])))
	}
	return held, nil
}

// reverse turns a hop round if the way to the goal leads back through its start.
func (k *kubeadm) reverse(hop *state.Hop, goal state.Timings) {
	if hop.To == goal || hop.To == k.nextStop(hop.From, goal) {
		return
	}
	// The very first hop started from what was found, even if the replicas differed then.
	undoesAll := k.profile == nil && k.record.Settled == state.Timings{}
	for _, back := range []state.Timings{goal, k.nextStop(hop.To, goal)} {
		if undoesAll || sameControl(back, hop.From) {
			*hop = state.Hop{From: hop.To, To: back, Began: k.Now}
			return
		}
	}
}

// goingBack says how a hop is undone.
func goingBack(from state.Timings) string {
	if nameOf(from) == unset {
		return "removing the LatencyProfile goes back"
	}
	return "going back to " + string(nameOf(from)) + " is possible"
}
