package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const (
	// EKS puts these tags on the Auto Scaling group of a managed node group.
	clusterTag   = "eks:cluster-name"
	nodeGroupTag = "eks:nodegroup-name"
	eksHook      = "Terminate-LC-Hook"

	rolledByCreation = "the creation of the EKS node group"
	rolledByUpdate   = "an EKS update"
	rolledByDeletion = "a deletion of the EKS node group"
)

type managedKey struct{ cluster, name string }

// nodeGroup is a managed node group, as one reading found it.
type nodeGroup struct {
	*ekstypes.Nodegroup
	// updates are oldest first. They are read only for a group that is ours, or is being updated.
	updates    []update
	updatesErr error
}

// describeNodeGroup returns nil for a node group that does not exist.
func (c *Cloud) describeNodeGroup(ctx context.Context, key managedKey) (*ekstypes.Nodegroup, error) {
	out, err := c.clients.EKS.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &key.cluster, NodegroupName: &key.name})
	if errorCode(err) == notFoundInEKS {
		return nil, nil
	}
	if err != nil {
		return nil, explain("eks:DescribeNodegroup", err)
	}
	return out.Nodegroup, nil
}

// readNodeGroup asks once in each reading, so that a Group and its Managed agree.
func (c *Cloud) readNodeGroup(ctx context.Context, key managedKey, owned awsworld.OwnedQuery) (*nodeGroup, error) {
	if n, read := c.nodeGroups[key]; read {
		return n, nil
	}
	described, err := c.describeNodeGroup(ctx, key)
	if err != nil {
		return nil, err
	}
	var n *nodeGroup
	if described != nil {
		n = &nodeGroup{Nodegroup: described}
		if n.Status == ekstypes.NodegroupStatusUpdating || key.cluster == owned.Cluster && has(owned.Managed, key.name) {
			n.updates, n.updatesErr = c.readUpdates(ctx, key, sdk.ToTime(n.CreatedAt))
		}
	}
	c.nodeGroups[key] = n
	return n, nil
}

// readManaged fills in the managed node group behind a group. Tags can be copied, so EKS has the last word.
func (c *Cloud) readManaged(ctx context.Context, g *group, owned awsworld.OwnedQuery) error {
	key := managedKey{g.Tags[clusterTag], g.Tags[nodeGroupTag]}
	if key.cluster == "" || key.name == "" {
		return nil
	}
	n, err := c.readNodeGroup(ctx, key, owned)
	if n == nil || !slices.Contains(groupsBehind(n.Nodegroup), g.Name) {
		return err
	}
	g.Managed = &world.ManagedGroup{Cluster: key.cluster, Name: key.name, Tags: n.Tags, Hook: eksHook}
	g.RolledBy = cmp.Or(n.rolledBy(), g.RolledBy)
	if g.RolledBy == rolledByUpdate {
		limit := cmp.Or(n.UpdateConfig, &ekstypes.NodegroupUpdateConfig{})
		g.RolledAtOnce = max(1, int(sdk.ToInt32(limit.MaxUnavailable)), g.Size.Desired*int(sdk.ToInt32(limit.MaxUnavailablePercentage))/100)
	}
	return nil
}

func groupsBehind(n *ekstypes.Nodegroup) []string {
	var names []string
	for _, g := range cmp.Or(n.Resources, &ekstypes.NodegroupResources{}).AutoScalingGroups {
		names = append(names, sdk.ToString(g.Name))
	}
	return names
}

// rolledBy takes an update for a roll unless it is seen to change only the configuration.
func (n *nodeGroup) rolledBy() string {
	switch n.status() {
	case awsworld.ManagedCreating:
		return rolledByCreation
	case awsworld.ManagedDeleting:
		return rolledByDeletion
	case awsworld.ManagedUpdating:
		if !n.runsUpdate() || slices.ContainsFunc(n.updates, func(u update) bool { return u.Running && u.kind != ekstypes.UpdateTypeConfigUpdate }) {
			return rolledByUpdate
		}
	}
	return ""
}

func (n *nodeGroup) runsUpdate() bool {
	return slices.ContainsFunc(n.updates, func(u update) bool { return u.Running })
}

// status takes one that it does not know for an update, so that nothing acts on the group.
func (n *nodeGroup) status() awsworld.ManagedStatus {
	switch n.Status {
	case ekstypes.NodegroupStatusCreating:
		return awsworld.ManagedCreating
	case ekstypes.NodegroupStatusCreateFailed:
		return awsworld.ManagedCreateFailed
	case ekstypes.NodegroupStatusDeleting:
		return awsworld.ManagedDeleting
	case ekstypes.NodegroupStatusDeleteFailed:
		return awsworld.ManagedDeleteFailed
	case ekstypes.NodegroupStatusActive, ekstypes.NodegroupStatusDegraded:
		if !n.runsUpdate() {
			return awsworld.ManagedActive
		}
	}
	return awsworld.ManagedUpdating
}

func (c *Cloud) readOwnedManaged(ctx context.Context, q awsworld.OwnedQuery) (map[string]*awsworld.Managed, error) {
	managed := map[string]*awsworld.Managed{}
	for _, name := range q.Managed {
		switch n, err := c.readNodeGroup(ctx, managedKey{q.Cluster, name}, q); {
		case err != nil:
			return nil, err
		case n == nil:
		case n.updatesErr != nil:
			return nil, n.updatesErr
		default:
			managed[name] = n.managed()
		}
	}
	return managed, nil
}

func (n *nodeGroup) managed() *awsworld.Managed {
	size, template := cmp.Or(n.ScalingConfig, &ekstypes.NodegroupScalingConfig{}), cmp.Or(n.LaunchTemplate, &ekstypes.LaunchTemplateSpecification{})
	number, _ := strconv.Atoi(sdk.ToString(template.Version)) // absent without a template
	m := &awsworld.Managed{
		Status: n.status(), Problem: n.problem(), Tags: n.Tags, Labels: n.Labels, Taints: taintsFromEKS(n.Taints),
		Size: world.Size{Min: int(sdk.ToInt32(size.MinSize)), Max: int(sdk.ToInt32(size.MaxSize)), Desired: int(sdk.ToInt32(size.DesiredSize))},
		ManagedFixed: awsworld.ManagedFixed{
			InstanceTypes: sortedSet(n.InstanceTypes), Subnets: sortedSet(n.Subnets), NodeRole: sdk.ToString(n.NodeRole),
			AMIType: string(n.AmiType), Spot: n.CapacityType == ekstypes.CapacityTypesSpot,
		},
		ManagedImage: awsworld.ManagedImage{
			Template: sdk.ToString(template.Name), TemplateVersion: number, Version: sdk.ToString(n.Version), ReleaseVersion: sdk.ToString(n.ReleaseVersion),
		},
		MaxUnavailable: int(sdk.ToInt32(cmp.Or(n.UpdateConfig, &ekstypes.NodegroupUpdateConfig{}).MaxUnavailable)),
	}
	for _, u := range n.updates {
		if u.kind == ekstypes.UpdateTypeVersionUpdate {
			m.Update = &u.ManagedUpdate
		}
	}
	return m
}

func (n *nodeGroup) problem() string {
	var issues []string
	for _, issue := range cmp.Or(n.Health, &ekstypes.NodegroupHealth{}).Issues {
		issues = append(issues, string(issue.Code)+": "+sdk.ToString(issue.Message))
	}
	if len(issues) == 0 && n.Status == ekstypes.NodegroupStatusDegraded {
		return "EKS reports it as degraded"
	}
	return strings.Join(issues, "; ")
}

var eksEffects = map[spec.TaintEffect]ekstypes.TaintEffect{
	spec.TaintNoSchedule: ekstypes.TaintEffectNoSchedule, spec.TaintPreferNoSchedule: ekstypes.TaintEffectPreferNoSchedule,
	spec.TaintNoExecute: ekstypes.TaintEffectNoExecute,
}

func taintsFromEKS(in []ekstypes.Taint) []spec.Taint {
	var taints []spec.Taint
	for _, t := range in {
		for effect, spelt := range eksEffects {
			if t.Effect == spelt {
				taints = append(taints, spec.Taint{Key: sdk.ToString(t.Key), Value: sdk.ToString(t.Value), Effect: effect})
			}
		}
	}
	slices.SortFunc(taints, func(a, b spec.Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	return taints
}

func taintsForEKS(in []spec.Taint) []ekstypes.Taint {
	var taints []ekstypes.Taint
	for _, t := range in {
		taints = append(taints, ekstypes.Taint{Key: &t.Key, Value: optional(t.Value), Effect: eksEffects[t.Effect]})
	}
	return taints
}
