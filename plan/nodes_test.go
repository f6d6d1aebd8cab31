package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

func TestEachMachineHasOneState(t *testing.T) {
	born := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	node := func(ready, cordoned bool) *world.Node {
		return &world.Node{Ready: ready, Cordoned: cordoned, CreatedAt: born, ReadySince: born.Add(time.Hour)}
	}
	drained := state.Marks{DrainSince: born}
	for name, c := range map[string]struct {
		machine snapshot.Machine
		going   report.State
		want    report.NodeState
	}{
		"serving":                  {snapshot.Machine{Node: node(true, false)}, "", report.NodeReady},
		"beyond nodetide":          {snapshot.Machine{Node: node(true, false)}, report.Unsupported, report.NodeReady},
		"without a Node":           {snapshot.Machine{Instance: &world.Instance{Phase: world.Starting}}, "", report.NodeJoining},
		"waiting for its turn":     {snapshot.Machine{Node: node(true, false)}, report.Waiting, report.NodeDue},
		"cordoned by another":      {snapshot.Machine{Node: node(true, true)}, "", report.NodeCordoned},
		"cordoned by us":           {snapshot.Machine{Node: node(true, true), Marks: drained}, report.Waiting, report.NodeDraining},
		"held back":                {snapshot.Machine{Node: node(true, false)}, report.Blocked, report.NodeBlocked},
		"dead, and to be repaired": {snapshot.Machine{Node: node(false, false)}, report.Waiting, report.NodeNotReady},
		"terminating":              {snapshot.Machine{Node: node(true, true), Marks: drained, Instance: &world.Instance{Phase: world.Terminating}}, "", report.NodeLeaving},
		"outliving its instance":   {snapshot.Machine{Node: node(false, false), Class: snapshot.Orphaned}, "", report.NodeLeaving},
	} {
		assert.Equal(t, c.want, nodeState(&c.machine, c.going), name)
	}
}
