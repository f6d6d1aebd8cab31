package gke

import (
	"maps"
	"slices"

	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// pool is a node pool with its instance groups, and our notes on it.
type pool struct {
	*container.NodePool
	reading  *reading
	managers []*manager
	notes    state.Pool
}

func (p *pool) zoneSizes() map[string]int {
	sizes := map[string]int{}
	for _, m := range p.managers {
		sizes[m.zone] += int(m.TargetSize)
	}
	return sizes
}

func sum(sizes map[string]int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// spread divides a size among the zones as they were in the evening or, without a night, as they are. More goes to the emptiest,
// and less comes from the fullest.
func (p *pool) spread(total int) map[string]int {
	sizes := p.zoneSizes()
	zones := slices.Sorted(maps.Keys(sizes))
	if p.notes.ZoneSizes != nil {
		for _, zone := range zones {
			sizes[zone] = p.notes.ZoneSizes[zone]
		}
	}
	bySize := func(x, y string) int { return sizes[x] - sizes[y] }
	for n := sum(sizes); n < total && len(zones) > 0; n++ {
		sizes[slices.MinFunc(zones, bySize)]++
	}
	for n := sum(sizes); n > total; n-- {
		sizes[slices.MaxFunc(zones, bySize)]--
	}
	return sizes
}

func (p *pool) autoscales() bool { return p.Autoscaling != nil && p.Autoscaling.Enabled }

// held reports whether the autoscaler is off, or about to be, by our doing. One that someone has switched on again is not.
func (p *pool) held() bool {
	return p.notes.Held != nil && (!p.autoscales() || p.reading.running("UPDATE_CLUSTER") != nil)
}

// autoscaler returns the settings that the pool has without us, or nil.
func (p *pool) autoscaler() *state.Autoscaling {
	if p.notes.Held != nil {
		return &p.notes.Held.Original
	}
	return p.settings()
}

// settings returns those in force, or nil.
func (p *pool) settings() *state.Autoscaling {
	if !p.autoscales() {
		return nil
	}
	a := p.Autoscaling
	return &state.Autoscaling{
		ZoneMin: int(a.MinNodeCount), ZoneMax: int(a.MaxNodeCount), TotalMin: int(a.TotalMinNodeCount), TotalMax: int(a.TotalMaxNodeCount),
		LocationPolicy: a.LocationPolicy, Autoprovisioned: a.Autoprovisioned,
	}
}

func enabled(a *state.Autoscaling) *container.NodePoolAutoscaling {
	return &container.NodePoolAutoscaling{
		Enabled: true, MinNodeCount: int64(a.ZoneMin), MaxNodeCount: int64(a.ZoneMax), TotalMinNodeCount: int64(a.TotalMin), TotalMaxNodeCount: int64(a.TotalMax),
		LocationPolicy: a.LocationPolicy, Autoprovisioned: a.Autoprovisioned,
	}
}

// limits are in total, whichever way they are set.
func (p *pool) limits(a *state.Autoscaling) (least, most int) {
	return a.TotalMin + a.ZoneMin*len(p.Locations), a.TotalMax + a.ZoneMax*len(p.Locations)
}

func (p *pool) size() (world.Size, world.Sizing) {
	desired := sum(p.zoneSizes())
	switch {
	case p.held():
		return world.Size{Min: p.notes.Held.Min, Max: p.notes.Held.Max, Desired: desired}, world.Limited
	case p.autoscales():
		least, most := p.limits(p.settings())
		return world.Size{Min: least, Max: most, Desired: desired}, world.Limited
	}
	return world.Size{Max: world.NoMax, Desired: desired}, world.Fixed
}

// running returns an operation of one of those types that is not done, or nil.
func (r *reading) running(types ...string) *container.Operation {
	for _, o := range r.operations {
		if o.Status != "DONE" && slices.Contains(types, o.OperationType) {
			return o
		}
	}
	return nil
}

// rolls names the operations in which GKE itself drains or ends a pool's machines.
var rolls = map[string]string{
	"UPGRADE_NODES": "GKE's upgrade", "AUTO_REPAIR_NODES": "GKE's repair", "SET_NODE_POOL_SIZE": "GKE's resize", "DELETE_NODE_POOL": "GKE's deletion",
}

// rolling returns such an operation on the pool that is not done, or nil.
func (p *pool) rolling() *container.Operation {
	for _, o := range p.reading.operations {
		if o.Status != "DONE" && rolls[o.OperationType] != "" && targets(o, "/nodePools/"+p.Name) {
			return o
		}
	}
	return nil
}

// doubled reports whether a zone has two instance groups, as from the start of a blue-green upgrade until it is completed or rolled back.
func (p *pool) doubled() bool { return len(p.managers) > len(p.zoneSizes()) }
