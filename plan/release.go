package plan

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// releaseOf returns what a declared group's nodes all run, or nil if they differ. With no node to tell, it has no version.
func releaseOf(s *snapshot.Snapshot, pool *snapshot.Pool, group *report.Group) *report.Release {
	if pool.Spec == nil || pool.ForNight {
		return nil
	}
	release, kubelet := &report.Release{}, ""
	for _, m := range pool.Machines {
		if m.Node == nil || m.Node.Kubelet == "" || (m.Instance != nil && !m.Live()) {
			continue
		}
		runs := report.Release{Kubernetes: release.Kubernetes}
		if m.Node.Kubelet != kubelet {
			kubelet, runs.Kubernetes = m.Node.Kubelet, world.ReleaseOf(m.Node.Kubelet)
		}
		if m.Instance != nil {
			runs.Image, runs.ImageName = m.Instance.Image, m.Instance.ImageName
		}
		if release.Kubernetes != "" && (release.Image != runs.Image || release.Kubernetes != runs.Kubernetes) {
			return nil
		}
		*release = runs
	}
	for _, g := range s.GatesOf(pool) {
		if g.Spec.Job == nil && g.Answer != report.GatePasses && !release.Failing {
			release.Paused, release.Failing = "gate "+g.Name+" does not pass", !group.Asleep && s.KeepsFailing(g)
		}
	}
	switch {
	case group.Asleep:
		release.Paused = "it is asleep"
	case group.Unknown:
		release.Paused = "its cloud cannot be read"
	case group.Failure() != "":
		release.Paused = "its rollout failed"
	case group.Rollout != nil:
		release.Paused = "its rollout is under way"
	case group.Ready == 0 || release.Kubernetes == "":
		release.Paused = "it has no Ready node"
	case len(group.Nodes[report.NodeNotReady]) > 0:
		release.Paused = "a node is NotReady"
	}
	return release
}
