package turndown

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// checkTime is how long the workloads have to become Ready once they are restored.
	checkTime = 10 * time.Minute
	// usualJoinTime is how long nodes are waited for when their group cannot be read.
	usualJoinTime = 15 * time.Minute
)

// wake puts everything back. No step that fails holds the workloads for longer than nodes take to join.
func (n *night) wake() {
	record := n.record
	if !record.Woken.IsZero() {
		n.check()
		return
	}
	pools := n.restoreNodePools()
	groups, waitUntil := true, time.Time{}
	for _, name := range slices.Sorted(maps.Keys(record.Groups)) {
		done, until := n.restoreGroup(name)
		groups, waitUntil = groups && done, later(waitUntil, until)
	}
	if !n.Reached(waitUntil) {
		n.gate = new(report.Await(report.Progress, "the nodes to be Ready", waitUntil, "it is restored anyway"))
	}
	read := n.World.Cluster.Extras.SleepRead
	workloads := read.Known() && n.restoreWorkloads()
	if read.Known() && n.restoreTolerations() && workloads && groups && pools && n.gate == nil {
		record.Woken, record.HostGroup, record.FoundHosts = n.Now, nil, nil
		n.check()
		return
	}
	outcome := n.Expect("everything to be put back", record.Waking.Add(stepTime), "see the other changes of this stage")
	if read.Problem != "" {
		outcome = report.Block("%s", read.Problem)
	}
	n.addWaking(outcome)
}

// restoreGroup reports whether a group is back, and otherwise until when its nodes are worth waiting for.
func (n *night) restoreGroup(name string) (done bool, waitUntil time.Time) {
	saved, pool := n.record.Groups[name], n.PoolOf(name)
	if pool == nil {
		if n.Asked(world.GroupRef{Name: name}) {
			delete(n.record.Groups, name)
			return true, waitUntil
		}
		return false, n.record.Waking.Add(usualJoinTime)
	}
	n.handSurgeBack(pool, saved)
	want, size := morningSize(pool, saved), n.withoutSurge(pool)
	if n.strategy() == spec.TurndownZero && size.Min == size.Max && size.Max != want.Max {
		// The action that brings the first node back has run late, after our own write.
		saved.Restored = false
	}
	// More than we found is an autoscaler's doing, once the scheduled action has run.
	saved.Restored = saved.Restored || (size.Min == want.Min && size.Max == want.Max && size.Desired >= want.Desired && !n.resizing(pool))
	if !saved.Restored {
		n.wants.Bound(pool, intent.Bounds{
			Min: want.Min, Max: want.Max, Desired: new(max(want.Desired, size.Desired)),
			Stage: report.Turndown, Cause: report.BySchedule, Why: "Turndown " + n.name + " wakes",
		})
	}
	ready := 0
	for _, m := range pool.Machines {
		if m.Live() && m.Ready() && !m.Joining() && m.Marks.DrainSince.IsZero() {
			ready += m.Instance.Weight
		}
	}
	if ready < want.Desired && (!saved.Restored || ready < size.Desired) {
		waitUntil = n.record.Waking.Add(pool.JoinTimeout())
	}
	return saved.Restored && n.setScheduled(pool, saved, nil) && n.markGroup(pool, ""), waitUntil
}

// handSurgeBack makes what a short sleep has left of a surge the fleet's again, to use or to drain.
func (n *night) handSurgeBack(pool *snapshot.Pool, saved *state.SleepingGroup) {
	if n.resizing(pool) {
		return
	}
	size := pool.Group.Size
	if extra := min(saved.Surge.Extra, size.Desired-saved.Desired); extra > 0 && !n.record.Down {
		surge := state.Surge{Began: saved.Surge.Began, Extra: extra, Desired: size.Desired, Checked: n.Now}
		if size.Max > saved.Max {
			surge.Ceiling = state.Ceiling{Original: saved.Max, Raised: size.Max}
		}
		n.Record.Group(pool.Group.Name).Surge = surge
	}
	saved.Surge = state.Surge{}
}

func (n *night) withoutSurge(pool *snapshot.Pool) world.Size {
	size, surge := pool.Group.Size, n.Record.Group(pool.Group.Name).Surge
	if size.Desired -= surge.Extra; surge.Ceiling != (state.Ceiling{}) {
		size.Max = surge.Ceiling.Original
	}
	return size
}

// check sees that the cluster is back, and keeps saying so if it is not.
func (n *night) check() {
	record := n.record
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(record.Groups)) {
		if pool := n.PoolOf(name); pool != nil && !n.heldElsewhere(holdsGroup(name)) && pool.Group.Size.Desired > 0 && !slices.ContainsFunc(pool.Machines, (*snapshot.Machine).Ready) {
			lacking = append(lacking, "group "+pool.Name+" (no Ready node)")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(record.Workloads)) {
		if saved, a := record.Workloads[key], n.index.byKey[key]; a != nil && !n.heldElsewhere(holdsWorkload(key)) && a.Ready < min(saved.Ready, a.Replicas) {
			lacking = append(lacking, fmt.Sprintf("%s (%d of %d Ready)", key, a.Ready, min(saved.Ready, a.Replicas)))
		}
	}
	if n.World.Operator.Dismantle || n.ResumedAfter(nil, record.Woken.Add(checkTime)) || (len(lacking) == 0 && n.World.Cluster.Extras.SleepRead.Known()) {
		delete(n.Record.Sleeps, n.name)
		n.wants.Add(n.change("wake", report.Update, n.object(), "it is awake").With(report.Do("forget the night")))
		return
	}
	outcome := report.Await(report.Progress, report.Some(lacking)+" to be back", record.Woken.Add(checkTime), "the wake-up has failed")
	if n.Reached(outcome.Until) {
		outcome = report.Block("the wake-up failed: %s did not come back; mend that, or dismiss this with `nodetide resume`", report.Some(lacking))
	}
	n.addWaking(outcome)
}

func (n *night) addWaking(outcome report.Outcome) {
	change := n.change("wake", report.Update, n.object(), "it wakes").With(outcome)
	if outcome.State == report.Blocked {
		change.Trouble = report.WakeFailed
	}
	n.wants.Add(change)
}
