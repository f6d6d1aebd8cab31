package report

import (
	"fmt"
	"slices"
)

// Standing is what a script needs to know of a cluster.
type Standing string

// The standings.
const (
	Settled Standing = "settled"
	Pending Standing = "pending"
	// Stuck means that nothing is moving and something needs a person, and Rejected that the newest revision does.
	Stuck    Standing = "blocked"
	Rejected Standing = "rejected"
	Unknown  Standing = "unknown"
)

// Verdict is a standing, and its reason.
type Verdict struct {
	Standing Standing `json:"standing"`
	Detail   string   `json:"detail"`
}

// Judge says how the cluster or, if one is named, a group stands.
func (s *Status) Judge(group string) Verdict {
	switch {
	case s.Plan == nil:
		return Verdict{Standing: Unknown, Detail: "no status is stored"}
	case s.Writer == "":
		return Verdict{Standing: Unknown, Detail: "no writer holds the Lease"}
	case s.Unheard:
		return Verdict{Standing: Pending, Detail: "the writer has yet to report"}
	}
	verdict := s.Plan.JudgeChanges(group)
	switch problem := s.Plan.SourceProblem; {
	case problem == nil:
	case problem.Revision != nil:
		return Verdict{Standing: Rejected, Detail: "revision " + problem.Revision.Short() + " is rejected: " + Some(problem.Faults)}
	case verdict.Standing != Stuck:
		return Verdict{Standing: Unknown, Detail: "the source cannot be read: " + Some(problem.Faults)}
	}
	return verdict
}

// JudgeChanges is Judge for the revision in force, whatever has come after it.
func (r *Report) JudgeChanges(group string) Verdict {
	g := r.Group(group)
	changes := slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool {
		return c.Outcome.State == Unsupported || (group != "" && c.Stage != Setup && (g == nil || c.Object.Group != g.Name))
	})
	verdict := Verdict{Standing: Pending}
	moving := slices.ContainsFunc(changes, func(c Change) bool { return c.Outcome.UnderWay() })
	// A stored report may not list every change.
	unlisted := r.Summary.Pending() > Summarize(r.Changes).Pending()
	switch at := slices.IndexFunc(changes, func(c Change) bool { return c.Outcome.Stuck() }); {
	case at >= 0 && !moving:
		verdict.Standing, verdict.Detail = Stuck, fmt.Sprintf("%s %s: %s", changes[at].Action, changes[at].Object, changes[at].Outcome.Detail)
	case len(changes) > 0:
		verdict.Detail = Plural(len(changes), "change") + " to go"
	case unlisted && (g == nil || g.Rollout != nil || len(g.Nodes[NodeDue])+len(g.Nodes[NodeDraining])+len(g.Nodes[NodeBlocked]) > 0):
		verdict.Detail = "more changes to go than the status lists"
	default:
		verdict.Standing, verdict.Detail = Settled, "nothing is left to do"
	}
	return verdict
}
