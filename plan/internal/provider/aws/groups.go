package aws

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
)

// readLag is how long AWS may go on showing what was there before a write.
const readLag = 30 * time.Second

// AutoScaling is the provider of Auto Scaling groups.
type AutoScaling struct{ group.Plain }

func (AutoScaling) Capabilities() group.Capabilities {
	return group.Capabilities{Terminates: true, Protects: true, Reboots: true, ReadLag: readLag, Processes: group.Processes{
		Launch: awsworld.ProcessLaunch, Schedule: awsworld.ProcessScheduledActions, Rebalance: awsworld.ProcessRebalance, Replace: awsworld.ProcessHealthCheck,
	}}
}

func (AutoScaling) Add(g *world.Group, a group.Addition) group.Write {
	return group.Write{Op: op.LaunchInZone{Group: g.Name, Zone: a.Zone, From: g.Size, Capacity: a.Capacity, Token: a.Token}}
}

func (AutoScaling) Schedule(g *world.Group, resize world.ScheduledResize, present bool) group.Write {
	return group.Write{Op: op.ScheduleResize{Group: g.Name, Resize: resize, Present: present}}
}

// EKSManaged is the provider of EKS's managed node groups. Their machines are added and ended through the Auto
// Scaling group behind them, since EKS picks its own and allows no maximum of zero.
type EKSManaged struct{ AutoScaling }

func (e EKSManaged) Capabilities() group.Capabilities {
	can := e.AutoScaling.Capabilities()
	can.DeclaringEndsMachines, can.RelabelsInPlace, can.FixedTypes, can.TagsForAutoscaler = true, true, true, true
	return can
}

// Declare goes through EKS, which would otherwise put its own size back.
func (EKSManaged) Declare(g *world.Group, to world.Size, owner string) group.Write {
	return group.Write{Op: awsop.ConfigureManaged{ManagedRef: awsop.ManagedRef{Cluster: g.Managed.Cluster, Name: g.Managed.Name, Owner: owner}, Size: &to}}
}
