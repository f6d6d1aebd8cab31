// Package turndown is the stage that puts groups to sleep and wakes them as they were.
package turndown

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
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
	// tainted holds the machines that are to carry our host taint.
	tainted map[*snapshot.Machine]bool
	// stopped holds the workloads that some night has taken in hand in this pass.
	stopped map[*app]bool
	// undecided is set when some night could not be planned, so that what it holds is not undone.
	undecided bool
}

// Plan returns what the Turndowns call for.
func Plan(s *snapshot.Snapshot, cloud provider.Cloud) *intent.Wants {
	t := &stage{Snapshot: s, cloud: cloud, wants: intent.NewWants(), sleeping: map[*snapshot.Machine]bool{}, tainted: map[*snapshot.Machine]bool{}, stopped: map[*app]bool{}}
	t.recoverOriginals()
	nights := t.followRenames(t.nights())
	if len(nights) > 0 {
		t.index = newIndex(s)
	}
	for _, n := range nights {
		newParts(n).timekeeper.decide()
		if n.goesDown() {
			for _, m := range n.machines {
				t.sleeping[m] = true
			}
		}
	}
	for _, n := range nights {
		switch x := newParts(n); {
		case n.goesDown():
			x.sleeper.sleep()
		case n.record != nil && n.record.Waking.IsZero():
			t.undecided = true
		case n.record != nil:
			x.waker.wake()
		default:
			x.strategist.describeStrategy()
		}
	}
	t.taintStaying()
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

func objectOf(ref state.ObjectRef) report.Object {
	if ref.Namespace == "" {
		return report.Object{Kind: ref.Kind, Name: ref.Name}
	}
	return report.Object{Kind: ref.Kind, Name: ref.Namespace + "/" + ref.Name}
}
