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

// backstop keeps in the cloud what wakes a group without us: scheduled actions, and a tag with its size.
type backstop struct{ *night }

// morningSize is a group's size as we found it, but for what the source now says.
func morningSize(pool *snapshot.Pool, saved *state.SleepingGroup) world.Size {
	size := world.Size{Min: saved.Min, Max: saved.Max, Desired: saved.Desired}
	if pool.Spec != nil && pool.Spec.Size != nil {
		size.Min, size.Max = pool.Spec.Size.Min, pool.Spec.Size.Max
		if pool.Spec.Size.Desired != nil {
			size.Desired = *pool.Spec.Size.Desired
		}
		size.Desired = min(max(size.Desired, size.Min), size.Max)
	}
	return size
}

// scheduleWake leaves in the cloud what brings the nodes back without us, and reports whether all of it has been read back.
func (b *backstop) scheduleWake(l *overnight) (done bool) {
	done = true
	for _, pool := range b.pools {
		saved, _ := b.saved(pool)
		var want []world.ScheduledResize
		// With any less than the group has, the cloud would end a node undrained.
		if !b.times.wakeAt.IsZero() {
			size := morningSize(pool, saved)
			size.Desired, size.Max = max(size.Desired, pool.Group.Size.Desired), max(size.Max, pool.Group.Size.Desired)
			want = append(want, world.ScheduledResize{Name: wakeAction, At: b.times.wakeAt, Size: size})
		}
		have := b.World.Cloud.Scheduled[pool.Group.Name]
		first := slices.ContainsFunc(have, func(a world.ScheduledResize) bool { return a.Name == firstAction })
		hosts := (l.nightNode != nil && l.nightNode.Pool == pool) || (l.nightNode == nil && first)
		if b.strategy() == spec.TurndownZero && hosts && b.times.startAt.Before(b.times.wakeAt) && l.down(pool) {
			size := l.firstSize(pool)
			want = append(want, world.ScheduledResize{Name: firstAction, At: b.times.startAt, Size: world.Size{Min: size, Max: size, Desired: size}})
		}
		original := state.OriginalSize{Min: saved.Min, Max: saved.Max, Desired: saved.Desired, Strategy: b.record.Strategy, Turndown: b.name, Until: b.record.Until}
		marked := b.markGroup(pool, original.String())
		// The tag comes first, since taking it off is what removes the last trace of the night.
		done = pool.Group.Tags[b.sizeTag()] != "" && b.setScheduled(pool, saved, want) && marked && done
	}
	return done
}

// setScheduled makes a group's scheduled actions those wanted, and reports whether they are seen to be.
func (b *backstop) setScheduled(pool *snapshot.Pool, saved *state.SleepingGroup, want []world.ScheduledResize) bool {
	if pool.Can.Processes.Schedule == "" {
		saved.Scheduling = time.Time{}
		return true
	}
	cloud, group := &b.World.Cloud, pool.Group.Name
	change := b.change("alarm", report.Update, pool.Object(), b.Cloud.Name()+" brings its nodes back if nodetide cannot")
	if len(want) == 0 {
		change.Why = "it needs no scheduled action any more"
	}
	if problem := cloud.ScheduledRead.Problem; problem != "" {
		b.wants.Add(change.With(report.Block("%s", problem)))
		return false
	}
	if !cloud.ScheduledRead.Known() || !slices.Contains(cloud.Query.Scheduling, group) || !b.ReadAfter(cloud.ScheduledWritten[group]) {
		b.wants.Add(change.With(b.Reading("the scheduled actions of group " + pool.Name)))
		return false
	}
	have, unsettled := cloud.Scheduled[group], false
	for _, name := range []string{firstAction, wakeAction} {
		named := func(a world.ScheduledResize) bool { return a.Name == name }
		wanted, had := slices.IndexFunc(want, named), slices.IndexFunc(have, named)
		unsettled = unsettled || b.World.Unsettled[op.ScheduleTarget(group, name)]
		switch {
		case wanted >= 0 && (had < 0 || !have[had].At.Equal(want[wanted].At) || have[had].Size != want[wanted].Size):
			if b.Now.Sub(saved.Scheduling) > pool.Can.ReadLag/2 {
				saved.Scheduling = b.Now
			}
			change.Fields = report.Differ(change.Fields, name, "", want[wanted].At.Format(time.RFC3339))
			change = change.Write("set its scheduled actions", op.Event{}, pool.Provider.Schedule(pool.Group, want[wanted], true))
		case wanted < 0 && had >= 0:
			change = change.Write("delete its scheduled actions", op.Event{}, pool.Provider.Schedule(pool.Group, world.ScheduledResize{Name: name}, false))
		}
	}
	// One that was asked for just now may not show yet, and would be left behind.
	if shown := saved.Scheduling.Add(2 * pool.Can.ReadLag); len(change.Tasks) == 0 && len(want) == 0 && (unsettled || !b.Reached(shown)) {
		change = change.With(b.ExpectWithin("whether a scheduled action of group "+pool.Name+" was set", stepTime, "check its scheduled actions"))
	}
	if change.Outcome.State != "" {
		b.wants.Add(change)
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

// markGroup gives a group's tag that value, and reports whether it has it.
func (b *backstop) markGroup(pool *snapshot.Pool, value string) bool {
	change := b.change("mark", report.Update, pool.Object(), "a tag keeps its size while it sleeps")
	switch {
	case pool.Group.Tags[b.sizeTag()] != value:
		b.wants.Add(change.Write("update our tag on it", op.Event{}, pool.Provider.Mark(pool.Group, b.sizeTag(), value)))
	case b.World.Unsettled[op.MarkTarget(pool.Group.Name)]:
		b.wants.Add(change.With(b.Reading("the tags of group " + pool.Name)))
	default:
		return true
	}
	return false
}
