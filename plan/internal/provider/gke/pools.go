package gke

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
)

// readLag is how long an operation may be on its way after its reply was lost. Reads themselves are consistent.
const readLag = 15 * time.Second

const cloudScheduler world.Process = "Cloud Scheduler"

// Planner is the provider of one node pool.
type Planner struct {
	group.Plain
	// Scheduled means that Cloud Scheduler can resize it.
	Scheduled bool
	// BeforeSurge is what each zone had before a surge of ours.
	BeforeSurge map[string]int
}

func (p Planner) Capabilities() group.Capabilities {
	can := group.Capabilities{
		Terminates: true, ReadLag: readLag, SizedByZone: true, ExceedsMax: true, ReusesNames: true, KeepsReceipts: true,
		OfOneCluster: true, FixedTypes: true, CordonsAsItRolls: true,
	}
	if p.Scheduled {
		can.Processes.Schedule = cloudScheduler
	}
	return can
}

func (Planner) Add(g *world.Group, a group.Addition) group.Write {
	return group.Write{Op: op.LaunchInZone{Group: g.Name, Zone: a.Zone, From: g.Size, Capacity: a.Capacity, Token: a.Token}}
}

func (p Planner) Schedule(g *world.Group, resize world.ScheduledResize, present bool) group.Write {
	if !p.Scheduled {
		return group.Write{Cannot: g.Unscheduled}
	}
	return group.Write{Op: op.ScheduleResize{Group: g.Name, Resize: resize, Present: present}}
}

func (Planner) Suspend(*world.Group, world.Process, bool) group.Write {
	return group.Write{Cannot: "a node pool has no process that can be suspended"}
}

// Mark has the zones' sizes kept with a night's mark, without the surge that the mark leaves out.
func (p Planner) Mark(g *world.Group, key, value string) group.Write {
	mark := gke.MarkPool{MarkGroup: op.MarkGroup{Group: g.Name, Key: key, Value: value}}
	if original, night := state.ParseOriginalSize(value); night {
		mark.ZoneSizes = maps.Clone(g.ZoneSizes)
		surge := g.Size.Desired - original.Desired
		for _, zone := range slices.Sorted(maps.Keys(g.ZoneSizes)) {
			added := max(0, min(surge, g.ZoneSizes[zone]-p.BeforeSurge[zone]))
			mark.ZoneSizes[zone], surge = g.ZoneSizes[zone]-added, surge-added
		}
	}
	return group.Write{Op: mark}
}
