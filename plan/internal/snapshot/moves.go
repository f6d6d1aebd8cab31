package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// quietTime is how long a controller whose size we cannot read may have no pod on the way before it counts as whole.
const quietTime = 15 * time.Second

// Move is a workload that our drains have taken Ready pods from.
type Move struct {
	*Workload
	Record *state.WorkloadMove
	// Ready counts its pods that serve and stay, and Want is how many it must have.
	Ready, Want int
	// Owing holds the origins whose pods are not all Ready again.
	Owing   []state.Origin
	Overdue bool
}

// Short reports whether the workload has yet to come back.
func (m *Move) Short() bool { return m.Ready < m.Want }

// Describe names the workload, with how far it has come.
func (m *Move) Describe() string { return fmt.Sprintf("%s (%d of %d Ready)", m.Name, m.Ready, m.Want) }

// Owes reports whether pods that left the instance are not Ready again.
func (m *Move) Owes(instance string) bool {
	return slices.ContainsFunc(m.Owing, func(origin state.Origin) bool { return origin.Instance == instance })
}

// FollowMoves sees how far each moved workload has come, and forgets those that are back.
func (s *Snapshot) FollowMoves() {
	for _, name := range slices.Sorted(maps.Keys(s.Record.Moves)) {
		move := s.measure(s.Workload(name), s.Record.Moves[name])
		record := move.Record
		record.From = slices.DeleteFunc(record.From, func(origin state.Origin) bool { return !move.Owes(origin.Instance) && !s.watched(origin) })
		switch {
		case len(record.From) == 0, s.World.Operator.Dismantle, move.Short() && s.givenUp(move):
			delete(s.Record.Moves, name)
			continue
		case !move.Short() && s.Reached(record.Deadline):
			record.Deadline = time.Time{}
		case move.Short() && record.Deadline.IsZero():
			record.Deadline = s.Now.Add(s.startTime(record))
		}
		move.Overdue = move.Short() && s.Reached(record.Deadline)
		s.Moves = append(s.Moves, move)
	}
}

func (s *Snapshot) measure(w *Workload, record *state.WorkloadMove) *Move {
	move := &Move{Workload: w, Record: record, Want: record.Ready}
	if w.Facts != nil {
		move.Want = min(move.Want, w.Facts.Replicas)
	}
	stillOn := map[string]int{}
	for _, pod := range w.Pods {
		if s.Serves(pod) && !pod.Released {
			move.Ready++
			stillOn[pod.Node]++
		}
	}
	if !move.Short() {
		record.Quiet = time.Time{}
	}
	// Nothing tells which new pod stands for which old one, so those that left first are taken to be back first.
	lacking := move.Want - move.Ready
	for i, origin := range slices.Backward(record.From) {
		if left := origin.Pods - stillOn[origin.Node]; lacking > 0 && (left > 0 || (i == 0 && len(move.Owing) == 0)) {
			move.Owing, lacking = append(move.Owing, origin), lacking-left
		}
	}
	return move
}

// watched reports whether the pods of an origin may yet leave, or are the load of a canary.
func (s *Snapshot) watched(origin state.Origin) bool {
	if m := s.MachineOf(origin.Instance); m != nil && (m.Live() || m.Class == Static) && s.Claimed(m) {
		return true
	}
	group := s.Record.Groups[origin.Group]
	return group != nil && group.Rollout != nil && group.Rollout.Target == origin.Target && !group.Rollout.Proven && group.Rollout.Failed == nil
}

// givenUp reports whether the pods that a workload lacks are no longer wanted, or someone has said to go on without them.
func (s *Snapshot) givenUp(move *Move) bool {
	record := move.Record
	if !record.Deadline.IsZero() && s.ResumedAfter(s.PoolOf(record.From[0].Group), record.Deadline) {
		return true
	}
	coming := len(move.Unscheduled) > 0 || slices.ContainsFunc(move.Pods, func(pod Placed) bool { return !s.Serves(pod) || pod.Released })
	if coming || move.Facts != nil || !s.World.Cluster.Extras.WorkloadsRead.Known() || s.stopping(move) {
		record.Quiet = time.Time{}
		return false
	}
	if record.Quiet.IsZero() {
		record.Quiet = s.Now
	}
	return s.Reached(record.Quiet.Add(quietTime))
}

// stopping reports whether a pod of the workload is still ending, which many controllers await before they make another.
func (s *Snapshot) stopping(move *Move) bool {
	return slices.ContainsFunc(move.Record.From, func(origin state.Origin) bool {
		return slices.ContainsFunc(s.World.Cluster.Pods[origin.Node], func(pod *world.Pod) bool {
			return pod.Terminating() && s.WorkloadOf(pod) == move.Workload
		})
	})
}

// startTime is how long a moved pod may take to be Ready.
func (s *Snapshot) startTime(record *state.WorkloadMove) time.Duration {
	if pool := s.PoolOf(record.From[len(record.From)-1].Group); pool != nil {
		return pool.JoinTimeout()
	}
	return defaultJoinTimeout
}

// MoveOf returns the move of a workload, or nil.
func (s *Snapshot) MoveOf(w *Workload) *Move {
	if at, found := slices.BinarySearchFunc(s.Moves, w.Name, func(m *Move, name string) int { return cmp.Compare(m.Name, name) }); found {
		return s.Moves[at]
	}
	return nil
}

// NoteMove records that a Ready pod is about to leave its machine.
func (s *Snapshot) NoteMove(pod Placed, stage report.Stage) {
	w, from := s.WorkloadOf(pod.Pod), pod.On
	origin, ready := state.Origin{Instance: from.ID(), Node: pod.Node, Group: from.GroupName(), Stage: string(stage)}, 0
	for _, sibling := range w.Pods {
		if s.Serves(sibling) && !sibling.Released {
			ready++
			if sibling.On == pod.On {
				origin.Pods++
			}
		}
	}
	record := cmp.Or(s.Record.Moves[w.Name], &state.WorkloadMove{})
	s.Record.Moves[w.Name], record.Ready = record, max(record.Ready, ready)
	if rollout := s.Record.Group(from.GroupName()).Rollout; rollout != nil {
		origin.Target = rollout.Target
	}
	if !slices.ContainsFunc(record.From, func(other state.Origin) bool { return other.Instance == from.ID() }) {
		record.From = append(record.From, origin)
	}
	allowed := s.startTime(record)
	if pod.WorkloadRef().Kind != "Deployment" {
		// Its successor may start only once it has stopped.
		allowed += pod.Needs.Grace
	}
	// Evictions that come in quick waves do not each cost a write of the record.
	if record.Deadline.Sub(s.Now) < allowed*9/10 {
		record.Deadline = s.Now.Add(allowed)
	}
}

// ForgetMove stops waiting for a workload, as when it is put to sleep.
func (s *Snapshot) ForgetMove(name string) {
	delete(s.Record.Moves, name)
	s.Moves = slices.DeleteFunc(s.Moves, func(m *Move) bool { return m.Name == name })
}
