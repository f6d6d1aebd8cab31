package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// rebootTime is how long a machine has to come back, and clearTime how long its condition then has to clear.
	rebootTime, clearTime = 10 * time.Minute, 2 * time.Minute
	// A node that has had mostReboots within relapseTime gets no other.
	mostReboots, relapseTime = 2, 24 * time.Hour
)

var bootFacts = world.HostWant{Maintenance: true}

// rebootTried reports whether a reboot is under way, or did not help.
func (l *stage) rebootTried(m *snapshot.Machine) bool {
	record := l.Record.Repairs[m.Node.UID]
	return record != nil && (record.Failure != nil || !record.Reboot.Asked.IsZero())
}

// rebootFirst is given the request to replace an unwell node, and makes it only if a reboot does not help.
func (l *stage) rebootFirst(settings *spec.Repair, replace intent.Retire) {
	m := replace.Machine
	record := cmp.Or(l.Record.Repairs[m.Node.UID], &state.Repair{})
	l.Record.Repairs[m.Node.UID] = record
	if record.Failure != nil && l.ResumedAfter(m.Pool, record.Failure.At) && (!l.Claimed(m) || l.ClaimOn(m).Manner == string(intent.InPlace)) {
		*record = state.Repair{}
	}
	if record.Failure == nil && record.Reboot.Asked.IsZero() && len(record.Earlier) >= mostReboots {
		l.giveUp(record, "it is unwell again after "+report.Plural(len(record.Earlier), "reboot")+" within a day")
	}
	if record.Failure == nil && l.reboot(replace, record) {
		return
	}
	if settings.Tries(spec.RepairReplace) && m.Class != snapshot.Static {
		replace.Why += "; " + record.Failure.Why
		l.retire(replace)
		return
	}
	request := l.inPlace(replace)
	l.wants.Add(request.Change().With(report.Block("%s; mend it, or have it rebooted again with `nodetide resume`", record.Failure.Why)))
	if l.EmptiedFor(m, report.TopicRepair) {
		l.wants.Retire = append(l.wants.Retire, request)
	}
}

func (l *stage) giveUp(record *state.Repair, why string) {
	*record = state.Repair{Earlier: record.Earlier, Failure: &state.Failure{At: l.Now, Why: why}}
}

// inPlace keeps the terms on which the drain began, since the node goes from Ready to NotReady and back.
func (l *stage) inPlace(request intent.Retire) intent.Retire {
	request.Stage, request.Manner, request.Lasts = report.Lifecycle, intent.InPlace, rebootTime+clearTime
	request.Lost = request.Lost || (l.ClaimedFor(request.Machine, report.TopicRepair) && l.ClaimOn(request.Machine).Free)
	return request
}

// reboot drains the node and reboots it. It returns false once it has given that up.
func (l *stage) reboot(unwell intent.Retire, record *state.Repair) bool {
	m, request := unwell.Machine, l.inPlace(unwell)
	if !record.Reboot.Asked.IsZero() {
		return l.awaitReboot(request, record, true)
	}
	emptied := l.EmptiedFor(m, report.TopicRepair)
	if request.Veto != nil || l.Paused(m.Pool) != nil {
		// One that is drained already is opened again, by not being asked for.
		if !emptied {
			l.retire(request)
		}
		return true
	}
	r := procedure.Reboot{Snapshot: l.Snapshot, Machine: m, Host: procedure.Watch(l.Snapshot, m, bootFacts, &record.Reboot), Record: &record.Reboot, Limit: rebootTime}
	byCloud := m.Class == snapshot.Member && m.Pool.Can.Reboots
	var gap *procedure.Gap
	switch {
	case r.Host != nil && !r.Host.Read.Known() && !byCloud:
		l.giveUp(record, "it cannot be rebooted: "+r.Host.Read.Problem)
		return false
	case !emptied:
		if r.Host == nil && !l.ClaimedFor(m, report.TopicRepair) {
			request.Veto = new(l.ReadingHost(m.Name()))
		}
		l.retire(request)
		return true
	case r.Host == nil:
		gap = procedure.Hold(l.ReadingHost(m.Name()))
	case r.Host.Read.Known():
		gap = r.ByHost().Provided(precondition(m))
	default:
		gap = r.ByCloud().Provided(precondition(m))
	}
	return l.advance(request, record, gap)
}

func precondition(m *snapshot.Machine) op.Op {
	if !m.Ready() {
		return op.ConfirmUnready{Node: m.Name()}
	}
	return procedure.StillEmpty(m)
}

// awaitReboot follows one that was asked for. It returns false once that is over, whether or not it has helped.
func (l *stage) awaitReboot(request intent.Retire, record *state.Repair, unwell bool) bool {
	m := request.Machine
	r := procedure.Reboot{Snapshot: l.Snapshot, Machine: m, Record: &record.Reboot, Limit: rebootTime}
	var gap *procedure.Gap
	if !record.Reboot.ByCloud {
		r.Host = procedure.Watch(l.Snapshot, m, bootFacts, &record.Reboot)
	}
	if procedure.Seen(r.Host) && l.EmptiedFor(m, report.TopicRepair) {
		if gap = r.ByHost(); gap != nil {
			gap.Provided(precondition(m))
		}
	}
	if gap == nil {
		gap = r.Proof()
	}
	cleared := record.Reboot.Done.Add(clearTime)
	switch {
	case gap != nil:
	case !unwell:
		*record = state.Repair{Earlier: append(record.Earlier, record.Reboot.Asked)}
		return false
	case l.Reached(cleared):
		l.giveUp(record, "a reboot did not help")
		return false
	default:
		gap = procedure.Hold(report.Await(report.Progress, "the node to be well after its reboot", cleared, "the reboot is given up"))
	}
	return l.advance(request, record, gap)
}

func (l *stage) advance(request intent.Retire, record *state.Repair, gap *procedure.Gap) bool {
	change := procedure.Advance(l.Snapshot, request.Change(), gap, &record.Waiting)
	if change.Outcome.Stuck() {
		l.giveUp(record, "it did not come back from a reboot")
		return false
	}
	request.Veto, request.Until = nil, cmp.Or(change.Outcome.Until, l.Since(change.ID).Add(rebootTime))
	l.wants.Retire = append(l.wants.Retire, request)
	if l.EmptiedFor(request.Machine, report.TopicRepair) {
		l.wants.Add(change)
	}
	return true
}

// finishReboots sees those through whose nodes seem well, which a node does until it goes down, and forgets what no longer counts.
func (l *stage) finishReboots() {
	if len(l.Record.Repairs) == 0 {
		return
	}
	for _, m := range l.Machines {
		if m.Node == nil || l.Record.Repairs[m.Node.UID] == nil || l.unwell[m] || m.Class == snapshot.Unread {
			continue
		}
		record := l.Record.Repairs[m.Node.UID]
		request := l.inPlace(intent.Retire{Machine: m, Reason: report.TopicRepair, Cause: report.ByPolicy, Why: "it was unwell"})
		if record.Reboot.Asked.IsZero() || !l.awaitReboot(request, record, false) {
			record.Failure, record.Waiting = nil, state.Waiting{}
		}
	}
	maps.DeleteFunc(l.Record.Repairs, func(uid string, record *state.Repair) bool {
		record.Earlier = slices.DeleteFunc(record.Earlier, func(at time.Time) bool { return l.World.Operator.Dismantle || l.Reached(at.Add(relapseTime)) })
		idle := len(record.Earlier) == 0 && record.Failure == nil && record.Reboot.Asked.IsZero() && record.Waiting == state.Waiting{}
		return idle || !l.World.Cluster.HasNode(uid)
	})
}
