package forecast

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const bare = "Pod"

func workloadOf(pod *world.Pod) report.WorkloadRef {
	ref := pod.WorkloadRef()
	return report.WorkloadRef{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// moved returns the pods that are yet to be evicted from a machine.
func (d *departure) moved() []*world.Pod {
	return slices.DeleteFunc(d.Machine.Workloads(), (*world.Pod).Terminating)
}

// countPods lists the workloads that move, and those that it will hurt.
func (c *forecaster) countPods() {
	running, moved, risks := map[report.WorkloadRef]int{}, map[report.WorkloadRef]int{}, tally{}
	for _, m := range c.Machines {
		for _, pod := range m.Pods {
			if pod.Workload() && !pod.Terminating() {
				running[workloadOf(pod)]++
			}
		}
	}
	for _, d := range c.departures {
		kept, disks := c.OnlyCopies(d.Machine), c.LocalVolumes(d.Machine)
		for _, pod := range d.moved() {
			ref := workloadOf(pod)
			moved[ref]++
			// What has no consent is not at risk, since it blocks the drain.
			guarded := !d.Involuntary && slices.ContainsFunc(kept, func(c snapshot.OnlyCopy) bool { return c.Pod == pod })
			switch {
			case d.inPlace() && slices.ContainsFunc(pod.Needs.Claims, func(claim world.Mount) bool {
				return slices.Contains(disks, c.World.Cluster.Extras.Volumes.Of(pod, claim))
			}):
				risks.add(report.DownMeanwhile, ref.String(), "has a volume on its node, so that pod is down until the node is back", 1)
				continue
			case guarded:
				continue
			case ref.Kind == bare:
				risks.add(report.BarePod, ref.String(), "has no controller, so nothing starts it again", 1)
			case running[ref] == 1 && ref.Kind != "Job" && !d.Sleep && (d.delegated || d.Lost || !c.Surges(pod)):
				risks.add(report.SingleReplica, ref.String(), "has one replica, so it is down until that starts elsewhere", 1)
			}
			if local := c.localData(pod, disks); len(local) > 0 {
				risks.add(report.LocalData, ref.String(), "loses what is in "+report.Some(local), 1)
			}
		}
	}
	for ref, pods := range moved {
		c.out.Workloads = append(c.out.Workloads, report.MovedWorkload{WorkloadRef: ref, Pods: pods, Of: running[ref]})
		c.out.PodsMoved += pods
	}
	slices.SortFunc(c.out.Workloads, func(x, y report.MovedWorkload) int {
		return cmp.Or(cmp.Compare(y.Pods, x.Pods), cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind, y.Kind))
	})
	c.out.Risks = append(c.out.Risks, risks.sorted()...)
}

func (c *forecaster) localData(pod *world.Pod, disks []*world.Volume) (local []string) {
	for _, name := range pod.Needs.EmptyDirs {
		local = append(local, "emptyDir "+name)
	}
	for _, mount := range pod.Needs.HostPaths {
		local = append(local, "hostPath "+mount.Source)
	}
	for _, claim := range pod.Needs.Claims {
		if volume := c.World.Cluster.Extras.Volumes.Of(pod, claim); slices.Contains(disks, volume) {
			local = append(local, "local volume "+volume.Name)
		}
	}
	return local
}
