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
	// evenAgainAfter spaces out replacements that leave the zones no more even, as when one has no capacity.
	evenAgainAfter = 8 * time.Hour
)

// rebalancer keeps the cloud from evening out a group's zones, and does that with a drain instead.
type rebalancer struct {
	*pass
	checks   *checks
	chooser  *chooser
	placer   *placer
	shrinker *shrinker
}

// exposed reports whether our removals could have the cloud even out the zones.
func (g *group) exposed() bool {
	if g.shrinking() == 0 || !g.MayRebalance() {
		return false
	}
	// The drains of a resize end in any order, so the zones may be uneven on the way.
	return g.loads().skew() > 0 || slices.ContainsFunc(g.jobs, func(j *job) bool {
		return j.status == active && (j.Reason == report.TopicResize || (j.Sleep && j.KeepRunning == nil))
	})
}

// guardRebalance keeps the cloud from evening out zones that our work may unbalance, for it drains nothing.
// The suspension is lifted only once they are even.
func (r *rebalancer) guardRebalance(g *group) {
	process := g.Can.Processes.Rebalance
	surging, suspended := !g.record.Surge.Began.IsZero(), g.Suspends(process)
	set := func(why, step string, suspend bool) {
		r.wants.Add(g.rebalanceChange(why).Write(step, op.Event{}, g.Provider.Suspend(g.Group, process, suspend)))
	}
	switch {
	case g.exposed(), surging && g.MayRebalance():
		g.record.SuspendedRebalance = true
		r.noteSuspending(g)
		set("rebalancing zones terminates nodes undrained", "suspend "+string(process)+" until the replacements are done", true)
	case surging || !g.record.SuspendedRebalance:
	case suspended && r.Asleep(g.Pool) && (g.loads().skew() > 0 || slices.ContainsFunc(g.jobs, func(j *job) bool { return j.Sleep && j.KeepRunning == nil })):
	case suspended && g.loads().skew() > 0:
		r.wants.Add(g.rebalanceChange("the zones are uneven, and " + r.Cloud.Name() + " would terminate a node undrained").With(r.awaitEvenZones(g)))
	case suspended && (r.departing(g) > 0 || r.resizing(g)):
		// What is under way may yet unbalance them.
	case suspended:
		set("the replacements are done", "resume "+string(process), false)
	case !r.maySuspend(g):
		g.record.SuspendedRebalance = false
	}
}

// seeSuspensions notes that all which we asked to suspend shows as suspended.
func (g *group) seeSuspensions() {
	if (!g.record.SuspendedRebalance || g.Suspends(g.Can.Processes.Rebalance)) && (!g.record.SuspendedReplacing || g.Suspends(g.Can.Processes.Replace)) {
		g.record.Suspending = time.Time{}
	}
}

// warnOfZones announces the cost of a surge that lands in another zone than the node that it replaces.
func (r *rebalancer) warnOfZones(g *group) {
	stays := func(m *snapshot.Machine) bool { return m.Live() && (r.jobOf[m] == nil || !r.jobOf[m].surges()) }
	first := g.record.Surge.Extra == 0 && g.record.Rebalancing == state.Rebalancing{}
	if first && len(g.Group.Zones) > 1 && g.Rebalances(r.Record) && slices.ContainsFunc(g.Machines, stays) {
		r.wants.Note("group %s: keeping its zones even may cost one more machine; suspend %s to avoid that", g.Name, g.Can.Processes.Rebalance)
	}
}

func (g *group) rebalanceChange(why string) intent.Change {
	return intent.NewChange(g.stage(), report.TopicRebalance, report.Update, g.Object(), report.ByPolicy, why)
}

func (r *rebalancer) awaitEvenZones(g *group) report.Outcome {
	stays := string(g.Can.Processes.Rebalance) + " stays suspended until the zones are even"
	if retry, futile := r.evenedInVain(g); futile {
		outcome := report.Block("%s: a replacement did not help; check the group's scaling activities", stays)
		outcome.Until, outcome.Then = retry, "it is tried again (sooner after `nodetide resume`)"
		return outcome
	}
	if j := r.jobOf[r.MachineOf(g.record.Rebalancing.Instance)]; j != nil && j.status != active {
		outcome := j.change.Outcome
		outcome.Detail = stays + ": " + outcome.Detail
		return outcome
	}
	return intent.AwaitTurn(stays + ": the group's other work")
}

// evenedInVain reports whether the last replacement left the zones no better, and until when that holds back the next.
func (r *rebalancer) evenedInVain(g *group) (time.Time, bool) {
	last := g.record.Rebalancing
	if m := r.MachineOf(last.Instance); last.Instance == "" || (m != nil && m.Live()) || g.loads().skew() != last.Skew {
		return time.Time{}, false
	}
	retry := last.At.Add(evenAgainAfter)
	return retry, !r.ResumedAfter(g.Pool, last.At) && !r.Reached(retry)
}

// evenOut does with a drain what our suspension keeps the cloud from doing: it replaces a node of the fullest zone.
func (r *rebalancer) evenOut(g *group) {
	m := r.toEvenOut(g)
	if m == nil {
		return
	}
	j := r.chooser.addJob(intent.Retire{
		Machine: m, Stage: g.stage(), Reason: report.TopicZones, Cause: report.ByPolicy, Manner: intent.Replace, Windowed: true, Veto: r.wants.Pace(g.Pool).Veto,
		Why: "zone " + m.Instance.Zone + " has more than its share of the group",
	})
	r.checks.review(j)
	if j.status == eligible || j.status == parked {
		r.placer.judgeRoom(j)
	}
}

func (r *rebalancer) toEvenOut(g *group) *snapshot.Machine {
	last := &g.record.Rebalancing
	if r.Asleep(g.Pool) || !g.record.SuspendedRebalance || !g.Suspends(g.Can.Processes.Rebalance) {
		*last = state.Rebalancing{}
		return nil
	}
	// Other work may even them out by itself.
	working := slices.ContainsFunc(g.jobs, func(j *job) bool { return j.status != barred })
	switch m := r.MachineOf(last.Instance); {
	case m != nil && r.unoccupied(m) && (r.takenOut(m) || (!r.repaid(g) && !working)):
		return m
	case m != nil && m.Live():
		*last = state.Rebalancing{}
	case last.Instance != "" && last.At.IsZero():
		last.At = r.Now
	}
	if _, futile := r.evenedInVain(g); futile || working || !r.repaid(g) {
		return nil
	}
	return r.chooseToEvenOut(g)
}

func (r *rebalancer) unoccupied(m *snapshot.Machine) bool {
	return m.Live() && (r.jobOf[m] == nil || r.jobOf[m].status == barred)
}

func (r *rebalancer) chooseToEvenOut(g *group) *snapshot.Machine {
	loads := g.loads()
	crowded := slices.DeleteFunc(slices.Clone(g.Machines), func(m *snapshot.Machine) bool { return !r.unoccupied(m) || loads.surplus(m.Instance.Zone) == 0 })
	for m := range r.shrinker.cheapestFirst(g, report.TopicZones, crowded, loads.of) {
		g.record.Surge, g.record.Rebalancing = state.Surge{}, state.Rebalancing{Instance: m.Instance.ID, Skew: loads.skew()}
		return m
	}
	return nil
}
