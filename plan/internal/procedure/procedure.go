// Package procedure runs work of many steps as a table over observations. Each step says how the
// world falls short of it, and the first that does goes on. No position is stored, so a kill loses
// nothing and a revert is only a new target.
package procedure

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// patience is how long one wait may last before it counts as blocked.
const patience = 10 * time.Minute

// Step returns nil when it is done. It only looks: every step of a table is asked, so that a plan shows all that is to come.
type Step func() *Gap

// Gap is how the world falls short of a step.
type Gap struct {
	Fields []report.Field
	// Taken, if set, runs when this is the step that goes on. It stores what must precede the writes.
	Taken func()

	outcome report.Outcome
	tasks   []op.Task
	// awaited and cure describe a wait whose deadline is yet to be worked out.
	awaited, from, cure string
	limit               time.Duration
	again               bool
}

// Do is a gap that one write narrows.
func Do(o op.Op, event op.Event) *Gap {
	return &Gap{outcome: report.Do(o.String()), tasks: []op.Task{{Ops: []op.Op{o}, Event: event}}}
}

// DoAll is a gap that several writes narrow at once.
func DoAll(step string, ops []op.Op) *Gap {
	gap := &Gap{outcome: report.Do(step)}
	for _, o := range ops {
		gap.tasks = append(gap.tasks, op.Task{Ops: []op.Op{o}})
	}
	return gap
}

// Await is a gap that should close by itself. The cure is for when it does not.
func Await(what, cure string) *Gap { return &Gap{awaited: what, cure: cure, limit: patience} }

// From names who is yet to answer. The wait stays the same one as they change.
func (g *Gap) From(names []string) *Gap {
	g.from = " from " + report.Some(names)
	return g
}

// Within gives a wait a limit of its own.
func (g *Gap) Within(limit time.Duration) *Gap {
	g.limit = limit
	return g
}

// Again marks a write that is repeated during a wait, whose deadline stands.
func (g *Gap) Again() *Gap {
	g.again = true
	return g
}

// Provided has the gap's writes wait for a precondition.
func (g *Gap) Provided(precondition op.Op) *Gap {
	for i := range g.tasks {
		g.tasks[i].Ops = append([]op.Op{precondition}, g.tasks[i].Ops...)
	}
	return g
}

// Unless replaces a gap's writes with the outcome, if there is one.
func (g *Gap) Unless(hold *report.Outcome) *Gap {
	if hold == nil || g.outcome.State != report.Ready {
		return g
	}
	return &Gap{Fields: g.Fields, outcome: *hold}
}

// Hold is a gap with that outcome.
func Hold(outcome report.Outcome) *Gap { return &Gap{outcome: outcome} }

// Block is a gap that someone must mend.
func Block(format string, args ...any) *Gap { return Hold(report.Block(format, args...)) }

// Showing adds a value that the step changes.
func (g *Gap) Showing(name, before, after string) *Gap {
	g.Fields = report.Differ(g.Fields, name, before, after)
	return g
}

// Then adds a function to Taken.
func (g *Gap) Then(taken func()) *Gap {
	earlier := g.Taken
	g.Taken = func() {
		if earlier != nil {
			earlier()
		}
		taken()
	}
	return g
}

// Writes reports whether the gap has a write to make now.
func (g *Gap) Writes() bool { return len(g.tasks) > 0 }

// Table asks steps in order, and keeps the first gap with the fields of all.
type Table struct{ first *Gap }

// Ask puts the question to the next step.
func (t *Table) Ask(step Step) {
	switch gap := step(); {
	case gap == nil:
	case t.first == nil:
		t.first = gap
	default:
		t.first.Fields = append(t.first.Fields, gap.Fields...)
	}
}

// Held returns the outcome of the first step that is not done, or nil while all so far are.
func (t *Table) Held() *report.Outcome {
	if t.first == nil {
		return nil
	}
	return &t.first.outcome
}

// Show is for a step with changes of its own. It returns one as it is if the steps before are done, and otherwise waiting for them.
func (t *Table) Show(change intent.Change) intent.Change {
	if held := t.Held(); held != nil {
		change.Outcome, change.Tasks = *held, nil
	}
	return change
}

// Survey asks every step. It returns the first gap with the fields of all, or nil.
func Survey(steps ...Step) *Gap {
	var table Table
	for _, step := range steps {
		table.Ask(step)
	}
	return table.first
}

// Advance returns the change as the gap leaves it.
func Advance(s *snapshot.Snapshot, change intent.Change, gap *Gap, waiting *state.Waiting) intent.Change {
	if gap.Taken != nil {
		gap.Taken()
	}
	change.Fields, change.Tasks, change.Outcome = append(change.Fields, gap.Fields...), gap.tasks, gap.outcome
	if gap.Writes() && !gap.again {
		// The same wait after another write is a new one.
		*waiting = state.Waiting{}
	}
	if gap.awaited != "" {
		if waiting.For != gap.awaited {
			*waiting = state.Waiting{For: gap.awaited, Since: s.Now}
		}
		change.Outcome = s.Expect(gap.awaited+gap.from, waiting.Since.Add(gap.limit), gap.cure)
	}
	return change
}
