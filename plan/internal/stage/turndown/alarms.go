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
	wakeAlarm  = world.AlarmPrefix + "wake"
	firstAlarm = world.AlarmPrefix + "first"
	// lagTime is how long the cloud may take to show an alarm.
	lagTime = 30 * time.Second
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
		var want []world.Alarm
		if !n.times.wakeAt.IsZero() {
			want = append(want, world.Alarm{Name: wakeAlarm, At: n.times.wakeAt, Size: morningSize(pool, saved)})
		}
		have := n.World.Cloud.Alarms[pool.Group.Name]
		first := slices.ContainsFunc(have, func(a world.Alarm) bool { return a.Name == firstAlarm })
		if n.strategy() == spec.TurndownZero && ((l.host != nil && l.host.Pool == pool) || (l.host == nil && first)) && n.times.startAt.Before(n.times.wakeAt) {
			// Any less than what stays, and the cloud would end a node undrained.
			size := max(1, l.weight(pool))
			want = append(want, world.Alarm{Name: firstAlarm, At: n.times.startAt, Size: world.Size{Min: size, Max: size, Desired: size}})
		}
		original := state.OriginalSize{Min: saved.Min, Max: saved.Max, Desired: saved.Desired, Strategy: n.record.Strategy, Turndown: n.name, Until: n.record.Until}
		marked := n.markGroup(pool, original.String())
		done = n.setAlarms(pool, saved, want) && marked && done
	}
	return done
}

// setAlarms makes a group's alarms those wanted, and reports whether they are seen to be.
func (n *night) setAlarms(pool *snapshot.Pool, saved *state.SleepingGroup, want []world.Alarm) bool {
	cloud, group := &n.World.Cloud, pool.Group.Name
	change := n.change("alarm", report.Update, pool.Object(), "AWS brings its nodes back if nodetide cannot")
	if len(want) == 0 {
		change.Why = "it needs no scheduled action any more"
	}
	if problem := cloud.AlarmsRead.Problem; problem != "" {
		n.wants.Add(change.With(report.Block("%s", problem)))
		return false
	}
	if !cloud.AlarmsRead.Known() || !slices.Contains(cloud.Query.Alarmed, group) || !cloud.ReadAt.After(cloud.AlarmsWritten[group]) {
		n.wants.Add(change.With(n.Reading("the scheduled actions of group " + pool.Name)))
		return false
	}
	have, unsettled := cloud.Alarms[group], false
	for _, name := range []string{firstAlarm, wakeAlarm} {
		named := func(a world.Alarm) bool { return a.Name == name }
		set := op.SetAlarm{Group: group, Alarm: world.Alarm{Name: name}}
		wanted, had := slices.IndexFunc(want, named), slices.IndexFunc(have, named)
		unsettled = unsettled || n.World.Unsettled[set.Target()]
		switch {
		case wanted >= 0 && (had < 0 || !have[had].At.Equal(want[wanted].At) || have[had].Size != want[wanted].Size):
			if set.Alarm, set.Present = want[wanted], true; n.Now.Sub(saved.Arming) > lagTime/2 {
				saved.Arming = n.Now
			}
			change.Fields = report.Differ(change.Fields, name, "", set.Alarm.At.Format(time.RFC3339))
			change = change.Do("set its scheduled actions", op.Event{}, set)
		case wanted < 0 && had >= 0:
			change = change.Do("delete its scheduled actions", op.Event{}, set)
		}
	}
	// One that was asked for just now may not show yet, and would be left behind.
	if shown := saved.Arming.Add(2 * lagTime); len(change.Tasks) == 0 && len(want) == 0 && (unsettled || !n.Reached(shown)) {
		change = change.With(n.ExpectWithin("whether a scheduled action of group "+pool.Name+" was set", stepTime, "check its scheduled actions"))
	}
	if change.Outcome.State != "" {
		n.wants.Add(change)
		return false
	}
	saved.Arming = time.Time{}
	return true
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
