package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func (c *Cloud) readAddons(ctx context.Context, q world.ControlPlaneQuery) (addons []world.Addon, err error) {
	var names []string
	err = eachPage("eks:ListAddons", func(token *string) (*string, error) {
		out, err := c.clients.EKS.ListAddons(ctx, &eks.ListAddonsInput{ClusterName: &q.Cluster, NextToken: token})
		if err != nil {
			return nil, err
		}
		names = append(names, out.Addons...)
		return out.NextToken, nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range sortedSet(names) {
		described, err := c.describeAddon(ctx, q.Cluster, name)
		if err != nil {
			return nil, err
		}
		if described == nil {
			continue
		}
		addon, err := c.offeredAddon(ctx, name, q.Target)
		if err != nil {
			return nil, err
		}
		var issues []string
		for _, issue := range cmp.Or(described.Health, &ekstypes.AddonHealth{}).Issues {
			issues = append(issues, string(issue.Code)+": "+sdk.ToString(issue.Message))
		}
		addon.Version, addon.Problem = sdk.ToString(described.AddonVersion), strings.Join(issues, "; ")
		addon.Busy, addon.Failed = addonBusy(described), described.Status == ekstypes.AddonStatusUpdateFailed
		addons = append(addons, addon)
	}
	return addons, nil
}

func addonBusy(addon *ekstypes.Addon) bool {
	return slices.Contains([]ekstypes.AddonStatus{ekstypes.AddonStatusCreating, ekstypes.AddonStatusUpdating, ekstypes.AddonStatusDeleting}, addon.Status)
}

// describeAddon returns nil for one that the cluster does not have.
func (c *Cloud) describeAddon(ctx context.Context, cluster, name string) (*ekstypes.Addon, error) {
	out, err := c.clients.EKS.DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: &cluster, AddonName: &name})
	if isGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, explain("eks:DescribeAddon", err)
	}
	return out.Addon, nil
}

// offeredAddon returns an add-on with its versions for that one of Kubernetes.
func (c *Cloud) offeredAddon(ctx context.Context, name, target string) (world.Addon, error) {
	if addon, known := c.offers.addons[name]; known {
		return addon, nil
	}
	addon := world.Addon{Name: name}
	err := eachPage("eks:DescribeAddonVersions", func(token *string) (*string, error) {
		out, err := c.clients.EKS.DescribeAddonVersions(ctx, &eks.DescribeAddonVersionsInput{AddonName: &name, KubernetesVersion: &target, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, info := range out.Addons {
			for _, offer := range info.AddonVersions {
				addon.Offered = append(addon.Offered, sdk.ToString(offer.AddonVersion))
				if slices.ContainsFunc(offer.Compatibilities, func(with ekstypes.Compatibility) bool {
					return with.DefaultVersion && sdk.ToString(with.ClusterVersion) == target
				}) {
					addon.Default = sdk.ToString(offer.AddonVersion)
				}
			}
		}
		return out.NextToken, nil
	})
	if err == nil {
		c.offers.addons[name] = addon
	}
	return addon, err
}

// setAddonVersion sends the add-on's settings and its role back, since an update that leaves them out may drop them.
func (c *Cloud) setAddonVersion(ctx context.Context, o op.SetAddonVersion) error {
	addon, err := c.describeAddon(ctx, o.Cluster, o.Addon)
	switch {
	case err != nil:
		return beforeWrite(err)
	case addon == nil || addonBusy(addon):
		return op.Stale("add-on %s is gone, or is being changed", o.Addon)
	}
	_, err = c.clients.EKS.UpdateAddon(ctx, &eks.UpdateAddonInput{
		ClusterName: &o.Cluster, AddonName: &o.Addon, AddonVersion: &o.To, ResolveConflicts: ekstypes.ResolveConflictsPreserve,
		ConfigurationValues: addon.ConfigurationValues, ServiceAccountRoleArn: addon.ServiceAccountRoleArn, ClientRequestToken: clientToken(o.Cluster, o.Addon, o.To, o.Token),
	}, onceInEKS)
	return afterWrite("eks:UpdateAddon", err)
}
