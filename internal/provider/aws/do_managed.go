package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// findManaged returns a managed node group of ours as it is now, or nil if there is none of that name.
func (c *Cloud) findManaged(ctx context.Context, ref awsop.ManagedRef) (*nodeGroup, error) {
	n, err := c.describeNodeGroup(ctx, managedKey{ref.Cluster, ref.Name})
	if err != nil {
		return nil, beforeWrite(err)
	}
	if n == nil {
		return nil, nil
	}
	if err := checkOwner("managed node group "+ref.Name, n.Tags[world.OwnerTag], ref.Owner); err != nil {
		return nil, err
	}
	return &nodeGroup{Nodegroup: n}, nil
}

// needActive is findManaged for an op that begins an update.
func (c *Cloud) needActive(ctx context.Context, ref awsop.ManagedRef) (*nodeGroup, error) {
	switch n, err := c.findManaged(ctx, ref); {
	case err != nil:
		return nil, err
	case n == nil:
		return nil, op.Stale("managed node group %s does not exist", ref.Name)
	case n.status() != awsworld.ManagedActive:
		return nil, n.busy()
	default:
		return n, nil
	}
}

func (n *nodeGroup) busy() error {
	return op.Stale("managed node group %s now has the status %q", sdk.ToString(n.NodegroupName), n.status())
}

func (c *Cloud) createManaged(ctx context.Context, o awsop.CreateManaged) error {
	switch n, err := c.findManaged(ctx, o.ManagedRef); {
	case n != nil && n.status() == awsworld.ManagedDeleting:
		return n.busy()
	case n != nil || err != nil:
		return err
	}
	in := &eks.CreateNodegroupInput{
		ClusterName: &o.Cluster, NodegroupName: &o.Name, ScalingConfig: scalingOf(o.Size), UpdateConfig: paceOf(o.MaxUnavailable),
		InstanceTypes: o.Fixed.InstanceTypes, Subnets: o.Fixed.Subnets, NodeRole: &o.Fixed.NodeRole,
		AmiType: ekstypes.AMITypes(o.Fixed.AMIType), CapacityType: ekstypes.CapacityTypesOnDemand,
		LaunchTemplate: managedTemplateOf(o.Image), Version: optional(o.Image.Version), ReleaseVersion: optional(o.Image.ReleaseVersion),
		Labels: o.Labels, Taints: taintsForEKS(o.Taints), Tags: o.Tags,
	}
	if o.Fixed.Spot {
		in.CapacityType = ekstypes.CapacityTypesSpot
	}
	_, err := c.clients.EKS.CreateNodegroup(ctx, in, onceInEKS)
	return afterWrite("eks:CreateNodegroup", err)
}

func scalingOf(size world.Size) *ekstypes.NodegroupScalingConfig {
	return &ekstypes.NodegroupScalingConfig{MinSize: new(int32(size.Min)), MaxSize: new(int32(size.Max)), DesiredSize: new(int32(size.Desired))}
}

func paceOf(maxUnavailable int) *ekstypes.NodegroupUpdateConfig {
	if maxUnavailable == 0 {
		return nil
	}
	return &ekstypes.NodegroupUpdateConfig{MaxUnavailable: new(int32(maxUnavailable))}
}

func managedTemplateOf(image awsworld.ManagedImage) *ekstypes.LaunchTemplateSpecification {
	if image.Template == "" {
		return nil
	}
	return &ekstypes.LaunchTemplateSpecification{Name: &image.Template, Version: new(strconv.Itoa(image.TemplateVersion))}
}

func (c *Cloud) configureManaged(ctx context.Context, o awsop.ConfigureManaged) (update string, err error) {
	n, err := c.needActive(ctx, o.ManagedRef)
	if err != nil {
		return "", err
	}
	in := &eks.UpdateNodegroupConfigInput{ClusterName: &o.Cluster, NodegroupName: &o.Name, UpdateConfig: paceOf(o.MaxUnavailable)}
	if o.Size != nil {
		if err := c.checkNoScaleIn(ctx, n, *o.Size); err != nil {
			return "", err
		}
		in.ScalingConfig = scalingOf(*o.Size)
	}
	if len(o.Labels) > 0 {
		set, removed := splitEdit(o.Labels)
		in.Labels = &ekstypes.UpdateLabelsPayload{AddOrUpdateLabels: set, RemoveLabels: removed}
	}
	if len(o.SetTaints)+len(o.RemoveTaints) > 0 {
		// EKS refuses to both set and remove one key and effect, and setting replaces the value anyway.
		removed := slices.DeleteFunc(slices.Clone(o.RemoveTaints), func(old spec.Taint) bool {
			return slices.ContainsFunc(o.SetTaints, func(t spec.Taint) bool { return t.Key == old.Key && t.Effect == old.Effect })
		})
		in.Taints = &ekstypes.UpdateTaintsPayload{AddOrUpdateTaints: taintsForEKS(o.SetTaints), RemoveTaints: taintsForEKS(removed)}
	}
	out, err := c.clients.EKS.UpdateNodegroupConfig(ctx, in, onceInEKS)
	if err != nil {
		return "", afterWrite("eks:UpdateNodegroupConfig", err)
	}
	return updateID(out.Update), nil
}

// checkNoScaleIn asks Auto Scaling, since the size that EKS shows lags behind an autoscaler's.
func (c *Cloud) checkNoScaleIn(ctx context.Context, n *nodeGroup, size world.Size) error {
	for _, name := range groupsBehind(n.Nodegroup) {
		g, err := c.reread(ctx, name)
		if err != nil {
			return err
		}
		if size.Desired < g.size.Desired {
			return op.Stale("group %s now has %s, so a desired size of %d would end nodes undrained", name, describeSize(g.size), size.Desired)
		}
	}
	return nil
}

func updateID(u *ekstypes.Update) string { return sdk.ToString(cmp.Or(u, &ekstypes.Update{}).Id) }

func (c *Cloud) rollManaged(ctx context.Context, o awsop.RollManaged) (update string, err error) {
	n, err := c.needActive(ctx, o.ManagedRef)
	if err != nil {
		return "", err
	}
	// Left to itself, EKS moves to the cluster's version and the newest release. With a custom image it takes neither.
	image := o.Image
	if n.AmiType != ekstypes.AMITypesCustom {
		image.Version = cmp.Or(image.Version, sdk.ToString(n.Version))
		if image.Version == sdk.ToString(n.Version) {
			image.ReleaseVersion = cmp.Or(image.ReleaseVersion, sdk.ToString(n.ReleaseVersion))
		}
	}
	out, err := c.clients.EKS.UpdateNodegroupVersion(ctx, &eks.UpdateNodegroupVersionInput{
		ClusterName: &o.Cluster, NodegroupName: &o.Name,
		LaunchTemplate: managedTemplateOf(image), Version: optional(image.Version), ReleaseVersion: optional(image.ReleaseVersion),
		ClientRequestToken: clientToken(o.Cluster, o.Name, sdk.ToTime(n.CreatedAt).UTC().Format(time.RFC3339), o.Token),
	}, onceInEKS)
	if err != nil {
		return "", afterWrite("eks:UpdateNodegroupVersion", err)
	}
	return updateID(out.Update), nil
}

func (c *Cloud) deleteManaged(ctx context.Context, o awsop.DeleteManaged) error {
	n, err := c.findManaged(ctx, o.ManagedRef)
	if n == nil || n.status() == awsworld.ManagedDeleting {
		return err
	}
	if n.status() == awsworld.ManagedCreating || n.status() == awsworld.ManagedUpdating {
		return n.busy()
	}
	for _, name := range groupsBehind(n.Nodegroup) {
		groups := map[string]*group{}
		if err := c.describeGroups(ctx, []string{name}, nil, groups); err != nil {
			return beforeWrite(err)
		}
		if g := groups[name]; g != nil && len(g.Members) > 0 {
			return op.Stale("managed node group %s still has instances", o.Name)
		}
	}
	if err := c.checkRoleUnshared(ctx, o.ManagedRef, sdk.ToString(n.NodeRole)); err != nil {
		return err
	}
	_, err = c.clients.EKS.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &o.Cluster, NodegroupName: &o.Name}, onceInEKS)
	return afterDeletion("eks:DeleteNodegroup", err)
}

func (c *Cloud) tagManaged(ctx context.Context, o awsop.TagGroup) error {
	n, err := c.findManaged(ctx, awsop.ManagedRef{Cluster: o.Cluster, Name: o.Name, Owner: o.Owner})
	if err != nil {
		return err
	}
	if n == nil {
		return op.Stale("managed node group %s does not exist", o.Name)
	}
	set, removed := splitEdit(o.Tags)
	if len(removed) > 0 {
		if _, err := c.clients.EKS.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: n.NodegroupArn, TagKeys: removed}, onceInEKS); err != nil {
			return afterWrite("eks:UntagResource", err)
		}
	}
	if len(set) > 0 {
		_, err = c.clients.EKS.TagResource(ctx, &eks.TagResourceInput{ResourceArn: n.NodegroupArn, Tags: set}, onceInEKS)
	}
	return afterWrite("eks:TagResource", err)
}
