package web

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
)

// crowd is the number of machines above which they are drawn small, across the whole page.
const crowd = 300

var stateLabels = map[report.NodeState]string{
	report.NodeReady: "ready", report.NodeJoining: "joining", report.NodeDue: "due to go", report.NodeDraining: "draining",
	report.NodeLeaving: "leaving", report.NodeCordoned: "cordoned", report.NodeBlocked: "blocked", report.NodeNotReady: "not ready",
}

type nodesView struct {
	Groups   []groupView
	Machines int
	// Tallies are over all groups.
	Tallies []tally
	Crowded bool
}

type groupView struct {
	report.Group
	// Failure is why its rollout failed, if it has.
	Failure string
	Tallies []tally
	Cells   []cell
}

type tally struct {
	State report.NodeState
	Label string
	Count int
}

type cell struct {
	Name  string
	State report.NodeState
	Label string
}

func newNodesView(r *report.Report) (nodes nodesView) {
	groups := r.Groups
	if len(r.Ungrouped) > 0 {
		groups = append(slices.Clip(groups), report.Group{Nodes: r.Ungrouped})
	}
	all := report.Nodes{}
	for _, group := range groups {
		view := groupView{Group: group, Tallies: tallies(group.Nodes)}
		for _, state := range slices.Backward(report.NodeStates()) {
			all[state] = append(all[state], group.Nodes[state]...)
			for _, name := range group.Nodes[state] {
				view.Cells = append(view.Cells, cell{name, state, stateLabels[state]})
			}
		}
		// In the order of names, a machine keeps its place as its state changes. In a crowd, the troubled ones must come first to be seen.
		if len(view.Cells) <= crowd {
			slices.SortFunc(view.Cells, func(a, b cell) int { return cmp.Compare(a.Name, b.Name) })
		}
		for _, condition := range group.Conditions {
			if condition.Type == report.RolloutFailed && condition.Holds {
				view.Failure = cmp.Or(condition.Message, "no reason is known")
			}
		}
		nodes.Groups, nodes.Machines = append(nodes.Groups, view), nodes.Machines+len(view.Cells)
	}
	nodes.Tallies, nodes.Crowded = tallies(all), nodes.Machines > crowd
	return nodes
}

func tallies(nodes report.Nodes) (found []tally) {
	for _, state := range report.NodeStates() {
		if count := len(nodes[state]); count > 0 {
			found = append(found, tally{state, stateLabels[state], count})
		}
	}
	return found
}
