package sandbox_test

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/provider/aws/plainbody"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestCloud(t *testing.T) {
	t.Parallel()
	s := sandbox.New(t, sandbox.Options{})
	runInOrder(t, s, []check{
		{"the SDK reaches the simulator", sdkReachesTheSimulator},
		{"instances become Ready Nodes", instancesBecomeReadyNodes},
		{"a PodDisruptionBudget refuses an eviction", budgetRefusesAnEviction},
		{"a terminated instance is replaced", terminatedInstanceIsReplaced},
		{"bad images and deleted Nodes stay out", badImagesAndDeletedNodesStayOut},
		{"Stop leaves nothing", stopLeavesNothing},
	})
}

func addGroup(t *testing.T, s *sandbox.Sandbox, spec awssim.GroupSpec) {
	t.Helper()
	spec.Max, spec.Labels = 5, map[string]string{"pool": spec.Name}
	_, err := s.AddGroup(t.Context(), spec)
	require.NoError(t, err)
}

func sdkReachesTheSimulator(t *testing.T, s *sandbox.Sandbox) {
	assert.Contains(t, s.Environ(), "AWS_ENDPOINT_URL="+s.AWSEndpoint)
	client := sts.New(sts.Options{
		BaseEndpoint: &s.AWSEndpoint, Region: s.AWS.Region(),
		Credentials: credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
		HTTPClient:  plainbody.Client(awshttp.NewBuildableClient()),
	})
	identity, err := client.GetCallerIdentity(t.Context(), &sts.GetCallerIdentityInput{})
	require.NoError(t, err)
	assert.Equal(t, awssim.Account, *identity.Account)
}

func instancesBecomeReadyNodes(t *testing.T, s *sandbox.Sandbox) {
	addGroup(t, s, awssim.GroupSpec{
		Name: "workers", Desired: 2, InstanceType: "m5.2xlarge",
		Taints: []awssim.Taint{{Key: "tier", Value: "spare", Effect: "PreferNoSchedule"}},
	})
	await(t, "the group's Nodes", s.NodesReady("pool=workers", 2))

	instance := s.AWS.Instances()[0]
	node, err := s.Client.CoreV1().Nodes().Get(t.Context(), sandbox.NodeName(instance), metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "aws:///us-east-1a/"+instance.ID, node.Spec.ProviderID)
	assert.Equal(t, "us-east-1a", node.Labels[corev1.LabelTopologyZone])
	assert.Equal(t, "m5.2xlarge", node.Labels[corev1.LabelInstanceTypeStable])
	assert.Contains(t, node.Spec.Taints, corev1.Taint{Key: "tier", Value: "spare", Effect: corev1.TaintEffectPreferNoSchedule})
	assert.Contains(t, node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: instance.PrivateIP})
	assert.Equal(t, "8", node.Status.Allocatable.Cpu().String())
}

func budgetRefusesAnEviction(t *testing.T, s *sandbox.Sandbox) {
	ctx := t.Context()
	web := sandbox.Deployment("shop", "web", 3)
	require.NoError(t, s.Create(ctx, web, sandbox.PodDisruptionBudget("shop", "web", 3), sandbox.DaemonSet("shop", "agent")))
	await(t, "the Deployment", s.DeploymentReady("shop", "web"))
	await(t, "the DaemonSet", podIs(s, "app=agent", "Running, Ready"))
	pods, err := s.Client.CoreV1().Pods("shop").List(ctx, metav1.ListOptions{LabelSelector: "app=web"})
	require.NoError(t, err)
	evict := func(ctx context.Context) error {
		return s.Client.CoreV1().Pods("shop").EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pods.Items[0].Name}})
	}

	err = evict(ctx)
	require.True(t, apierrors.IsTooManyRequests(err), "got %v", err)
	assert.ErrorContains(t, err, "disruption budget")

	kubectl(t, s, "scale --namespace shop deployment web --replicas 4")
	await(t, "the budget to allow the eviction", evict)
}

func terminatedInstanceIsReplaced(t *testing.T, s *sandbox.Sandbox) {
	old := s.AWS.Instances()[0]
	require.NoError(t, s.AWS.Kill(old.ID))
	await(t, "the old Node to go", s.NodesReady(corev1.LabelHostname+"="+sandbox.NodeName(old), 0))
	await(t, "its replacement", s.NodesReady("pool=workers", 2))
	assert.Len(t, s.AWS.Instances(), 3)
}

func badImagesAndDeletedNodesStayOut(t *testing.T, s *sandbox.Sandbox) {
	kubectl(t, s, "delete nodes --selector pool=workers")
	s.AWS.SetImage("ami-0000000000000dead", awssim.ImageNeverRegisters)
	s.AWS.SetImage("ami-00000000000000bad", awssim.ImageNeverReady)
	addGroup(t, s, awssim.GroupSpec{Name: "silent", Desired: 1, Image: "ami-0000000000000dead"})
	addGroup(t, s, awssim.GroupSpec{Name: "unready", Desired: 1, Image: "ami-00000000000000bad"})
	// By the time that a later group is Ready, the others have had their turn.
	addGroup(t, s, awssim.GroupSpec{Name: "witness", Desired: 1})

	const columns = `{range.items[*]}{.metadata.labels.pool}={.status.conditions[?(@.type=="Ready")].status},{end}`
	states := strings.Split(strings.TrimSuffix(kubectl(t, s, "get nodes --output jsonpath="+columns), ","), ",")
	assert.ElementsMatch(t, []string{"unready=False", "witness=True"}, states)
}

func stopLeavesNothing(t *testing.T, s *sandbox.Sandbox) {
	require.NoError(t, s.Err())
	require.NoError(t, s.Stop())
	assert.NoDirExists(t, s.Dir)
	for _, url := range []string{s.Config.Host, s.AWSEndpoint} {
		_, address, _ := strings.Cut(url, "://")
		_, err := net.Dial("tcp", address)
		assert.ErrorIs(t, err, syscall.ECONNREFUSED, url)
	}
}
