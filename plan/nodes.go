package plan

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// nodesByPool sorts every machine into its state. Those of no group are under nil.
func nodesByPool(s *snapshot.Snapshot, wants *intent.Wants) map[*snapshot.Pool]report.Nodes {
	going := map[string]report.State{}
	for i := range wants.Delegated {
		going[wants.Delegated[i].Machine.Name()] = report.Waiting
	}
	for i := range wants.Changes {
		if change := &wants.Changes[i]; change.Impact.Nodes+change.Impact.InPlace > 0 && ofMachine(&change.Change) {
			going[change.Object.Name] = change.Outcome.State
		}
	}
	pools := map[*snapshot.Pool]report.Nodes{}
	for _, m := range s.Machines {
		if pools[m.Pool] == nil {
			pools[m.Pool] = report.Nodes{}
		}
		state := nodeState(m, going[m.Name()])
		pools[m.Pool][state] = append(pools[m.Pool][state], m.Name())
	}
	return pools
}

// nodeState is given the outcome of the change that takes the machine away, if there is one.
func nodeState(m *snapshot.Machine, going report.State) report.NodeState {
	switch {
	case going == report.Blocked || going == report.Refused:
		return report.NodeBlocked
	case m.Class == snapshot.Orphaned || m.Remover() != "" || (m.Instance != nil && m.Instance.Phase == world.Terminating):
		return report.NodeLeaving
	case !m.Marks.DrainSince.IsZero():
		return report.NodeDraining
	case m.Joining():
		return report.NodeJoining
	case !m.Ready():
		return report.NodeNotReady
	case going == report.Ready || going == report.Waiting:
		return report.NodeDue
	case m.Node.Cordoned:
		return report.NodeCordoned
	}
	return report.NodeReady
}

func ofMachine(change *report.Change) bool {
	return change.Object.Kind == "node" || change.Object.Kind == "instance"
}
