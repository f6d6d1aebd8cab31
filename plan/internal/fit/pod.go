package fit

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Pod is something that needs a node.
type Pod struct {
	// Facts is nil for a volume that no pod mounts.
	Facts *world.Pod
	// Volumes are those of its own that not every node reaches.
	Volumes   []*world.Volume
	placement *world.Placement
	requests  *world.Resources
}

// PodOf returns what the successor of a pod will need. Volumes that are given up with its node are left out.
func PodOf(s *snapshot.Snapshot, pod *world.Pod, givenUp []*world.Volume) *Pod {
	needs := &Pod{Facts: pod, placement: pod.Needs.Placement, requests: &pod.Needs.Requests}
	for _, claim := range pod.Needs.Claims {
		volume := s.World.Cluster.Extras.Volumes.Of(pod, claim)
		if volume != nil && volume.Reach != nil && !claim.Ephemeral && !slices.Contains(givenUp, volume) {
			needs.Volumes = append(needs.Volumes, volume)
		}
	}
	return needs
}

// Reaching stands for whichever pod will one day mount the volume.
func Reaching(volume *world.Volume) *Pod {
	return &Pod{Volumes: []*world.Volume{volume}, placement: volume.Reach, requests: &world.Resources{}}
}

// PodsOf lists the pods that a machine's drain would start elsewhere, hardest to place first.
func PodsOf(s *snapshot.Snapshot, m *snapshot.Machine) (pods []*Pod) {
	local := s.LocalVolumes(m)
	for _, pod := range m.Pods {
		// The successor of a released pod exists already.
		if pod.Workload() && !pod.Terminating() && pod.Owner.Kind != "" && !pod.Released {
			pods = append(pods, PodOf(s, pod, local))
		}
	}
	SortHardestFirst(pods)
	return pods
}

// Stopping lists the machine's pods that have been told to stop, and whose successors come only once they have.
func Stopping(s *snapshot.Snapshot, m *snapshot.Machine) (pods []*Pod) {
	for _, pod := range m.Pods {
		if pod.Workload() && pod.Terminating() && pod.Owner.Kind == "StatefulSet" {
			pods = append(pods, PodOf(s, pod, s.LocalVolumes(m)))
		}
	}
	return pods
}

// SortHardestFirst puts first what a volume ties down, and then what is largest.
func SortHardestFirst(pods []*Pod) {
	slices.SortStableFunc(pods, func(x, y *Pod) int {
		return cmp.Or(cmp.Compare(len(y.Volumes), len(x.Volumes)), cmp.Compare(len(y.requests.Other), len(x.requests.Other)),
			cmp.Compare(y.requests.MilliCPU, x.requests.MilliCPU), cmp.Compare(y.requests.Memory, x.requests.Memory))
	})
}
