package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Gate is a HealthGate, with what it has answered.
type Gate struct {
	report.Gate
	Spec *spec.HealthGateSpec
	Key  string
	// Wanted means that this pass needs its answer, and Refusal why it cannot have one.
	Wanted  bool
	Refusal string
	// drain names the node whose drain is under way. Readings count only from quiet, when the last one was over.
	drain string
	quiet time.Time
	// lasts is how long a reading is believed.
	lasts time.Duration
}

// Covers takes a nil pool for the nodes of no group.
func (g *Gate) Covers(pool *Pool) bool {
	if pool == nil {
		return g.Spec.Covers("")
	}
	return g.Spec.Covers(pool.Name)
}

// FollowGates joins each HealthGate with its readings.
func (s *Snapshot) FollowGates() {
	for i := range s.Source.HealthGates {
		manifest := &s.Source.HealthGates[i]
		g := &Gate{Gate: report.Gate{Name: manifest.Metadata.Name, Groups: manifest.Spec.NodeGroups}, Spec: &manifest.Spec, Key: world.GateKey(manifest)}
		s.Gates, g.drain = append(s.Gates, g), s.drainUnder(g)
		if g.Spec.Job != nil {
			s.followJob(g)
		} else {
			s.followQuery(g)
		}
	}
	maps.DeleteFunc(s.Record.Gates, func(key string, _ *state.GateJobs) bool {
		return !slices.ContainsFunc(s.Gates, func(g *Gate) bool { return g.Key == key })
	})
}

func (s *Snapshot) followQuery(g *Gate) {
	const slack = time.Minute
	g.Readings, g.lasts, g.Max = s.World.Gates[g.Key], g.Spec.Interval.Std()+slack, new(0.0)
	if query := g.Spec.Prometheus; query != nil {
		g.Min, g.Max = query.Min, query.Max
	}
	if !s.World.Operator.Prometheus {
		g.Refusal = "nodetide was given no --prometheus-url"
	}
	if g.drain == "" {
		g.quiet = s.Since("gate " + g.Key + " without a drain")
	}
	g.takeLatest("it has not been read yet")
}

func (g *Gate) takeLatest(otherwise string) {
	g.GateReading = report.GateReading{Answer: report.GateUnknown, Detail: cmp.Or(g.Refusal, otherwise)}
	if n := len(g.Readings); n > 0 && g.Refusal == "" {
		g.GateReading = g.Readings[n-1]
	}
}

// drainUnder names a node that the gate let go, and that is not yet gone or back, with its pods Ready again.
func (s *Snapshot) drainUnder(g *Gate) string {
	covers := func(instance, group string) bool {
		if m := s.MachineOf(instance); m != nil {
			return g.Covers(m.Pool)
		}
		return g.Covers(s.PoolOf(group))
	}
	for _, id := range slices.Sorted(maps.Keys(s.Record.Retirements)) {
		if claim := s.Record.Retirements[id]; claim.Gated && covers(id, claim.Group) && s.disturbs(s.MachineOf(id), claim) {
			return cmp.Or(claim.Node, id)
		}
	}
	for _, move := range s.Moves {
		for _, origin := range move.Owing {
			if !move.Overdue && covers(origin.Instance, origin.Group) {
				return origin.Node
			}
		}
	}
	return ""
}

// disturbs leaves out a drain that has not begun, and a drained node that is only kept.
func (s *Snapshot) disturbs(m *Machine, claim *state.Retirement) bool {
	switch {
	case claim.Halt != nil:
		return false
	case claim.Ending != nil || m == nil:
		return true
	case claim.Canary != "":
		group := s.Record.Groups[claim.Group]
		if group != nil && group.Rollout != nil && !group.Rollout.Healthy.IsZero() && !group.Rollout.Proven {
			return false
		}
	case claim.Emptied:
		work := s.Record.Works[claim.NodeUID]
		return claim.Reason != report.TopicRequested && (work == nil || work.Failure == nil)
	}
	return s.Closed(m)
}

// Current reports whether the gate's latest reading still counts.
func (s *Snapshot) Current(g *Gate) bool {
	return g.drain == "" && !g.At.IsZero() && !g.At.Before(g.quiet) && !s.Reached(g.At.Add(g.lasts))
}

// Passes counts the readings in a row that have passed since the last drain.
func (s *Snapshot) Passes(g *Gate) (count int) {
	if !s.Current(g) {
		return 0
	}
	for _, reading := range slices.Backward(g.Readings) {
		if reading.Answer != report.GatePasses || reading.At.Before(g.quiet) || count == g.Spec.Passes {
			break
		}
		count++
	}
	return count
}

// KeepsFailing reports whether every reading since the last drain, for as long as the gate allows, has failed.
func (s *Snapshot) KeepsFailing(g *Gate) bool {
	limit := g.Spec.FailAfter.Std()
	return s.Current(g) && g.Answer == report.GateFails && g.At.Sub(g.Since) >= limit && g.At.Sub(g.quiet) >= limit
}

// GatesOf returns those that cover a pool.
func (s *Snapshot) GatesOf(pool *Pool) []*Gate {
	return slices.DeleteFunc(slices.Clone(s.Gates), func(g *Gate) bool { return !g.Covers(pool) })
}

// AwaitGates returns the wait for the first that is not open, or nil. No Job is wanted before the other gates are open.
func (s *Snapshot) AwaitGates(gates []*Gate) (wait *report.Outcome) {
	for _, jobs := range []bool{false, true} {
		for _, g := range gates {
			if (g.Spec.Job != nil) == jobs {
				wait = cmp.Or(wait, s.AwaitGate(g))
			}
		}
		if wait != nil {
			break
		}
	}
	return wait
}

// AwaitGate returns nil if the gate is open.
func (s *Snapshot) AwaitGate(g *Gate) *report.Outcome {
	name, passes := "gate "+g.Name, s.Passes(g)
	g.Wanted, g.Holds = g.drain == "", passes < g.Spec.Passes
	switch {
	case !g.Holds:
		return nil
	case g.Refusal != "":
		return new(report.Block("%s cannot be asked, since %s", name, g.Refusal))
	case g.drain != "":
		return &report.Outcome{State: report.Waiting, Awaits: report.Turn, Detail: name + " to be asked after the drain of " + g.drain, Then: "the work ahead ends or halts"}
	}
	what, round := fmt.Sprintf("%s to pass (%d of %d in a row)", name, passes, g.Spec.Passes), g.Spec.Interval.Std()
	if g.Spec.Job != nil {
		round += g.Spec.Job.Timeout.Std()
	}
	deadline := s.Since(name + " to pass").Add(time.Duration(g.Spec.Passes+1)*round + max(g.Spec.FailAfter.Std(), time.Minute))
	switch shut := s.Current(g) && g.Answer != report.GatePasses; {
	case shut && s.Reached(deadline):
		return new(report.Block("%s %s", name, g.Standing()))
	case shut:
		what = name + ", which " + g.Standing()
	}
	return new(s.Expect(what, deadline, "see what it has answered"))
}
