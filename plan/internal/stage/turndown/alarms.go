package turndown

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	wakeAction  = world.ScheduledPrefix + "wake"
	firstAction = world.ScheduledPrefix + "first"
)

// morningSize is a group's size as we found it, but for what the source now says.
func morningSize(pool *snapshot.Pool, saved *state.SleepingGroup) world.Size {
	size := world.Size{Min: saved.Min, Max: saved.Max, Desired: saved.Desired}
	if pool.Spec != nil && pool.Spec.Size != nil {
		if size.Min, size.Max = pool.Spec.Size.Min, pool.Spec.Size.Max; pool.Spec.Size.Desired != nil {
			size.Desired = *pool.Spec.Size.Desired
		}
		size.Desired = min(max(size.Desired, size.Min), size.Max)
	}
	return size
}

// arm leaves in the cloud what brings the nodes back without us, and reports whether all of it has been read back.
func (n *night) arm(l *lodging) (done bool) {
	done = true
	for _, pool := range n.pools {
		saved, _ := n.saved(pool)
		var want []world.ScheduledResize
		if !n.times.wakeAt.IsZero() {
			want = append(want, world.ScheduledResize{Name: wakeAction, At: n.times.wakeAt, Size: morningSize(pool, saved)})
		}
		have := n.World.Cloud.Scheduled[pool.Group.Name]
		first := slices.ContainsFunc(have, func(a world.ScheduledResize) bool { return a.Name == firstAction })
		if n.strategy() == spec.TurndownZero && ((l.host != nil && l.host.Pool == pool) || (l.host == nil && first)) && n.times.startAt.Before(n.times.wakeAt) {
			// Any less than what stays, and the cloud would end a node undrained.
			size := max(1, l.weight(pool))
			want = append(want, world.ScheduledResize{Name: firstAction, At: n.times.startAt, Size: world.Size{Min: size, Max: size, Desired: size}})
		}
		original := state.OriginalSize{Min: saved.Min, Max: saved.Max, Desired: saved.Desired, Strategy: n.record.Strategy, Turndown: n.name, Until: n.record.Until}
		marked := n.markGroup(pool, original.String())
		done = n.setScheduled(pool, saved, want) && marked && done
	}
	return done
}

// setScheduled makes a group's alarms those wanted, and reports whether they are seen to be.
func (n *night) setScheduled(pool *snapshot.Pool, saved *state.SleepingGroup, want []world.ScheduledResize) bool {
	cloud, group := &n.World.Cloud, pool.Group.Name
	change := n.change("alarm", report.Update, pool.Object(), n.Cloud.Name()+" brings its nodes back if nodetide cannot")
	if len(want) == 0 {
		change.Why = "it needs no scheduled action any more"
	}
	if problem := cloud.ScheduledRead.Problem; problem != "" {
		n.wants.Add(change.With(report.Block("%s", problem)))
		return false
	}
	if !cloud.ScheduledRead.Known() || !slices.Contains(cloud.Query.Scheduling, group) || !cloud.ReadAt.After(cloud.ScheduledWritten[group]) {
		n.wants.Add(change.With(n.Reading("the scheduled actions of group " + pool.Name)))
		return false
	}
	have, unsettled := cloud.Scheduled[group], false
	for _, name := range []string{firstAction, wakeAction} {
		named := func(a world.ScheduledResize) bool { return a.Name == name }
		wanted, had := slices.IndexFunc(want, named), slices.IndexFunc(have, named)
		unsettled = unsettled || n.World.Unsettled[op.ScheduleTarget(group, name)]
		switch {
		case wanted >= 0 && (had < 0 || !have[had].At.Equal(want[wanted].At) || have[had].Size != want[wanted].Size):
			if n.Now.Sub(saved.Scheduling) > pool.Can.ReadLag/2 {
				saved.Scheduling = n.Now
			}
			change.Fields = report.Differ(change.Fields, name, "", want[wanted].At.Format(time.RFC3339))
			change = change.Write("set its scheduled actions", op.Event{}, pool.Provider.Schedule(pool.Group, want[wanted], true))
		case wanted < 0 && had >= 0:
			change = change.Write("delete its scheduled actions", op.Event{}, pool.Provider.Schedule(pool.Group, world.ScheduledResize{Name: name}, false))
		}
	}
	// One that was asked for just now may not show yet, and would be left behind.
	if shown := saved.Scheduling.Add(2 * pool.Can.ReadLag); len(change.Tasks) == 0 && len(want) == 0 && (unsettled || !n.Reached(shown)) {
		change = change.With(n.ExpectWithin("whether a scheduled action of group "+pool.Name+" was set", stepTime, "check its scheduled actions"))
	}
	if change.Outcome.State != "" {
		n.wants.Add(change)
		return false
	}
	saved.Scheduling = time.Time{}
	return true
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
