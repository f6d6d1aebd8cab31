package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// deadAfter is how long a node must be NotReady before a replacement stops waiting for it to drain properly.
const deadAfter = 5 * time.Minute

// precedence ranks the wishes for one machine, lowest first: one that must wait never hides one that need not.
func (a *arbiter) precedence(x, y *intent.Retire) int {
	first := func(test func(*intent.Retire) bool) int { return cmp.Compare(rank(test(x)), rank(test(y))) }
	return cmp.Or(
		first(func(w *intent.Retire) bool { return w.Veto == nil }),
		first(func(w *intent.Retire) bool { return len(w.Hooks) > 0 }),
		first(func(w *intent.Retire) bool { return w.Sleep }),
		first(func(w *intent.Retire) bool { return w.Doomed }),
		// A node that is silent because it is being worked on is not lost.
		first(func(w *intent.Retire) bool { return w.Manner == intent.InPlace && a.Emptied(w.Machine) }),
		first(func(w *intent.Retire) bool { return w.Lost }),
		first(func(w *intent.Retire) bool { return !w.Windowed }),
		first(func(w *intent.Retire) bool { return w.Manner != intent.InPlace }),
	)
}

// chooseJobs keeps one wish for each machine: of those with the highest precedence, the first.
func (a *arbiter) chooseJobs() {
	type slot struct {
		machine *snapshot.Machine
		// A wish that can only be refused hides none that can be met.
		refused bool
	}
	slotOf := func(wish *intent.Retire) slot {
		return slot{wish.Machine, wish.Machine.Class == snapshot.Static && wish.Manner != intent.InPlace}
	}
	chosen := map[slot]int{}
	for i := range a.wants.Retire {
		wish := &a.wants.Retire[i]
		if pace := a.wants.Paces[wish.Machine.Pool]; wish.Veto == nil && pace != nil && wish.Manner == intent.Replace {
			wish.Veto = pace.Veto
		}
		if wish.Hold == nil && wish.MayWait() {
			wish.Hold = a.wants.Holds[wish.Machine]
		}
		if first, ok := chosen[slotOf(wish)]; !ok || a.precedence(wish, &a.wants.Retire[first]) < 0 {
			chosen[slotOf(wish)] = i
		}
	}
	for i, wish := range a.wants.Retire {
		switch m := wish.Machine; {
		case chosen[slotOf(&wish)] != i:
		case slotOf(&wish).refused:
			a.wants.Add(changeFor(wish).Write("", op.Event{}, a.Cloud.Provider(nil, nil).Remove(nil, m.ID(), false)))
		case wish.Manner == intent.InPlace && m.Node == nil:
		case m.Class == snapshot.Static || m.Live() || len(wish.Hooks) > 0:
			a.addJob(wish)
		}
	}
}

// addJob adds a job, in place of any that its machine has.
func (a *arbiter) addJob(wish intent.Retire) *job {
	m := wish.Machine
	g := a.groups[m.Pool]
	if earlier := a.jobOf[m]; earlier != nil {
		same := func(j *job) bool { return j == earlier }
		a.jobs, g.jobs = slices.DeleteFunc(a.jobs, same), slices.DeleteFunc(g.jobs, same)
	}
	j := &job{Retire: wish, claim: a.ClaimOn(m), change: changeFor(wish)}
	a.jobs, a.jobOf[m] = append(a.jobs, j), j
	if !j.inPlace() {
		j.Lost = j.Lost || m.Node == nil || m.Node.NeverReady() || (!m.Ready() && a.Reached(m.Node.ReadySince.Add(deadAfter)))
		g.jobs = append(g.jobs, j)
	}
	return j
}

func changeFor(wish intent.Retire) intent.Change {
	change := intent.NewChange(wish.Stage, wish.Reason, actionOf(wish.Manner), wish.Machine.Object(), wish.Cause, wish.Why)
	if wish.Machine.Class != snapshot.Static || wish.Manner == intent.InPlace {
		change.Impact = report.Impact{Nodes: 1, Pods: wish.Machine.WorkloadCount()}
	}
	return change
}

func actionOf(manner intent.Manner) report.Action {
	switch manner {
	case intent.Shrink:
		return report.Remove
	case intent.InPlace:
		return report.Update
	default:
		return report.Replace
	}
}

// orderJobs reorders each pool's replacements, within the places that the stages gave them, so that
// those in the fullest zones go last. The last ones give the surge back, and so leave the zones even.
func (a *arbiter) orderJobs() {
	places := map[*snapshot.Pool][]int{}
	for i, j := range a.jobs {
		if j.surges() && (j.standing == eligible || j.standing == parked) {
			places[j.Machine.Pool] = append(places[j.Machine.Pool], i)
		}
	}
	unordered := slices.Clone(a.jobs)
	for pool, at := range places {
		zones, placed := pool.Zones(func(*snapshot.Machine) bool { return true }), map[string]int{}
		// level is how full a job's zone is when it goes, once the later jobs of that zone are gone.
		level, behind, jobs := map[*job]int{}, map[*job]int{}, make([]*job, len(at))
		for k, i := range slices.Backward(at) {
			jobs[k] = unordered[i]
			zone := jobs[k].Machine.Instance.Zone
			level[jobs[k]], behind[jobs[k]] = zones[zone]-placed[zone], placed[zone]
			placed[zone]++
		}
		slices.SortStableFunc(jobs, func(x, y *job) int {
			// Within a level, a zone that has no other job goes later: once it has none, it must not grow.
			return cmp.Or(cmp.Compare(rank(x.claimed()), rank(y.claimed())), cmp.Compare(level[x], level[y]), cmp.Compare(behind[y], behind[x]))
		})
		for k, i := range at {
			a.jobs[i] = jobs[k]
		}
	}
}
