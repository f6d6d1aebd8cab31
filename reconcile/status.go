package reconcile

import (
	"bytes"
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	statusInterval = time.Second
	// statusChanges bounds the stored status; its summary still counts them all.
	statusChanges = 1000
	// alertsPerPass keeps a fault that blocks every node from flooding the Events.
	alertsPerPass = 10
)

// statusKeeper remembers what has been told, so that nothing is told twice and an idle daemon is silent.
type statusKeeper struct {
	loaded   bool
	outcomes map[string]report.Outcome
	problem  *report.SourceProblem
	// conditions holds whether each group's conditions held when last known.
	conditions map[groupCondition]bool
	stored     []byte
	due        time.Time
}

// publish fills in a result's news, raises Events for the bad ones, and stores the status if it has changed.
func (r *Reconciler) publish(ctx context.Context, result *Result) {
	k, current := &r.status, &result.Report
	writing := !r.readOnly() && !r.config.Dismantle && r.config.MayWrite()
	alerted, problem := k.outcomes, k.problem
	if !k.loaded && writing {
		// Whatever the writer before us has announced is not announced again.
		if earlier, err := r.config.Cluster.LoadStatus(ctx); err == nil {
			alerted, problem, k.stored = outcomes(&earlier.Plan), earlier.Plan.SourceProblem, essence(earlier)
			k.transitions(&earlier.Plan)
		}
	}
	alerts := k.transitions(current)
	for _, change := range current.Changes {
		if before := k.outcomes[change.ID]; before.State != change.Outcome.State || before.Detail != change.Outcome.Detail {
			result.News = append(result.News, change)
		}
		if stuck(change.Outcome) && !stuck(alerted[change.ID]) && len(alerts) < alertsPerPass {
			alerts = append(alerts, r.alertFor(change))
		}
	}
	if current.SourceProblem != nil && !sameProblem(problem, current.SourceProblem) {
		alerts = append(alerts, problemAlert(current.SourceProblem))
	}
	if current.SourceProblem != nil && !sameProblem(k.problem, current.SourceProblem) {
		r.config.Log.Error(problemAlert(current.SourceProblem).Message, "inForce", current.Revision.Short())
	}
	k.loaded, k.outcomes, k.problem = true, outcomes(current), current.SourceProblem
	if !writing {
		return
	}
	for _, alert := range alerts {
		r.announce(ctx, alert)
	}
	result.Next = earliest(result.Next, r.storeStatus(ctx, result))
	result.Next = earliest(result.Next, r.keepHistory(ctx, result))
}

func (r *Reconciler) storeStatus(ctx context.Context, result *Result) (retry time.Time) {
	k, now := &r.status, r.config.Now()
	status := state.Status{At: now.UTC(), Writer: r.config.Writer, Plan: result.Report, Inventory: r.record.Inventory()}
	status.Plan.Changes = status.Plan.Changes[:min(statusChanges, len(status.Plan.Changes))]
	next := essence(status)
	if bytes.Equal(next, k.stored) || !r.config.MayWrite() {
		return time.Time{}
	}
	if now.Before(k.due) && !result.Settled {
		return k.due
	}
	k.due, k.stored = now.Add(statusInterval), nil
	if err := r.config.Cluster.SaveStatus(ctx, status); err != nil {
		r.config.Log.Warn("the status was not stored", "error", err)
		return now.Add(10 * statusInterval)
	}
	k.stored = next
	return time.Time{}
}

// essence is a status without what differs from pass to pass by itself.
func essence(status state.Status) []byte {
	status.At, status.Plan.At = time.Time{}, time.Time{}
	return state.Encode(status)
}

func outcomes(r *report.Report) map[string]report.Outcome {
	byID := make(map[string]report.Outcome, len(r.Changes))
	for i := range r.Changes {
		byID[r.Changes[i].ID] = r.Changes[i].Outcome
	}
	return byID
}

func stuck(outcome report.Outcome) bool {
	return outcome.State == report.Blocked || outcome.State == report.Refused
}

func (r *Reconciler) alertFor(change report.Change) op.Event {
	event := op.Event{Reason: "Blocked", Warning: true, Message: blockage(&change)}
	if change.Object.Kind == "node" {
		for _, node := range r.config.Cluster.Facts().Nodes {
			if node.Name == change.Object.Name {
				event.Node, event.NodeUID = node.Name, node.UID
			}
		}
	}
	return event
}

// sameProblem takes all failures to fetch for one outage, whatever their wording.
func sameProblem(a, b *report.SourceProblem) bool {
	return a != nil && reflect.DeepEqual(a.Revision, b.Revision)
}

func problemAlert(problem *report.SourceProblem) op.Event {
	const shown = 5
	faults := strings.Join(problem.Faults[:min(shown, len(problem.Faults))], "; ")
	if problem.Revision == nil {
		return op.Event{Reason: "SourceUnreachable", Warning: true, Message: "the source could not be read: " + faults}
	}
	return op.Event{Reason: "SourceRejected", Warning: true, Message: "revision " + problem.Revision.Short() + " is rejected: " + faults}
}
