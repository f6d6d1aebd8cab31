package simulation

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestMachinesThatAreNotOursAreLeftAlone(t *testing.T) {
	s, _ := workers(t, 1, func(g *awssim.GroupSpec) { g.Labels = map[string]string{"karpenter.sh/nodepool": "default"} })
	s.Kube.AddNode(world.Node{Name: "metal", CreatedAt: s.Now().Add(-month)})
	s.Kube.AddNode(world.Node{Name: "fargate", CreatedAt: s.Now().Add(-month), Labels: map[string]string{"eks.amazonaws.com/compute-type": "fargate"}})
	s.Commit(Source{Lifecycle: "expireAfter: 7d, emptyAfter: 1m, onNodeDelete: terminate"})
	s.Converge()
	assert.True(t, s.Says(report.Unsupported, "destroys no static machine"))
	assert.Subset(t, s.Plan().Notes, []string{"1 node of Fargate left alone: fargate"})
	assert.Contains(t, s.Plan().Notes[1], "Karpenter left alone")
	assert.Empty(t, append(s.When("node "), s.When(terminate)...))
}

func TestWeStandAsideForAnotherRoll(t *testing.T) {
	s, old := workers(t, 3, func(g *awssim.GroupSpec) { g.Cluster = ClusterName })
	require.NoError(t, s.AWS.SetUpdating("workers", true))
	s.Commit(expiry)
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "standing aside"))
	assert.Empty(t, s.When("SetDesiredCapacity"))
	require.NoError(t, s.AWS.SetUpdating("workers", false))
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestAnInstanceRefreshTakesOverMidway(t *testing.T) {
	s, old := workers(t, 3)
	web(s, 3)
	s.Commit(expiry)
	s.Wait(30 * time.Second)
	_, err := s.AWS.AutoScaling().StartInstanceRefresh(context.Background(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("workers")})
	require.NoError(t, err)
	s.Until("the refresh to end", 2*time.Hour, func() bool { return !s.Group("workers").Rolling })
	assert.Empty(t, s.When(cordon))
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestAnAutoscalerKeepsItsChange(t *testing.T) {
	for name, c := range map[string]struct{ set, want int }{"up": {7, 6}, "down": {4, 4}} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 4)
			web(s, 4)
			s.Commit(expiry)
			untilDraining(s)
			require.True(t, s.Scale("workers", c.set))
			s.Converge()
			assert.Empty(t, s.Surviving(old))
			assert.Equal(t, c.want, s.Group("workers").Desired)
		})
	}
}

func TestSomeoneElsesCordonUsesTheBudget(t *testing.T) {
	s, nodes := workers(t, 3, firstOld)
	s.Cordon(nodes[2], true)
	s.Commit(expiry)
	s.Wait(time.Hour)
	assert.True(t, s.Says(report.Blocked, "used up by "+nodes[2]))
	s.Cordon(nodes[2], false)
	s.Converge()
	assert.NotContains(t, s.Surviving(nodes), nodes[0])
}

func TestSomeoneElsesMarksOutlastACalledOffDrain(t *testing.T) {
	s, nodes := workers(t, 2, firstOld, oneZone)
	s.Run(kubemodel.Workload{Name: "slow", Kind: kubemodel.Bare, Discard: true, StopTime: 10 * time.Minute}, nodes[0])
	s.Kube.EditNode(nodes[0], func(n *world.Node) {
		n.Cordoned, n.Labels["node.kubernetes.io/exclude-from-external-load-balancers"] = true, "theirs"
		n.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
	})
	before := s.Node(nodes[0])
	s.Commit(Source{Budget: "2", Lifecycle: expiry.Lifecycle})
	s.Expect(report.Waiting, "to stop", time.Hour)
	s.Commit(Source{Budget: "2"})
	s.Converge()
	after := s.Node(nodes[0])
	assert.True(t, after.Cordoned)
	assert.Equal(t, before.Labels, after.Labels)
	assert.Equal(t, before.Annotations, after.Annotations)
}

func TestAnAutoscalersRaiseIsNotTakenForOurs(t *testing.T) {
	s, old := workers(t, 3, firstOld, oneZone)
	s.AWS.Deny("autoscaling:SetDesiredCapacity")
	s.Commit(expiry)
	s.Until("the raise to be stored", time.Minute, func() bool { return strings.Contains(s.Kube.RecordText(), `"raise"`) })
	s.Wait(3 * time.Second)
	s.AWS.ClearFaults()
	require.True(t, s.Scale("workers", 4))
	s.Converge()
	assert.Equal(t, old[1:], s.Surviving(old))
	assert.Equal(t, 4, s.Group("workers").Desired)
}
