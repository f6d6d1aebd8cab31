package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// relapse is how soon after its end a trouble is taken to be the same one, as with a drain that is tried again.
const relapse = time.Hour

// tell returns the events that lead from what was told to how things stand, and whether it changed told.
func tell(told *state.Told, result *Result, record state.Record, now time.Time) (events []report.Entry, changed bool) {
	troubles, changed := tellTroubles(told, &result.Report, now)
	events = slices.Concat(tellCommit(told, result), tellSleep(told, record), troubles)
	return events, changed || len(events) > 0
}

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

type trouble struct {
	key string
	report.Entry
}

// tellTroubles makes one event of all the changes that get stuck in one pass.
func tellTroubles(told *state.Told, r *report.Report, now time.Time) (events []report.Entry, changed bool) {
	before := told.Troubles
	told.Troubles = map[string]time.Time{}
	var blocked []report.Entry
	for _, t := range troubles(r) {
		told.Troubles[t.key] = time.Time{}
		ended, known := before[t.key]
		switch changed = changed || !known || !ended.IsZero(); {
		case known && (ended.IsZero() || now.Sub(ended) < relapse):
		case t.Event == "Blocked":
			blocked = append(blocked, t.Entry)
		default:
			events = append(events, t.Entry)
		}
	}
	for key, ended := range before {
		switch _, lasts := told.Troubles[key]; {
		case lasts:
		case ended.IsZero():
			told.Troubles[key], changed = now.UTC(), true
		case now.Sub(ended) < relapse:
			told.Troubles[key] = ended
		}
	}
	if len(blocked) > 1 {
		blocked[0].Why = fmt.Sprintf("one of %d changes that got stuck together", len(blocked))
	}
	return append(events, blocked[:min(1, len(blocked))]...), changed
}

func troubles(r *report.Report) (found []trouble) {
	add := func(key string, entry report.Entry) {
		entry.Warning = true
		found = append(found, trouble{key, entry})
	}
	if problem := r.SourceProblem; problem != nil {
		alert, key := problemAlert(problem), "source"
		if problem.Revision != nil {
			key += "/" + problem.Revision.ID
		}
		add(key, report.Entry{Event: alert.Reason, What: alert.Message})
	}
	failed := map[string]bool{}
	for _, group := range r.Groups {
		for _, condition := range group.Conditions {
			if condition.Type == report.RolloutFailed && condition.Holds {
				failed[group.Name] = true
				add("rollout/"+group.Name+"/"+condition.Message, report.Entry{
					Event: string(condition.Type), Stage: report.Rollout, Object: report.Object{Kind: "group", Name: group.Name},
					What: "the rollout of group " + group.Name + " failed: " + condition.Message,
				})
			}
		}
	}
	for i := range r.Changes {
		change := &r.Changes[i]
		explained := change.Stage == report.Rollout && (failed[change.Object.Group] || failed[change.Object.Name])
		if stuck(change.Outcome) && !explained && len(found) < statusChanges {
			add("change/"+change.ID, report.Entry{Event: "Blocked", Stage: change.Stage, Object: change.Object, What: blockage(change), Why: change.Why})
		}
	}
	return found
}

func blockage(change *report.Change) string {
	return string(change.Action) + " " + change.Object.String() + ": " + change.Outcome.Detail
}
