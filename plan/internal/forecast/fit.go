package forecast

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// findUnplaced packs the moved pods. Each tries the successor of its node first, so a roll that changes no shape finds none.
func (c *forecaster) findUnplaced() {
	launches := fit.NewLaunches(c.Snapshot)
	nodes, successors := c.nodesAfterwards(launches)
	packer, alone := fit.NewPacker(nodes), fit.NewPacker(nil)
	var adrift []*fit.Pod
	for _, d := range c.departures {
		for _, pod := range d.restarted() {
			needs := fit.PodOf(c.Snapshot, pod, nil)
			if !alone.Place(needs, fit.Choice{First: successors[d.Machine]}) {
				adrift = append(adrift, needs)
			}
		}
	}
	fit.SortHardestFirst(adrift)
	unplaced := tally{}
	for _, pod := range adrift {
		if !packer.Place(pod, fit.Choice{}) {
			misfit := packer.Explain(pod, fit.Choice{})
			unplaced.add(misfit.Kind, workloadOf(pod.Facts).String(), misfit.Detail, 1)
		}
	}
	c.out.Caveats = append(c.out.Caveats, launches.Caveats...)
	c.out.Unplaced = unplaced.sorted()
	if len(unplaced) > 0 {
		c.caveat("an autoscaler may add nodes for pods that fit nowhere, and those of high priority may displace others; neither is modelled")
	}
	c.noteUnmodelled()
}

// nodesAfterwards returns the nodes that will take pods, and which of them succeeds each replaced machine.
func (c *forecaster) nodesAfterwards(launches *fit.Launches) (all []*fit.Node, successors map[*snapshot.Machine]*fit.Node) {
	successors = map[*snapshot.Machine]*fit.Node{}
	for _, m := range c.Machines {
		if c.leaving[m] == nil && m.Serving() {
			all = append(all, fit.Existing(c.Snapshot, m, nil))
		}
	}
	for _, pool := range c.Pools {
		count := c.launches[pool]
		var replaced []*snapshot.Machine
		for _, m := range pool.Machines {
			if d := c.leaving[m]; d != nil && d.Manner != intent.Shrink && m.Node != nil {
				replaced = append(replaced, m)
			} else if d == nil && m.Live() && m.Joining() {
				count++
			}
		}
		for i := range count {
			if i < len(replaced) {
				successors[replaced[i]] = launches.Successor(replaced[i], replaced[i].Instance.Zone)
				all = append(all, successors[replaced[i]])
			} else {
				all = append(all, launches.Addition(pool, i))
			}
		}
	}
	return all, successors
}

// restarted leaves out the pods that nothing starts again, and those that are meant to wait for the morning.
func (d *departure) restarted() []*world.Pod {
	return slices.DeleteFunc(d.moved(), func(pod *world.Pod) bool { return pod.Owner.Kind == "" || d.Sleep })
}

func (c *forecaster) noteUnmodelled() {
	users := map[string]map[report.WorkloadRef]bool{}
	for _, d := range c.departures {
		for _, pod := range d.restarted() {
			if read := c.World.Cluster.Extras.Volumes.Read; len(pod.Needs.Claims) > 0 && !read.Known() {
				c.caveat("the zones of volumes are unknown: %s", read.Problem)
			}
			for _, constraint := range pod.Needs.Unmodelled {
				if users[constraint] == nil {
					users[constraint] = map[report.WorkloadRef]bool{}
				}
				users[constraint][workloadOf(pod)] = true
			}
		}
	}
	for _, constraint := range slices.Sorted(maps.Keys(users)) {
		var names []string
		for ref := range users[constraint] {
			names = append(names, ref.String())
		}
		slices.Sort(names)
		c.caveat("not modelled: %s, of %s", constraint, report.Some(names))
	}
}
