package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	zonesReason = "zones"
	// evenAgainAfter spaces out replacements that leave the zones no more even, as when one has no capacity.
	evenAgainAfter = 8 * time.Hour
)

// exposed reports whether our removals could have the cloud even out the zones.
func (g *group) exposed() bool {
	if g.shrinking() == 0 || !g.MayRebalance() {
		return false
	}
	// The drains of a resize end in any order, so the zones may be uneven on the way.
	return g.loads().skew() > 0 || slices.ContainsFunc(g.jobs, func(j *job) bool {
		return j.standing == active && (j.Reason == intent.ResizeReason || (j.Sleep && j.Riders == nil))
	})
}

// guardRebalance keeps the cloud from evening out zones that our work may unbalance, for it drains nothing.
// The suspension is lifted only once they are even.
func (a *arbiter) guardRebalance(g *group) {
	process := g.Can.Processes.Rebalance
	surging, suspended := !g.record.Surge.Began.IsZero(), g.Suspends(process)
	set := func(why, step string, suspend bool) {
		a.wants.Add(g.rebalanceChange(why).Write(step, op.Event{}, g.Provider.Suspend(g.Group, process, suspend)))
	}
	switch {
	case g.exposed(), surging && g.MayRebalance():
		g.record.SuspendedRebalance = true
		a.noteSuspending(g)
		set("rebalancing zones terminates nodes undrained", "suspend "+string(process)+" until the replacements are done", true)
	case surging || !g.record.SuspendedRebalance:
	case suspended && a.Asleep(g.Pool) && (g.loads().skew() > 0 || slices.ContainsFunc(g.jobs, func(j *job) bool { return j.Sleep && j.Riders == nil })):
	case suspended && g.loads().skew() > 0:
		a.wants.Add(g.rebalanceChange("the zones are uneven, and " + a.Cloud.Name() + " would terminate a node undrained").With(a.awaitEvenZones(g)))
	case suspended && (a.departing(g) > 0 || a.resizing(g)):
		// What is under way may yet unbalance them.
	case suspended:
		set("the replacements are done", "resume "+string(process), false)
	case !a.maySuspend(g):
		g.record.SuspendedRebalance = false
	}
}

func (a *arbiter) noteSuspending(g *group) {
	if a.Now.Sub(g.record.Suspending) > g.Can.ReadLag/2 {
		g.record.Suspending = a.Now
	}
}

// maySuspend reports whether a suspension of ours may have been made and not show yet, so that it would be left behind.
func (a *arbiter) maySuspend(g *group) bool {
	return a.resizing(g) || !a.Reached(g.record.Suspending.Add(2*g.Can.ReadLag))
}

// seeSuspensions notes that all which we asked to suspend shows as suspended.
func (g *group) seeSuspensions() {
	if (!g.record.SuspendedRebalance || g.Suspends(g.Can.Processes.Rebalance)) && (!g.record.SuspendedReplacing || g.Suspends(g.Can.Processes.Replace)) {
		g.record.Suspending = time.Time{}
	}
}

// warnOfZones announces the cost of a surge that lands in another zone than the node that it replaces.
func (a *arbiter) warnOfZones(g *group) {
	stays := func(m *snapshot.Machine) bool { return m.Live() && (a.jobOf[m] == nil || !a.jobOf[m].surges()) }
	first := g.record.Surge.Extra == 0 && g.record.Evening == state.Evening{}
	if first && len(g.Group.Zones) > 1 && g.Rebalances(a.Record) && slices.ContainsFunc(g.Machines, stays) {
		a.wants.Note("group %s: keeping its zones even may cost one more machine; suspend %s to avoid that", g.Name, g.Can.Processes.Rebalance)
	}
}

func (g *group) rebalanceChange(why string) intent.Change {
	return intent.NewChange(g.stage(), "rebalance", report.Update, g.Object(), report.ByPolicy, why)
}

func (a *arbiter) awaitEvenZones(g *group) report.Outcome {
	stays := string(g.Can.Processes.Rebalance) + " stays suspended until the zones are even"
	if retry, futile := a.futile(g); futile {
		outcome := report.Block("%s: a replacement did not help; check the group's scaling activities", stays)
		outcome.Until, outcome.Then = retry, "it is tried again (sooner after `nodetide resume`)"
		return outcome
	}
	if j := a.jobOf[a.MachineOf(g.record.Evening.Instance)]; j != nil && j.standing != active {
		outcome := j.change.Outcome
		outcome.Detail = stays + ": " + outcome.Detail
		return outcome
	}
	return intent.AwaitTurn(stays + ": the group's other work")
}

// futile reports whether the last replacement left the zones no better, and until when that holds back the next.
func (a *arbiter) futile(g *group) (time.Time, bool) {
	last := g.record.Evening
	if m := a.MachineOf(last.Instance); last.Instance == "" || (m != nil && m.Live()) || g.loads().skew() != last.Skew {
		return time.Time{}, false
	}
	retry := last.At.Add(evenAgainAfter)
	return retry, !a.ResumedAfter(g.Pool, last.At) && !a.Reached(retry)
}

// evenOut does with a drain what our suspension keeps the cloud from doing: it replaces a node of the fullest zone.
func (a *arbiter) evenOut(g *group) {
	m := a.toEvenOut(g)
	if m == nil {
		return
	}
	j := a.addJob(intent.Retire{
		Machine: m, Stage: g.stage(), Reason: zonesReason, Cause: report.ByPolicy, Manner: intent.Replace, Windowed: true, Veto: a.wants.Pace(g.Pool).Veto,
		Why: "zone " + m.Instance.Zone + " has more than its share of the group",
	})
	if a.review(j); j.standing == eligible || j.standing == parked {
		a.judgeRoom(j)
	}
}

func (a *arbiter) toEvenOut(g *group) *snapshot.Machine {
	last := &g.record.Evening
	if a.Asleep(g.Pool) || !g.record.SuspendedRebalance || !g.Suspends(g.Can.Processes.Rebalance) {
		*last = state.Evening{}
		return nil
	}
	// Other work may even them out by itself.
	working := slices.ContainsFunc(g.jobs, func(j *job) bool { return j.standing != barred })
	switch m := a.MachineOf(last.Instance); {
	case m != nil && a.unoccupied(m) && (a.takenOut(m) || (!a.repaid(g) && !working)):
		return m
	case m != nil && m.Live():
		*last = state.Evening{}
	case last.Instance != "" && last.At.IsZero():
		last.At = a.Now
	}
	if _, futile := a.futile(g); futile || working || !a.repaid(g) {
		return nil
	}
	return a.chooseToEvenOut(g)
}

func (a *arbiter) unoccupied(m *snapshot.Machine) bool {
	return m.Live() && (a.jobOf[m] == nil || a.jobOf[m].standing == barred)
}

func (a *arbiter) chooseToEvenOut(g *group) *snapshot.Machine {
	loads := g.loads()
	crowded := slices.DeleteFunc(slices.Clone(g.Machines), func(m *snapshot.Machine) bool { return !a.unoccupied(m) || loads.surplus(m.Instance.Zone) == 0 })
	for m := range a.cheapestFirst(g, zonesReason, crowded, loads.of) {
		g.record.Surge, g.record.Evening = state.Surge{}, state.Evening{Instance: m.Instance.ID, Skew: loads.skew()}
		return m
	}
	return nil
}
