package bench

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/awssim"
)

func BenchmarkPass(b *testing.B) {
	var large []time.Duration
	for _, scene := range []struct {
		name, more string
		busy       bool
	}{
		{"settled", manifest("NodeLifecycle", "all", "expireAfter: 30d, emptyAfter: 10m, repair: {}"), false},
		{"every node due", manifest("NodeLifecycle", "all", "expireAfter: 12h, emptyAfter: 10m, repair: {}"), true},
		{"going to sleep", manifest("Turndown", "nights", "nodeGroups: all, strategy: external, sleep: [{days: [Mon]}]"), true},
	} {
		var times [2]time.Duration
		for i, nodes := range []int{5000, 500} {
			b.Run(fmt.Sprint(scene.name, nodes), func(b *testing.B) { times[i] = pass(b, nodes, scene.more, scene.busy) })
		}
		row("pass, "+scene.name, millis(times[0]), "a tenth of the size: "+millis(times[1]), ratio(times[0], times[1], 12))
		large = append(large, times[0])
	}
	row("pass, after one pod of a settled cluster changes", millis(large[0]), "every node due: "+millis(large[1]), ratio(large[0], large[1], 0.1))
}

func pass(b *testing.B, nodes int, more string, busy bool) time.Duration {
	const uid = "5f0c2d9e-0000-4000-8000-000000000000"
	monday := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	source, err := spec.Load(fstest.MapFS{"cluster.yaml": {Data: []byte(clusterManifest(uid, "10%") + groupManifests() + more)}}, ".")
	require.NoError(b, err)
	now := func() time.Time { return monday }
	account := awssim.New(awssim.Config{Now: now})
	for i := range groups {
		_, err := account.AddGroup(groupSpec(i, nodes))
		require.NoError(b, err)
	}
	w := &world.World{Cluster: clusterOf(account.Instances())}
	w.Cluster.UID = uid
	cloud := aws.New(aws.Clients{AutoScaling: account.AutoScaling(), EC2: account.EC2(), ELB: account.ELB(), EKS: account.EKS(), STS: account.STS()}, account.Region(), now)

	// The first passes make the claims that later ones work on.
	var p plan.Plan
	for w.Record = (state.Record{}); p.Report.Version == 0 || !p.Record.Equal(w.Record); p = plan.Build(source, w, monday) {
		w.Record = p.Record
		require.NoError(b, cloud.Refresh(b.Context(), plan.Query(source, &w.Cluster, w.Record)))
		w.Cloud = cloud.Facts()
	}
	require.Equal(b, busy, len(p.Report.Changes) >= nodes, "%d changes, first %+v", len(p.Report.Changes), p.Report.Changes[:min(3, len(p.Report.Changes))])
	require.Zero(b, p.Report.Summary.Blocked)

	// The mean, so that the garbage collector's share counts.
	passes := 100_000 / nodes
	runtime.GC()
	began := time.Now()
	for range passes {
		plan.Build(source, w, monday)
	}
	return time.Since(began) / time.Duration(passes)
}

// clusterOf runs workloads of 100 pods, each with a PodDisruptionBudget, and ten of them to a namespace.
func clusterOf(instances []awssim.Instance) world.Cluster {
	anywhere := world.Placement{RunsOn: func(*world.Node) bool { return true }, Tolerates: func(world.Taint) bool { return false }}
	cluster := world.Cluster{Pods: map[string][]*world.Pod{}, PDBs: map[string][]*world.PDB{}}
	for _, instance := range instances {
		name := instance.PrivateDNSName
		cluster.Nodes = append(cluster.Nodes, &world.Node{
			Name: name, UID: name, Version: "1", ProviderID: instance.ProviderID(), InternalIP: instance.PrivateIP, Addresses: []string{instance.PrivateIP},
			CreatedAt: instance.LaunchedAt, Ready: true, ReadySince: instance.LaunchedAt.Add(time.Minute), Labels: instance.Labels,
			Kubelet:     "v1.34.3-eks-1a2b3c4",
			Allocatable: world.Resources{MilliCPU: 2000, Pods: 110},
		})
	}
	slices.SortFunc(cluster.Nodes, func(a, b *world.Node) int { return cmp.Compare(a.Name, b.Name) })
	cluster.Extras = world.Extras{WorkloadsRead: world.Observed(), SleepRead: world.Observed(), Volumes: world.Volumes{Read: world.Observed()}}
	needs := &world.Needs{Placement: &anywhere, Requests: world.Resources{MilliCPU: 50, Pods: 1}}
	// As in the adapter's cache, the pods of one owner share their labels.
	var sibling world.Pod
	for n := range len(instances) * podsPerNode {
		if n%100 == 0 {
			app, namespace := fmt.Sprint("app", n/100), fmt.Sprint("team", n/1000)
			sibling = world.Pod{
				PodRef: world.PodRef{Namespace: namespace}, Ready: true, Needs: needs, TemplateHash: "5d9c7b6f4",
				Labels: map[string]string{"app": app, "pod-template-hash": "5d9c7b6f4"}, Owner: world.Owner{Kind: "ReplicaSet", Name: app + "-5d9c7b6f4"},
			}
			cluster.PDBs[namespace] = append(cluster.PDBs[namespace], &world.PDB{
				Namespace: namespace, Name: app, Selects: func(labels map[string]string) bool { return labels["app"] == app },
				Current: true, Allowed: 10, Healthy: 100, Needed: 90, Expected: 100,
			})
			cluster.Extras.Workloads = append(cluster.Extras.Workloads, &world.Workload{
				Ref: state.ObjectRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: app}, UID: app, Replicas: 100, Ready: 100,
				PodLabels: map[string]string{"app": app}, Placement: anywhere,
			})
		}
		pod := sibling
		pod.Name, pod.UID, pod.Node = fmt.Sprint(pod.Owner.Name, "-", n), fmt.Sprint(n), cluster.Nodes[n%len(instances)].Name
		cluster.Pods[pod.Node] = append(cluster.Pods[pod.Node], &pod)
	}
	return cluster
}
