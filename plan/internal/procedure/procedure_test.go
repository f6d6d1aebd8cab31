package procedure

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

func at(now time.Time) *snapshot.Snapshot {
	return &snapshot.Snapshot{Now: now, World: &world.World{}, WaitingSince: map[string]time.Time{}}
}

func TestOnlyTheFirstGapGoesOnAndAllAreShown(t *testing.T) {
	var taken []string
	step := func(name string) Step {
		return func() *Gap {
			return Do(op.DeleteNode{Name: name}, op.Event{}).Showing(name, "", "gone").Then(func() { taken = append(taken, name) })
		}
	}
	done := func() *Gap { return nil }
	change := Advance(at(noon), intent.Change{}, Survey(done, step("a"), done, step("b")), &state.Waiting{})
	assert.Equal(t, []op.Task{{Ops: []op.Op{op.DeleteNode{Name: "a"}}}}, change.Tasks)
	assert.Equal(t, []report.Field{{Name: "a", After: "gone"}, {Name: "b", After: "gone"}}, change.Fields)
	assert.Equal(t, []string{"a"}, taken)

	held := Advance(at(noon), intent.Change{}, step("c")().Unless(new(report.Block("no"))), &state.Waiting{})
	assert.Empty(t, held.Tasks)
	assert.Equal(t, []string{"a"}, taken, "a step that is held stores nothing")
}

func TestALaterStepsChangeWaitsForTheFirstGap(t *testing.T) {
	var table Table
	ready := intent.Change{}.Do("delete it", op.Event{}, op.DeleteNode{})
	assert.Equal(t, ready, table.Show(ready))
	table.Ask(func() *Gap { return Block("first") })
	table.Ask(func() *Gap { return Block("second") })
	assert.Equal(t, intent.Change{}.With(report.Block("first")), table.Show(ready))
}

func TestAWaitKeepsItsDeadline(t *testing.T) {
	write := func() *Gap { return Do(op.DeleteNode{}, op.Event{}) }
	for name, c := range map[string]struct {
		between *Gap
		want    report.State
	}{
		"while it lasts":           {Await("it", ""), report.Blocked},
		"as who is awaited varies": {Await("it", "").From([]string{"a"}), report.Blocked},
		"through a repeated write": {write().Again(), report.Blocked},
		"not through a new write":  {write(), report.Waiting},
		"nor through another wait": {Await("another", ""), report.Waiting},
	} {
		var waiting state.Waiting
		Advance(at(noon), intent.Change{}, Await("it", ""), &waiting)
		Advance(at(noon.Add(time.Minute)), intent.Change{}, c.between, &waiting)
		assert.Equal(t, c.want, Advance(at(noon.Add(patience)), intent.Change{}, Await("it", ""), &waiting).Outcome.State, name)
	}
}

// A member is one letter: to do, done, busy, failed and put back, or unready since its edit. A capital is to do, and unwell.
func TestASweepEditsOneNodeAndThenBatches(t *testing.T) {
	for members, want := range map[string]string{
		"tttt": "0", "Tttt": "1", "bttt": "waiting", "dttt": "12", "dbtt": "2", "dbbt": "waiting", "dftt": "blocked", "dutt": "waiting", "dddu": "done",
	} {
		var all []Member
		for i, kind := range members {
			name := strconv.Itoa(i)
			node := &world.Node{Name: name, Ready: kind != 'u' && kind != 'T', ReadySince: noon}
			m := Member{Machine: &snapshot.Machine{Node: node}, Host: &world.Host{Busy: kind == 'b', ReadAt: noon}}
			if strings.ContainsRune("tTf", kind) {
				m.Edit = op.SetKubelet{OnHost: op.OnHost{Host: world.HostRef{Name: name}}}
			}
			if kind == 'f' {
				m.Host.Failure = &world.HostFailure{Edit: op.EditID(m.Edit)}
			}
			all = append(all, m)
		}
		got := "done"
		if gap := Sweep(at(noon), all, 2, noon.Add(-time.Minute), ""); gap != nil {
			change := Advance(at(noon), intent.Change{}, gap, &state.Waiting{})
			got = strings.TrimPrefix(string(change.Outcome.State), string(report.Ready))
			for _, task := range change.Tasks {
				got += task.Write().(op.HostOp).Machine().Name
			}
		}
		assert.Equal(t, want, got, members)
	}
}
