package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	linuxNodeAccess   = "EC2_LINUX"
	windowsNodeAccess = "EC2_WINDOWS"
)

func (c *Cloud) describeCluster(ctx context.Context, name string) (*ekstypes.Cluster, error) {
	out, err := c.clients.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err == nil && out.Cluster == nil {
		err = errors.New("the reply holds no cluster")
	}
	if err != nil {
		return nil, explain("eks:DescribeCluster", err)
	}
	return out.Cluster, nil
}

// clusterTTL bounds how long a change to the control plane goes unnoticed.
const clusterTTL = time.Minute

type describedCluster struct {
	*ekstypes.Cluster
	at time.Time
}

func (c *Cloud) readCluster(ctx context.Context, name string) (*ekstypes.Cluster, error) {
	if known := c.cluster; known.Cluster != nil && sdk.ToString(known.Name) == name && c.now().Sub(known.at) < clusterTTL {
		return known.Cluster, nil
	}
	cluster, err := c.describeCluster(ctx, name)
	c.cluster = describedCluster{cluster, c.now()}
	return cluster, err
}

// checkRoleUnshared keeps the last managed group of a role while other nodes join with it, since EKS takes the role's access away with that group.
func (c *Cloud) checkRoleUnshared(ctx context.Context, going awsop.ManagedRef, role string) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	r := c.latest
	if !r.Read.Known() {
		return op.Defer(errors.New("waiting to read which nodes share its role"))
	}
	for key, n := range c.nodeGroups {
		if n != nil && key.name != going.Name && sdk.ToString(n.NodeRole) == role && n.status() != awsworld.ManagedDeleting {
			return nil
		}
	}
	for _, id := range sortedKeys(r.profiles) {
		instance := r.Instances[id]
		if g := r.groups[instance.Group]; instance.Phase.Gone() || instance.Phase == world.Terminating || (g != nil && g.Managed != nil) {
			continue
		}
		roles, err := c.readRoles(ctx, []string{r.profiles[id]})
		if err != nil {
			return beforeWrite(err)
		}
		if roles[r.profiles[id]] == role && r.Owned.Access[role].Owner != going.Owner {
			return op.Reject(fmt.Errorf("instance %s joins with its role %s too, whose access EKS would take away; give such nodes another role first", id, role))
		}
	}
	return nil
}

// readAccess adds how the cluster admits the query's roles, and those of its profiles.
func (c *Cloud) readAccess(ctx context.Context, q awsworld.OwnedQuery, owned *awsworld.Owned) error {
	owned.Access = map[string]awsworld.Access{}
	if q.Cluster == "" || len(q.Profiles)+len(q.Roles) == 0 {
		return nil
	}
	cluster, err := c.readCluster(ctx, q.Cluster)
	if err != nil || cluster.AccessConfig == nil || cluster.AccessConfig.AuthenticationMode == ekstypes.AuthenticationModeConfigMap {
		return err
	}
	owned.AccessEntries = true
	for _, role := range sortedSet(append(slices.Collect(maps.Values(owned.Roles)), q.Roles...)) {
		access, err := c.describeAccess(ctx, q.Cluster, role)
		if err != nil {
			return err
		}
		if access != nil {
			owned.Access[role] = *access
		}
	}
	return nil
}

// describeAccess returns nil for a role that has no entry.
func (c *Cloud) describeAccess(ctx context.Context, cluster, role string) (*awsworld.Access, error) {
	out, err := c.clients.EKS.DescribeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &cluster, PrincipalArn: &role})
	if errorCode(err) == notFoundInEKS || err == nil && out.AccessEntry == nil {
		return nil, nil
	}
	if err != nil {
		return nil, explain("eks:DescribeAccessEntry", err)
	}
	kind := sdk.ToString(out.AccessEntry.Type)
	return &awsworld.Access{Owner: out.AccessEntry.Tags[world.OwnerTag], ForNodes: kind == linuxNodeAccess || kind == windowsNodeAccess}, nil
}

func (c *Cloud) setAccess(ctx context.Context, o awsop.SetAccess) error {
	access, err := c.describeAccess(ctx, o.Cluster, o.Role)
	switch {
	case err != nil:
		return beforeWrite(err)
	case access == nil && o.Present:
		_, err = c.clients.EKS.CreateAccessEntry(ctx, &eks.CreateAccessEntryInput{
			ClusterName: &o.Cluster, PrincipalArn: &o.Role, Type: new(linuxNodeAccess), Tags: map[string]string{world.OwnerTag: o.Owner},
		}, onceInEKS)
		return afterWrite("eks:CreateAccessEntry", err)
	case access == nil, o.Present && access.ForNodes:
		return nil
	case o.Present:
		return op.Reject(fmt.Errorf("role %s has an access entry with which no node can join; delete that entry or use another role", o.Role))
	}
	if err := checkOwner("the access entry of role "+o.Role, access.Owner, o.Owner); err != nil {
		return err
	}
	_, err = c.clients.EKS.DeleteAccessEntry(ctx, &eks.DeleteAccessEntryInput{ClusterName: &o.Cluster, PrincipalArn: &o.Role}, onceInEKS)
	return afterDeletion("eks:DeleteAccessEntry", err)
}
