package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
)

// crowd is the number of machines above which they are drawn small, across the whole page.
const crowd = 300

var stateLabels = map[report.NodeState]string{
	report.NodeReady: "ready", report.NodeJoining: "joining", report.NodeDue: "due to go", report.NodeDraining: "draining",
	report.NodeLeaving: "leaving", report.NodeCordoned: "cordoned", report.NodeBlocked: "blocked", report.NodeNotReady: "not ready",
}

type nodesView struct {
	Groups   []*groupView
	Machines int
	// Tallies are over all groups.
	Tallies []tally
	Crowded bool
}

type groupView struct {
	report.Group
	// Images says what its nodes run.
	Images  string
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
	// Why is what `nodetide why` says.
	Why string
}

func (n nodesView) count(state report.NodeState) int {
	if at := slices.IndexFunc(n.Tallies, func(t tally) bool { return t.State == state }); at >= 0 {
		return n.Tallies[at].Count
	}
	return 0
}

func (c clock) why(n *report.Node) string {
	lines := []string{strings.TrimSpace(n.ImageName + " " + n.Image + " " + n.Kubelet), "Not due: " + n.Why}
	if n.Due() {
		lines = append(lines[:1], "Due: "+n.Why, "Next: "+string(n.Outcome.State)+", "+n.Outcome.Detail)
	}
	return strings.ReplaceAll(strings.TrimSpace(c.Localize(strings.Join(append(lines, n.Obstacles...), "\n"))), "`", "")
}

func newNodesView(status *report.Status, r *report.Report, c clock) (nodes nodesView) {
	why, images := map[string]string{}, map[string][]string{}
	for i := range status.Nodes {
		n := &status.Nodes[i]
		why[n.Name] = c.why(n)
		if image := cmp.Or(n.ImageName, n.Image); image != "" && !slices.Contains(images[n.Group], image) {
			images[n.Group] = append(images[n.Group], image)
		}
	}
	groups := r.Groups
	if len(r.Ungrouped) > 0 {
		groups = append(slices.Clip(groups), report.Group{Nodes: r.Ungrouped})
	}
	all := report.Nodes{}
	for _, group := range groups {
		view := &groupView{Group: group, Images: report.Some(images[group.Name]), Tallies: tallies(group.Nodes)}
		for _, state := range slices.Backward(report.NodeStates()) {
			all[state] = append(all[state], group.Nodes[state]...)
			for _, name := range group.Nodes[state] {
				view.Cells = append(view.Cells, cell{name, state, stateLabels[state], why[name]})
			}
		}
		// In the order of names, a machine keeps its place as its state changes. In a crowd, the troubled ones must come first to be seen.
		if len(view.Cells) <= crowd {
			slices.SortFunc(view.Cells, func(a, b cell) int { return cmp.Compare(a.Name, b.Name) })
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
