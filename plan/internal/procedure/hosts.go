package procedure

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// retryAfter is how long an edit that was put back is left before the next attempt.
const retryAfter = 10 * time.Minute

// Unseen returns the gap of a machine whose facts are not in or could not be had, or nil.
func Unseen(s *snapshot.Snapshot, ref world.HostRef, host *world.Host) *Gap {
	switch {
	case host == nil:
		return Hold(s.ReadingHost(ref.Name))
	case !host.Read.Known():
		return Block("host %s cannot be seen: %s", ref.Name, host.Read.Problem).Then(func() { s.AwaitHost(ref) })
	}
	return nil
}

// Busy is the gap of a machine on which an edit is under way.
func Busy(s *snapshot.Snapshot, ref world.HostRef) *Gap {
	return Hold(s.ExpectWithin("the edit on "+ref.Name+" to pass its check, or to be put back", 2*patience, "check the machine"))
}

// Edit is the gap that an edit on a machine closes.
func Edit(s *snapshot.Snapshot, host *world.Host, edit op.HostOp, event op.Event) *Gap {
	if host.Busy {
		return Busy(s, edit.Machine())
	}
	if failed := putBack(s, host, edit); failed != nil {
		return failed
	}
	return Do(edit, event)
}

func putBack(s *snapshot.Snapshot, host *world.Host, edit op.HostOp) *Gap {
	failure := host.Failure
	if failure == nil || failure.Edit != op.EditID(edit) {
		return nil
	}
	at := s.ReadAt(host).Add(-failure.Age)
	retry := at.Add(retryAfter).Truncate(time.Minute)
	if s.ResumedAfter(nil, at) || s.Reached(retry) {
		return nil
	}
	outcome := report.Block("%s was put back, since it failed its check: %s", edit.Machine().Name, failure.Message)
	outcome.Until, outcome.Then = retry, "it is tried again (sooner after `nodetide resume`)"
	return Hold(outcome)
}

// Member is one machine of a Sweep.
type Member struct {
	*snapshot.Machine
	Host *world.Host
	// Edit is nil once the machine is as it should be.
	Edit op.HostOp
}

// Sweep edits nodes one first, and then batch at a time. Nothing more starts while one has been put back,
// or while one that is edited has turned unready since the work began. It returns nil when all are done.
func Sweep(s *snapshot.Snapshot, members []Member, batch int, began time.Time, reason string) *Gap {
	var todo []Member
	var busy, unready *Member
	done, running := 0, 0
	for i, member := range members {
		switch {
		case member.Host.Busy:
			busy, running = &members[i], running+1
		case member.Edit != nil:
			if failed := putBack(s, member.Host, member.Edit); failed != nil {
				return failed
			}
			todo = append(todo, member)
		case member.Ready():
			done++
		case !began.IsZero() && member.Node.ReadySince.After(began) && !member.Joining():
			unready = &members[i]
		}
	}
	if done == 0 {
		batch = 1
	}
	switch {
	case len(todo) > 0 && unready != nil:
		return Await("node "+unready.Name()+" to be Ready again", "check its kubelet, or revert the commit")
	case len(todo) == 0 && busy == nil:
		return nil
	case len(todo) == 0 || running >= batch:
		return Busy(s, busy.HostRef())
	}
	// A node that is unwell already would prove nothing as the first.
	slices.SortStableFunc(todo, func(a, b Member) int { return rank(a) - rank(b) })
	todo = todo[:min(len(todo), batch-running)]
	gap := &Gap{outcome: report.Do(todo[0].Edit.String())}
	if len(todo) > 1 {
		gap.outcome.Detail += fmt.Sprintf(", and likewise on %d more", len(todo)-1)
	}
	for _, member := range todo {
		gap.tasks = append(gap.tasks, op.Task{Ops: []op.Op{member.Edit}, Event: member.Event(reason, "done: "+member.Edit.String())})
	}
	return gap
}

func rank(m Member) int {
	if m.Ready() {
		return 0
	}
	return 1
}
