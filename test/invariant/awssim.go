package invariant

import "github.com/nodetide/nodetide/test/awssim"

// CloudOf returns the true state of a simulated account.
func CloudOf(sim *awssim.Sim) (instances []Instance, groups []Group) {
	for _, i := range sim.Instances() {
		if i.Warm() || i.End == awssim.EndWarmPool {
			instances = append(instances, Instance{ID: i.ID, Weight: 1, Warm: true})
			continue
		}
		instances = append(instances, Instance{
			ID: i.ID, Group: i.Group, Image: i.Image, Weight: max(1, i.Weight), End: endOf(i.End), EndedInTargets: len(i.EndedInTargets) > 0,
			Cordoned: i.Cordoned, Involuntary: (i.Spot && !i.ReclaimAt.IsZero()) || i.Lifecycle == awssim.LifecycleTerminatingWait,
		})
	}
	for _, g := range sim.Groups() {
		group := Group{Name: g.Name, Min: g.Min, Max: g.Max, Desired: g.Desired, Suspended: g.Suspended, Rolling: g.Rolling}
		for _, action := range g.Scheduled {
			group.Scheduled = append(group.Scheduled, action.Name)
		}
		groups = append(groups, group)
	}
	return instances, groups
}

func endOf(end awssim.End) End {
	switch end {
	case "":
		return Alive
	case awssim.EndTerminateInGroup, awssim.EndTerminateInEC2:
		return Terminated
	case awssim.EndScaleIn, awssim.EndGroupDeleted, awssim.EndNodeGroupDeleted:
		return ScaledIn
	case awssim.EndRebalance, awssim.EndRepurchase:
		return Rebalanced
	}
	return Lost
}
