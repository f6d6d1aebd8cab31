package reconcile

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	statusInterval = time.Second
	// statusChanges bounds the stored status; its summary still counts them all.
	statusChanges = 1000
)

// statusKeeper remembers what has been told, so that nothing is told twice and an idle daemon is silent.
type statusKeeper struct {
	loaded   bool
	outcomes map[string]report.Outcome
	problem  *report.SourceProblem
	// ready holds whether each group's nodes were Ready when that was last known.
	ready    map[string]bool
	releases releases
	stored   []byte
	due      time.Time
	// told is set once the latest plan has given its news, and essence is then that of its status, if known.
	told    bool
	essence []byte
	nodes   nodeKeeper
}

// publish fills in a result's news, and stores the status and the history if they have changed.
func (r *Reconciler) publish(ctx context.Context, result *Result) {
	k := &r.status
	writing := !r.readOnly() && !r.config.Dismantle && r.config.MayWrite()
	if !k.loaded && writing {
		// Whatever the writer before us has announced is not announced again.
		switch earlier, err := r.config.Cluster.LoadStatus(ctx); {
		case errors.Is(err, state.ErrDamaged):
		case err != nil:
			// Writing over it would lose how long each release has soaked.
			r.config.Log.Warn("the status was not read, and so is not stored", "error", err)
			result.Next = earliest(result.Next, r.config.Now().Add(statusInterval))
			return
		default:
			k.stored, k.nodes.stored = essence(earlier), earlier.Nodes
			k.nodes.compare(r.config.Now())
			k.readiness(&earlier.Plan)
			k.releases = releasesOf(&earlier.Plan, earlier.At)
		}
	}
	var events []op.Event
	if !k.told {
		events = r.tell(result)
	}
	if !writing {
		return
	}
	for _, event := range events {
		r.announce(ctx, event)
	}
	result.Next = earliest(result.Next, r.storeStatus(ctx, result))
	result.Next = earliest(result.Next, r.keepHistory(ctx, result))
}

func (k *statusKeeper) untold() { k.told, k.essence = false, nil }

// tell fills in what a new plan has to say, and returns its Events.
func (r *Reconciler) tell(result *Result) []op.Event {
	k, current := &r.status, &result.Report
	k.releases = k.releases.carryOn(current)
	events := k.readiness(current)
	for _, change := range current.Changes {
		if before := k.outcomes[change.ID]; before.State != change.Outcome.State || before.Detail != change.Outcome.Detail {
			result.News = append(result.News, change)
		}
	}
	if current.SourceProblem != nil && !sameProblem(k.problem, current.SourceProblem) {
		r.config.Log.Error(problemEntry(current.SourceProblem).What, "inForce", current.Revision.Short())
	}
	k.loaded, k.told, k.outcomes, k.problem = true, true, outcomes(current), current.SourceProblem
	return events
}

func (r *Reconciler) storeStatus(ctx context.Context, result *Result) (retry time.Time) {
	k, now := &r.status, r.config.Now()
	status := state.Status{At: now.UTC(), Writer: r.config.Writer, Plan: result.Report, Inventory: r.record.Inventory(), Heard: result.Overrides.Latest(), Nodes: k.nodes.latest}
	status.Plan.Changes = status.Plan.Changes[:min(statusChanges, len(status.Plan.Changes))]
	if k.essence == nil {
		k.essence = essence(status)
	}
	if at := k.nodes.storeAt(); bytes.Equal(k.essence, k.stored) && (at.IsZero() || now.Before(at)) {
		return at
	}
	if !r.config.MayWrite() {
		return time.Time{}
	}
	if now.Before(k.due) && !result.Settled {
		return k.due
	}
	k.due, k.stored = now.Add(statusInterval), nil
	if result.Source != nil && !r.sources.inForce.bare {
		status.Policies = state.PoliciesOf(result.Source)
	}
	if err := r.config.Cluster.SaveStatus(ctx, status); err != nil {
		r.config.Log.Warn("the status was not stored", "error", err)
		return now.Add(10 * statusInterval)
	}
	k.stored = k.essence
	k.nodes.noteStored()
	return time.Time{}
}

// essence is a status without what differs from pass to pass by itself, and without its long lists, which are compared apart.
func essence(status state.Status) []byte {
	status.At, status.Plan.At = time.Time{}, time.Time{}
	status.Nodes, status.Policies = nil, nil
	// A new value is worth a write only while something waits for its gate.
	status.Plan.Gates = slices.Clone(status.Plan.Gates)
	for i, gate := range status.Plan.Gates {
		told := report.GateReading{Answer: gate.Answer}
		if gate.Holds {
			told.Value, told.Detail = gate.Value, gate.Detail
		}
		status.Plan.Gates[i].GateReading = told
	}
	return state.Encode(status)
}

func outcomes(r *report.Report) map[string]report.Outcome {
	byID := make(map[string]report.Outcome, len(r.Changes))
	for i := range r.Changes {
		byID[r.Changes[i].ID] = r.Changes[i].Outcome
	}
	return byID
}

// sameProblem takes all failures to fetch for one outage, whatever their wording.
func sameProblem(a, b *report.SourceProblem) bool {
	return a != nil && reflect.DeepEqual(a.Revision, b.Revision)
}

// readiness returns an Event for each group whose nodes have turned Ready, or ceased to be. One that does not say, as
// while the cloud cannot be read, is taken to be as it was.
func (k *statusKeeper) readiness(r *report.Report) (events []op.Event) {
	if k.ready == nil {
		k.ready = map[string]bool{}
	}
	for _, group := range r.Groups {
		for _, condition := range group.Conditions {
			if condition.Type != report.NodesReady || condition.Holds == k.ready[group.Name] {
				continue
			}
			event := op.Event{Reason: string(condition.Type), Message: "group " + group.Name + ": " + condition.Message}
			if !condition.Holds {
				event.Reason = "NodesNotReady"
			}
			k.ready[group.Name], events = condition.Holds, append(events, event)
		}
	}
	return events
}
