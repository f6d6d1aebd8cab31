package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	moveControlPlane, updateAddon = "UpdateClusterVersion", "UpdateAddon"
	flowSchemas                   = "flowschemas.v1beta3.flowcontrol.apiserver.k8s.io"
	flowSchemasPath               = "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"
)

// eksCluster runs 1.34, with two add-ons and a group whose image follows the version.
type eksCluster struct {
	*Sim
	source Source
	web    *kubemodel.Workload
}

func newEKS(t *testing.T, options Options, more ...string) *eksCluster {
	e := &eksCluster{Sim: New(t, options)}
	for minor := 33; minor <= 36; minor++ {
		e.AWS.PublishImage(fmt.Sprintf("/images/1.%d/id", minor), fmt.Sprint("ami-0", minor), world.MinorVersion(minor))
	}
	e.setAddon(awssim.Addon{Name: "vpc-cni", Configuration: `{"env":{"WARM_IP_TARGET":"5"}}`, Role: nodeRole, Edited: "ENABLE_PREFIX_DELEGATION"})
	e.setAddon(awssim.Addon{Name: "kube-proxy"})
	g := pool(2)
	g.Image = "ssm:/images/{version}/id"
	e.source = Source{Owned: []Owned{g}, Budget: "2", More: strings.Join(more, "")}
	e.commit("1.34")
	e.Converge()
	e.web, e.Writes = web(e.Sim, 2), nil
	return e
}

func openEKS(t *testing.T, more ...string) *eksCluster {
	t.Parallel()
	return newEKS(t, Options{}, more...)
}

func (e *eksCluster) setAddon(addon awssim.Addon) {
	addon.Version = cmp.Or(addon.Version, awssim.AddonVersion(34))
	require.NoError(e.t, e.AWS.SetAddon(ClusterName, addon))
}

func (e *eksCluster) at(version string, more ...string) Source {
	source := e.source
	source.Kubernetes = "version: '" + version + "', soak: 1h, addons: {vpc-cni: default, kube-proxy: default}, " + strings.Join(more, ", ")
	return source
}

func (e *eksCluster) commit(version string, more ...string) { e.Commit(e.at(version, more...)) }

func (e *eksCluster) version() string {
	cluster, _ := e.AWS.Cluster(ClusterName)
	return cluster.Version
}

func (e *eksCluster) untilSoaking() {
	e.Expect(report.Waiting, "the control plane to stay healthy", time.Hour)
}

// kubelets returns the distinct releases of the nodes.
func (s *Sim) kubelets() (releases []string) {
	for _, node := range s.Kube.Facts().Nodes {
		releases = append(releases, world.ReleaseOf(node.Kubelet))
	}
	slices.Sort(releases)
	return slices.Compact(releases)
}

func findingsOf(plan report.Report) (names []string) {
	for _, change := range plan.Changes {
		if change.Object.Kind == "finding" {
			names = append(names, change.Object.Name)
		}
	}
	return names
}

func TestEKSIsUpgradedInOrderWhateverWriteItIsKilledAfter(t *testing.T) {
	t.Parallel()
	atEachWrite(t, func(t *testing.T, write int) int {
		e := newEKS(t, Options{}, managedGroup("system", "", ""))
		e.AWS.SetFaults(awssim.Faults{Lag: worstLag})
		e.CrashAfter(write)
		e.commit("1.35")
		e.rest()
		assert.Equal(t, []string{"1.35.0"}, e.kubelets())
		addons := e.When(updateAddon)
		assert.GreaterOrEqual(t, addons[0].Sub(first(e.Sim, moveControlPlane)), 8*time.Minute, "add-ons follow the control plane")
		for _, move := range []string{"CreateLaunchTemplateVersion", "UpdateNodegroupVersion"} {
			assert.Greater(t, first(e.Sim, move).Sub(addons[len(addons)-1]), time.Hour, "%s follows the soak", move)
		}
		cni := e.AWS.Addon(ClusterName, "vpc-cni")
		assert.Equal(t, []string{awssim.AddonVersion(35), `{"env":{"WARM_IP_TARGET":"5"}}`, nodeRole, "ENABLE_PREFIX_DELEGATION"}, []string{cni.Version, cni.Configuration, cni.Role, cni.Edited})
		return len(e.Writes)
	})
}

func TestThePlanOfAnUpgradeListsItsSteps(t *testing.T) {
	e := openEKS(t)
	plan := e.Preview(e.at("1.35"))
	var steps []string
	for _, change := range plan.Changes {
		step, _, _ := strings.Cut(change.Why, ":")
		steps = append(steps, fmt.Sprint(step, ": ", change.Object, " is ", change.Outcome.State))
	}
	slices.Sort(steps)
	assert.Equal(t, []string{
		"step 1 of 5, about 15m: control-plane sim is ready", "step 2 of 5, about 3m: add-on kube-proxy is waiting", "step 3 of 5, about 3m: add-on vpc-cni is waiting",
		"step 4 of 5, about 1h: soak 1.35 is waiting", "step 5 of 5, about 14m: group pool is waiting",
	}, steps)
	assert.Equal(t, "1.34, to become 1.35; its support ends on 2026-12-02; extended support until 2027-12-02 costs $0.50 more an hour, or $4380 a year", plan.Kubernetes.Describe(e.now))
}

func TestWhatBlocksAnUpgradeOfEKS(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*eksCluster)
		says    string
	}{
		flowSchemas: {func(e *eksCluster) {
			require.NoError(e.t, e.AWS.CallDeprecated(ClusterName, flowSchemasPath, "1.35", "old-operator"))
			require.NoError(e.t, e.AWS.CallDeprecated(ClusterName, "/apis/later.k8s.io/v1beta1/things", "1.36", "other"))
		}, "calls from old-operator"},
		"widgets.v1beta1.example.k8s.io": {func(e *eksCluster) {
			e.Kube.Deprecated = []world.DeprecatedAPI{{Name: "widgets.v1beta1.example.k8s.io", RemovedIn: 35}, {Name: "endpoints.v1"}}
		}, "an API server has had calls"},
		"insight.cluster-health-issues": {func(e *eksCluster) {
			require.NoError(e.t, e.AWS.FailInsight(ClusterName, ekstypes.CategoryUpgradeReadiness, "Cluster health issues", "a subnet is gone"))
		}, "a subnet is gone"},
		"addon.guard":                    {func(e *eksCluster) { e.setAddon(awssim.Addon{Name: "guard", LastMinor: 34}) }, "has no version for 1.35"},
		"addon.coredns":                  {func(e *eksCluster) { e.setAddon(awssim.Addon{Name: "coredns", Version: awssim.AddonVersion(33)}) }, "set spec.kubernetes.addons.coredns"},
		"drain.ip-10-0-0-4.ec2.internal": {func(e *eksCluster) { e.Run(localDB, e.Ready()[0]) }, "is only on this node"},
		"skew.none": {func(e *eksCluster) {
			e.AddStatic("old", "192.0.2.9", nil)
			e.Kube.EditNode("old", func(n *world.Node) { n.Kubelet = "v1.31.9" })
		}, "more than three minor versions behind"},
		"image.pool": {func(e *eksCluster) {
			e.AWS.PublishImage("/own/1.34", "ami-034", "1.34")
			e.source.Owned[0].Image = "ssm:/own/{version}"
		}, "publish parameter /own/1.35"},
	} {
		t.Run(name, func(t *testing.T) {
			e := openEKS(t)
			c.arrange(e)
			e.commit("1.35")
			e.Wait(time.Hour)
			require.Equal(t, []string{name}, findingsOf(e.Plan()))
			found := planned(e.Sim, "finding/"+name)
			assert.Contains(t, found.Why+found.Outcome.Detail, c.says)
			assert.Empty(t, e.When(moveControlPlane))
			assert.Empty(t, e.When(updateAddon))
		})
	}
}

func TestWaivingOneFindingLeavesTheOthers(t *testing.T) {
	e := openEKS(t)
	require.NoError(t, e.AWS.CallDeprecated(ClusterName, flowSchemasPath, "1.35", "mended-since"))
	require.NoError(t, e.AWS.CallDeprecated(ClusterName, "/api/v1beta1/things", "1.35", "other"))
	e.commit("1.35", "waive: ["+flowSchemas+"]")
	e.Wait(time.Hour)
	assert.Equal(t, []string{"things.v1beta1"}, findingsOf(e.Plan()))
	e.commit("1.35", "waive: ["+flowSchemas+", things.v1beta1]")
	e.rest()
	assert.Equal(t, "1.35", e.version(), "EKS is told to go past its own insights")
}

func TestAnAnnotationThatNamesARemovedAPIBlocksNothing(t *testing.T) {
	e := openEKS(t)
	e.Kube.EditNode(e.Ready()[0], func(n *world.Node) {
		n.Annotations = map[string]string{"kubectl.kubernetes.io/last-applied-configuration": `{"apiVersion":"flowcontrol.apiserver.k8s.io/v1beta3"}`}
	})
	assert.Zero(t, e.Preview(e.at("1.35")).Summary.Blocked)
}

func TestNoMinorVersionIsSkippedAndTheNodesGoThroughEach(t *testing.T) {
	e := openEKS(t, managedGroup("system", "", ""))
	e.commit("1.36")
	e.Expect(report.Blocked, "commit 1.35 first", time.Minute)
	e.commit("1.35")
	e.untilSoaking()
	e.commit("1.36")
	e.Until("the second update", 4*time.Hour, func() bool { return len(e.When(moveControlPlane)) == 2 })
	for _, instance := range e.AWS.Instances() {
		assert.True(t, instance.End != "" || instance.Kubelet == "1.35", instance.ID)
	}
	e.rest()
	assert.Equal(t, []string{"1.36.0"}, e.kubelets())
}

func TestARevertWithinTheSoakRollsEKSBack(t *testing.T) {
	e := openEKS(t)
	nodes := e.Ready()
	e.commit("1.35")
	e.untilSoaking()
	e.Scale("sim-pool", 3)
	e.Writes = nil
	e.commit("1.34")
	e.rest()
	assert.Equal(t, "1.34", e.version())
	assert.Equal(t, awssim.AddonVersion(34), e.AWS.Addon(ClusterName, "kube-proxy").Version)
	assert.Less(t, e.When(updateAddon)[1], first(e.Sim, moveControlPlane), "add-ons go back first")
	assert.Equal(t, []string{"1.34.0"}, e.kubelets())
	assert.NotEmpty(t, e.Surviving(nodes))
}

func TestALaterRevertIsRefused(t *testing.T) {
	for says, arrange := range map[string]func(*eksCluster){
		"would be ahead of the API server": func(e *eksCluster) {
			e.commit("1.35")
			e.rest()
		},
		"offered to go back only until": func(e *eksCluster) {
			e.source.Kubernetes = "version: '1.35', soak: 30d"
			e.Commit(e.source)
			e.Idle(e.now.Add(8 * Day))
		},
		"did not come by one": func(e *eksCluster) { require.NoError(e.t, e.AWS.SetClusterVersion(ClusterName, "1.35")) },
	} {
		t.Run(says, func(t *testing.T) {
			e := openEKS(t)
			arrange(e)
			e.Writes = nil
			e.commit("1.34")
			e.Wait(time.Hour)
			assert.True(t, e.Says(report.Refused, says))
			assert.Empty(t, e.When("Update"))
		})
	}
}

func TestAFailedUpdateWaitsForResume(t *testing.T) {
	e := openEKS(t)
	require.NoError(t, e.AWS.FailUpdates(ClusterName, "no free addresses"))
	e.setAddon(awssim.Addon{Name: "kube-proxy", Broken: awssim.AddonVersion(35)})
	e.commit("1.35")
	e.Wait(2 * time.Hour)
	assert.True(t, e.Says(report.Blocked, "no free addresses"))
	assert.Len(t, e.When(moveControlPlane), 1)

	require.NoError(t, e.AWS.FailUpdates(ClusterName, ""))
	e.Resume()
	e.Wait(3 * time.Hour)
	assert.True(t, e.Says(report.Blocked, "desired number of replicas"))
	assert.Len(t, e.When(updateAddon), 1)
	assert.Equal(t, []string{"1.34.0"}, e.kubelets(), "the soak does not begin")

	e.commit("1.35")
	e.source.Kubernetes = "version: '1.35', soak: 1m, addons: {kube-proxy: v1.35.0-eksbuild.10}"
	e.Commit(e.source)
	e.rest()
	assert.Equal(t, []string{"1.35.0"}, e.kubelets())
	assert.Equal(t, awssim.AddonVersion(34), e.AWS.Addon(ClusterName, "vpc-cni").Version, "one that is not listed is left alone")
}

func TestTheDefaultLowersNoAddon(t *testing.T) {
	e := openEKS(t)
	e.setAddon(awssim.Addon{Name: "kube-proxy", Version: "v1.34.0-eksbuild.10"})
	e.Wait(time.Hour)
	assert.Empty(t, e.When(updateAddon))
}

func TestAnUpgradeAndASleepTakeTurns(t *testing.T) {
	e := openEKS(t)
	night := Night{e.now.Add(4 * time.Minute).Truncate(time.Second), march(3, 7)}
	e.source.Turndowns = []Turndown{{Name: "nights", Strategy: "external", Nights: []Night{night}}}
	e.commit("1.35")
	e.Until("bedtime to pass", time.Hour, func() bool { return e.Says(report.Waiting, "the control plane to be upgraded") })
	e.Until("the sleep", time.Hour, func() bool { return len(e.When(cordon)) > 0 })
	assert.Equal(t, "1.35", e.version())
	e.Idle(march(3, 6))
	assert.Empty(t, e.When("CreateLaunchTemplateVersion"), "the nodes wait for the morning")
	e.rest()
	assert.Equal(t, []string{"1.35.0"}, e.kubelets())

	e.Force(true, 5*time.Hour)
	e.Wait(time.Hour)
	e.commit("1.36")
	e.Wait(3 * time.Hour)
	assert.True(t, e.Says(report.Waiting, "Turndown nights to wake"))
	assert.Equal(t, "1.35", e.version())
}

func TestAnUpgradeBeginsInAWindow(t *testing.T) {
	e := openEKS(t)
	e.source.Disruption, e.source.Closed = "allow: [{days: [Tue]}]", []invariant.Interval{{From: e.now, To: march(3, 0)}}
	e.commit("1.35")
	e.Idle(march(3, 1))
	assert.WithinRange(t, first(e.Sim, moveControlPlane), march(3, 0), march(3, 0).Add(time.Minute))
}

func TestAVersionThatATemplateNamesWaitsForTheSoak(t *testing.T) {
	e := openEKS(t, managedGroup("system", "version: '1.34'", ""))
	e.source.More = managedGroup("system", "version: '1.35'", "")
	e.commit("1.35")
	e.untilSoaking()
	assert.Zero(t, e.Plan().Summary.Refused+e.Plan().Summary.Blocked)
	e.rest()
	assert.Greater(t, first(e.Sim, "UpdateNodegroupVersion").Sub(first(e.Sim, moveControlPlane)), time.Hour)
	assert.Equal(t, []string{"1.35.0"}, e.kubelets())
}

func TestLosingTheRecordDuringTheSoakMovesNoNodeEarly(t *testing.T) {
	e := openEKS(t)
	e.commit("1.35")
	e.untilSoaking()
	soaking := e.now
	e.LoseState("record", "")
	e.Crash()
	e.rest()
	assert.GreaterOrEqual(t, first(e.Sim, "CreateLaunchTemplateVersion").Sub(soaking), time.Hour)
}

func TestASavedPlanCoversAnUpgradeOfEKS(t *testing.T) {
	e := openEKS(t, managedGroup("system", "", ""))
	e.applySaved(e.at("1.35"))
	assert.Equal(t, []string{"1.35.0"}, e.kubelets())
}
