package disruption

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// lookAhead is how many of a group's jobs must be found to have room before the rest are left for later passes.
const lookAhead = 50

// room is what stands between a job's pods and their next node.
type room struct {
	// misfit is a pod that only a replacement will have room for, and zone is where that must be, until it is asked for.
	misfit *fit.Misfit
	zone   string
	// These are the terms on which the drain may start although some pod fits nowhere yet.
	needsAutoscaler, needsRelaunch bool
}

// capacity is where pods could go, in this pass.
type capacity struct {
	*fit.Packer
	*fit.Launches
	// wished holds what the stages want for each machine that is to go.
	wished      map[*snapshot.Machine]*intent.Retire
	autoscalers *autoscalers
}

func (a *arbiter) capacity() *capacity {
	if a.space != nil {
		return a.space
	}
	var open []*fit.Node
	var moving []*fit.Pod
	for _, m := range a.Machines {
		if a.Claimed(m) && (!m.Marks.DrainSince.IsZero() || a.unsettled(m)) {
			moving = append(moving, fit.PodsOf(a.Snapshot, m)...)
		} else if m.Serving() && !m.Virtual {
			open = append(open, fit.Existing(a.Snapshot, m, nil))
		}
	}
	for _, move := range a.Moves {
		for _, pod := range move.Unscheduled {
			moving = append(moving, fit.PodOf(a.Snapshot, pod, nil))
		}
	}
	a.space = &capacity{Packer: fit.NewPacker(open), Launches: fit.NewLaunches(a.Snapshot), wished: map[*snapshot.Machine]*intent.Retire{}}
	for _, wishes := range [][]intent.Retire{a.wants.Delegated, a.wants.Retire} {
		for i := range wishes {
			if wish := &wishes[i]; wish.Veto == nil || wish.Sleep {
				a.space.wished[wish.Machine] = wish
			}
		}
	}
	for _, pod := range moving {
		a.space.Place(pod, fit.Choice{})
	}
	return a.space
}

// cargo lists what needs a node once the machine is gone: its pods, and any volume of its zone that none of them mounts.
func (a *arbiter) cargo(m *snapshot.Machine) []*fit.Pod {
	pods := fit.PodsOf(a.Snapshot, m)
	// A node that we added ourselves takes away no reach that was there before it.
	if m.Pool.Host || a.groups[m.Pool].added(m) || a.Discards(m.Pool, spec.DiscardLocalVolumes) {
		return pods
	}
	for _, volume := range a.ZonalVolumes(m) {
		pods = append(pods, fit.Reaching(volume))
	}
	return pods
}

// movable lists the machine's pods but for those that wait for it to come back, with their volumes.
func (a *arbiter) movable(m *snapshot.Machine) []*fit.Pod {
	return slices.DeleteFunc(fit.PodsOf(a.Snapshot, m), func(pod *fit.Pod) bool { return a.losesVolume(m, pod.Facts) })
}

// besides chooses among the nodes that serve now.
func (c *capacity) besides(m *snapshot.Machine) fit.Choice {
	return fit.Choice{Skip: func(other *snapshot.Machine) bool {
		return other == m || (c.wished[other] != nil && c.wished[other].Sleep)
	}}
}

// misfitNow returns a pod of the machine's that no other node could take at once.
func (a *arbiter) misfitNow(m *snapshot.Machine, pods []*fit.Pod) *fit.Misfit {
	c := a.capacity()
	return c.Try(slices.Concat(pods, c.Guests(m)), c.besides(m))
}

// misfitLater returns a pod that neither the machine's successor nor any node that stays could take.
func (a *arbiter) misfitLater(wish *intent.Retire, pods []*fit.Pod) *fit.Misfit {
	c, m := a.capacity(), wish.Machine
	choice := fit.Choice{Skip: func(other *snapshot.Machine) bool {
		goes := c.wished[other]
		return other == m || (goes != nil && (goes.Manner == intent.Shrink || (other.Pool == m.Pool && wish.Manner != intent.Shrink)))
	}}
	if wish.Manner != intent.Shrink {
		choice.First = c.Successor(m, m.Instance.Zone)
	}
	return c.Try(pods, choice)
}

// lookForRoom judges the jobs that are next, so that nothing is launched for one whose pods could go nowhere.
func (a *arbiter) lookForRoom(g *group) {
	maps.DeleteFunc(g.record.Tried, func(key string, _ state.Attempt) bool {
		_, zone := g.record.Vacated[key]
		return !zone && a.jobOf[a.MachineOf(key)] == nil
	})
	found := 0
	for _, j := range g.jobs {
		if j.standing != eligible && j.standing != parked {
			continue
		}
		if a.judgeRoom(j); j.standing != barred && j.room.zone == "" {
			found++
		}
		if found >= max(lookAhead, g.maxSurge) {
			return
		}
	}
}

// judgeRoom bars a job whose pods have nowhere to go, and otherwise notes what they wait for.
func (a *arbiter) judgeRoom(j *job) {
	j.room = room{}
	if j.Lost || j.Doomed || j.Sleep {
		return
	}
	m := j.Machine
	if j.inPlace() {
		if misfit := a.misfitNow(m, a.movable(m)); misfit != nil {
			a.doWithoutRoom(j, misfit, a.noRoom(misfit))
		}
		return
	}
	g, pods := a.groups[m.Pool], a.cargo(m)
	if len(pods) == 0 {
		return
	}
	if !j.Undo && !j.Irrevocable {
		if misfit := a.misfitLater(&j.Retire, pods); misfit != nil {
			a.doWithoutRoom(j, misfit, a.noRoom(misfit))
			return
		}
	}
	switch misfit := a.misfitNow(m, pods); {
	case misfit == nil:
	case j.Manner == intent.Shrink:
		a.doWithoutRoom(j, misfit, a.noRoom(misfit))
	case j.surges() && g.maxSurge > 0:
		a.expectRoom(g, j, misfit, pods)
	case !j.Irrevocable && a.boundToZone(m, pods) && !g.relaunchesIn(m):
		a.doWithoutRoom(j, misfit, report.Block("%s; its group may launch the replacement in another zone, so it needs a rollout.maxSurge above 0", describeMisfit(misfit)))
	default:
		j.room.needsRelaunch = true
	}
}

// doWithoutRoom goes on if an autoscaler can add the room, and otherwise bars the job.
func (a *arbiter) doWithoutRoom(j *job, misfit *fit.Misfit, outcome report.Outcome) {
	if j.room.needsAutoscaler = a.autoscalerMakesRoom(misfit); !j.room.needsAutoscaler {
		j.obstructed = true
		j.hold(barred, outcome)
	}
}

// noRoom is a wait while some node is still starting, and a block otherwise.
func (a *arbiter) noRoom(misfit *fit.Misfit) report.Outcome {
	for _, m := range a.Machines {
		if !m.Live() || !m.Joining() {
			continue
		}
		if joined := m.Born().Add(m.Pool.JoinTimeout()); !a.Reached(joined) {
			return report.Await(report.Progress, m.Name()+" to join, since "+describeMisfit(misfit), joined, "it counts as blocked")
		}
	}
	return report.Block("%s", describeMisfit(misfit))
}

func describeMisfit(misfit *fit.Misfit) string {
	if misfit.Facts == nil {
		volume := misfit.Volumes[0]
		return fmt.Sprintf("no other node reaches volume %s of claim %s; %s", volume.Name, volume.Claim, snapshot.HowToDiscard("the claim", spec.DiscardLocalVolumes))
	}
	return fmt.Sprintf("pod %s of %s has nowhere to go: %s", misfit.Facts.Name, misfit.Facts.WorkloadRef(), misfit.Detail)
}

// takeRoom keeps later jobs of this pass from counting on the machine, or on the room that its pods will take.
func (a *arbiter) takeRoom(j *job) {
	if j.Lost || j.Sleep {
		return
	}
	c, m := a.capacity(), j.Machine
	c.Close(m)
	for _, pod := range slices.Concat(fit.PodsOf(a.Snapshot, m), c.Guests(m)) {
		c.Place(pod, c.besides(m))
	}
}
