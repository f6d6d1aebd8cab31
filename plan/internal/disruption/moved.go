package disruption

import (
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// schedulingTime is how long a pod may be unscheduled before that says anything.
const schedulingTime = 30 * time.Second

// showMoves keeps each workload that we have moved in the plan until it is back.
func (a *arbiter) showMoves() {
	for _, move := range a.Moves {
		// While released pods serve, their drain says what it waits for.
		if !move.Short() || slices.ContainsFunc(move.Pods, func(pod snapshot.Placed) bool { return pod.Released }) {
			continue
		}
		origin := move.Record.From[len(move.Record.From)-1]
		kind, name, _ := strings.Cut(move.Name, " ")
		change := intent.NewChange(report.Stage(origin.Stage), "moved", report.Update, report.Object{Kind: kind, Name: name}, report.ByPolicy, "its pods were moved off node "+origin.Node)
		a.wants.Add(change.With(awaitMove(move)))
	}
}

func awaitMove(move *snapshot.Move) report.Outcome {
	if move.Overdue {
		return report.Block("%s has not come back from a drain, so no other starts; mend it, or go on with `nodetide resume`", move.Describe())
	}
	return report.Await(report.Progress, move.Describe()+" to be Ready again", move.Record.Deadline, "it counts as blocked")
}

// heedsMoves reports whether the job waits for what earlier drains moved.
func (j *job) heedsMoves() bool { return !j.Lost && !j.Irrevocable && !j.Undo }

// workloadDown stops every drain once a workload has failed to come back from one.
func (a *arbiter) workloadDown(j *job) (*report.Outcome, standing) {
	for _, move := range a.Moves {
		if move.Overdue && j.heedsMoves() {
			return new(awaitMove(move)), parked
		}
	}
	return nil, parked
}

// awaitArrivals has each drain that is over keep its place, in the budget and in its group's pace, until its pods are Ready.
func (a *arbiter) awaitArrivals(g *group, j *job) *report.Outcome {
	if !j.heedsMoves() {
		return nil
	}
	var awaited *snapshot.Move
	lanes, slots := map[string]bool{}, map[string]*snapshot.Pool{}
	for _, move := range a.Moves {
		for _, origin := range move.Owing {
			from := a.MachineOf(origin.Instance)
			if other := a.jobOf[from]; other != nil && other.standing == active && other.claim.Ending == nil {
				continue
			}
			if slices.ContainsFunc(move.Pods, func(pod snapshot.Placed) bool { return pod.On == j.Machine && pod.Ready }) {
				return new(awaitMove(move))
			}
			awaited = move
			if origin.Group == j.Machine.GroupName() {
				lanes[origin.Instance] = true
			}
			if !a.budget.counted[from] {
				slots[origin.Instance] = a.PoolOf(origin.Group)
			}
		}
	}
	if awaited != nil && ((!j.inPlace() && len(lanes) >= max(1, g.maxSurge+g.maxUnavailable)) || a.budget.fullWith(j.Machine, slots)) {
		return new(awaitMove(awaited))
	}
	return nil
}

// awaitPods keeps a drained node while it may have to be given back: for the canary's soak, or until an autoscaler has made room.
func (a *arbiter) awaitPods(j *job) bool {
	if j.Lost || j.claim.Ending != nil || (j.claim.Canary == "" && !j.claim.NeedsAutoscaler) || a.standsInTheWay(j) {
		return true
	}
	if j.claim.Canary != "" {
		return j.wait(a.awaitProof(j))
	}
	for _, move := range a.Moves {
		if move.Owes(j.Machine.ID()) {
			return a.awaitOrHalt(j, "an autoscaler to make room for "+move.Describe(), move.Record.Deadline)
		}
	}
	return true
}

// standsInTheWay reports whether some of the machine's pods can start again only once it is gone.
func (a *arbiter) standsInTheWay(j *job) bool {
	stuck := func(pod *world.Pod) bool {
		// A cordoned node still counts in a spread.
		spread := slices.Contains(pod.Needs.Unmodelled, world.TopologySpread) && a.Reached(pod.CreatedAt.Add(schedulingTime))
		return spread || a.losesVolume(j.Machine, pod)
	}
	return j.claim.NeedsRelaunch || slices.ContainsFunc(a.Moves, func(move *snapshot.Move) bool {
		return move.Owes(j.Machine.ID()) && slices.ContainsFunc(move.Unscheduled, stuck)
	})
}

func (a *arbiter) losesVolume(m *snapshot.Machine, pod *world.Pod) bool {
	return slices.ContainsFunc(pod.Needs.Claims, func(claim world.Mount) bool {
		return !claim.Ephemeral && slices.Contains(a.LocalVolumes(m), a.World.Cluster.Extras.Volumes.Of(pod, claim))
	})
}
