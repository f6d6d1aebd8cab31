package forecast_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

const zoneKey = "topology.kubernetes.io/zone"

// tuesday is at noon.
var tuesday = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

// site is a cluster with one owned group, "pool", whose nodes are all behind its template.
type site struct {
	world.World
	size int
	// These are insides of YAML flow mappings.
	template, rollout, disruption string
	instanceType                  string
}

// newSite has nodes n0, n1... of 2 CPUs, in zones a and b by turns, which took a minute to boot.
func newSite(size int) *site {
	s := &site{size: size, template: "labels: {disk: ssd}", instanceType: "m5.large"}
	s.Cluster = world.Cluster{UID: "6f1f3c1e-8a4b-4c55-9d0e-2b7a1c9e5f10", Pods: map[string][]*world.Pod{}, PDBs: map[string][]*world.PDB{}}
	s.Cluster.Extras = world.Extras{WorkloadsRead: world.Observed(), Volumes: world.Volumes{Read: world.Observed(), ByClaim: map[world.ClaimRef]*world.Volume{}}}
	s.Cloud = world.Cloud{Read: world.Observed(), ReadAt: tuesday, Instances: map[string]*world.Instance{}, Details: &awsworld.Facts{Owned: awsworld.Owned{
		Read: world.Observed(), Settings: map[string]*awsworld.Settings{"dev-pool": {Subnets: []string{"subnet-0000000a"}}},
	}}}
	s.Cloud.Groups = []*world.Group{{
		Name: "dev-pool", Size: world.Size{Max: 2000, Desired: size}, Zones: []string{"a", "b"},
		Tags: map[string]string{world.OwnerTag: world.OwnerValue(s.Cluster.UID)},
	}}
	owned := &state.Owned{Manifest: "pool", Name: "dev-pool", Template: "dev-pool", Applied: &state.Build{Fields: map[string]string{"labels": `{"disk":"ssd"}`}}}
	s.Record.Owned = map[string]*state.Owned{owned.Key(): owned}
	for i := range size {
		node := s.addNode(fmt.Sprint("n", i), "m5.large", []string{"a", "b"}[i%2], 2000)
		node.Labels["disk"], s.Cloud.Instances[awsworld.InstanceID(node)].Group = "ssd", "dev-pool"
		s.Cloud.Groups[0].Members = append(s.Cloud.Groups[0].Members, awsworld.InstanceID(node))
	}
	return s
}

func (s *site) addNode(name, instanceType, zone string, milliCPU int64) *world.Node {
	launched, id := tuesday.Add(-24*time.Hour), "i-"+name
	node := &world.Node{
		Name: name, UID: name, ProviderID: "aws:///" + zone + "/" + id, Ready: true, CreatedAt: launched.Add(time.Second), ReadySince: launched.Add(time.Minute),
		Labels: map[string]string{zoneKey: zone, "kubernetes.io/hostname": name}, Annotations: map[string]string{},
	}
	s.Cluster.Nodes = append(s.Cluster.Nodes, node)
	s.Cloud.Instances[id] = &world.Instance{ID: id, Phase: world.InService, Zone: zone, Type: instanceType, Weight: 1, LaunchedAt: launched}
	node.Allocatable = world.Resources{MilliCPU: milliCPU, Pods: 110}
	return node
}

func selecting(labels map[string]string, tolerated ...string) *world.Placement {
	return &world.Placement{
		RunsOn: func(node *world.Node) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(labels)), func(key string) bool { return node.Labels[key] != labels[key] })
		},
		Tolerates: func(taint world.Taint) bool { return slices.Contains(tolerated, taint.Key) },
	}
}

// run puts a pod of Deployment shop/app on each of the nodes, and returns the last.
func (s *site) run(app string, needs world.Needs, nodes ...string) (pod *world.Pod) {
	if needs.Placement == nil {
		needs.Placement = selecting(nil)
	}
	for i, node := range nodes {
		name := fmt.Sprint(app, "-", i)
		pod = &world.Pod{
			PodRef: world.PodRef{Namespace: "shop", Name: name}, UID: name, Node: node, Ready: true, Needs: &needs, TemplateHash: "5d4f",
			Labels: map[string]string{"app": app, "pod-template-hash": "5d4f"}, Owner: world.Owner{Kind: "ReplicaSet", Name: app + "-5d4f"},
		}
		s.Cluster.Pods[node] = append(s.Cluster.Pods[node], pod)
	}
	return pod
}

func (s *site) guard(name, app string, needed, expected int) {
	s.Cluster.PDBs["shop"] = append(s.Cluster.PDBs["shop"], &world.PDB{
		Namespace: "shop", Name: name, Selects: func(labels map[string]string) bool { return labels["app"] == app },
		Current: true, Needed: needed, Expected: expected, Healthy: expected, Allowed: expected - needed,
	})
}

func (s *site) source(t testing.TB) *spec.Source {
	text := fmt.Sprintf(`{apiVersion: %[1]s, kind: Cluster, metadata: {name: dev}, spec: {platform: generic, aws: {region: us-east-1}, disruption: {%s}}}
---
{apiVersion: %[1]s, kind: NodeGroup, metadata: {name: pool}, spec: {provider: autoScaling, size: {min: 0, max: 2000, desired: %[3]d},
  subnets: [subnet-0000000a], rollout: {%s}, template: {image: ami-0000000000000000b, bootstrap: custom, userData: join, instanceTypes: [%s], %s}}}
`, spec.APIVersion, s.disruption, s.size, s.rollout, s.instanceType, s.template)
	source, err := spec.Load(fstest.MapFS{"dev.yaml": {Data: []byte(text)}}, ".")
	require.NoError(t, err)
	s.Cloud.Query = plan.Query(source, &s.Cluster, s.Record)
	return source
}

func (s *site) forecast(t *testing.T) *report.Forecast {
	return plan.Preview(s.source(t), &s.World, tuesday).Report.Forecast
}

func cpu(milli int64) world.Needs {
	return world.Needs{Requests: world.Resources{MilliCPU: milli, Pods: 1}}
}

// brief writes each finding as its kind, subject and pods.
func brief(findings []report.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Kind, " ", f.Subject, " ", f.Pods))
	}
	return lines
}
