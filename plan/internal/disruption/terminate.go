package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// terminator ends a drained machine.
type terminator struct {
	*pass
	deadlines *deadlines
	evictor   *evictor
	finisher  *finisher
	pacer     *pacer
}

func (t *terminator) terminate(j *job) bool {
	m := j.Machine
	g := t.groups[m.Pool]
	if len(j.Hooks) > 0 {
		return t.completeHooks(j)
	}
	if ending := j.claim.Ending; ending != nil && ending.Seen {
		// After a restart, a lagging cloud can show the instance alive again.
		return j.wait(t.Expect("instance "+m.Instance.ID+" to terminate", ending.At.Add(terminationTime), "check the group's scaling activities"))
	}
	if g.unsure != nil {
		return j.wait(*g.unsure)
	}
	if ending := j.claim.Ending; ending != nil && ending.Shrink && g.Group.Size.Desired-j.weight() < g.Group.Size.Min && t.revocable(j.Machine, j.claim) {
		j.claim.Ending = nil
	}
	if j.claim.Ending == nil && !t.recordEnding(g, j) {
		return false
	}
	if j.claim.Ending.Shrink && g.exposed() {
		return t.deadlines.awaitOrHalt(j, string(g.Can.Processes.Rebalance)+" to be suspended", t.deadlines.drainDeadline(j))
	}
	if !t.leaveEtcd(j) {
		return false
	}
	var ops []op.Op
	switch {
	case j.Lost && !m.Ready():
		if name := m.Instance.PrivateName; m.Node != nil || name != "" {
			ops = append(ops, op.ConfirmUnready{Node: nodeNameOr(m, name)})
		}
	case !j.Lost:
		ops = append(ops, op.ConfirmDrained{Node: m.Node.Name, Except: t.evictor.returned(j)})
	}
	event := m.Event("Terminating", "terminating instance "+m.Instance.ID+": "+j.Why)
	j.change = j.change.Write("terminate instance "+m.Instance.ID, event, g.Provider.Remove(g.Group, m.Instance.ID, j.claim.Ending.Shrink), ops...)
	return false
}

// recordEnding decides to terminate the machine, once its group can take that.
func (t *terminator) recordEnding(g *group, j *job) bool {
	if raise := g.record.Surge.Raise; raise != (state.Raise{}) {
		return j.wait(t.Expect("group "+g.Name+" to be enlarged", raise.At.Add(terminationTime), "see the group's change"))
	}
	if j.Manner == intent.Shrink && g.Group.Size.Desired-j.weight() < g.Group.Size.Min {
		if t.minimum(g) < g.Group.Size.Min {
			return t.deadlines.awaitOrHalt(j, "the minimum of group "+g.Name+" to be lowered", t.deadlines.drainDeadline(j))
		}
		return t.deadlines.halt(j, "group "+g.Name+" is at its minimum")
	}
	if j.optional() && t.pacer.outOfTurn(g, j) {
		if g.shrinking() == j.weight() {
			return t.deadlines.halt(j, "without it, group "+g.Name+" would rebalance its zones")
		}
		return t.deadlines.awaitOrHalt(j, "a node of a fuller zone to go first", j.since().Add(max(deregistrationTime, t.DrainTimeout(g.Pool))))
	}
	ending := t.decideEnding(g, j)
	if placed, launching := g.launchesBy(); ending.Repays && !j.Lost && len(g.Group.Zones) > 1 && !g.Can.SizedByZone && launching && !t.Reached(placed) {
		// The group launches in its emptiest zone, which this termination would change.
		return j.wait(report.Await(report.Progress, "group "+g.Name+" to launch its replacements", placed, "it terminates"))
	}
	if until := j.since().Add(zoneTurnTime); !ending.Shrink && t.fillsWrongZone(g, j) && !t.Reached(until) {
		return j.wait(report.Await(report.Progress, "a node of a zone that lacks a replacement to go first", until, "it terminates"))
	}
	j.claim.Ending = ending
	t.vacate(g, j)
	return true
}

// zoneTurnTime is how long after its drain began a node may be kept so that the zones end even.
const zoneTurnTime = 2 * time.Minute

// fillsWrongZone reports whether the machine's successor would come up in a zone that has its share of new ones, while another
// that is being drained would leave its place in one that has not.
func (t *terminator) fillsWrongZone(g *group, j *job) bool {
	zones := len(g.Group.Zones)
	if !j.surges() || j.claim.NeedsRelaunch || zones < 2 || g.Can.SizedByZone || g.record.Surge.Extra <= 0 {
		return false
	}
	staying := g.Zones(func(m *snapshot.Machine) bool { return t.jobOf[m] == nil })
	own := staying[j.Machine.Instance.Zone]
	return own*zones >= g.BaseNodes(t.Record) && slices.ContainsFunc(g.jobs, func(other *job) bool {
		return other.status == active && other.surges() && other.claim.Ending == nil && staying[other.Machine.Instance.Zone] < own
	})
}

// launchesBy says when the group should have launched what it lacks, and the successors of machines whose end is decided but does not show yet.
func (g *group) launchesBy() (by time.Time, launching bool) {
	since, launching := g.record.Surge.Checked, g.Unfilled() > 0
	for _, j := range g.jobs {
		if j.claim != nil && j.claim.Ending != nil && !j.claim.Ending.Seen && !j.claim.Ending.Shrink {
			since, launching = later(since, j.claim.Ending.At), true
		}
	}
	return since.Add(g.Can.ReadLag), launching
}

func nodeNameOr(m *snapshot.Machine, fallback string) string {
	if m.Node != nil {
		return m.Node.Name
	}
	return fallback
}

// decideEnding settles whether the group shrinks with the machine. While more are to be replaced it
// does not, so that the group itself launches the next replacement at once.
func (t *terminator) decideEnding(g *group, j *job) *state.Ending {
	ending := &state.Ending{At: t.Now, Shrink: j.Manner == intent.Shrink, Repays: j.repays}
	if g.Group.Sizing == world.OnDemand {
		// It launches no successor by itself, so each replacement is a surge of its own.
		ending.Shrink, ending.Repays = true, j.repays || (j.relaunches() && t.owed(g) > 0)
		return ending
	}
	if len(g.record.Guard.Instances) > 0 && g.overfill() >= j.weight() {
		// A write of ours has undone someone's raise, so the size is without this machine already.
		return &state.Ending{At: t.Now}
	}
	spare := t.owed(g) > t.need(g, parked, j)
	if g.Can.SizedByZone {
		spare = t.owed(g) > 0 && g.repaysInZone(j.Machine)
	}
	if !j.mayRepay() || !spare || g.Group.Size.Desired-g.shrinking()-j.weight() < g.Group.Size.Min {
		return ending
	}
	ending.Shrink, ending.Repays = true, true
	return ending
}

// vacate notes that a machine ends in a zone with volumes, where its group might not launch again.
func (t *terminator) vacate(g *group, j *job) {
	m, unreplaced := j.Machine, j.Sleep || j.Lost || j.claim.NeedsRelaunch
	if unreplaced && len(g.Group.Zones) > 1 && len(t.ZonalVolumes(m)) > 0 {
		if g.record.Vacated == nil {
			g.record.Vacated = map[string]time.Time{}
		}
		g.record.Vacated[m.Instance.Zone] = time.Time{}
	}
}
