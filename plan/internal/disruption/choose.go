package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// deadAfter is how long a node must be NotReady before a replacement stops waiting for it to drain properly.
const deadAfter = 5 * time.Minute

// chooser turns the stages' requests into one job for each machine.
type chooser struct{ *pass }

// precedence ranks the requests for one machine, lowest first: one that must wait never hides one that need not.
func (c *chooser) precedence(x, y *intent.Retire) int {
	first := func(test func(*intent.Retire) bool) int { return cmp.Compare(rank(test(x)), rank(test(y))) }
	atWork := func(w *intent.Retire) bool { return w.Manner == intent.InPlace && c.EmptiedFor(w.Machine, w.Reason) }
	return cmp.Or(
		first(func(w *intent.Retire) bool { return w.Veto == nil || atWork(w) }),
		first(func(w *intent.Retire) bool { return len(w.Hooks) > 0 }),
		first(func(w *intent.Retire) bool { return w.Sleep && !c.Emptied(w.Machine) }),
		first(func(w *intent.Retire) bool { return w.Involuntary }),
		// A node that is silent because it is being worked on is not lost.
		first(atWork),
		first(func(w *intent.Retire) bool { return w.Lost }),
		// A machine that is kept for its data may be kept for long, and must be patched all the same.
		first(func(w *intent.Retire) bool { return w.Manner == intent.InPlace || c.HoldsData(w.Machine) == nil }),
		first(func(w *intent.Retire) bool { return !w.Windowed }),
		first(func(w *intent.Retire) bool { return w.Manner != intent.InPlace }),
	)
}

// chooseJobs keeps one request for each machine: of those with the highest precedence, the first.
func (c *chooser) chooseJobs() {
	type slot struct {
		machine *snapshot.Machine
		// A request that can only be refused hides none that can be met.
		refused bool
	}
	slotOf := func(request *intent.Retire) slot {
		return slot{request.Machine, request.Machine.Class == snapshot.Static && request.Manner != intent.InPlace}
	}
	chosen, ungated := make(map[slot]int, len(c.wants.Retire)), map[*snapshot.Machine]bool{}
	for i := range c.wants.Retire {
		request := &c.wants.Retire[i]
		if pace := c.wants.Paces[request.Machine.Pool]; request.Veto == nil && pace != nil && request.Manner == intent.Replace {
			request.Veto = pace.Veto
		}
		if request.Hold == nil && request.MayWait() {
			request.Hold = c.wants.Holds[request.Machine]
		}
		if request.Veto == nil && (request.Ungated || request.Undo) {
			ungated[request.Machine] = true
		}
		if first, ok := chosen[slotOf(request)]; !ok || c.precedence(request, &c.wants.Retire[first]) < 0 {
			chosen[slotOf(request)] = i
		}
	}
	for i, request := range c.wants.Retire {
		request.Ungated = ungated[request.Machine]
		switch m := request.Machine; {
		case chosen[slotOf(&request)] != i:
		case slotOf(&request).refused:
			c.wants.Add(request.Change().Write("", op.Event{}, c.Cloud.Provider(nil, nil).Remove(nil, m.ID(), false)))
		case request.Manner == intent.InPlace && m.Node == nil:
		case m.Class == snapshot.Static || m.Live() || len(request.Hooks) > 0:
			c.addJob(request)
		}
	}
}

// addJob adds a job, in place of any that its machine has.
func (c *chooser) addJob(request intent.Retire) *job {
	m := request.Machine
	g := c.groups[m.Pool]
	if earlier := c.jobOf[m]; earlier != nil {
		same := func(j *job) bool { return j == earlier }
		c.jobs, g.jobs = slices.DeleteFunc(c.jobs, same), slices.DeleteFunc(g.jobs, same)
	}
	j := &job{Retire: request, claim: c.ClaimOn(m), change: request.Change()}
	c.jobs, c.jobOf[m] = append(c.jobs, j), j
	if !j.inPlace() {
		j.Lost = j.Lost || c.dead(m)
		g.jobs = append(g.jobs, j)
	}
	return j
}

func (p *pass) dead(m *snapshot.Machine) bool {
	return m.Node == nil || m.Node.NeverReady() || (!m.Ready() && p.Reached(m.Node.ReadySince.Add(deadAfter)))
}

// orderJobs reorders each pool's replacements, within the places that the stages gave them, so that
// those in the fullest zones go last. The last ones give the surge back, and so leave the zones even.
func (c *chooser) orderJobs() {
	places := map[*snapshot.Pool][]int{}
	for i, j := range c.jobs {
		if j.surges() && (j.status == eligible || j.status == parked) {
			places[j.Machine.Pool] = append(places[j.Machine.Pool], i)
		}
	}
	unordered := slices.Clone(c.jobs)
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
		if pool.Can.SizedByZone {
			c.groups[pool].replacedFirst(jobs)
		}
		for k, i := range at {
			c.jobs[i] = jobs[k]
		}
	}
}
