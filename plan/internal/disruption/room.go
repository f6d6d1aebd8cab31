package disruption

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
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
	// requested holds what the stages want for each machine that is to go.
	requested   map[*snapshot.Machine]*intent.Retire
	autoscalers *autoscalers
}

// placer finds out whether the pods of a node have somewhere to go.
type placer struct {
	*pass
	// space is nil until it is first needed.
	space *capacity
}

func (p *placer) capacity() *capacity {
	if p.space != nil {
		return p.space
	}
	var open []*fit.Node
	var moving []*fit.Pod
	for _, m := range p.Machines {
		if p.Claimed(m) && p.Closed(m) {
			moving = append(append(moving, fit.Stopping(p.Snapshot, m)...), fit.PodsOf(p.Snapshot, m)...)
		} else if m.Serving() && !m.Virtual {
			open = append(open, fit.Existing(p.Snapshot, m, nil))
		}
	}
	for _, move := range p.Moves {
		for _, pod := range move.Unscheduled {
			moving = append(moving, fit.PodOf(p.Snapshot, pod, nil))
		}
	}
	p.space = &capacity{Packer: fit.NewPacker(open), Launches: fit.NewLaunches(p.Snapshot), requested: map[*snapshot.Machine]*intent.Retire{}}
	for _, requests := range [][]intent.Retire{p.wants.Delegated, p.wants.Retire} {
		for i := range requests {
			if request := &requests[i]; request.Veto == nil || request.Sleep {
				p.space.requested[request.Machine] = request
			}
		}
	}
	for _, pod := range moving {
		p.space.Place(pod, fit.Choice{})
	}
	return p.space
}

// needsOf lists what needs a node once the machine is gone: its pods, and any volume of its zone that none of them mounts.
func (p *placer) needsOf(m *snapshot.Machine) []*fit.Pod {
	pods := fit.PodsOf(p.Snapshot, m)
	// A node that we added ourselves takes away no reach that was there before it.
	if m.Pool.ForNight || p.groups[m.Pool].added(m) || p.Discards(m.Pool, spec.DiscardLocalVolumes) {
		return pods
	}
	for _, volume := range p.ZonalVolumes(m) {
		pods = append(pods, fit.Reaching(volume))
	}
	return pods
}

// movable lists the machine's pods but for those that wait for it to come back, with their volumes.
func (p *placer) movable(m *snapshot.Machine) []*fit.Pod {
	return slices.DeleteFunc(fit.PodsOf(p.Snapshot, m), func(pod *fit.Pod) bool { return p.losesVolume(m, pod.Facts) })
}

// besides chooses among the nodes that serve now.
func (c *capacity) besides(m *snapshot.Machine) fit.Choice {
	return fit.Choice{Skip: func(other *snapshot.Machine) bool {
		return other == m || (c.requested[other] != nil && c.requested[other].Sleep)
	}}
}

// misfitNow returns a pod of the machine's that no other node could take at once.
func (p *placer) misfitNow(m *snapshot.Machine, pods []*fit.Pod) *fit.Misfit {
	c := p.capacity()
	return c.Try(slices.Concat(pods, c.Guests(m)), c.besides(m))
}

// misfitLater returns a pod that neither the machine's successor nor any node that stays could take.
func (p *placer) misfitLater(request *intent.Retire, pods []*fit.Pod) *fit.Misfit {
	c, m := p.capacity(), request.Machine
	choice := fit.Choice{Skip: func(other *snapshot.Machine) bool {
		goes := c.requested[other]
		return other == m || (goes != nil && (goes.Manner == intent.Shrink || (other.Pool == m.Pool && request.Manner != intent.Shrink)))
	}}
	if request.Manner != intent.Shrink {
		choice.First = c.Successor(m, m.Instance.Zone)
	}
	return c.Try(pods, choice)
}

// lookForRoom judges the jobs that are next, so that nothing is launched for one whose pods could go nowhere.
func (p *placer) lookForRoom(g *group) {
	maps.DeleteFunc(g.record.Tried, func(key string, _ state.Attempt) bool {
		_, zone := g.record.Vacated[key]
		return !zone && p.jobOf[p.MachineOf(key)] == nil
	})
	found := 0
	for _, j := range g.jobs {
		if j.status != eligible && j.status != parked {
			continue
		}
		p.judgeRoom(j)
		if j.status != barred && j.room.zone == "" {
			found++
		}
		if found >= max(lookAhead, g.maxSurge) {
			return
		}
	}
}

// judgeRoom bars a job whose pods have nowhere to go, and otherwise notes what they wait for.
func (p *placer) judgeRoom(j *job) {
	j.room = room{}
	if j.Lost || j.Involuntary || j.Sleep {
		return
	}
	m := j.Machine
	if j.inPlace() {
		if misfit := p.misfitNow(m, p.movable(m)); misfit != nil {
			p.doWithoutRoom(j, misfit, p.noRoom(misfit))
		}
		return
	}
	g, pods := p.groups[m.Pool], p.needsOf(m)
	if len(pods) == 0 {
		return
	}
	if !j.Undo && !j.Irrevocable {
		if misfit := p.misfitLater(&j.Retire, pods); misfit != nil {
			p.doWithoutRoom(j, misfit, p.noRoom(misfit))
			return
		}
	}
	switch misfit := p.misfitNow(m, pods); {
	case misfit == nil:
	case j.Manner == intent.Shrink:
		p.doWithoutRoom(j, misfit, p.noRoom(misfit))
	case j.surges() && g.maxSurge > 0:
		p.expectRoom(g, j, misfit, pods)
	case !j.Irrevocable && p.boundToZone(m, pods) && !g.relaunchesIn(m):
		p.doWithoutRoom(j, misfit, report.Block("%s; its group may launch the replacement in another zone, so it needs a rollout.maxSurge above 0", describeMisfit(misfit)))
	case p.stopsDaemon(m, pods):
		p.doWithoutRoom(j, misfit, report.Block("nodetide or its DNS would have no node, and nobody would be left to replace this one; add a node first"))
	default:
		j.room.needsRelaunch = true
	}
}

// stopsDaemon reports whether the machine has the last pods of the daemon, or of its DNS, and no other could take them.
func (p *placer) stopsDaemon(m *snapshot.Machine, pods []*fit.Pod) bool {
	self := p.World.Self
	last := slices.DeleteFunc(slices.Clone(pods), func(pod *fit.Pod) bool {
		if self.Node == "" || pod.Facts == nil || (pod.Facts.PodRef != self.Pod && !world.IsDNS(pod.Facts.Namespace, pod.Facts.Labels)) {
			return true
		}
		return slices.ContainsFunc(p.WorkloadOf(pod.Facts).Pods, func(other snapshot.Placed) bool { return other.On != m && p.Serves(other) })
	})
	return len(last) > 0 && p.misfitNow(m, last) != nil
}

// doWithoutRoom goes on if an autoscaler can add the room, and otherwise bars the job.
func (p *placer) doWithoutRoom(j *job, misfit *fit.Misfit, outcome report.Outcome) {
	j.room.needsAutoscaler = p.autoscalerMakesRoom(misfit)
	if !j.room.needsAutoscaler {
		j.obstructed = true
		j.hold(barred, outcome)
	}
}

// noRoom is a wait while some node is still starting, and a block otherwise.
func (p *placer) noRoom(misfit *fit.Misfit) report.Outcome {
	for _, m := range p.Machines {
		if !m.Live() || !m.Joining() {
			continue
		}
		if joined := m.Born().Add(m.Pool.JoinTimeout()); !p.Reached(joined) {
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
func (p *placer) takeRoom(j *job) {
	if j.Lost || j.Sleep {
		return
	}
	c, m := p.capacity(), j.Machine
	c.Close(m)
	for _, pod := range slices.Concat(fit.PodsOf(p.Snapshot, m), c.Guests(m)) {
		c.Place(pod, c.besides(m))
	}
}

// boundToZone reports whether the pods would lack room, were the machine's successor to come up in another zone.
func (p *placer) boundToZone(m *snapshot.Machine, pods []*fit.Pod) bool {
	c, zones := p.capacity(), m.Pool.Group.Zones
	return slices.Contains(zones, m.Instance.Zone) && slices.ContainsFunc(zones, func(zone string) bool {
		choice := c.besides(m)
		choice.First = c.Successor(m, zone)
		return zone != m.Instance.Zone && c.Try(pods, choice) != nil
	})
}

// expectRoom has a job wait for its replacement to take its pods, unless one has lately failed to.
func (p *placer) expectRoom(g *group, j *job, misfit *fit.Misfit, pods []*fit.Pod) {
	m := j.Machine
	if retry, failed := p.failedAttempt(g, m.Instance.ID); failed {
		p.doWithoutRoom(j, misfit, attemptFailed(describeMisfit(misfit), retry))
		return
	}
	j.room.misfit = misfit
	if _, tried := g.record.Tried[m.Instance.ID]; !tried && p.boundToZone(m, pods) {
		j.room.zone = m.Instance.Zone
	}
}

// failedAttempt reports whether a launch has made no room, and until when that holds back the next.
func (p *placer) failedAttempt(g *group, key string) (retry time.Time, failed bool) {
	attempt := g.record.Tried[key]
	if attempt.Failed.IsZero() {
		return retry, false
	}
	retry = attempt.Failed.Add(tryAgainAfter)
	if p.ResumedAfter(g.Pool, attempt.Failed) || p.Reached(retry) {
		delete(g.record.Tried, key)
		return retry, false
	}
	return retry, true
}
