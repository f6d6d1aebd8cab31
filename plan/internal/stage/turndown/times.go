package turndown

import (
	"cmp"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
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

func (n *night) timetable() times {
	schedule := n.spec.Schedule()
	t := times{asleep: schedule.Contains(n.Now), why: "Turndown " + n.name + " is in a sleep window"}
	next, changes := schedule.Next(n.Now)
	ahead := n.spec.WakeAhead.Std()
	if n.spec.Strategy == spec.TurndownZero && ahead == 0 {
		ahead = zeroLead
	}
	if force := n.force(); force != nil {
		t = times{asleep: force.Asleep, forced: true, why: "sleep " + force.Describe()}
		if next, changes = force.Until, true; force.Asleep && schedule.Contains(next) {
			next, changes = schedule.Next(next)
		}
		ahead = min(ahead, next.Sub(force.At)/2)
	}
	switch {
	case !changes:
	case t.asleep:
		t.wakeAt, t.startAt = next.UTC().Truncate(time.Second), next.UTC().Add(-ahead).Truncate(time.Second)
		if t.asleep = !n.Reached(t.startAt); t.asleep {
			n.wants.Note("Turndown %s is asleep, and starts to wake at %s", n.name, t.startAt.Format(time.RFC3339))
		}
		n.Reached(next)
	case !n.Reached(next) && !t.forced:
		n.wants.Note("Turndown %s next sleeps at %s", n.name, next.UTC().Format(time.RFC3339))
	}
	// Otherwise a missing permission would first show at bedtime.
	if problem := cmp.Or(n.World.Cluster.Extras.SleepRead.Problem, n.World.Cluster.Extras.Volumes.Read.Problem); problem != "" && !t.asleep {
		n.wants.Note("Turndown %s cannot sleep until this is mended: %s", n.name, problem)
	}
	return t
}

// force returns the latest override that holds.
func (n *night) force() (latest *state.Force) {
	for i := range n.World.Overrides.Force {
		force := &n.World.Overrides.Force[i]
		if (force.Turndown == "" || force.Turndown == n.name) && !n.Reached(force.Until) && (latest == nil || force.At.After(latest.At)) {
			latest = force
		}
	}
	return latest
}
