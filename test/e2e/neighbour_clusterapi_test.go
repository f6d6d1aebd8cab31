//go:build neighbours

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
)

const inFleet = "clusterAPI: {namespace: " + neighbour.Namespace + "}"

// oneClusterAPI is for the port that its provider always binds.
var oneClusterAPI sync.Mutex

// clusterAPIRig waits for its turn, which lasts until the sandboxes have stopped.
func clusterAPIRig(t *testing.T, granted ...string) *rig {
	locked := false
	t.Cleanup(func() {
		if locked {
			oneClusterAPI.Unlock()
		}
	})
	r := newRigWith(t, sandbox.Options{NodeGracePeriod: 20 * time.Second}, granted...)
	oneClusterAPI.Lock()
	locked = true
	return r
}

func TestNeighbourClusterAPIManagingItself(t *testing.T) {
	r := clusterAPIRig(t, "turndown=true")
	source := r.lab(inFleet, "disruption: {maxUnavailable: 1}") + controlledGroup("workers", "clusterAPI", "md")
	r.write(source)
	assert.Contains(t, r.nodetide("plan").exits(1).stderr.String(), "does not serve cluster.x-k8s.io/v1beta2; install Cluster API")

	capi, err := neighbour.StartClusterAPI(r.ctx, r.Sandbox, r.Sandbox)
	require.NoError(t, err)
	md := neighbour.Deployment{Name: "md", Replicas: 3, Image: oldImage, Strategy: "RollingUpdate"}
	require.NoError(t, capi.AddDeployments(r.ctx, md))
	r.awaitNodes(3, oldImage)
	r.grant("clusterAPINamespace=" + neighbour.Namespace)
	r.guarded("web", 6, 5, r.failingOn(failingImage))
	r.guarded("lone", 1, 1)

	t.Log("init finds the group, and the plan says what it needs")
	folder := t.TempDir()
	r.until("the nodes' annotations", func() bool { return r.nodes()[0].Annotations["cluster.x-k8s.io/cluster-name"] != "" })
	assert.Contains(t, r.nodetide("init", folder).exits(0).stdout.String(), "The plan is empty")
	assert.Regexp(t, `(?s)namespace: fleet.*clusterName: lab.*name: md.*provider: clusterAPI`, r.nodetide("render", folder).exits(0).stdout.String())
	assert.Contains(t, r.nodetide("plan").exits(0).stdout.String(), "set rollout.strategy.type to OnDelete in MachineDeployment md")
	md.Strategy = "OnDelete"
	require.NoError(t, capi.AddDeployments(r.ctx, md))

	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), MaxSurge: invariant.Count(1), Morning: patience})
	watcher.Follow(r.ctx, capi.Truth)
	r.nodetide("run")
	r.settle(watcher)

	t.Log("a template that breaks the application costs one Machine, of the newer MachineSet")
	old := r.nodeNames("")
	require.NoError(t, capi.SetImage(r.ctx, "md", failingImage))
	r.awaitStatus("the rollout to fail", says(report.Blocked, "Deployment shop/web"))
	assert.Equal(t, old, r.awaitNodes(3, oldImage))
	r.await("web", r.DeploymentReady("shop", "web"))

	t.Log("a good one rolls, with no gap for a lone replica")
	gaps := r.watchGaps("lone")
	require.NoError(t, capi.SetImage(r.ctx, "md", newImage))
	rolled := r.awaitNodes(3, newImage)
	r.settle(watcher)

	t.Log("exactly the chosen Machine is retired")
	r.nodetide("retire", rolled[1]).exits(0)
	r.until("it to go", func() bool { return r.node(rolled[1]) == nil })
	r.settle(watcher)
	assert.Subset(t, r.awaitNodes(3, newImage), []string{rolled[0], rolled[2]})
	assert.Zero(t, gaps())

	t.Log("a dead one is repaired, though a budget would hold Cluster API's own drain for ever")
	impatient := r.lab(inFleet, "disruption: {maxUnavailable: 1, drainTimeout: 5s}") + controlledGroup("workers", "clusterAPI", "md")
	r.write(impatient, lifecycle("repair: {notReadyFor: 1s, maxUnhealthy: 100%}"))
	dead := r.nodeOf("lone")
	require.NoError(t, r.SetNotReady(r.ctx, dead))
	r.until("it to go", func() bool { return r.node(dead) == nil })
	r.awaitNodes(3, newImage)
	r.settle(watcher)

	t.Log("the night keeps a node for Cluster API's own controllers")
	controller := sandbox.Deployment("capi-system", "capi-controller-manager", 1)
	controller.Spec.Template.Labels["cluster.x-k8s.io/provider"] = "cluster-api"
	require.NoError(t, r.Create(r.ctx, controller))
	r.await("the controller", r.DeploymentReady("capi-system", controller.Name))
	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience, Force: true})
	r.write(source, nightNow("nodeGroups: [workers]"))
	r.awaitNodes(1, newImage)
	r.awaitStatus("the night", settled)
	assert.Equal(t, "0", r.replicas("web"))
	require.NoError(t, r.DeploymentReady("capi-system", controller.Name)(r.ctx))
	r.write(source)
	r.awaitNodes(3, newImage)
	r.settle(watcher)
	assert.Equal(t, "6", r.replicas("web"))
	assert.NotContains(t, r.kubectl("get", "clusters,machinedeployments,machinesets,machines", "--all-namespaces", "--show-managed-fields", "-o", "yaml"), "nodetide")

	t.Log("it stands aside while Cluster API rolls by itself")
	md.Strategy, md.Image = "RollingUpdate", oldImage
	// Cluster API retries a refused eviction slowly, and its pace is not what is tested.
	r.kubectl("delete", "poddisruptionbudget", "--all", "--namespace=shop")
	watcher.AsOthers(func() {
		before, _ := r.writes()
		require.NoError(t, capi.AddDeployments(r.ctx, md))
		r.until("the roll to count", func() bool { return r.status().Plan.Budget.Out > 0 })
		r.awaitNodes(3, oldImage)
		after, _ := r.writes()
		assert.Empty(t, slices.DeleteFunc(after[len(before):], func(w sandbox.Write) bool { return w.Resource == "configmaps" || w.Resource == "events" }))
	})
}

func TestNeighbourClusterAPIFromAClusterClassElsewhere(t *testing.T) {
	r := clusterAPIRig(t, "turndown=true")
	management := sandbox.New(t, sandbox.Options{})
	capi, err := neighbour.StartClusterAPI(r.ctx, management, r.Sandbox)
	require.NoError(t, err)
	require.NoError(t, capi.AddTopology(r.ctx,
		neighbour.Deployment{Name: "fixed", Replicas: 2, Image: oldImage, Strategy: "OnDelete"},
		neighbour.Deployment{Name: "scaled", Min: 1, Max: 2, Image: oldImage, Strategy: "OnDelete"}))
	r.await("three nodes", r.NodesReady("", 3))
	manage := func(args ...string) string {
		out, err := management.Kubectl(append(args, "--namespace", neighbour.Namespace)...)
		require.NoError(t, err)
		return out
	}
	named := func(entry string) string {
		return manage("get", "machinedeployments", "-l", "topology.cluster.x-k8s.io/deployment-name="+entry, "-o", "jsonpath={.items[0].metadata.name}")
	}
	topology := func() string { return manage("get", "cluster", "lab", "-o", "jsonpath={.spec.topology}") }
	manage("apply", "-f", "../../deploy/cluster-api/rbac.yaml")
	kubeconfig, err := management.ServiceAccountKubeconfig(r.ctx, neighbour.Namespace, "nodetide")
	require.NoError(t, err)
	source := r.lab(inFleet, "disruption: {maxUnavailable: 1}") + controlledGroup("fixed", "clusterAPI", named("fixed")) + controlledGroup("scaled", "clusterAPI", named("scaled"))
	r.write(source)
	r.guarded("web", 3, 2)
	evening, old := topology(), r.nodeNames("")

	t.Log("another cluster of the same name is refused")
	other, err := management.Kubectl("get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}")
	require.NoError(t, err)
	wrong := filepath.Join(t.TempDir(), "cluster.yaml")
	require.NoError(t, os.WriteFile(wrong, []byte(strings.Replace(source, r.uid, other, 1)), 0o600))
	assert.Contains(t, r.nodetide("plan", wrong, "--kubeconfig", management.Kubeconfig).exits(1).stderr.String(), "none of its Machines is a node of this cluster")

	t.Log("a roll goes through the topology, and through a restart of the management cluster")
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), MaxSurge: invariant.Count(1), Morning: patience})
	daemon := r.nodetide("run", "--management-kubeconfig", kubeconfig)
	r.settle(watcher)
	r.nodetide("roll", "scaled").exits(0)
	r.until("a drain", r.cordoned)
	require.NoError(t, management.RestartAPIServer(r.ctx))
	// A server that is starting refuses requests until it has read its roles, and the plan is blocked meanwhile.
	r.until("a node to be replaced", func() bool { return slices.ContainsFunc(old, func(name string) bool { return r.node(name) == nil }) })
	r.awaitStatus("the roll to end", settled)
	r.await("the surge to be given back", r.NodesReady("", 3))
	// The checker takes its first reading for the sizes to return to, and cannot read through a restart.
	watcher.Follow(r.ctx, capi.Truth)
	r.nodetide("roll", "fixed").exits(0)
	r.until("every node to be replaced", func() bool { return !slices.ContainsFunc(old, func(name string) bool { return r.node(name) != nil }) })
	r.settle(watcher)
	assert.Equal(t, evening, topology())

	t.Log("a night holds the autoscaler off, and the morning comes after a kill")
	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience, Force: true})
	r.write(source, nightNow("nodeGroups: all"))
	r.await("no node", r.NodesReady("", 0))
	r.awaitStatus("the night", settled)
	assert.Contains(t, topology(), `"`+neighbour.MaxAnnotation+`":"0"`)
	daemon.stop(syscall.SIGKILL)
	r.write(source)
	r.nodetide("run", "--management-kubeconfig", kubeconfig)
	r.await("three nodes", r.NodesReady("", 3))
	r.settle(watcher)
	assert.Equal(t, evening, topology())

	t.Log("a management cluster that is down is no empty one")
	text, err := os.ReadFile(kubeconfig)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(kubeconfig, bytes.ReplaceAll(text, []byte(management.Config.Host), []byte("https://127.0.0.1:1")), 0o600))
	assert.Contains(t, r.nodetide("plan", "--management-kubeconfig", kubeconfig).exits(1).stderr.String(), "connection refused")
}
