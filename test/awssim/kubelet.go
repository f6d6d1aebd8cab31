package awssim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// A kubelet refuses to start with a label that is reserved, unless it is one of its own.
var (
	reservedLabel = regexp.MustCompile(`^([^/]*\.)?(kubernetes|k8s)\.io/`)
	kubeletLabel  = regexp.MustCompile(`^(([^/]*\.)?(kubelet|node)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)|` +
		`beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region))$`)
)

// configureKubelet reads a new instance's user data. n is its managed group, if it has one.
func (s *Sim) configureKubelet(i *instance, n *nodeGroup, data *ec2types.ResponseLaunchTemplateData) {
	b, err := parseUserData(userDataOf(data))
	b.role = s.roleOf(data.IamInstanceProfile)
	if b.role != "" {
		i.profile = *cmp.Or(data.IamInstanceProfile.Arn, new(iamPrefix+"instance-profile/"+aws.ToString(data.IamInstanceProfile.Name)))
	}
	c := s.clusterFor(i, n, b)
	switch {
	case n == nil:
	case n.amiType != ekstypes.AMITypesCustom:
		// With an image of its own, EKS supplies what the user data leaves out.
		b.cluster, b.endpoint, b.ca, b.cidr = cmp.Or(b.cluster, c.Name), cmp.Or(b.endpoint, c.Endpoint), cmp.Or(b.ca, c.CA), cmp.Or(b.cidr, c.ServiceCIDR)
	case userDataOf(data) == "":
		err = errors.New("there is none, and EKS adds none to a custom image")
	}
	if n != nil {
		b.role = n.role
	}
	i.Behaviour, i.Kubelet = i.imageBehaviour, s.kubelets[i.Image]
	err = cmp.Or(err, b.check(c))
	switch {
	case err != nil:
		i.Behaviour, i.JoinProblem = ImageNeverRegisters, "user data: "+err.Error()
	case c != nil && c.Private && n == nil && len(i.firewalls) == 0:
		err = errors.New("the control plane does not admit the VPC's default security group")
		i.Behaviour, i.JoinProblem = ImageNeverRegisters, err.Error()
	case c != nil:
		b.cluster = c.Name
	}
	b.broken = err != nil
	i.boot = b
	s.label(i, n)
}

// clusterFor returns the EKS cluster that an instance tries to join, if any. A script joins the one
// in its tags, or the only one.
func (s *Sim) clusterFor(i *instance, n *nodeGroup, b bootstrap) *Cluster {
	switch {
	case n != nil:
		return s.cluster(n.cluster)
	case b.format != script:
		return s.cluster(b.cluster)
	case len(s.clusters) == 1:
		return s.clusters[0]
	}
	return first(s.clusters, func(c *Cluster) bool { return i.tags["kubernetes.io/cluster/"+c.Name] != "" })
}

func (b *bootstrap) check(c *Cluster) error {
	switch {
	case b.format == script:
		return nil
	case c == nil || b.cluster != c.Name:
		return fmt.Errorf("%q is not the cluster's name", b.cluster)
	case b.endpoint != c.Endpoint:
		return fmt.Errorf("%q is not the cluster's endpoint", b.endpoint)
	case b.ca != c.CA:
		return fmt.Errorf("%q is not the cluster's CA", b.ca)
	case b.format == nodeConfig && b.cidr != c.ServiceCIDR:
		return fmt.Errorf("%q is not the cluster's service CIDR", b.cidr)
	}
	for _, key := range slices.Sorted(maps.Keys(b.labels)) {
		if reservedLabel.MatchString(key) && !kubeletLabel.MatchString(key) {
			return fmt.Errorf("a kubelet may not set the label %s", key)
		}
	}
	for _, t := range b.taints {
		if taintEffects[t.Effect] == "" {
			return fmt.Errorf("the taint %s has the unknown effect %q", t.Key, t.Effect)
		}
	}
	return nil
}

// label gives an instance the well-known labels, those of its user data and those of its managed group.
func (s *Sim) label(i *instance, n *nodeGroup) {
	labels := edited(map[string]string{
		"kubernetes.io/hostname":           i.PrivateDNSName,
		"kubernetes.io/os":                 "linux",
		"kubernetes.io/arch":               "amd64",
		"node.kubernetes.io/instance-type": i.Type,
		"topology.kubernetes.io/region":    s.config.Region,
		"topology.kubernetes.io/zone":      i.Zone,
	}, i.boot.labels, nil)
	i.Labels, i.Taints = labels, i.boot.taints
	if n != nil {
		labels["eks.amazonaws.com/nodegroup"], labels["eks.amazonaws.com/nodegroup-image"] = n.name, i.Image
		labels["eks.amazonaws.com/capacityType"] = string(n.capacityType)
		maps.Copy(labels, n.labels)
		i.Taints = editedTaints(i.Taints, n.taints, nil)
	}
}

// editedTaints tells taints apart by key and effect.
func editedTaints(current, set, remove []Taint) []Taint {
	kept := where(current, func(have Taint) bool {
		return !slices.ContainsFunc(slices.Concat(set, remove), func(t Taint) bool { return t.Key == have.Key && t.Effect == have.Effect })
	})
	return append(kept, set...)
}

func (st *state) joining(i *instance) bool { return i.State == Running && st.due(i.joinAt) }

func (i *instance) ready() bool { return i.State == Running && i.Booted && i.Behaviour == ImageWorks }

// advanceKubelets starts the kubelets that are due. One that is turned away tries again.
func (s *Sim) advanceKubelets(told answers) {
	for _, i := range where(s.instances, s.joining) {
		if !i.Booted {
			s.reviewSoon(s.group(i.Group))
		}
		i.Booted, i.joinAt = true, time.Time{}
		switch {
		case i.boot.broken:
		case s.admitted(i) || told.mapped[i.boot.role] && s.readsConfigMap(i):
			i.Behaviour, i.JoinProblem = i.imageBehaviour, ""
		default:
			i.Behaviour, i.JoinProblem = ImageNeverRegisters, "access: the cluster does not admit "+i.boot.role
			i.joinAt = s.now.Add(s.config.ReactionTime)
		}
	}
}

// admitted reports whether an instance may join without a line that someone wrote into aws-auth.
func (s *Sim) admitted(i *instance) bool {
	c := s.cluster(i.boot.cluster)
	if c == nil || i.boot.role == "" {
		return true
	}
	if c.AuthenticationMode == ekstypes.AuthenticationModeConfigMap {
		return s.managesRole(c.Name, i.boot.role)
	}
	entry := s.accessEntry(c.Name, i.boot.role)
	return entry != nil && entry.kind == nodeAccess
}

// readsConfigMap reports whether aws-auth decides about an instance. An access entry of any type comes first.
func (s *Sim) readsConfigMap(i *instance) bool {
	c := s.cluster(i.boot.cluster)
	return c.AuthenticationMode == ekstypes.AuthenticationModeConfigMap ||
		c.AuthenticationMode == ekstypes.AuthenticationModeApiAndConfigMap && s.accessEntry(c.Name, i.boot.role) == nil
}
