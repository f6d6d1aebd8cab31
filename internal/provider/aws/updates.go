package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
)

// update is one asynchronous change to a cluster or a managed node group.
type update struct {
	awsworld.ManagedUpdate
	kind    ekstypes.UpdateType
	created time.Time
	// to is the version of Kubernetes that it brings, if it names one.
	to string
}

// readUpdates returns a node group's updates or, with no name, the cluster's, oldest first, without those of an earlier group of its
// name. EKS lists them in no order, so each is described: but only until it has finished.
func (c *Cloud) readUpdates(ctx context.Context, key managedKey, created time.Time) ([]update, error) {
	var ids []string
	err := eachPage("eks:ListUpdates", func(token *string) (*string, error) {
		out, err := c.clients.EKS.ListUpdates(ctx, &eks.ListUpdatesInput{Name: &key.cluster, NodegroupName: optional(key.name), NextToken: token})
		if err != nil {
			return nil, err
		}
		ids = append(ids, out.UpdateIds...)
		return out.NextToken, nil
	})
	if err != nil && !isGone(err) {
		return nil, err
	}
	var updates []update
	for _, id := range ids {
		u, finished := c.finishedUpdates[id]
		if !finished {
			out, err := c.clients.EKS.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &key.cluster, NodegroupName: optional(key.name), UpdateId: &id})
			if isGone(err) || err == nil && out.Update == nil {
				continue
			}
			if err != nil {
				return nil, explain("eks:DescribeUpdate", err)
			}
			u = updateOf(out.Update)
			if !u.Running {
				c.finishedUpdates[id] = u
			}
		}
		if !u.created.Before(created) {
			updates = append(updates, u)
		}
	}
	slices.SortStableFunc(updates, func(a, b update) int { return a.created.Compare(b.created) })
	return updates, nil
}

func updateOf(in *ekstypes.Update) update {
	u := update{ManagedUpdate: awsworld.ManagedUpdate{ID: sdk.ToString(in.Id)}, kind: in.Type, created: sdk.ToTime(in.CreatedAt)}
	for _, param := range in.Params {
		if param.Type == ekstypes.UpdateParamTypeVersion {
			u.to = sdk.ToString(param.Value)
		}
	}
	switch in.Status {
	case ekstypes.UpdateStatusSuccessful:
	case ekstypes.UpdateStatusFailed, ekstypes.UpdateStatusCancelled:
		var causes []string
		for _, e := range in.Errors {
			causes = append(causes, string(e.ErrorCode)+": "+sdk.ToString(e.ErrorMessage))
		}
		u.Failure = cmp.Or(strings.Join(causes, "; "), strings.ToLower(string(in.Status)))
	default:
		u.Running = true
	}
	return u
}

// updatesOf returns, by name, the updates that this reading found of a cluster's node groups.
func (c *Cloud) updatesOf(cluster string) map[string][]update {
	updates := map[string][]update{}
	for key, n := range c.nodeGroups {
		if n != nil && key.cluster == cluster {
			updates[key.name] = n.updates
		}
	}
	return updates
}
