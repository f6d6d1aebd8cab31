package reconcile

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// tellCommit passes over a commit that changes nothing here, as most do in a shared repository.
func tellCommit(told *state.Told, result *Result) []report.Entry {
	r := &result.Report
	name := "revision " + r.Revision.Short()
	if r.Revision.Subject != "" {
		name += " (" + r.Revision.Subject + ")"
	}
	pending := slices.ContainsFunc(r.Changes, func(c report.Change) bool {
		return c.Cause == report.ByCommit && c.Stage != report.Setup && c.Outcome.State != report.Unsupported
	})
	switch {
	case pending && told.Applying != r.Revision.ID:
		told.Applying, told.Applied = r.Revision.ID, false
		return []report.Entry{{Event: "RevisionApplying", What: name + " is being applied"}}
	case !pending && told.Applying != "" && !told.Applied && result.Settled && r.Revision.ID != "" && r.Summary.Blocked+r.Summary.Refused == 0:
		told.Applying, told.Applied = r.Revision.ID, true
		return []report.Entry{{Event: "RevisionApplied", What: name + " is applied"}}
	}
	return nil
}

func tellSleep(told *state.Told, record state.Record) (events []report.Entry) {
	event := func(kind, name, what string) {
		events = append(events, report.Entry{
			Event: kind, Stage: report.Turndown, Object: report.Object{Kind: "turndown", Name: name}, What: "Turndown " + name + " " + what,
		})
	}
	asleep := slices.Sorted(maps.Keys(record.Sleeps))
	for _, name := range told.Asleep {
		if !slices.Contains(asleep, name) {
			event("Awake", name, "is awake again")
		}
	}
	for _, name := range asleep {
		if !slices.Contains(told.Asleep, name) {
			event("Sleeping", name, "goes to sleep")
		}
	}
	told.Asleep = asleep
	return events
}
