package awssim

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

var nodeGroupName = regexp.MustCompile(`^[0-9A-Za-z][A-Za-z0-9\-_]{0,62}$`)

func (st *state) existingNodeGroup(cluster, name *string) (*nodeGroup, error) {
	c, err := st.existingCluster(cluster)
	if err != nil {
		return nil, err
	}
	if n := st.nodeGroup(c.Name, aws.ToString(name)); n != nil {
		return n, nil
	}
	return nil, notFound("No node group found for name: %s.", aws.ToString(name))
}

// CreateNodegroup answers before the Auto Scaling group exists.
func (e EKS) CreateNodegroup(ctx context.Context, in *eks.CreateNodegroupInput, _ ...func(*eks.Options)) (*eks.CreateNodegroupOutput, error) {
	return write(ctx, e.front, in, func(out *eks.CreateNodegroupOutput) error {
		_, err := e.sim.existingCluster(in.ClusterName)
		if err := cmp.Or(err, simulatesOnly(in, "ClusterName", "NodegroupName", "NodeRole", "Subnets", "AmiType", "CapacityType", "ClientRequestToken",
			"InstanceTypes", "Labels", "LaunchTemplate", "ReleaseVersion", "ScalingConfig", "Tags", "Taints", "UpdateConfig", "Version")); err != nil {
			return err
		}
		n := e.sim.nodeGroup(*in.ClusterName, aws.ToString(in.NodegroupName))
		if n == nil {
			n, err = e.sim.draftNodeGroup(in)
			if err != nil {
				return err
			}
			e.sim.addNodeGroup(n)
			e.sim.checkSoon(n)
		} else if repeat, err := receiptOf(in, in.ClientRequestToken).repeats(n.receipt); !repeat {
			return cmp.Or(err, inUse("NodeGroup already exists with name %s and cluster name %s", n.name, n.cluster))
		}
		out.Nodegroup = e.sim.describeNodeGroup(n)
		return nil
	})
}

func (s *Sim) draftNodeGroup(in *eks.CreateNodegroupInput) (*nodeGroup, error) {
	n := &nodeGroup{
		cluster: *in.ClusterName, name: aws.ToString(in.NodegroupName), role: aws.ToString(in.NodeRole), status: ekstypes.NodegroupStatusCreating,
		receipt: receiptOf(in, in.ClientRequestToken), capacityType: cmp.Or(in.CapacityType, ekstypes.CapacityTypesOnDemand),
		instanceTypes: slices.Clone(in.InstanceTypes), labels: maps.Clone(in.Labels), taints: taintsFrom(in.Taints), tags: maps.Clone(in.Tags),
		updateConfig: deepCopy(in.UpdateConfig),
	}
	n.min, n.max, n.desired = resized(1, 2, 2, in.ScalingConfig)
	image, err := s.sourceImage(in.LaunchTemplate)
	if err := cmp.Or(err, checkScaling(n.min, n.max, n.desired), checkUpdateConfig(in.UpdateConfig), checkTaints(n.taints),
		checkLabels(n.labels), checkTags("InvalidParameterException", n.tags)); err != nil {
		return nil, err
	}
	n.amiType = cmp.Or(in.AmiType, ekstypes.AMITypesAl2023X8664Standard)
	if image.data.ImageId != nil {
		n.amiType = cmp.Or(in.AmiType, ekstypes.AMITypesCustom)
	}
	n.zones, err = s.zonesFor(new(strings.Join(in.Subnets, ",")), nil)
	switch {
	case err != nil || len(n.zones) == 0:
		return nil, badParameter("The subnets %v are not valid.", in.Subnets)
	case !nodeGroupName.MatchString(n.name):
		return nil, badParameter("The nodegroup name must match %s.", nodeGroupName)
	case !isRole(n.role):
		return nil, badParameter("The provided nodeRole is invalid.")
	case !slices.Contains(n.amiType.Values(), n.amiType), !slices.Contains(n.capacityType.Values(), n.capacityType):
		return nil, badParameter("The AMI type %s or the capacity type %s is not valid.", n.amiType, n.capacityType)
	case image.data.InstanceType != "" && len(n.instanceTypes) > 0:
		return nil, badParameter("Cannot specify instance types in launch template and API request.")
	case image.data.InstanceType == "" && len(n.instanceTypes) == 0:
		n.instanceTypes = []string{"t3.medium"}
	}
	n.image, err = s.completeImage(n, image, in.Version, in.ReleaseVersion)
	return n, err
}

// DeleteNodegroup ends the group's nodes without waiting for a drain.
func (e EKS) DeleteNodegroup(ctx context.Context, in *eks.DeleteNodegroupInput, _ ...func(*eks.Options)) (*eks.DeleteNodegroupOutput, error) {
	return write(ctx, e.front, in, func(out *eks.DeleteNodegroupOutput) error {
		n, err := e.sim.existingNodeGroup(in.ClusterName, in.NodegroupName)
		if err != nil {
			return err
		}
		if n.busy() {
			return inUse("Nodegroup %s cannot be deleted as it is currently being updated", n.name)
		}
		if n.status != ekstypes.NodegroupStatusDeleting {
			n.status = ekstypes.NodegroupStatusDeleting
			e.sim.checkSoon(n)
		}
		out.Nodegroup = e.sim.describeNodeGroup(n)
		return nil
	})
}

func (e EKS) ListNodegroups(ctx context.Context, in *eks.ListNodegroupsInput, _ ...func(*eks.Options)) (*eks.ListNodegroupsOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.ListNodegroupsOutput) error {
		c, err := st.existingCluster(in.ClusterName)
		if err != nil {
			return err
		}
		var names []string
		for _, n := range st.nodeGroups {
			if n.cluster == c.Name {
				names = append(names, n.name)
			}
		}
		out.Nodegroups, out.NextToken, err = page(e.front, names, strings.Clone, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func (e EKS) DescribeNodegroup(ctx context.Context, in *eks.DescribeNodegroupInput, _ ...func(*eks.Options)) (*eks.DescribeNodegroupOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeNodegroupOutput) error {
		n, err := st.existingNodeGroup(in.ClusterName, in.NodegroupName)
		if err == nil {
			out.Nodegroup = st.describeNodeGroup(n)
		}
		return err
	})
}

func (st *state) describeNodeGroup(n *nodeGroup) *ekstypes.Nodegroup {
	out := &ekstypes.Nodegroup{
		ClusterName: new(n.cluster), NodegroupName: new(n.name), NodegroupArn: new(n.arn), CreatedAt: timestamp(n.created),
		Status: n.status, Health: deepCopy(&ekstypes.NodegroupHealth{Issues: n.issues}),
		Version: new(n.image.version), ReleaseVersion: new(n.image.release), LaunchTemplate: deepCopy(n.image.source),
		AmiType: n.amiType, CapacityType: n.capacityType, InstanceTypes: slices.Clone(n.instanceTypes), Subnets: subnetsOf(n.zones),
		NodeRole: new(n.role), Labels: maps.Clone(n.labels), Tags: maps.Clone(n.tags), UpdateConfig: deepCopy(n.updateConfig),
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(n.min)), MaxSize: new(int32(n.max)), DesiredSize: new(int32(n.desired))},
	}
	for _, t := range n.taints {
		out.Taints = append(out.Taints, ekstypes.Taint{Key: new(t.Key), Value: optional(t.Value), Effect: taintEffects[t.Effect]})
	}
	if n.group != "" {
		out.Resources = &ekstypes.NodegroupResources{AutoScalingGroups: []ekstypes.AutoScalingGroup{{Name: new(n.group)}}}
	}
	switch {
	case n.status != ekstypes.NodegroupStatusActive:
	case st.group(n.group) == nil:
		out.Status = ekstypes.NodegroupStatusDegraded
		out.Health.Issues = []ekstypes.Issue{{
			Code: ekstypes.NodegroupIssueCodeAutoScalingGroupNotFound, Message: new("AutoScalingGroup " + n.group + " not found"), ResourceIds: []string{n.group},
		}}
	case n.busy():
		out.Status = ekstypes.NodegroupStatusUpdating
	}
	return out
}
