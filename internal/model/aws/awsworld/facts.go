// Package awsworld holds what is observed of AWS beyond its groups and machines. It is shared by the two halves of that provider.
package awsworld

import (
	"path"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
)

// Query is the Details of a world.CloudQuery.
type Query struct {
	Owned   OwnedQuery
	Network NetworkQuery
}

// Equal reports whether the two ask for the same.
func (q Query) Equal(other world.DetailQuery) bool {
	o, _ := other.(Query)
	return q.Owned.Equal(o.Owned) && q.Network.Equal(o.Network)
}

// Asked returns the part of a query that is for AWS.
func Asked(query world.CloudQuery) Query {
	asked, _ := query.Details.(Query)
	return asked
}

// Facts is the Details of a world.Cloud.
type Facts struct {
	Owned   Owned
	Network Network
}

// CloudName names the cloud in messages.
func (*Facts) CloudName() string { return "AWS" }

// Of returns the part of a reading that is AWS's own. All of it is unknown if there is none.
func Of(cloud world.Cloud) *Facts {
	if facts, read := cloud.Details.(*Facts); read {
		return facts
	}
	return &Facts{}
}

// The processes of an Auto Scaling group that matter to us.
const (
	ProcessLaunch           world.Process = "Launch"
	ProcessScheduledActions world.Process = "ScheduledActions"
	ProcessRebalance        world.Process = "AZRebalance"
	// With only ReplaceUnhealthy suspended, an instance would be marked meanwhile, and replaced afterwards.
	ProcessHealthCheck world.Process = "HealthCheck"
)

// InstanceID returns the ID of a Node's instance, which AWS never gives to another. It is empty for a Node of any other cloud.
func InstanceID(node *world.Node) string {
	if !strings.HasPrefix(node.ProviderID, "aws://") {
		return ""
	}
	return path.Base(node.ProviderID)
}

// OnFargate reports whether the Node is a single pod rather than a machine.
func OnFargate(node *world.Node) bool {
	return node.Labels["eks.amazonaws.com/compute-type"] == "fargate"
}
