package invariant

import (
	"strings"

	"github.com/nodetide/nodetide/test/gkesim"
)

var gkeEnds = map[gkesim.End]End{gkesim.Named: Terminated, gkesim.Picked: ScaledIn, gkesim.Preempted: Lost, gkesim.Rolled: Lost}

// GKEOf returns the true state of a simulated GKE cluster. A pool has the limits that its autoscaler is set to have, so that a
// change counts as made by whoever asked for it. While that is off, nothing may raise a pool that has had one.
func GKEOf(sim *gkesim.Sim) (instances []Instance, groups []Group) {
	for _, vm := range sim.VMs() {
		instances = append(instances, Instance{ID: vm.Machine(), Group: vm.Pool, Weight: 1, End: gkeEnds[vm.End], Involuntary: vm.End == gkesim.Preempted})
	}
	jobs := sim.Jobs()
	for _, pool := range sim.Pools() {
		g := Group{Name: pool.Name, Max: Unlimited, Desired: pool.Size(), Rolling: pool.Rolling}
		if a, zones := pool.Coming, int64(len(pool.Sizes)); a != nil {
			g.Min, g.Max = int(a.TotalMinNodeCount+a.MinNodeCount*zones), int(a.TotalMaxNodeCount+a.MaxNodeCount*zones)
		} else if pool.HadAutoscaler {
			g.Max = 0
		}
		for _, job := range jobs {
			if strings.Contains(job, "_"+pool.Name+"_") {
				g.Scheduled = append(g.Scheduled, job)
			}
		}
		groups = append(groups, g)
	}
	return instances, groups
}
