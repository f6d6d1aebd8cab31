package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	goodImage, nextImage = "image-1", "image-2"
	deployment, nodePool = "md", "burst"
)

// shapes are the ways in which a controller keeps a group. Each has three machines.
var shapes = map[string]func(*controllermodel.Model) Controlled{
	"a fixed MachineDeployment":              ofDeployment(controllermodel.Deployment{}),
	"an autoscaled MachineDeployment":        ofDeployment(controllermodel.Deployment{Min: 2, Max: 3}),
	"replicas in a topology":                 ofDeployment(controllermodel.Deployment{InTopology: true}),
	"an autoscaler's limits in a topology":   ofDeployment(controllermodel.Deployment{Min: 1, Max: 5, InTopology: true}),
	"a NodePool that launches for its pods":  ofPool(false),
	"a NodePool with a fixed number of them": ofPool(true),
}

func ofDeployment(d controllermodel.Deployment) func(*controllermodel.Model) Controlled {
	return func(m *controllermodel.Model) Controlled {
		spec := d
		spec.Name, spec.Image, spec.Replicas = deployment, goodImage, 3
		m.AddDeployment(spec)
		return Controlled{Group{Name: deployment, Rollout: "joinTimeout: 5m, soak: 1m"}, "clusterAPI"}
	}
}

func ofPool(static bool) func(*controllermodel.Model) Controlled {
	return func(m *controllermodel.Model) Controlled {
		m.AddPool(controllermodel.Pool{Name: nodePool, Image: goodImage, Nodes: 3, Static: static})
		return Controlled{Group{Name: nodePool, Rollout: "joinTimeout: 5m, soak: 1m"}, "karpenter"}
	}
}

// lab is a cluster with no cloud, whose groups are controllers'.
type lab struct {
	*Sim
	source Source
	// group is the first.
	group string
}

func newLab(t *testing.T, options Options, groups ...func(*controllermodel.Model) Controlled) *lab {
	l := &lab{Sim: New(t, options), source: Source{Platform: "generic", NoCloud: true}}
	l.AddControllers()
	for _, add := range groups {
		l.source.Controlled = append(l.source.Controlled, add(l.Controllers))
	}
	l.group = l.source.Controlled[0].Name
	l.Wait(20 * time.Minute)
	l.Run(kubemodel.Workload{Name: "web", Replicas: 3 * len(groups), MinAvailable: 3*len(groups) - 1}, l.Ready()...)
	l.Run(kubemodel.Workload{Name: "cart", Replicas: len(l.Ready()), FailsOn: breaksPods}, l.Ready()...)
	l.Run(kubemodel.Workload{Name: "lone", Replicas: 1, MinAvailable: 1})
	l.Controllers.Consolidates = true
	l.Commit(l.source)
	l.Converge()
	return l
}

func eachShape(t *testing.T, play func(*lab)) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newLab(t, Options{Tolerance: worstDelay}, shape))
		})
	}
}

func (l *lab) requireImages(image string) {
	l.t.Helper()
	require.Equal(l.t, []string{image}, slices.Compact(l.Controllers.Images(l.group)))
}

func (l *lab) sleepFor(span time.Duration) {
	l.source.Turndowns = []Turndown{{Name: "nights", Nights: []Night{{l.Now().Truncate(time.Second), l.Now().Truncate(time.Second).Add(span)}}}}
	l.Commit(l.source)
}

func (l *lab) notes(text string) bool {
	return slices.ContainsFunc(l.Plan().Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestAControllersGroupRollsNewNodeFirst(t *testing.T) {
	eachShape(t, func(l *lab) {
		l.Controllers.SetImage(l.group, nextImage)
		l.Wait(3 * time.Minute)
		l.Converge()
		l.requireImages(nextImage)
		instances, _ := l.Controllers.Truth()
		assert.Len(l.t, instances, 6, "no machine is launched in vain")
	})
}

func TestAFailedCanaryCostsOnlyItself(t *testing.T) {
	for _, image := range []string{breaksPods, controllermodel.NeverJoins} {
		t.Run(image, func(t *testing.T) {
			eachShape(t, func(l *lab) {
				l.Controllers.Consolidates = false
				old := l.Ready()
				l.Controllers.SetImage(l.group, image)
				l.Expect(report.Blocked, "it is not tried again", time.Hour)
				l.Settle()
				assert.Equal(l.t, old, l.Ready())
				l.requireImages(goodImage)
				l.Controllers.SetImage(l.group, goodImage)
				l.Wait(3 * time.Minute)
				l.Converge()
				assert.Equal(l.t, old, l.Ready())
			})
		})
	}
}

func TestAControllersGroupSleepsAndWakes(t *testing.T) {
	eachShape(t, func(l *lab) {
		l.sleepFor(time.Hour)
		l.Wait(30 * time.Minute)
		assert.Empty(l.t, l.Kube.Facts().Nodes)
		if l.group == deployment {
			assert.False(l.t, l.Controllers.Grow(deployment), "an autoscaler is held off")
		}
		l.LoseState("record", "")
		l.Crash()
		l.Wait(40 * time.Minute)
		l.Converge()
		for _, w := range l.Kube.Workloads() {
			assert.NotZero(l.t, l.Kube.ReadyPods(w), w.Name)
			assert.Equal(l.t, w.Replicas, l.Kube.ReadyPods(w), w.Name)
		}
	})
}

func TestRepairDoesNotWaitForTheControllersOwnDrain(t *testing.T) {
	eachShape(t, func(l *lab) {
		l.source.Lifecycle = mending
		l.Commit(l.source)
		dead := l.Ready()[0]
		l.Kube.StopKubelet(dead)
		l.Until("the node to go", 10*time.Minute, func() bool { return l.Node(dead) == nil })
		l.Converge()
	})
}

func TestRepairSurvivesALostReplyToEachWrite(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for lost, writes := 1, 1; lost <= writes; lost++ {
				l := newLab(t, Options{Tolerance: worstDelay}, shape)
				writes = 0
				l.Controllers.LoseReply = func() bool {
					writes++
					return writes == lost
				}
				l.source.Lifecycle = mending
				l.Commit(l.source)
				dead := l.Ready()[0]
				l.Kube.StopKubelet(dead)
				l.Until("the node to go", 20*time.Minute, func() bool { return l.Node(dead) == nil })
				l.Converge()
			}
		})
	}
}

func TestARemovalSurvivesAKillAfterEachWrite(t *testing.T) {
	t.Parallel()
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The canary that fails is in the newer MachineSet, which is the case that takes the most writes.
			for kill, writes := 1, 1; kill <= writes; kill++ {
				l := newLab(t, Options{Tolerance: worstDelay}, shape)
				old, record := l.Ready(), l.Controllers.OnWrite
				writes, l.Controllers.Consolidates = 0, false
				l.Controllers.OnWrite = func(what string) {
					writes++
					if writes == kill {
						l.CrashAfter(1)
					}
					record(what)
				}
				l.Controllers.SetImage(l.group, controllermodel.NeverJoins)
				l.Expect(report.Blocked, "it is not tried again", time.Hour)
				l.Settle()
				assert.Equal(t, old, l.Ready())
				l.requireImages(goodImage)
				assert.Empty(t, l.Controllers.Marks())
			}
		})
	}
}

func TestClusterAPIsOwnRollIsLeftToIt(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofDeployment(controllermodel.Deployment{RollsItself: true}), ofPool(true))
	assert.True(t, l.notes("set rollout.strategy.type to OnDelete"), l.Plan().Notes)
	l.Controllers.SetImage(deployment, nextImage)
	l.Retire(l.Nodes((*world.Node).OfKarpenter)[0], false)
	l.Expect(report.Waiting, "Cluster API's rolling update of group md, which has its share of the budget", 5*time.Minute)
	l.Converge()
	l.requireImages(nextImage)
	assert.Empty(t, l.When("machines/"))
	assert.Len(t, l.When("nodeclaims/", ": delete"), 1)
}

func TestAManagementClusterThatIsDownHoldsOnlyItsOwnGroups(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(true), shapes["a fixed MachineDeployment"])
	l.Controllers.ManagementDown = true
	l.Controllers.SetImage(nodePool, nextImage)
	l.Wait(time.Hour)
	l.requireImages(nextImage)
	assert.True(t, l.Says(report.Blocked, "connection refused"))
	assert.True(t, l.Plan().Groups[slices.IndexFunc(l.Plan().Groups, func(g report.Group) bool { return g.Name == deployment })].Unknown)
	l.Controllers.ManagementDown = false
	l.Wait(3 * time.Minute)
	l.Converge()
}

func TestADrainOutlastsAnOutageOfTheManagementCluster(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, shapes["a fixed MachineDeployment"])
	l.Controllers.SetImage(deployment, nextImage)
	node := untilDraining(l.Sim)
	l.Controllers.ManagementDown = true
	l.Wait(3 * time.Minute)
	assert.Equal(t, []string{node}, l.Cordoned())
	l.Controllers.ManagementDown = false
	l.Wait(3 * time.Minute)
	l.Converge()
	l.requireImages(nextImage)
	assert.Len(t, l.When("patch node "+node, "cordon"), 1)
}

func TestAControllerIsNotPutToSleepWithItsGroup(t *testing.T) {
	for name, labels := range map[string]map[string]string{
		"a fixed MachineDeployment":             {"cluster.x-k8s.io/provider": "cluster-api"},
		"a NodePool that launches for its pods": {"app.kubernetes.io/name": "karpenter"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, Options{Tolerance: worstDelay}, shapes[name])
			controller := l.Run(kubemodel.Workload{Name: "controller", Replicas: 1, Labels: labels})
			l.sleepFor(time.Hour)
			l.Wait(30 * time.Minute)
			assert.Len(t, l.Ready(), 1)
			assert.Equal(t, 1, l.Kube.ReadyPods(controller))
			assert.Zero(t, controller.Removed)
		})
	}
}

func TestKarpenterStartsNoDisruptionBesideOurs(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, shapes["a fixed MachineDeployment"], ofPool(false))
	l.Controllers.SetImage(deployment, nextImage)
	untilDraining(l.Sim)
	spare := l.Nodes((*world.Node).OfKarpenter)
	for _, w := range slices.Clone(l.Kube.Workloads()) {
		l.Kube.Delete(w)
	}
	l.Wait(3 * time.Minute)
	l.Converge()
	assert.Len(t, spare, 3)
	assert.Empty(t, l.Nodes((*world.Node).OfKarpenter), "it consolidates once the rollout is over")
}

func TestALaunchThatKarpenterDropsIsNotRepeatedAtOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(false))
	l.Controllers.NoCapacity = true
	l.Retire(l.Ready()[0], false)
	l.Expect(report.Blocked, "Karpenter dropped the machine that was asked for", 5*time.Minute)
	l.Wait(25 * time.Minute)
	assert.Len(t, l.When("nodeclaims/", "create"), 3)
	assert.Empty(t, l.When("cordon"))
	l.Controllers.NoCapacity = false
	l.Wait(15 * time.Minute)
	l.Converge()
	assert.Len(t, l.When("nodeclaims/", ": delete"), 1)
}

func TestOnlyAnAutoscaledMachineDeploymentLosesItsEmptyNodes(t *testing.T) {
	for name, left := range map[string]int{"a fixed MachineDeployment": 3, "an autoscaled MachineDeployment": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, Options{Tolerance: worstDelay}, shapes[name])
			for _, w := range slices.Clone(l.Kube.Workloads()) {
				l.Kube.Delete(w)
			}
			l.source.Lifecycle = "emptyAfter: 1m"
			l.Commit(l.source)
			l.Wait(10 * time.Minute)
			l.Converge()
			assert.Len(t, l.Ready(), left)
		})
	}
}

func TestAGroupThatLeavesTheSourceIsPutBackAndLeftAlone(t *testing.T) {
	eachShape(t, func(l *lab) {
		l.source.Lifecycle = "expireAfter: 10m"
		l.Commit(l.source)
		untilDraining(l.Sim)
		l.source.Controlled = nil
		l.Commit(l.source)
		l.Converge()
		instances, _ := l.Controllers.Truth()
		assert.Len(l.t, instances, 4)
	})
}

func TestKarpenterNodePoolsCoversAPoolThatIsAlsoAGroup(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(true))
	l.sleepFor(time.Hour)
	l.source.Turndowns[0].More = "karpenterNodePools: [" + nodePool + "]"
	l.Commit(l.source)
	l.Wait(30 * time.Minute)
	assert.Empty(t, l.Ready())
	l.Wait(40 * time.Minute)
	l.Converge()
	assert.Len(t, l.Ready(), 3)
}

func TestADeletedNodeOfKarpentersIsNotHeldByOurFinalizer(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(true))
	l.source.Lifecycle = "onNodeDelete: terminate"
	l.Commit(l.source)
	l.Converge()
	assert.Empty(t, l.When("finalizer"))
}

// The writes that finish one removal must not be taken for repeats of those of the last, and be spaced out.
func TestALongRollKeepsItsPace(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{}, func(m *controllermodel.Model) Controlled {
		m.AddDeployment(controllermodel.Deployment{Name: deployment, Image: goodImage, Replicas: 30})
		return Controlled{Group{Name: deployment, Surge: "10", Rollout: "canary: 0, soak: 0s"}, "clusterAPI"}
	})
	l.source.Budget = "10"
	l.Commit(l.source)
	asked := map[string]int{}
	l.OnPass = func(result reconcile.Result) {
		for _, write := range result.Done() {
			asked[write]++
			require.Less(t, asked[write], 4, write)
		}
	}
	l.Controllers.SetImage(deployment, nextImage)
	l.Wait(time.Minute)
	l.Converge()
	assert.Greater(t, len(asked), 60)
}
