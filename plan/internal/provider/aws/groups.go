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
type AutoScaling struct{}

func (AutoScaling) Capabilities() group.Capabilities {
	return group.Capabilities{Terminates: true, ReadLag: readLag, Processes: group.Processes{
		Launch: awsworld.ProcessLaunch, Schedule: awsworld.ProcessScheduledActions, Rebalance: awsworld.ProcessRebalance, Replace: awsworld.ProcessReplace,
	}}
}

func (AutoScaling) Resize(g *world.Group, to world.Size) group.Write {
	return group.Write{Op: op.Resize{Group: g.Name, From: g.Size, To: to}}
}

func (a AutoScaling) Declare(g *world.Group, to world.Size, _ string) group.Write {
	return a.Resize(g, to)
}

func (AutoScaling) Add(g *world.Group, zone string, capacity int, token string) group.Write {
	return group.Write{Op: op.LaunchInZone{Group: g.Name, Zone: zone, From: g.Size, Capacity: capacity, Token: token}}
}

func (AutoScaling) Remove(g *world.Group, machine string, shrink bool) group.Write {
	return group.Write{Op: op.Terminate{Group: g.Name, Instance: machine, Shrink: shrink, Size: g.Size}}
}

func (AutoScaling) Suspend(g *world.Group, process world.Process, suspended bool) group.Write {
	return group.Write{Op: op.SetProcess{Group: g.Name, Process: process, Suspended: suspended}}
}

func (AutoScaling) Schedule(g *world.Group, resize world.ScheduledResize, present bool) group.Write {
	return group.Write{Op: op.ScheduleResize{Group: g.Name, Resize: resize, Present: present}}
}

func (AutoScaling) Mark(g *world.Group, key, value string) group.Write {
	return group.Write{Op: op.MarkGroup{Group: g.Name, Key: key, Value: value}}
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
