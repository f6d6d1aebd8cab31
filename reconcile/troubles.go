package reconcile

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// relapse is how soon after its end a trouble is taken to be the same one, as with a drain that is tried again.
	relapse = time.Hour
	// alertsPerPass keeps a fault that blocks every node from flooding the Events.
	alertsPerPass = 10
)

type trouble struct {
	key string
	report.Entry
}

// newTroubles returns those that have not been told yet, and whether it changed told.
func newTroubles(told *state.Told, r *report.Report, now time.Time) (fresh []report.Entry, changed bool) {
	before := told.Troubles
	told.Troubles = map[string]time.Time{}
	for _, t := range troubles(r) {
		told.Troubles[t.key] = time.Time{}
		ended, known := before[t.key]
		changed = changed || !known || !ended.IsZero()
		if !known || (!ended.IsZero() && now.Sub(ended) >= relapse) {
			fresh = append(fresh, t.Entry)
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
	return fresh, changed
}

// together makes one entry of all the changes that got stuck in one pass.
func together(fresh []report.Entry) (entries []report.Entry) {
	var blocked []report.Entry
	for _, entry := range fresh {
		if entry.Event == "Blocked" {
			blocked = append(blocked, entry)
		} else {
			entries = append(entries, entry)
		}
	}
	if len(blocked) > 1 {
		blocked[0].Why = fmt.Sprintf("one of %d changes that got stuck together", len(blocked))
	}
	return append(entries, blocked[:min(1, len(blocked))]...)
}

// alert raises a Kubernetes Event for each of the first troubles, on its Node if it has one.
func (r *Reconciler) alert(ctx context.Context, fresh []report.Entry) {
	for _, entry := range fresh[:min(alertsPerPass, len(fresh))] {
		event := op.Event{Reason: entry.Event, Warning: true, Message: entry.What}
		for _, node := range r.config.Cluster.Facts().Nodes {
			if entry.Object.Kind == "node" && node.Name == entry.Object.Name {
				event.Node, event.NodeUID = node.Name, node.UID
			}
		}
		r.announce(ctx, event)
	}
}

func troubles(r *report.Report) (found []trouble) {
	add := func(key string, entry report.Entry) {
		entry.Warning = true
		found = append(found, trouble{key, entry})
	}
	if problem := r.SourceProblem; problem != nil {
		key := "source"
		if problem.Revision != nil {
			key += "/" + problem.Revision.ID
		}
		add(key, problemEntry(problem))
	}
	failed := map[string]bool{}
	for i := range r.Groups {
		if name, why := r.Groups[i].Name, r.Groups[i].Failure(); why != "" {
			failed[name] = true
			add("rollout/"+name+"/"+why, report.Entry{
				Event: string(report.RolloutFailed), Stage: report.Rollout, Object: report.Object{Kind: "group", Name: name},
				What: "the rollout of group " + name + " failed: " + why,
			})
		}
	}
	for i := range r.Changes {
		change := &r.Changes[i]
		explained := change.Stage == report.Rollout && (failed[change.Object.Group] || failed[change.Object.Name])
		if change.Outcome.Stuck() && !explained && len(found) < statusChanges {
			what := string(change.Action) + " " + change.Object.String() + ": " + change.Outcome.Detail
			add("change/"+change.ID, report.Entry{Event: "Blocked", Cause: r.Origin(change), Stage: change.Stage, Object: change.Object, What: what, Why: change.Why})
		}
	}
	return found
}

func problemEntry(problem *report.SourceProblem) report.Entry {
	const shown = 5
	faults := strings.Join(problem.Faults[:min(shown, len(problem.Faults))], "; ")
	if problem.Revision == nil {
		return report.Entry{Event: "SourceUnreachable", What: "the source could not be read: " + faults}
	}
	return report.Entry{Event: "SourceRejected", What: "revision " + problem.Revision.Short() + " is rejected: " + faults}
}
