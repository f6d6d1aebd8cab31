package plan

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/forecast"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// explain tells of each machine what it runs, why it is due or not, and what a drain would meet.
func explain(s *snapshot.Snapshot, wants *intent.Wants, decision disruption.Decision, r *report.Report, byPool map[*snapshot.Pool]report.Nodes) []report.Node {
	due, states := dueChanges(wants, r), map[string]report.NodeState{}
	for _, byState := range byPool {
		for state, names := range byState {
			for _, name := range names {
				states[name] = state
			}
		}
	}
	nodes := make([]report.Node, len(s.Machines))
	for i, m := range s.Machines {
		n := &nodes[i]
		*n = report.Node{Name: m.Name(), Group: m.Object().Group, Born: m.Born().UTC(), State: states[m.Name()], Expires: m.Expires(), Static: m.Class == snapshot.Static}
		if m.Instance != nil {
			n.Instance, n.Image, n.ImageName = m.Instance.ID, m.Instance.Image, m.Instance.ImageName
		}
		if m.Node != nil {
			n.Kubelet, n.ImageName, n.Obstacles = m.Node.Kubelet, cmp.Or(n.ImageName, m.Node.System), forecast.Obstacles(s, decision, m)
		}
		if change := due[n.Name]; change != nil {
			n.Why, n.Action, n.Cause, n.Outcome = change.Why, change.Action, r.Origin(change), change.Outcome
			if m.Instance != nil && n.Why == m.Instance.Behind {
				n.Why += ", which is not its group's current template"
			}
		} else {
			n.Why = whyNotDue(s, wants, m)
		}
		n.Hold = *cmp.Or(retirement(s, decision, m), &report.Outcome{})
	}
	return nodes
}

// dueChanges returns, by name, the change that takes each machine away.
func dueChanges(wants *intent.Wants, r *report.Report) map[string]*report.Change {
	due, rolls := map[string]*report.Change{}, map[string]*report.Change{}
	for i := range r.Changes {
		switch change := &r.Changes[i]; {
		case !ofMachine(change) && change.Action == report.Replace:
			rolls[change.Object.Group] = change
		case ofMachine(change) && (change.Impact.Nodes+change.Impact.InPlace > 0 || change.Action == report.Replace || change.Action == report.Remove):
			due[change.Object.Name] = change
		}
	}
	for _, request := range wants.Delegated {
		due[request.Machine.Name()] = cmp.Or(due[request.Machine.Name()], rolls[request.Machine.Pool.Name])
	}
	return due
}

func whyNotDue(s *snapshot.Snapshot, wants *intent.Wants, m *snapshot.Machine) string {
	var reasons []string
	switch {
	case m.Class == snapshot.Unread:
		return "unknown, since the cloud cannot be read"
	case m.Class == snapshot.Foreign:
		return "it belongs to " + m.Owner
	case m.Class == snapshot.Static:
		return "it is in no cloud group, so nodetide never replaces it"
	case m.Remover() != "":
		return m.Remover() + " is removing it"
	case !m.Live():
		return "its instance is " + string(m.Instance.Phase)
	case s.Resting(m.Pool):
		return "it stays up while its group sleeps"
	case m.Instance.Behind == "":
		reasons = append(reasons, "it runs its group's current template")
	case m.Pool.Spec == nil:
		reasons = append(reasons, "it was "+m.Instance.Behind+", but no NodeGroup names its group")
	case cmp.Or(wants.RolledBy(m.Pool), m.Pool.Group.LeftTo) != "":
		reasons = append(reasons, "it was "+m.Instance.Behind+", and is left to "+cmp.Or(wants.RolledBy(m.Pool), m.Pool.Group.LeftTo))
	default:
		reasons = append(reasons, "it was "+m.Instance.Behind+", but its group's rollout is halted")
	}
	if m.Node != nil && !m.Ready() && !m.Joining() {
		reasons = append(reasons, "it has been NotReady since "+m.Node.ReadySince.Format(time.RFC3339))
	}
	switch expires := m.Expires(); {
	case m.Policy == nil:
		reasons = append(reasons, "no NodeLifecycle applies to it")
	case expires.IsZero():
		reasons = append(reasons, "NodeLifecycle "+m.Policy.Metadata.Name+" does not expire it")
	default:
		reasons = append(reasons, "NodeLifecycle "+m.Policy.Metadata.Name+" expires it at "+expires.Format(time.RFC3339))
	}
	return strings.Join(reasons, "; ")
}

// retirement says what `nodetide retire` would meet.
func retirement(s *snapshot.Snapshot, decision disruption.Decision, m *snapshot.Machine) *report.Outcome {
	switch {
	case m.Class == snapshot.Unread:
		return new(report.Block("the cloud cannot be read"))
	case m.Class == snapshot.Foreign:
		return new(report.Cannot("the node belongs to %s", m.Owner))
	case m.Class != snapshot.Static && !m.Live():
		return new(report.Cannot("its instance is %s", m.Instance.Phase))
	case s.Resting(m.Pool):
		return new(report.Await(report.Timer, "its group to wake", time.Time{}, ""))
	case s.Claimed(m):
		return nil
	}
	return decision.Retirement(m)
}
