package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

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
		return r.Origin(&c) == report.ByCommit && c.Stage != report.Setup && c.Outcome.State != report.Unsupported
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

func tellInterventions(told *state.Told, overrides state.Overrides) []report.Entry {
	fresh := overrides.After(told.Intervention)
	told.Intervention = cmp.Or(overrides.Latest(), told.Intervention)
	return fresh
}

// tellRollouts announces those that no commit or command has announced, as when another tool changes a template.
func tellRollouts(told *state.Told, r *report.Report) (events []report.Entry) {
	rolling := map[string]string{}
	for i := range r.Groups {
		g := &r.Groups[i]
		event := report.Entry{Stage: report.Rollout, Cause: report.ByDrift, Object: report.Object{Kind: "group", Name: g.Name, Group: g.Name}}
		before := told.Rolling[g.Name]
		switch progress := g.Rollout; {
		case progress != nil && progress.Cause == report.ByDrift:
			rolling[g.Name] = progress.ID
			if before != progress.ID && (before == "" || progress.By == "") {
				event.Event, event.What = "RolloutStarted", fmt.Sprintf("group %s has %s to replace", g.Name, report.Plural(progress.Total-progress.Done, "node"))
				event.Why = strings.TrimSuffix("its template changed outside Git: "+progress.Target, ": ")
				events = append(events, event)
			}
		case before == "" || progress != nil || g.Failure() != "":
		case g.Unknown || g.Asleep || slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Stage == report.Rollout && c.Object.Group == g.Name }):
			rolling[g.Name] = before
		default:
			event.Event, event.What = "RolloutFinished", "group "+g.Name+" has no node left behind"
			events = append(events, event)
		}
	}
	if len(r.Groups) > 0 {
		told.Rolling = rolling
	}
	return events
}
