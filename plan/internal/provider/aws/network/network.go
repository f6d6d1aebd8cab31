// Package network plans AWS's Network Load Balancers, their security groups, and names in Route 53.
package network

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// Planner is for one pass.
type Planner struct {
	*traffic.Set
	network *awsworld.Network
	readLag time.Duration
}

// NewPlanner takes how long reads may go on showing what was there before a write.
func NewPlanner(balancers *traffic.Set, readLag time.Duration) *Planner {
	return &Planner{Set: balancers, network: &awsworld.Of(balancers.World.Cloud).Network, readLag: readLag}
}
