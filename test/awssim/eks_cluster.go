package awssim

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// ClusterFirewall is the security group that EKS makes for a cluster. The control plane admits it, and not the VPC's default one.
const ClusterFirewall = "sg-0c1c57e2000000001"

// Cluster is the true state of an EKS control plane.
type Cluster struct {
	Name, Version, Endpoint, ServiceCIDR string
	// CA is in base64, as DescribeCluster gives it.
	CA                 string
	AuthenticationMode ekstypes.AuthenticationMode
	// Private means that its endpoint is reached only through security groups.
	Private bool

	created  time.Time
	updates  []*clusterUpdate
	addons   []*Addon
	calls    []deprecatedCall
	insights []*ekstypes.Insight
	// failure is what its next update fails with.
	failure string
}

func (st *state) cluster(name string) *Cluster {
	return first(st.clusters, func(c *Cluster) bool { return c.Name == name })
}

// AddCluster creates an EKS cluster with no node groups, in mode API_AND_CONFIG_MAP, unless it exists.
func (s *Sim) AddCluster(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	s.addCluster(name)
}

func (s *Sim) addCluster(name string) {
	if s.cluster(name) != nil {
		return
	}
	s.clusters = append(s.clusters, &Cluster{
		Name: name, Version: "1.34", Endpoint: "https://" + name + ".eks.invalid", ServiceCIDR: "172.20.0.0/16",
		CA:                 certificate(name),
		AuthenticationMode: ekstypes.AuthenticationModeApiAndConfigMap, created: s.now,
	})
}

// Cluster returns the EKS cluster of that name.
func (s *Sim) Cluster(name string) (Cluster, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.cluster(name); c != nil {
		copied := *c
		copied.updates = cloneEach(c.updates)
		return copied, true
	}
	return Cluster{}, false
}

// SetAuthenticationMode sets a cluster's mode to CONFIG_MAP, API_AND_CONFIG_MAP or API.
func (s *Sim) SetAuthenticationMode(cluster string, mode ekstypes.AuthenticationMode) error {
	return s.changeCluster(cluster, func(c *Cluster) { c.AuthenticationMode = mode })
}

// SetClusterVersion upgrades a control plane, as to "1.35". Its node groups stay behind.
func (s *Sim) SetClusterVersion(cluster, version string) error {
	return s.changeCluster(cluster, func(c *Cluster) { c.Version = version })
}

// MakePrivate takes away a cluster's public endpoint.
func (s *Sim) MakePrivate(cluster string) error {
	return s.changeCluster(cluster, func(c *Cluster) { c.Private = true })
}

// RotateCA gives a cluster a new certificate authority, which a machine that starts from now on must trust.
func (s *Sim) RotateCA(cluster string) error {
	return s.changeCluster(cluster, func(c *Cluster) { c.CA = certificate(c.CA) })
}

func certificate(seed string) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(seed)}))
}

func (s *Sim) changeCluster(name string, f func(*Cluster)) error {
	return s.change(func() error {
		c := s.cluster(name)
		if c == nil {
			return fmt.Errorf("there is no cluster %q", name)
		}
		f(c)
		return nil
	})
}

func (st *state) existingCluster(name *string) (*Cluster, error) {
	if c := st.cluster(aws.ToString(name)); c != nil {
		return c, nil
	}
	return nil, notFound("No cluster found for name: %s.", aws.ToString(name))
}

func notFound(format string, args ...any) error {
	return &ekstypes.ResourceNotFoundException{Message: new(fmt.Sprintf(format, args...))}
}

func inUse(format string, args ...any) error {
	return &ekstypes.ResourceInUseException{Message: new(fmt.Sprintf(format, args...))}
}

func badParameter(format string, args ...any) error {
	return &ekstypes.InvalidParameterException{Message: new(fmt.Sprintf(format, args...))}
}

// receipt recognises a repeated call to EKS.
type receipt struct{ token, request string }

func receiptOf[In any](in *In, token *string) receipt {
	return receipt{aws.ToString(token), fingerprint(in)}
}

func (r receipt) repeats(earlier receipt) (bool, error) {
	if r.token == "" || r.token != earlier.token {
		return false, nil
	}
	if r != earlier {
		return false, badParameter("The client request token has already been used with different parameters.")
	}
	return true, nil
}

func (e EKS) DescribeCluster(ctx context.Context, in *eks.DescribeClusterInput, _ ...func(*eks.Options)) (*eks.DescribeClusterOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeClusterOutput) error {
		c, err := st.existingCluster(in.Name)
		if err != nil {
			return err
		}
		out.Cluster = &ekstypes.Cluster{
			Name: new(c.Name), Arn: new(e.sim.arn(ServiceEKS, "cluster/"+c.Name)), CreatedAt: timestamp(c.created),
			Status: c.status(e.sim.config.Now()), Version: new(c.Version), Endpoint: new(c.Endpoint),
			CertificateAuthority:    &ekstypes.Certificate{Data: new(c.CA)},
			AccessConfig:            &ekstypes.AccessConfigResponse{AuthenticationMode: c.AuthenticationMode},
			KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigResponse{ServiceIpv4Cidr: new(c.ServiceCIDR), IpFamily: ekstypes.IpFamilyIpv4},
			ResourcesVpcConfig:      &ekstypes.VpcConfigResponse{VpcId: new(VPC), ClusterSecurityGroupId: new(ClusterFirewall), SubnetIds: subnetsOf(e.sim.Zones())},
		}
		return nil
	})
}
