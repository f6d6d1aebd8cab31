package turndown

import (
	"encoding/json"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// night plans for one Turndown.
type night struct {
	*stage
	name string
	// spec is nil once the manifest is gone, and record until the sleep begins.
	spec   *spec.TurndownSpec
	record *state.Sleep
	times  times
	pools  []*snapshot.Pool
	// machines are those of the pools and of the Karpenter pools.
	machines []*snapshot.Machine
	covered  map[*snapshot.Machine]bool
	// awaited is a group that it covers, and that another night has yet to put back.
	awaited *snapshot.Pool
	steps   procedure.Table
}

func (n *night) goesDown() bool {
	return n.times.asleep && (n.record == nil || n.record.Waking.IsZero())
}

func (n *night) saved(pool *snapshot.Pool) (*state.SleepingGroup, bool) {
	if n.record == nil || pool.Group == nil {
		return nil, false
	}
	saved, ok := n.record.Groups[pool.Group.Name]
	return saved, ok
}

func (n *night) terms() string {
	terms, _ := json.Marshal(struct { // Manifest values always marshal.
		Strategy spec.TurndownStrategy
		Keep     spec.Keep
		Pools    []string
	}{n.spec.Strategy, n.spec.Keep, n.spec.KarpenterNodePools})
	return string(terms)
}

func (n *night) paused() *report.Outcome {
	paused := n.Paused(nil)
	for _, pool := range n.pools {
		if paused == nil {
			paused = n.Paused(pool)
		}
	}
	return paused
}

func (n *night) object() report.Object {
	return report.Object{Kind: string(spec.KindTurndown), Name: n.name}
}

func (n *night) change(topic report.Topic, action report.Action, object report.Object, why string) intent.Change {
	cause := report.BySchedule
	if n.times.forced {
		cause = report.ByRequest
	}
	return intent.NewChange(report.Turndown, topic, action, object, cause, why)
}

func (n *night) event(reason, message string) op.Event {
	return op.Event{Reason: reason, Message: "Turndown " + n.name + ": " + message}
}

// add puts a step's change in the plan.
func (n *night) add(change intent.Change) { n.wants.Add(n.steps.Show(change)) }

// step asks the next step, which adds its own changes.
func (n *night) step(name string, run func() (done bool)) {
	n.steps.Ask(func() *procedure.Gap {
		if run() || n.steps.Held() != nil {
			return nil
		}
		return procedure.Hold(n.awaitTurn(name))
	})
}

func (n *night) awaitTurn(what string) report.Outcome {
	wait := intent.AwaitTurn(what)
	wait.Until = n.Since(n.name + ": " + what).Add(stepTime)
	if n.Reached(wait.Until) {
		return report.Block("waited too long for %s", what)
	}
	return wait
}

func (n *night) strategy() spec.TurndownStrategy { return spec.TurndownStrategy(n.record.Strategy) }

func (n *night) covers(m *snapshot.Machine) bool { return n.sleeping[m] && n.covered[m] }

// awake returns the nodes that serve and that no Turndown covers.
func (n *night) awake() []*snapshot.Machine {
	return slices.DeleteFunc(slices.Clone(n.Machines), func(m *snapshot.Machine) bool {
		return n.sleeping[m] || !m.Serving() || m.Virtual
	})
}

// resizing reports whether a write of ours to the group's size may be on its way.
func (n *night) resizing(pool *snapshot.Pool) bool {
	for _, claim := range n.Record.Retirements {
		if claim.Group == pool.Group.Name && claim.Ending != nil && !claim.Ending.Seen {
			return true
		}
	}
	return n.World.Unsettled[op.GroupTarget(pool.Group.Name)] || n.Record.Group(pool.Group.Name).Surge.Raise != (state.Raise{})
}
