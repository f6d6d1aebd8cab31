package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// removeEmpty removes the nodes that have run no workload for emptyAfter. Only nodes that could
// go are timed, so a group at its minimum is settled.
func (l *stage) removeEmpty() {
	going := map[*snapshot.Machine]bool{}
	for _, pool := range l.Pools {
		if pool.Group != nil && !l.Resting(pool) {
			for _, m := range l.spareNodes(pool) {
				going[m] = true
				l.timeEmpty(m)
			}
		}
	}
	for _, m := range l.Machines {
		switch {
		case going[m]:
		case m.Class == snapshot.Static && emptyUnderPolicy(m):
			l.retire(emptyRequest(m))
		case m.Node != nil && m.Class != snapshot.Unread && m.Class != snapshot.Orphaned && !m.Marks.EmptySince.IsZero() && !l.ending(m):
			marks := m.Marks
			marks.EmptySince = time.Time{}
			l.wants.Add(change("timer", report.Update, m, "it is no longer to be removed for being empty").
				Do("stop its timer", op.Event{}, m.Patch("stop the emptiness timer", marks)))
		}
	}
}

func (l *stage) ending(m *snapshot.Machine) bool { return m.Class == snapshot.Member && !m.Live() }

func emptyUnderPolicy(m *snapshot.Machine) bool {
	if m.Policy == nil || m.Policy.Spec.EmptyAfter == nil || !m.Ready() || m.Joining() || m.Node.Deleting() || m.ControlPlane() {
		return false
	}
	kept := m.Node.Annotations[snapshot.ScaleDownDisabled] == "true" && !m.Marks.Pinned
	return !kept && m.Empty()
}

// spareNodes returns the empty nodes that the group can lose, those already timed first.
func (l *stage) spareNodes(pool *snapshot.Pool) []*snapshot.Machine {
	// A replacement is empty until the node that it replaces is drained.
	surging := !l.Record.Group(pool.Group.Name).Surge.Began.IsZero()
	empty := slices.DeleteFunc(slices.Clone(pool.Machines), func(m *snapshot.Machine) bool {
		return !m.Live() || !emptyUnderPolicy(m) || (surging && (!l.Claimed(m) || m.Marks.EmptySince.IsZero())) || l.awaitsWork(m)
	})
	if pool.Group.Sizing == world.Fixed && len(empty) > 0 {
		l.wants.Note("group %s keeps its empty nodes, since it has a fixed size and no autoscaler", pool.Name)
	}
	room := pool.Group.Size.Desired - floor(pool)
	zones := pool.Zones(func(*snapshot.Machine) bool { return true })
	if room > 0 {
		empty = slices.DeleteFunc(empty, l.keptForData)
	}
	var spare []*snapshot.Machine
	for len(empty) > 0 {
		m := slices.MinFunc(empty, func(x, y *snapshot.Machine) int {
			return cmp.Or(
				cmp.Compare(l.headStart(y), l.headStart(x)),
				cmp.Compare(zones[y.Instance.Zone], zones[x.Instance.Zone]),
				x.Born().Compare(y.Born()))
		})
		empty = slices.DeleteFunc(empty, func(other *snapshot.Machine) bool { return other == m })
		if m.Instance.Weight > room {
			continue
		}
		zones[m.Instance.Zone]--
		if zones.Short(m.Instance.Zone) && pool.Rebalances(l.Record) && !l.Claimed(m) {
			zones[m.Instance.Zone]++
			l.wants.Note("node %s is empty but stays: without it the group would rebalance its zones by terminating a busy node; suspend %s to let it go", m.Name(), pool.Can.Processes.Rebalance)
			continue
		}
		room -= m.Instance.Weight
		spare = append(spare, m)
	}
	return spare
}

// keptForData shows why an empty node stays, if it does. It then takes no other's turn.
func (l *stage) keptForData(m *snapshot.Machine) bool {
	data := l.HoldsData(m)
	if data != nil {
		request := emptyRequest(m)
		request.Veto = data
		l.retire(request)
	}
	return data != nil
}

// awaitsWork reports whether a node is without pods only because it is still starting, or has yet to be given one that waits.
func (l *stage) awaitsWork(m *snapshot.Machine) bool {
	if l.Claimed(m) {
		return false
	}
	if slices.ContainsFunc(m.Node.Taints, world.Taint.Startup) {
		return true
	}
	young := func(since time.Time) bool { return !l.Reached(since.Add(joinTime(m.Policy))) }
	if slices.ContainsFunc(m.Pods, func(pod *world.Pod) bool { return pod.Daemon() && !pod.Ready && !pod.Finished }) && young(m.Node.CreatedAt) {
		return true
	}
	node := fit.Existing(l.Snapshot, m, nil)
	return slices.ContainsFunc(l.World.Cluster.Unscheduled, func(pod *world.Pod) bool {
		if !pod.Workload() || pod.Terminating() {
			return false
		}
		// A new node may yet gain devices and lose taints. A pod that has long waited beside an old one wants something else.
		needs := fit.PodOf(l.Snapshot, pod, nil)
		return node.Suits(needs) && (young(m.Node.CreatedAt) || (node.Takes(needs) && young(pod.CreatedAt)))
	})
}

func (l *stage) headStart(m *snapshot.Machine) int {
	if l.Claimed(m) {
		return 1
	}
	return 0
}

// floor is the size below which emptiness never takes a group.
func floor(pool *snapshot.Pool) int {
	if pool.Group.Sizing == world.Fixed {
		// Nothing would raise it again.
		return pool.Group.Size.Desired
	}
	if pool.Spec != nil && pool.Spec.Size != nil && pool.Spec.Size.Desired != nil {
		return max(pool.Group.Size.Min, *pool.Spec.Size.Desired)
	}
	return pool.Group.Size.Min
}

func emptyRequest(m *snapshot.Machine) intent.Retire {
	return intent.Retire{
		Machine: m, Reason: "empty", Cause: report.ByPolicy, Manner: intent.Shrink,
		Why: fmt.Sprintf("empty, and emptyAfter is %s (NodeLifecycle %s)", m.Policy.Spec.EmptyAfter, m.Policy.Metadata.Name),
	}
}

func (l *stage) timeEmpty(m *snapshot.Machine) {
	request := emptyRequest(m)
	if m.Marks.EmptySince.IsZero() {
		marks := m.Marks
		marks.EmptySince = l.Now
		start := change(request.Reason, report.Remove, m, request.Why).Do("start its timer", m.Event("Empty", request.Why), m.Patch("start the emptiness timer", marks))
		start.Impact.Nodes = 1
		l.wants.Add(start)
		return
	}
	if due := m.Marks.EmptySince.Add(m.Policy.Spec.EmptyAfter.Std()); !l.Reached(due) {
		request.Veto = new(report.Await(report.Timer, "emptyAfter to pass", due, "it is removed"))
	}
	l.retire(request)
}
