package turndown

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// recoverOriginals puts back in the record what the marks on groups and workloads say, should it have been lost.
// An original belongs to its object: whichever night has it, no other takes what it finds there for one.
func (t *stage) recoverOriginals() {
	if t.World.Cloud.Pending() {
		return
	}
	for _, pool := range t.Pools {
		if pool.Group != nil {
			t.recoverGroup(pool)
		}
	}
	for _, pool := range t.Pools {
		if name, recovered := t.RecoverNightGroup(pool); recovered {
			for _, sleep := range t.Record.Sleeps {
				if sleep.Woken.IsZero() {
					sleep.FoundNightGroups = append(sleep.FoundNightGroups, name)
				}
			}
		}
	}
	for _, w := range t.World.Cluster.Extras.Workloads {
		if w.Original != nil && !t.World.Unsettled[op.ObjectTarget(w.Ref)] {
			t.recoverWorkload(w)
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(t.World.Cluster.Extras.Objects), func(a, b state.ObjectRef) int { return cmp.Compare(a.String(), b.String()) }) {
		original := t.World.Cluster.Extras.Objects[ref].Original
		if original != nil && ref == snapshot.NodePool(ref.Name) && t.holder(holdsNodePool(ref.Name)) == nil && !t.World.Unsettled[op.ObjectTarget(ref)] {
			sleep := t.sleepFor(original.Turndown)
			sleep.NodePools = op.MapEdit{ref.Name: &original.Limits}.Apply(sleep.NodePools)
		}
	}
}

// holder returns the night, among those that have yet to put everything back, that passes the test.
func (t *stage) holder(holds func(*state.Sleep) bool) *state.Sleep {
	for _, name := range slices.Sorted(maps.Keys(t.Record.Sleeps)) {
		if sleep := t.Record.Sleeps[name]; sleep.Woken.IsZero() && holds(sleep) {
			return sleep
		}
	}
	return nil
}

func holdsGroup(name string) func(*state.Sleep) bool {
	return func(s *state.Sleep) bool { return s.Groups[name] != nil }
}

func holdsWorkload(key string) func(*state.Sleep) bool {
	return func(s *state.Sleep) bool { return s.Workloads[key] != nil }
}

func holdsToleration(ref state.ObjectRef) func(*state.Sleep) bool {
	return func(s *state.Sleep) bool { return slices.Contains(s.Tolerating, ref) }
}

// holdsControlPlane is true of a night that goes on, with the daemon on a control-plane node.
func holdsControlPlane(s *state.Sleep) bool {
	return s.Waking.IsZero() && s.Strategy == string(spec.TurndownStandard)
}

func holdsNodePool(name string) func(*state.Sleep) bool {
	return func(s *state.Sleep) bool {
		_, held := s.NodePools[name]
		return held
	}
}

// heldElsewhere reports whether another night passes the test.
func (n *night) heldElsewhere(holds func(*state.Sleep) bool) bool {
	return n.holder(func(s *state.Sleep) bool { return s != n.record && holds(s) }) != nil
}

func (t *stage) recoverGroup(pool *snapshot.Pool) {
	name := pool.Group.Name
	original, marked := state.ParseOriginalSize(pool.Group.Tags[t.sizeTag()])
	if !marked || t.holder(holdsGroup(name)) != nil {
		return
	}
	sleep := t.Record.Sleeps[original.Turndown]
	if sleep == nil {
		sleep = &state.Sleep{Since: t.Now, Until: original.Until, Strategy: original.Strategy}
		t.Record.Sleeps[original.Turndown] = sleep
	}
	if sleep.Groups == nil {
		sleep.Groups = map[string]*state.SleepingGroup{}
	}
	sleep.Woken = (time.Time{})
	if sleep.Groups[name] == nil {
		// A scheduled action may be on its way, as far as anyone knows.
		sleep.Groups[name] = &state.SleepingGroup{Min: original.Min, Max: original.Max, Desired: original.Desired, Scheduling: t.Now}
	}
}

func (t *stage) recoverWorkload(w *world.Workload) {
	original, key := w.Original, w.Ref.String()
	switch {
	case original.Tolerates && t.holder(holdsToleration(w.Ref)) == nil:
		sleep := t.sleepFor(original.Turndown)
		sleep.Tolerating = append(sleep.Tolerating, w.Ref)
	case !original.Tolerates && t.holder(holdsWorkload(key)) == nil:
		saved := &state.SleepingWorkload{Ref: w.Ref, UID: w.UID, Replicas: original.Replicas, Ready: original.Ready, Undone: true}
		keepWorkload(t.sleepFor(original.Turndown), saved)
	}
}

func keepWorkload(sleep *state.Sleep, saved *state.SleepingWorkload) {
	if sleep.Workloads == nil {
		sleep.Workloads = map[string]*state.SleepingWorkload{}
	}
	sleep.Workloads[saved.Ref.String()] = saved
}

// sleepFor returns the night that is to wake an object: the one that its mark names or, as that may have been
// renamed, any other. With none, the object is woken at once.
func (t *stage) sleepFor(turndown string) *state.Sleep {
	if sleep := t.Record.Sleeps[turndown]; sleep != nil {
		sleep.Woken = time.Time{}
		return sleep
	}
	if sleep := t.holder(func(*state.Sleep) bool { return true }); sleep != nil {
		return sleep
	}
	t.Record.Sleeps[turndown] = &state.Sleep{Since: t.Now, Waking: t.Now}
	return t.Record.Sleeps[turndown]
}

func (t *stage) sizeTag() string { return state.OriginalSizeTag(t.World.Cluster.UID) }

// followRenames hands the night of a Turndown that has left the source to a new one that would begin the same night.
func (t *stage) followRenames(nights []*night) []*night {
	return slices.DeleteFunc(slices.Clone(nights), func(old *night) bool {
		if old.spec != nil || !old.record.Waking.IsZero() || len(old.record.Groups) == 0 {
			return false
		}
		at := slices.IndexFunc(nights, func(n *night) bool { return n.spec != nil && n.record == nil && n.continues(old.record) })
		if at < 0 {
			return false
		}
		if old.record.NightGroup != nil {
			old.record.NightGroup, old.record.FoundNightGroups = nil, append(old.record.FoundNightGroups, snapshot.NightGroupName(old.name))
		}
		nights[at].record, t.Record.Sleeps[nights[at].name] = old.record, old.record
		delete(t.Record.Sleeps, old.name)
		return true
	})
}

func (n *night) continues(sleep *state.Sleep) bool {
	for name := range sleep.Groups {
		if pool := n.PoolOf(name); pool == nil || !snapshot.Sleeps(n.spec, pool) {
			return false
		}
	}
	return sleep.Terms == "" || sleep.Terms == n.terms()
}
