package aws

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

const maxUserDataBytes = 16 << 10

// bootstrap is what a machine needs to join. User data may hold secrets, so no error quotes it.
type bootstrap struct {
	spec.Template
	tuning state.KubeletTuning
	// cluster is zero if there is no managed control plane, or if EKS supplies it.
	cluster controlPlane
	// mergedByEKS means that EKS adds the cluster, labels and taints in user data of its own.
	mergedByEKS bool
	// warm keeps the kubelet from starting in a warm pool.
	warm bool
}

// controlPlane is spelt as a NodeConfig has it.
type controlPlane struct {
	Name        string `json:"name"`
	Endpoint    string `json:"apiServerEndpoint"`
	Certificate string `json:"certificateAuthority"`
	ServiceCIDR string `json:"cidr"`
}

func controlPlaneOf(in *ekstypes.Cluster) (controlPlane, error) {
	network := cmp.Or(in.KubernetesNetworkConfig, &ekstypes.KubernetesNetworkConfigResponse{})
	p := controlPlane{
		Name: sdk.ToString(in.Name), Endpoint: sdk.ToString(in.Endpoint),
		Certificate: authoritiesOf(in),
		ServiceCIDR: cmp.Or(sdk.ToString(network.ServiceIpv6Cidr), sdk.ToString(network.ServiceIpv4Cidr)),
	}
	if p.Endpoint == "" || p.Certificate == "" || p.ServiceCIDR == "" {
		return p, fmt.Errorf("waiting for EKS to show the endpoint, certificate and service CIDR of cluster %s", p.Name)
	}
	return p, nil
}

func authoritiesOf(in *ekstypes.Cluster) string {
	return sdk.ToString(cmp.Or(in.CertificateAuthority, &ekstypes.Certificate{}).Data)
}

func firewallOf(in *ekstypes.Cluster) string {
	return sdk.ToString(cmp.Or(in.ResourcesVpcConfig, &ekstypes.VpcConfigResponse{}).ClusterSecurityGroupId)
}

func (b bootstrap) userData() (data []byte, err error) {
	if b.mergedByEKS {
		b.Labels, b.Taints = nil, nil
	}
	switch b.Bootstrap {
	case spec.BootstrapAL2023:
		data, err = b.al2023()
	case spec.BootstrapBottlerocket:
		data, err = b.bottlerocket()
	case spec.BootstrapCustom:
		data = []byte(b.UserData)
	default:
		err = fmt.Errorf("bootstrap %q is unknown", b.Bootstrap)
	}
	if len(data) > maxUserDataBytes {
		return nil, fmt.Errorf("it comes to %d bytes, and EC2 takes %d; shorten template.userData, or have it fetch the rest", len(data), maxUserDataBytes)
	}
	return data, err
}

var plainWord = regexp.MustCompile(`^[-\w./]*$`)

// checkWords guards the kubelet's lists of labels and taints, which have no way to quote.
func checkWords(key string, others ...string) error {
	for _, word := range append(others, key) {
		if !plainWord.MatchString(word) {
			return fmt.Errorf("label or taint %q has a character that a kubelet cannot take", key)
		}
	}
	return nil
}

func reservedOf(r spec.Reserved) map[string]string {
	return withoutEmpty(map[string]string{"cpu": r.CPU, "memory": r.Memory, "ephemeral-storage": r.EphemeralStorage})
}

func thresholdsOf(t spec.Thresholds) map[string]string {
	return withoutEmpty(map[string]string{
		"memory.available": t.MemoryAvailable, "nodefs.available": t.NodeFSAvailable, "nodefs.inodesFree": t.NodeFSInodesFree,
		"imagefs.available": t.ImageFSAvailable, "pid.available": t.PIDAvailable,
	})
}

// gracePeriodsOf gives each soft threshold the period that the kubelet insists on.
func gracePeriodsOf(k spec.Kubelet) map[string]string {
	periods := thresholdsOf(k.EvictionSoft)
	for signal := range periods {
		periods[signal] = k.EvictionSoftGracePeriod.Std().String()
	}
	return periods
}

// withoutEmpty returns nil if no value is left.
func withoutEmpty(m map[string]string) map[string]string {
	maps.DeleteFunc(m, func(_, value string) bool { return value == "" })
	if len(m) == 0 {
		return nil
	}
	return m
}
