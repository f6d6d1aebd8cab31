package e2e

import (
	"fmt"
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

func TestAGroupJoinsThroughAWSAuthAndIsDeletedDrained(t *testing.T) {
	r := newEKSRig(t)
	r.grant("awsAuth=true")
	require.NoError(t, r.AWS.SetAuthenticationMode("dev", ekstypes.AuthenticationModeConfigMap))
	const theirs = "# the platform team\n- rolearn: arn:aws:iam::123456789012:role/admins\n  username: admin\n  groups: ['system:masters']\n"
	r.kubectl("create", "configmap", "-n", "kube-system", "aws-auth", "--from-literal=mapRoles="+theirs)
	roles := func() string {
		return r.kubectl("get", "configmap", "-n", "kube-system", "aws-auth", "-o", "jsonpath={.data.mapRoles}")
	}

	r.write(r.cluster(), r.workers(2, "bootstrap: bottlerocket, image: "+firstImage, "deletionPolicy: delete"))
	r.nodetide("apply", "--yes").exits(0)
	r.await("the nodes", r.NodesReady("pool=workers", 2))
	assert.Contains(t, roles(), theirs)
	r.guarded("web", 2, 0)
	r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), Groups: map[string]invariant.GroupLimits{"dev-workers": {Size: &invariant.Size{}}}})

	r.write(r.cluster())
	refused := r.nodetide("apply", "--yes").exits(3)
	assert.Contains(t, refused.stdout.String(), "pass --allow-mass-delete")
	assert.Empty(t, r.instances(ended))
	assert.Contains(t, r.nodetide("apply", "--yes", "--allow-mass-delete").exits(3).stdout.String(), "has nowhere to go")
	r.kubectl("delete", "deployment", "-n", "shop", "web", "--cascade=foreground")
	r.nodetide("apply", "--yes", "--allow-mass-delete").exits(0)
	assert.Empty(t, r.AWS.Groups())
	assert.Equal(t, theirs, roles(), "only our line goes")
	assert.Empty(t, r.plan().Changes)
	assert.Contains(t, r.eventReasons(), "GroupDeleted")
}

func TestAManagedGroupThroughItsLife(t *testing.T) {
	r := newEKSRig(t)
	source := func(desired int, template string) {
		r.write(r.cluster(), manifest("NodeGroup", "system", "provider: eksManaged", "deletionPolicy: delete", r.subnets(),
			fmt.Sprintf("size: {min: 1, max: 4, desired: %d}", desired), "template: {nodeRole: '"+nodeRole+"', "+template+"}"))
	}
	apply := func(status int, args ...string) report.Report {
		t.Helper()
		return decoded[report.Report](r.nodetide(append([]string{"apply", "--yes", "-o", "json"}, args...)...).exits(status))
	}
	source(1, "instanceTypes: [m7i.large], labels: {tier: a}")
	apply(0)
	r.await("the node", r.NodesReady("tier=a", 1))

	source(3, "instanceTypes: [m7i.large], labels: {tier: b}")
	assert.Empty(t, apply(0).Changes)
	r.await("three nodes", r.NodesReady("", 3))
	assert.Empty(t, r.instances(ended), "labels and sizes apply in place")
	r.guarded("web", 3, 2)

	source(2, "instanceTypes: [c7i.large], labels: {tier: b}")
	assert.True(t, says(report.Unsupported, "EKS cannot change these")(apply(0)))
	require.Len(t, r.instances(ended), 1)
	assert.Equal(t, awssim.EndTerminateInGroup, r.instances(ended)[0].End, "EKS would scale down undrained")

	source(2, "instanceTypes: [m7i.large], labels: {tier: b}, volumes: [{sizeGiB: 50}]")
	planned := r.planConfined()
	assert.Equal(t, 2, change(t, planned, "rollout/template/group/system").Impact.Nodes)
	assert.Equal(t, [2]int{2, 3}, [2]int{planned.Forecast.Replaced, planned.Forecast.PodsMoved})
	assert.Empty(t, planned.Forecast.Unplaced)
	began := time.Now()
	assert.Empty(t, apply(0).Changes)
	assert.Len(t, r.instances(func(i awssim.Instance) bool { return i.End == awssim.EndNodeGroupUpdate && i.LaunchedAt.Before(began) }), 2)

	r.guarded("stuck", 1, 1)
	source(2, "instanceTypes: [m7i.large], labels: {tier: b}, volumes: [{sizeGiB: 60}]")
	assert.True(t, says(report.Blocked, "PodEvictionFailure")(apply(3)))
	apply(3)
	assert.Equal(t, 2, r.AWS.Counts()["UpdateNodegroupVersion"], "a failed update is not tried again by itself")
	r.kubectl("delete", "pdb", "-n", "shop", "--all")
	r.nodetide("roll", "system", "--retry").exits(0)
	assert.True(t, says(report.Blocked, "(cordoned)")(apply(3)), "the node that EKS left cordoned counts against the budget")
	r.kubectl("uncordon", "--selector", "kubernetes.io/hostname")
	assert.Empty(t, apply(0).Changes)

	r.kubectl("delete", "deployments", "-n", "shop", "--all", "--cascade=foreground")
	r.write(r.cluster())
	assert.Empty(t, apply(0, "--allow-mass-delete").Changes)
	assert.Empty(t, r.AWS.Groups())
	assert.Empty(t, r.instances(func(i awssim.Instance) bool { return i.End == awssim.EndNodeGroupDeleted }))
}

func TestSpotAdviceAndAnInterruption(t *testing.T) {
	r := newEKSRig(t)
	r.AWS.AddQueue("notices")
	r.grant("spotAdviceNamespace=kube-system")
	namespace := "default"
	advise := func(group, message string, age time.Duration) {
		_, err := r.Client.CoreV1().Events(namespace).Create(r.ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "advice-"}, InvolvedObject: corev1.ObjectReference{Kind: "SpotPriceInfo", Namespace: namespace, Name: group},
			Reason: "SpotRecommendationGiven", Message: message, LastTimestamp: metav1.NewTime(time.Now().Add(-age)),
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	spot := func(i awssim.Instance) bool { return alive(i) && i.Spot }
	r.write(manifest("Cluster", "dev", "platform: eks", "id: "+r.uid, "aws: {region: us-east-1, interruptionQueue: notices}"),
		r.workers(2, "spot: {followRecommendations: true}, image: "+firstImage, "rollout: {soak: 1s}"))
	advise("dev-workers", `{"useSpot": false}`, 0)
	namespace = "kube-system"
	advise("dev-workers", `{"useSpot": false}`, time.Hour)
	advise("dev-others", `{"useSpot": false}`, 0)
	advise("dev-workers", `not JSON`, 0)
	r.nodetide("run")
	r.await("the nodes", r.NodesReady("", 2))
	r.awaitStatus("the daemon to settle", settled)
	require.Len(t, r.instances(spot), 2, "old and malformed advice, and that of other groups and namespaces, is not followed")
	r.guarded("web", 4, 3)

	interrupted := r.instances(spot)[0]
	require.NoError(t, r.AWS.Interrupt(interrupted.ID))
	require.NoError(t, r.AWS.Enqueue("notices", "rubbish"))
	r.until("the interrupted node to be drained and ended", func() bool { return len(r.instances(ended)) == 1 })
	assert.Equal(t, awssim.EndTerminateInGroup, r.instances(ended)[0].End)
	assert.Contains(t, r.eventReasons(), "Evicted")
	r.until("its replacement", func() bool { return len(r.instances(spot)) == 2 && r.NodesReady("", 2)(r.ctx) == nil && !r.cordoned() })
	r.await("the Deployment", r.DeploymentReady("shop", "web"))
	assert.Empty(t, r.AWS.Messages("notices"))

	r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	advise("dev-workers", `{"useSpot": true, "spotPrice": "0.02"}`, 2*time.Minute)
	r.awaitStatus("the price to be followed", func(s report.Report) bool { return s.Summary.Pending() > 0 })
	advise("dev-workers", `{"useSpot": false}`, 0)
	r.until("the switch to on-demand", func() bool { return len(r.instances(spot)) == 0 && len(r.instances(alive)) == 2 })
	r.awaitStatus("the daemon to settle", settled)
}
