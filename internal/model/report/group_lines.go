package report

import "cmp"

// GroupLines sums up each group.
func (s *Status) GroupLines() []GroupLine {
	lines, byName := make([]GroupLine, len(s.Plan.Groups)), map[string]*GroupLine{}
	for i, g := range s.Plan.Groups {
		lines[i], byName[g.Name] = GroupLine{Group: g, Images: map[string]int{}, Kubelets: map[string]int{}}, &lines[i]
	}
	for i := range s.Nodes {
		if line := byName[s.Nodes[i].Group]; line != nil {
			line.count(&s.Nodes[i])
		}
	}
	for i := range s.Plan.Changes {
		change := &s.Plan.Changes[i]
		if line := byName[change.Object.Group]; line != nil && change.Outcome.urgency() > line.Next.urgency() {
			line.Next = change.Outcome
		}
	}
	for i := range lines {
		lines[i].State = lines[i].state()
		if rollout := lines[i].Rollout; rollout != nil {
			lines[i].Progress = rollout.String()
		} else if work := lines[i].Maintenance; work != nil {
			lines[i].Progress = work.String()
		}
	}
	return lines
}

func (l *GroupLine) count(n *Node) {
	if image := cmp.Or(n.ImageName, n.Image); image != "" {
		l.Images[image]++
	}
	if n.Kubelet != "" {
		l.Kubelets[n.Kubelet]++
	}
	if l.Oldest.IsZero() || (!n.Born.IsZero() && n.Born.Before(l.Oldest)) {
		l.Oldest = n.Born
	}
}

func (l *GroupLine) state() string {
	switch {
	case l.Unknown:
		return "unknown"
	case l.Rollout != nil && l.Rollout.Returning:
		return "rolling back"
	case l.Failure() != "", l.Maintenance != nil && l.Maintenance.Failure != "":
		return "failed"
	case l.Next.Stuck():
		return "blocked"
	case l.Asleep:
		return "asleep"
	case l.Rollout != nil:
		return "rolling"
	case l.Maintenance != nil:
		return "maintaining"
	case l.Next.State == Ready || l.Next.State == Waiting:
		return "changing"
	case l.Ready < l.Machines:
		return "not ready"
	}
	return "settled"
}

// urgency ranks outcomes by how much they tell of where a group stands.
func (o Outcome) urgency() int {
	switch {
	case o.Stuck():
		return 4
	case o.UnderWay():
		return 3
	case o.State == Waiting && o.Awaits != Turn:
		return 2
	case o.State != "":
		return 1
	}
	return 0
}
