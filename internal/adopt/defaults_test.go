package adopt_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/spec"
)

func eksctl(group string) string {
	return "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: shop}, managedNodeGroups: [{name: a, " + group + "}]}"
}

func karpenter(version, pool, class string) string {
	return "{apiVersion: karpenter.sh/" + version + ", kind: NodePool, metadata: {name: a}, spec: {template: {spec: {nodeClassRef: {name: c}}}, " + pool + "}}\n---\n" +
		"{apiVersion: karpenter.k8s.aws/" + version + ", kind: EC2NodeClass, metadata: {name: c}, spec: {" + class + "}}"
}

const instanceGroup = "{apiVersion: instancemgr.keikoproj.io/v1alpha1, kind: InstanceGroup, metadata: {name: a}, spec: {eks: {configuration: {clusterName: shop}}}}"

func TestWhatIsLeftOutHasTheOtherToolsDefault(t *testing.T) {
	type machine struct {
		amiType, device string
		disk, hops      int
	}
	for input, want := range map[string]machine{
		eksctl(""):                           {"AL2023_x86_64_STANDARD", "/dev/xvda", 80, 2},
		eksctl("instanceTypes: [c7g.large]"): {"AL2023_ARM_64_STANDARD", "/dev/xvda", 80, 2},
		eksctl("instanceType: g5.xlarge, disablePodIMDS: true"):                                 {"AL2023_x86_64_NVIDIA", "/dev/xvda", 80, 1},
		eksctl("instanceType: inf2.xlarge"):                                                     {"AL2023_x86_64_NEURON", "/dev/xvda", 80, 2},
		eksctl("instanceType: m7g.large, amiFamily: Bottlerocket, volumeSize: 200"):             {"BOTTLEROCKET_ARM_64", "/dev/xvdb", 200, 2},
		karpenter("v1", "", "amiFamily: AL2023"):                                                {"", "/dev/xvda", 20, 1},
		karpenter("v1", "", "amiFamily: Bottlerocket, metadataOptions: {httpTokens: required}"): {"", "/dev/xvdb", 20, 1},
		karpenter("v1beta1", "", "amiFamily: AL2023"):                                           {"", "/dev/xvda", 20, 2},
		instanceGroup: {"", "/dev/xvda", 32, 2},
	} {
		imported, err := convert(input)
		require.NoError(t, err)
		got := load(t, imported.Source).NodeGroups[0].Spec.Template
		require.Len(t, got.Volumes, 1, input)
		assert.Equal(t, want, machine{got.AMIType, got.Volumes[0].Device, got.Volumes[0].SizeGiB, got.Metadata.HopLimit}, input)
	}
}

func TestEksctlsUsualGroup(t *testing.T) {
	imported, err := convert(eksctl(""))
	require.NoError(t, err)
	group := load(t, imported.Source).NodeGroups[0].Spec
	assert.Equal(t, spec.Size{Min: 2, Max: 2}, *group.Size)
	assert.Equal(t, []string{"m5.large"}, group.Template.InstanceTypes)
	assert.Equal(t, "a", group.Template.Labels["alpha.eksctl.io/nodegroup-name"])
}

func TestWhatChangesOrCanNeverActIsSaid(t *testing.T) {
	for note, input := range map[string]string{
		"are encrypted":                  eksctl(""),
		"needs tokens":                   instanceGroup,
		"does not repack":                karpenter("v1", "", "amiFamily: AL2023"),
		"can never expire":               karpenter("v1", "disruption: {budgets: [{nodes: '0'}]}", "amiFamily: AL2023"),
		"is 10% unless you raise it":     karpenter("v1", "disruption: {budgets: [{nodes: 50%}]}", "amiFamily: AL2023"),
		"never closes":                   karpenter("v1", "disruption: {budgets: [{nodes: '0', schedule: '0 0 * * *', duration: 24h}]}", "amiFamily: AL2023"),
		"never put the cluster to sleep": "{apiVersion: kubecost.com/v1alpha1, kind: TurndownSchedule, metadata: {name: a}, spec: {start: '2020-03-12T00:00:00Z', end: '2020-03-12T12:00:00Z'}}",
	} {
		imported, err := convert(input)
		require.NoError(t, err, note)
		assert.Contains(t, imported.Notes.Error(), note)
	}
}
