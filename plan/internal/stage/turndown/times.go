package turndown

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// zeroLead is how long before the wake time the first node comes back, unless wakeAhead says.
const zeroLead = 10 * time.Minute

// times is where a Turndown stands on the clock.
type times struct {
	asleep, forced bool
	why            string
	// wakeAt is when the cluster is to be ready, and startAt when waking starts. Both are zero if it never wakes.
	wakeAt, startAt time.Time
}

// timekeeper works out whether a Turndown is to be asleep, and which machines it covers.
type timekeeper struct{ *night }

func (k *timekeeper) timetable() times {
	schedule := k.spec.Schedule()
	t := times{asleep: schedule.Contains(k.Now), why: "Turndown " + k.name + " is in a sleep window"}
	next, changes := schedule.Next(k.Now)
	ahead := k.spec.WakeAhead.Std()
	if k.spec.Strategy == spec.TurndownZero && ahead == 0 {
		ahead = zeroLead
	}
	if force := k.force(); force != nil {
		t = times{asleep: force.Asleep, forced: true, why: "sleep " + force.Describe()}
		next, changes = force.Until, true
		if force.Asleep && schedule.Contains(next) {
			next, changes = schedule.Next(next)
		}
		ahead = min(ahead, next.Sub(force.At)/2)
	}
	switch {
	case !changes:
	case t.asleep:
		t.wakeAt, t.startAt = next.UTC().Truncate(time.Second), next.UTC().Add(-ahead).Truncate(time.Second)
		t.asleep = !k.Reached(t.startAt)
		if t.asleep {
			k.wants.Note("Turndown %s is asleep, and starts to wake at %s", k.name, t.startAt.Format(time.RFC3339))
		}
		k.Reached(next)
	case !k.Reached(next) && !t.forced:
		k.wants.Note("Turndown %s next sleeps at %s", k.name, next.UTC().Format(time.RFC3339))
	}
	// Otherwise a missing permission would first show at bedtime.
	if problem := cmp.Or(k.World.Cluster.Extras.SleepRead.Problem, k.World.Cluster.Extras.Volumes.Read.Problem); problem != "" && !t.asleep {
		k.wants.Note("Turndown %s cannot sleep until this is mended: %s", k.name, problem)
	}
	return t
}

// force returns the latest override that holds.
func (k *timekeeper) force() (latest *state.Force) {
	for i := range k.World.Overrides.Force {
		force := &k.World.Overrides.Force[i]
		if (force.Turndown == "" || force.Turndown == k.name) && !k.Reached(force.Until) && (latest == nil || force.At.After(latest.At)) {
			latest = force
		}
	}
	return latest
}

// decide works out whether the groups are to sleep, and begins the wake-up if not.
func (k *timekeeper) decide() {
	if k.spec != nil {
		k.times = k.timetable()
		k.gather()
	}
	if k.record != nil && !k.record.Woken.IsZero() && k.times.asleep {
		// The next night has come before the last morning was found whole.
		delete(k.Record.Sleeps, k.name)
		k.record = nil
	}
	if k.record != nil && k.record.Terms == "" && k.spec != nil {
		k.record.Terms = k.terms()
	}
	paused := k.paused()
	switch {
	case k.record == nil && k.times.asleep && (paused != nil || k.Upgrading() != nil):
		k.times.asleep = false
		k.wants.Add(k.change(report.TopicSleep, report.Update, k.object(), k.times.why).With(*cmp.Or(paused, k.Upgrading())))
	case k.record == nil || !k.record.Waking.IsZero():
	case k.spec == nil && k.staysAsItIs():
	case !k.times.asleep, k.terms() != k.record.Terms, paused != nil && !k.record.Down, k.lostGroup():
		k.record.Waking = k.Now
	}
}

// staysAsItIs reports whether a night with no manifest must not end yet: there is no source at all and
// its time has not come, or the cloud is still to show whether a new Turndown has its groups.
func (k *timekeeper) staysAsItIs() bool {
	if k.World.Operator.WakeOnly {
		force := k.force()
		return (force == nil || force.Asleep) && !k.Reached(k.record.Until)
	}
	return len(k.Source.Turndowns) > 0 && k.World.Cloud.Pending()
}

// gather finds the machines that the manifest covers.
func (k *timekeeper) gather() {
	var beyond []string
	for _, pool := range k.Pools {
		_, slept := k.saved(pool)
		switch {
		case !snapshot.Sleeps(k.spec, pool), k.holder(holdsNodePool(pool.NodePoolName())) != nil:
		case pool.ControlPlane():
			if !k.spec.NodeGroups.All {
				k.wants.Note("Turndown %s: group %s holds control-plane nodes, and never sleeps", k.name, pool.Name)
			}
		case pool.Group != nil && k.heldElsewhere(holdsGroup(pool.Group.Name)):
			k.awaited = pool
		case pool.Group != nil && (pool.Ours() || slept):
			k.pools, k.machines = append(k.pools, pool), append(k.machines, pool.Machines...)
		}
	}
	bare := k.bareNodePools()
	for _, m := range k.Machines {
		named := m.Pool != nil && m.Pool.Spec != nil && k.spec.NodeGroups.Includes(m.Pool.Name)
		switch {
		case m.Node == nil || m.ControlPlane(), k.heldElsewhere(holdsNodePool(m.Node.Labels["karpenter.sh/nodepool"])):
		case slices.Contains(bare, m.Node.Labels["karpenter.sh/nodepool"]), m.Elastic && k.spec.NodeGroups.All:
			k.machines = append(k.machines, m)
		case m.Class == snapshot.Foreign, m.Class == snapshot.Static && (named || k.spec.NodeGroups.All):
			beyond = append(beyond, m.Name())
		}
	}
	k.covered = make(map[*snapshot.Machine]bool, len(k.machines))
	for _, m := range k.machines {
		k.covered[m] = true
	}
	if len(beyond) > 0 {
		k.wants.Note("Turndown %s cannot put %s to sleep: %s", k.name, report.Plural(len(beyond), "node"), report.Some(beyond))
	}
}

// lostGroup reports whether a sleeping group has been taken out of the manifest.
func (k *timekeeper) lostGroup() bool {
	for name := range k.record.Groups {
		if pool := k.PoolOf(name); pool != nil && !slices.Contains(k.pools, pool) {
			return true
		}
	}
	return false
}
