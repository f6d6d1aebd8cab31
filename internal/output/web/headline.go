package web

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
)

// headline is the worst thing that is true. Green is for a cluster of which everything is known.
func (v *view) headline(unreadable bool) verdict {
	s, problem, notReady := v.Plan.Summary, v.Plan.SourceProblem, v.Nodes.count(report.NodeNotReady)
	switch {
	case unreadable:
		return verdict{bad, "Unknown: the cluster cannot be read"}
	case v.Plan.Revision.ID == "" && problem != nil:
		return verdict{bad, "No source is in force"}
	case v.Plan.Revision.ID == "":
		return verdict{quiet, "Waiting for the first plan"}
	case len(v.Doubts) > 0:
		return verdict{bad, "Unknown: no daemon is at work"}
	case v.cloudUnread():
		return verdict{bad, "Unknown: the cloud cannot be read"}
	case notReady > 0:
		return verdict{bad, report.Plural(notReady, "node") + " not ready"}
	case s.Blocked+s.Refused > 0:
		return verdict{bad, report.Plural(s.Blocked+s.Refused, "change") + " cannot go ahead"}
	case problem != nil && problem.Revision != nil:
		return verdict{bad, "The newest revision is rejected"}
	case problem != nil:
		return verdict{bad, "The source cannot be read"}
	case s.Pending() == 0 && s.Unsupported > 0:
		return verdict{wait, report.Plural(s.Unsupported, "change") + " that nodetide cannot make"}
	case s.Pending() == 0:
		return verdict{good, "The cluster matches the revision in force"}
	case v.DryRun:
		return verdict{wait, report.Plural(s.Pending(), "change") + " would be made"}
	case slices.ContainsFunc(v.Plan.Changes, underWay):
		return verdict{busy, report.Plural(s.Pending(), "change") + " under way"}
	}
	return verdict{wait, report.Plural(s.Pending(), "change") + " waiting"}
}

func (v *view) cloudUnread() bool {
	return slices.ContainsFunc(v.Plan.Changes, func(c report.Change) bool { return c.Stage == report.Setup && c.Object.Kind == "cloud" })
}
