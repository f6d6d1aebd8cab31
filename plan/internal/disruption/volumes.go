package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// detachTime is how long volumes are waited for at night, when the controller that detaches them may be asleep.
const detachTime = 3 * time.Minute

// awaitVolumes waits for the volumes of the pods that have left. Those of the pods that end with the machine never detach.
func (d *drainer) awaitVolumes(j *job) bool {
	m := j.Machine
	attached := d.World.Cluster.Attachments[m.Name()]
	if len(attached) == 0 || j.Lost {
		return true
	}
	volumes := slices.DeleteFunc(slices.Clone(attached), func(name string) bool { return d.staysMounted(m, name) })
	if len(volumes) == 0 {
		return true
	}
	if j.claim.Drained.IsZero() {
		j.claim.Drained = d.Now
	}
	what, timeout := "volume "+report.Some(volumes)+" to detach", d.DrainTimeout(m.Pool)
	unmounted := m.Node.Mounts <= len(attached)-len(volumes)
	if j.Sleep && unmounted {
		timeout = min(timeout, detachTime)
	} else if !d.ForcesDrain(m.Pool) {
		return d.deadlines.awaitOrHalt(j, what, j.claim.Drained.Add(timeout))
	}
	deadline := j.claim.Drained.Add(timeout)
	return d.Reached(deadline) || j.wait(report.Await(report.Progress, what, deadline, "it terminates anyway"))
}

func (d *drainer) staysMounted(m *snapshot.Machine, name string) bool {
	return slices.ContainsFunc(m.Pods, func(pod *world.Pod) bool {
		return !pod.Finished && !pod.Terminating() && slices.ContainsFunc(pod.Needs.Claims, func(claim world.Mount) bool {
			volume := d.World.Cluster.Extras.Volumes.Of(pod, claim)
			return volume != nil && volume.Name == name
		})
	})
}
