// Package turndown is the stage that puts groups to sleep and wakes them as they were.
package turndown

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// stepTime is how long the steps of going down or coming up may take before someone should look.
const stepTime = 30 * time.Minute

type stage struct {
	*snapshot.Snapshot
	cloud provider.Cloud
	wants *intent.Wants
	index *index
	// sleeping holds the machines of every Turndown that is to be asleep.
	sleeping map[*snapshot.Machine]bool
	// fenced holds the machines that are to carry our host taint.
	fenced map[*snapshot.Machine]bool
	// stopped holds the workloads that some night has taken in hand in this pass.
	stopped map[*app]bool
	// undecided is set when some night could not be planned, so that what it holds is not undone.
	undecided bool
}

// night plans for one Turndown.
type night struct {
	*stage
	name string
	// spec is nil once the manifest is gone, and record until the sleep begins.
	spec   *spec.TurndownSpec
	record *state.Sleep
	times  times
	pools  []*snapshot.Pool
	// machines are those of the pools and of the Karpenter pools.
	machines []*snapshot.Machine
	covered  map[*snapshot.Machine]bool
	// awaited is a group that it covers, and that another night has yet to put back.
	awaited *snapshot.Pool
	// gate is what the first unfinished step waits for. The later steps show themselves, and wait their turn.
	gate *report.Outcome
}

// Plan returns what the Turndowns call for.
func Plan(s *snapshot.Snapshot, cloud provider.Cloud) *intent.Wants {
	t := &stage{Snapshot: s, cloud: cloud, wants: intent.NewWants(), sleeping: map[*snapshot.Machine]bool{}, fenced: map[*snapshot.Machine]bool{}, stopped: map[*app]bool{}}
	t.recoverOriginals()
	nights := t.followRenames(t.nights())
	if len(nights) > 0 {
		t.index = newIndex(s)
	}
	for _, n := range nights {
		if n.decide(); n.goesDown() {
			for _, m := range n.machines {
				t.sleeping[m] = true
			}
		}
	}
	for _, n := range nights {
		switch {
		case n.goesDown():
			n.sleep()
		case n.record != nil && n.record.Waking.IsZero():
			t.undecided = true
		case n.record != nil:
			n.wake()
		default:
			n.describeStrategy()
		}
	}
	t.fence()
	return t.wants
}

func (t *stage) nights() []*night {
	byName := map[string]*night{}
	for name, record := range t.Record.Sleeps {
		byName[name] = &night{stage: t, name: name, record: record}
	}
	for i := range t.Source.Turndowns {
		manifest := &t.Source.Turndowns[i]
		name := manifest.Metadata.Name
		byName[name] = &night{stage: t, name: name, spec: &manifest.Spec, record: t.Record.Sleeps[name]}
	}
	var nights []*night
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		nights = append(nights, byName[name])
	}
	return nights
}

func (n *night) goesDown() bool {
	return n.times.asleep && (n.record == nil || n.record.Waking.IsZero())
}

// decide works out whether the groups are to sleep, and begins the wake-up if not.
func (n *night) decide() {
	if n.spec != nil {
		n.times = n.timetable()
		n.gather()
	}
	if n.record != nil && !n.record.Woken.IsZero() && n.times.asleep {
		// The next night has come before the last morning was found whole.
		delete(n.Record.Sleeps, n.name)
		n.record = nil
	}
	if n.record != nil && n.record.Terms == "" && n.spec != nil {
		n.record.Terms = n.terms()
	}
	paused := n.paused()
	switch {
	case n.record == nil && n.times.asleep && paused != nil:
		n.times.asleep = false
		n.wants.Add(n.change("sleep", report.Update, n.object(), n.times.why).With(*paused))
	case n.record == nil || !n.record.Waking.IsZero():
	case n.spec == nil && n.staysAsItIs():
	case !n.times.asleep, n.terms() != n.record.Terms, paused != nil && !n.record.Down, n.lostGroup():
		n.record.Waking = n.Now
	}
}

// staysAsItIs reports whether a night with no manifest must not end yet: there is no source at all and
// its time has not come, or the cloud is still to show whether a new Turndown has its groups.
func (n *night) staysAsItIs() bool {
	if n.World.Operator.WakeOnly {
		force := n.force()
		return (force == nil || force.Asleep) && !n.Reached(n.record.Until)
	}
	read := n.World.Cloud.Read
	return len(n.Source.Turndowns) > 0 && read.Unknown() && read.Problem == ""
}

// names reports whether the manifest covers the pool.
func (n *night) names(pool *snapshot.Pool) bool {
	return !pool.Host && (pool.Spec != nil || n.spec.NodeGroups.All) && n.spec.NodeGroups.Includes(pool.Name)
}

// gather finds the machines that the manifest covers.
func (n *night) gather() {
	var beyond []string
	for _, pool := range n.Pools {
		_, slept := n.saved(pool)
		switch {
		case !n.names(pool):
		case pool.ControlPlane():
			if !n.spec.NodeGroups.All {
				n.wants.Note("Turndown %s: group %s holds control-plane nodes, and never sleeps", n.name, pool.Name)
			}
		case pool.Group != nil && n.heldElsewhere(holdsGroup(pool.Group.Name)):
			n.awaited = pool
		case pool.Group != nil && (pool.Ours() || slept):
			n.pools, n.machines = append(n.pools, pool), append(n.machines, pool.Machines...)
		}
	}
	for _, m := range n.Machines {
		named := m.Pool != nil && m.Pool.Spec != nil && n.spec.NodeGroups.Includes(m.Pool.Name)
		switch {
		case m.Node == nil || m.ControlPlane(), n.heldElsewhere(holdsNodePool(m.Node.Labels["karpenter.sh/nodepool"])):
		case slices.Contains(n.spec.KarpenterNodePools, m.Node.Labels["karpenter.sh/nodepool"]):
			n.machines = append(n.machines, m)
		case m.Class == snapshot.Foreign, m.Class == snapshot.Static && (named || n.spec.NodeGroups.All):
			beyond = append(beyond, m.Name())
		}
	}
	n.covered = make(map[*snapshot.Machine]bool, len(n.machines))
	for _, m := range n.machines {
		n.covered[m] = true
	}
	if len(beyond) > 0 {
		n.wants.Note("Turndown %s cannot put %s to sleep: %s", n.name, report.Plural(len(beyond), "node"), report.Some(beyond))
	}
}

func (n *night) saved(pool *snapshot.Pool) (*state.SleepingGroup, bool) {
	if n.record == nil || pool.Group == nil {
		return nil, false
	}
	saved, ok := n.record.Groups[pool.Group.Name]
	return saved, ok
}

// lostGroup reports whether a sleeping group has been taken out of the manifest.
func (n *night) lostGroup() bool {
	for name := range n.record.Groups {
		if pool := n.PoolOf(name); pool != nil && !slices.Contains(n.pools, pool) {
			return true
		}
	}
	return false
}

func (n *night) terms() string {
	terms, _ := json.Marshal(struct { // Manifest values always marshal.
		Strategy spec.TurndownStrategy
		Keep     spec.Keep
		Pools    []string
	}{n.spec.Strategy, n.spec.Keep, n.spec.KarpenterNodePools})
	return string(terms)
}

func (n *night) paused() *report.Outcome {
	paused := n.Paused(nil)
	for _, pool := range n.pools {
		if paused == nil {
			paused = n.Paused(pool)
		}
	}
	return paused
}

func (n *night) object() report.Object {
	return report.Object{Kind: string(spec.KindTurndown), Name: n.name}
}

func (n *night) change(topic string, action report.Action, object report.Object, why string) intent.Change {
	cause := report.BySchedule
	if n.times.forced {
		cause = report.ByRequest
	}
	return intent.NewChange(report.Turndown, topic, action, object, cause, why)
}

func (n *night) event(reason, message string) op.Event {
	return op.Event{Reason: reason, Message: "Turndown " + n.name + ": " + message}
}

// add puts a step's change in the plan: as it is if the steps before are done, and otherwise waiting for them.
func (n *night) add(change intent.Change) {
	if n.gate != nil {
		change.Outcome, change.Tasks = *n.gate, nil
	}
	n.wants.Add(change)
}

// step runs one step, and closes the gate behind it unless it is done.
func (n *night) step(name string, run func() (done bool)) {
	if !run() && n.gate == nil {
		n.gate = new(n.awaitTurn(name))
	}
}

func (n *night) awaitTurn(what string) report.Outcome {
	wait := intent.AwaitTurn(what)
	wait.Until = n.Since(n.name + ": " + what).Add(stepTime)
	if n.Reached(wait.Until) {
		return report.Block("waited too long for %s", what)
	}
	return wait
}

func objectOf(ref state.ObjectRef) report.Object {
	if ref.Namespace == "" {
		return report.Object{Kind: ref.Kind, Name: ref.Name}
	}
	return report.Object{Kind: ref.Kind, Name: ref.Namespace + "/" + ref.Name}
}
