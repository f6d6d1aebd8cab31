package snapshot

import (
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// MostBehind is how many minor versions a kubelet may be older than the API server. It may never be newer.
const MostBehind = 3

// Upgrading returns the wait for a control plane that is in the middle of changing its version, or nil.
func (s *Snapshot) Upgrading() *report.Outcome {
	if !s.Record.Upgrade().Active && !s.World.Cloud.ControlPlane.Update.Running {
		return nil
	}
	return new(s.AwaitBehind("the control plane to be upgraded", report.Outcome{}))
}

// FollowsVersion reports whether the pool's template takes its version of Kubernetes from the Cluster.
func (s *Snapshot) FollowsVersion(pool *Pool) bool {
	if pool == nil || pool.Spec == nil || !pool.Spec.Owned() || s.Source.Cluster.Spec.Version() == "" {
		return false
	}
	t := &pool.Spec.Template
	return strings.Contains(t.Image, spec.VersionVariable) || t.Image+t.Version+t.ReleaseVersion == ""
}

// NodeMinor is the minor version that nodes may run now, or 0 if that is not ours or not known.
func (s *Snapshot) NodeMinor() int { return world.MinorOf(s.Record.NodeVersion()) }

// OnlyControlNode reports whether the machine is the whole control plane.
func (s *Snapshot) OnlyControlNode(m *Machine) bool {
	for _, other := range s.Machines {
		if other != m && other.ControlPlane() {
			return false
		}
	}
	return m.ControlPlane()
}

func controlPlaneQuery(cloud Cloud, source *spec.Source) world.ControlPlaneQuery {
	if target := source.Cluster.Spec.Version(); target != "" && cloud.ControlPlane(source) != nil {
		return world.ControlPlaneQuery{Cluster: cloud.ClusterName(source), Target: target}
	}
	return world.ControlPlaneQuery{}
}

// ManagedControlPlane returns the cloud's facts about it. They are unknown until they answer for this source.
func (s *Snapshot) ManagedControlPlane() world.ManagedControlPlane {
	if cloud := &s.World.Cloud; cloud.Query.ControlPlane == controlPlaneQuery(s.Cloud, s.Source) {
		return cloud.ControlPlane
	}
	return world.ManagedControlPlane{}
}
