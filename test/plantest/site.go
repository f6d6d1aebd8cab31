// Package plantest is a small world for testing the planner's rules, with no simulator behind it.
// Nothing in it moves by itself: no machine launches and no pod starts unless a test says so.
package plantest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// ZoneKey is the label of a node's zone.
const ZoneKey = "topology.kubernetes.io/zone"

// Site is a cluster with one group, "workers", and a source that names it.
type Site struct {
	world.World
	Now time.Time
	// ClusterSpec and GroupSpec are insides of YAML flow mappings.
	Platform, ClusterSpec, GroupSpec string
	Group                            *world.Group
	// Planner is what Play runs.
	Planner func(*spec.Source, *world.World, time.Time) plan.Plan

	t         testing.TB
	manifests map[string]string
	did       []string
}

// New returns a site at noon on a Tuesday. Its nodes n0, n1... have 2 CPUs, are a day old, and are in zone a.
func New(t testing.TB, nodes int) *Site {
	s := &Site{t: t, Now: time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC), Platform: "generic", Planner: plan.Build, manifests: map[string]string{}}
	known := world.Observed()
	s.Group = &world.Group{Name: "workers", Size: world.Size{Max: 10, Desired: nodes}, Zones: []string{"a"}, Revision: "version 1"}
	s.Cloud = world.Cloud{
		Read: known, TargetsRead: known, ScheduledRead: known, Groups: []*world.Group{s.Group},
		Instances: map[string]*world.Instance{}, Targets: map[string][]world.Target{}, Scheduled: map[string][]world.ScheduledResize{},
	}
	s.Cluster = world.Cluster{
		UID: "6f1f3c1e-8a4b-4c55-9d0e-2b7a1c9e5f10", Pods: map[string][]*world.Pod{}, PDBs: map[string][]*world.PDB{}, Attachments: map[string][]string{},
		Extras: world.Extras{WorkloadsRead: known, SleepRead: known, Volumes: world.Volumes{Read: known, ByClaim: map[world.ClaimRef]*world.Volume{}}},
	}
	for i := range nodes {
		s.Launch(fmt.Sprint("n", i), 24*time.Hour)
	}
	return s
}

// Launch adds a member of the group that has a Ready node.
func (s *Site) Launch(name string, age time.Duration) *world.Node {
	node := s.AddNode(name, age)
	node.ProviderID = "aws:///a/i-" + name
	s.Cloud.Instances["i-"+name] = &world.Instance{ID: "i-" + name, Group: s.Group.Name, Phase: world.InService, Zone: "a", Weight: 1, LaunchedAt: node.CreatedAt}
	s.Group.Members = append(s.Group.Members, "i-"+name)
	return node
}

// AddNode adds a Ready node that is in no cloud.
func (s *Site) AddNode(name string, age time.Duration) *world.Node {
	node := &world.Node{
		Name: name, UID: name, Ready: true, CreatedAt: s.Now.Add(-age), ReadySince: s.Now.Add(-age), Allocatable: world.Resources{MilliCPU: 2000, Pods: 110},
		Labels: map[string]string{ZoneKey: "a", "kubernetes.io/hostname": name}, Annotations: map[string]string{},
	}
	s.Cluster.Nodes = append(s.Cluster.Nodes, node)
	return node
}

// Node returns the one of that name, or nil.
func (s *Site) Node(name string) *world.Node {
	if at := slices.IndexFunc(s.Cluster.Nodes, func(n *world.Node) bool { return n.Name == name }); at >= 0 {
		return s.Cluster.Nodes[at]
	}
	return nil
}

// Instance returns that of a node.
func (s *Site) Instance(node string) *world.Instance { return s.Cloud.Instances["i-"+node] }

// Silence has nodes be NotReady since that long ago.
func (s *Site) Silence(since time.Duration, nodes ...string) {
	for _, name := range nodes {
		node := s.Node(name)
		node.Ready, node.Unreachable, node.ReadySince = false, true, s.Now.Add(-since)
	}
}

// Outdate makes nodes differ from what their group launches.
func (s *Site) Outdate(nodes ...string) {
	for _, name := range nodes {
		s.Instance(name).Behind = "launched from version 0"
	}
}

// Retire is `nodetide retire`.
func (s *Site) Retire(nodes ...string) {
	for _, name := range nodes {
		s.Overrides.Retire = append(s.Overrides.Retire, state.RetireRequest{Node: name, NodeUID: name})
	}
}

// Set gives the source its one manifest of a kind, whose spec is the inside of a flow mapping. An empty spec removes it.
func (s *Site) Set(kind, spec string) {
	s.manifests[kind] = spec
	maps.DeleteFunc(s.manifests, func(_, spec string) bool { return spec == "" })
}

// Deploy runs the Deployment shop/app, with a pod on each of the nodes.
func (s *Site) Deploy(app string, nodes ...string) *world.Workload {
	anywhere := world.Placement{RunsOn: func(*world.Node) bool { return true }, Tolerates: func(world.Taint) bool { return false }}
	w := &world.Workload{
		Ref: state.ObjectRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: app}, UID: app,
		PodLabels: map[string]string{"app": app}, Replicas: len(nodes), Ready: len(nodes), Placement: anywhere,
	}
	s.Cluster.Extras.Workloads = append(s.Cluster.Extras.Workloads, w)
	for i, node := range nodes {
		name := fmt.Sprint(app, "-", i)
		s.Cluster.Pods[node] = append(s.Cluster.Pods[node], &world.Pod{
			PodRef: world.PodRef{Namespace: "shop", Name: name}, UID: name, Node: node, Ready: true, Labels: w.PodLabels,
			Owner: world.Owner{Kind: "ReplicaSet", Name: app + "-5d4f"}, TemplateHash: "5d4f",
			Needs: &world.Needs{Requests: world.Resources{MilliCPU: 100, Pods: 1}, Placement: &w.Placement},
		})
	}
	return w
}

// Pod runs a Deployment of one replica, and returns that.
func (s *Site) Pod(app, node string) *world.Pod {
	s.Deploy(app, node)
	return s.Cluster.Pods[node][len(s.Cluster.Pods[node])-1]
}

// Guard puts an app under a PodDisruptionBudget.
func (s *Site) Guard(app string, needed, healthy, expected int) {
	s.Cluster.PDBs["shop"] = append(s.Cluster.PDBs["shop"], &world.PDB{
		Namespace: "shop", Name: app, Selects: func(labels map[string]string) bool { return labels["app"] == app },
		Current: true, Needed: needed, Expected: expected, Healthy: healthy, Allowed: healthy - needed,
	})
}

// LocalVolume binds the claim shop/data to a node's disk.
func (s *Site) LocalVolume(node string) *world.Volume {
	volumes := &s.Cluster.Extras.Volumes
	volume := &world.Volume{
		Name: "disk", Claim: world.ClaimRef{Namespace: "shop", Name: "data"}, Local: true,
		Reach: &world.Placement{RunsOn: func(n *world.Node) bool { return n.Name == node }},
	}
	volumes.ByClaim[volume.Claim], volumes.Confined = volume, append(volumes.Confined, volume)
	return volume
}

func (s *Site) source() *spec.Source {
	var text strings.Builder
	write := func(kind, name, fields string) {
		fmt.Fprintf(&text, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", spec.APIVersion, kind, name, fields)
	}
	write("Cluster", "dev", "id: "+s.Cluster.UID+", platform: "+s.Platform+", aws: {region: us-east-1}, "+s.ClusterSpec)
	write("NodeGroup", "workers", "provider: autoScaling, existing: {name: workers}, "+s.GroupSpec)
	for kind, fields := range s.manifests {
		write(kind, "all", fields)
	}
	source, err := spec.Load(fstest.MapFS{"dev.yaml": {Data: []byte(text.String())}}, ".")
	require.NoError(s.t, err)
	return source
}
