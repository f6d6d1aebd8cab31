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
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// checkTime is how long the workloads have to become Ready once they are restored.
	checkTime = 10 * time.Minute
	// usualJoinTime is how long nodes are waited for when their group cannot be read.
	usualJoinTime = 15 * time.Minute
)

// waker puts everything back.
type waker struct {
	*night
	backstop  *backstop
	nodePools *nodePools
	scaler    *scaler
}

// wake puts everything back. No step that fails holds the workloads for longer than nodes take to join.
func (w *waker) wake() {
	record := w.record
	if !record.Woken.IsZero() {
		w.check()
		return
	}
	pools := w.nodePools.restoreNodePools()
	groups, waitUntil := true, time.Time{}
	for _, name := range slices.Sorted(maps.Keys(record.Groups)) {
		done, until := w.restoreGroup(name)
		groups, waitUntil = groups && done, later(waitUntil, until)
	}
	if !w.Reached(waitUntil) {
		w.steps.Ask(func() *procedure.Gap {
			return procedure.Hold(report.Await(report.Progress, "the nodes to be Ready", waitUntil, "it is restored anyway"))
		})
	}
	read := w.World.Cluster.Extras.SleepRead
	workloads := read.Known() && w.scaler.restoreWorkloads()
	if read.Known() && w.scaler.restoreTolerations() && workloads && groups && pools && w.steps.Held() == nil {
		record.Woken, record.NightGroup, record.FoundNightGroups = w.Now, nil, nil
		w.check()
		return
	}
	outcome := w.Expect("everything to be put back", record.Waking.Add(stepTime), "see the other changes of this stage")
	if read.Problem != "" {
		outcome = report.Block("%s", read.Problem)
	}
	w.addWaking(outcome)
}

// restoreGroup reports whether a group is back, and otherwise until when its nodes are worth waiting for.
func (w *waker) restoreGroup(name string) (done bool, waitUntil time.Time) {
	saved, pool := w.record.Groups[name], w.PoolOf(name)
	if pool == nil {
		if w.Asked(world.GroupRef{Name: name}) {
			delete(w.record.Groups, name)
			return true, waitUntil
		}
		return false, w.record.Waking.Add(usualJoinTime)
	}
	w.handSurgeBack(pool, saved)
	want, size := morningSize(pool, saved), w.withoutSurge(pool)
	if w.strategy() == spec.TurndownZero && size.Min == size.Max && size.Max != want.Max {
		// The action that brings the first node back has run late, after our own write.
		saved.Restored = false
	}
	// More than we found is an autoscaler's doing, once the scheduled action has run.
	saved.Restored = saved.Restored || (size.Min == want.Min && size.Max == want.Max && size.Desired >= want.Desired && !w.resizing(pool))
	if !saved.Restored {
		w.wants.Bound(pool, intent.Bounds{
			Min: want.Min, Max: want.Max, Desired: new(max(want.Desired, size.Desired)),
			Stage: report.Turndown, Cause: report.BySchedule, Why: "Turndown " + w.name + " wakes",
		})
	}
	ready := 0
	for _, m := range pool.Machines {
		if m.Live() && m.Ready() && !m.Joining() && m.Marks.DrainSince.IsZero() {
			ready += m.Instance.Weight
		}
	}
	if ready < want.Desired && (!saved.Restored || ready < size.Desired) {
		waitUntil = w.launchedAt(pool).Add(pool.JoinTimeout())
	}
	return saved.Restored && w.backstop.setScheduled(pool, saved, nil) && w.backstop.markGroup(pool, ""), waitUntil
}

// launchedAt is when the morning's machines were asked for. A group with a scheduled action has not waited for a daemon that came late.
func (w *waker) launchedAt(pool *snapshot.Pool) time.Time {
	if due := w.record.Until; pool.Can.Processes.Schedule != "" && !due.IsZero() && due.Before(w.record.Waking) {
		return due
	}
	return w.record.Waking
}

// handSurgeBack makes what is left of a surge, after a sleep that was short or kept its nodes, an ordinary one again.
func (w *waker) handSurgeBack(pool *snapshot.Pool, saved *state.SleepingGroup) {
	if w.resizing(pool) {
		return
	}
	size := pool.Group.Size
	if extra := min(saved.Surge.Extra, size.Desired-saved.Desired); extra > 0 {
		surge := state.Surge{Began: saved.Surge.Began, Extra: extra, Desired: size.Desired, Checked: w.Now}
		if pool.RolledBy != "" {
			surge.Desired = saved.Desired + extra
		}
		if size.Max > saved.Max {
			surge.Ceiling = state.Ceiling{Original: saved.Max, Raised: size.Max}
		}
		w.Record.Group(pool.Group.Name).Surge = surge
	}
	saved.Surge = state.Surge{}
}

func (w *waker) withoutSurge(pool *snapshot.Pool) world.Size {
	size, surge := pool.Group.Size, w.Record.Group(pool.Group.Name).Surge
	size.Desired -= surge.Extra
	if surge.Ceiling != (state.Ceiling{}) {
		size.Max = surge.Ceiling.Original
	}
	return size
}

// check sees that the cluster is back, and keeps saying so if it is not.
func (w *waker) check() {
	record := w.record
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(record.Groups)) {
		if pool := w.PoolOf(name); pool != nil && !w.heldElsewhere(holdsGroup(name)) && pool.Group.Size.Desired > 0 && !slices.ContainsFunc(pool.Machines, (*snapshot.Machine).Ready) {
			lacking = append(lacking, "group "+pool.Name+" (no Ready node)")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(record.Workloads)) {
		if saved, a := record.Workloads[key], w.index.byKey[key]; a != nil && !w.heldElsewhere(holdsWorkload(key)) && a.Ready < min(saved.Ready, a.Replicas) {
			lacking = append(lacking, fmt.Sprintf("%s (%d of %d Ready)", key, a.Ready, min(saved.Ready, a.Replicas)))
		}
	}
	if w.World.Operator.Dismantle || w.ResumedAfter(nil, record.Woken.Add(checkTime)) || (len(lacking) == 0 && w.World.Cluster.Extras.SleepRead.Known()) {
		delete(w.Record.Sleeps, w.name)
		w.wants.Add(w.change("wake", report.Update, w.object(), "it is awake").With(report.Do("forget the night")))
		return
	}
	outcome := report.Await(report.Progress, report.Some(lacking)+" to be back", record.Woken.Add(checkTime), "the wake-up has failed")
	if w.Reached(outcome.Until) {
		outcome = report.Block("the wake-up failed: %s did not come back; mend that, or dismiss this with `nodetide resume`", report.Some(lacking))
	}
	w.addWaking(outcome)
}

func (w *waker) addWaking(outcome report.Outcome) {
	change := w.change("wake", report.Update, w.object(), "it wakes").With(outcome)
	if outcome.State == report.Blocked {
		change.Trouble = report.WakeFailed
	}
	w.wants.Add(change)
}
