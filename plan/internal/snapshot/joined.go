package snapshot

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// FollowJoins remembers which machines have had a Ready Node, so that a deleted Node is not taken for a failed launch.
func (s *Snapshot) FollowJoins() {
	record := &s.Record
	if !s.World.Cloud.Read.Known() {
		return
	}
	if s.CloudCurrent {
		record.Joined = slices.DeleteFunc(record.Joined, func(id string) bool { return s.MachineOf(id) == nil })
		maps.DeleteFunc(record.Unjoined, func(id string, _ time.Time) bool { return s.MachineOf(id) == nil })
	}
	var joined []string
	for _, m := range s.Machines {
		if m.Class != Member {
			continue
		}
		id := m.Instance.ID
		switch {
		case s.SeenReady(id):
			m.Vanished = m.Node == nil || (m.Node.NeverReady() && !s.Reached(m.Node.CreatedAt.Add(m.Pool.JoinTimeout())))
		case m.Ready() || !m.NeverJoined(m.Pool.JoinTimeout()):
			joined = append(joined, id)
			delete(record.Unjoined, id)
		case record.Unjoined[id].IsZero():
			record.Unjoined[id] = s.Now
		}
	}
	if len(joined) > 0 {
		record.Joined = append(record.Joined, joined...)
		slices.Sort(record.Joined)
	}
}

// SeenInGroup reports whether we have seen the instance as a member of one of this account's groups.
func (s *Snapshot) SeenInGroup(instance string) bool {
	return s.SeenReady(instance) || !s.Record.Unjoined[instance].IsZero()
}

// SeenReady reports whether we have seen the instance with a Ready Node.
func (s *Snapshot) SeenReady(instance string) bool {
	_, joined := slices.BinarySearch(s.Record.Joined, instance)
	return joined
}

// JoinDeadline is when a machine has failed to join. One that had no Node when this writer first saw it, too late to tell
// whether it ever had, gets the whole time again for its kubelet to register.
func (s *Snapshot) JoinDeadline(m *Machine, timeout time.Duration) time.Time {
	deadline := m.Born().Add(timeout)
	if m.Node == nil {
		if seen := slices.MaxFunc([]time.Time{s.Record.Unjoined[m.Instance.ID], s.World.Resizes.Since}, time.Time.Compare); seen.After(deadline) {
			return seen.Add(timeout)
		}
	}
	return deadline
}

// LostNode is why a Vanished machine stays: nothing shows what it holds, and it cannot be drained.
func (s *Snapshot) LostNode(m *Machine) *report.Outcome {
	switch {
	case !m.Vanished || s.Claimed(m):
		return nil
	case m.Node != nil:
		return new(report.Await(report.Progress, "its Node, which has registered again, to be Ready", m.Node.CreatedAt.Add(m.Pool.JoinTimeout()), "it counts as not joined"))
	case !s.CloudCurrent:
		// A Node is also deleted because its instance has ended.
		return new(s.Reading("instance " + m.Instance.ID))
	}
	return new(report.Block("instance %s had joined, and its Node was deleted; restart its kubelet to register it again, or terminate it yourself", m.Instance.ID))
}
