package snapshot

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
)

// disks tells which machines reach the volumes that have a node affinity.
type disks struct {
	// reached holds the volumes that are narrower than a zone, and reachers the machines of each.
	reached  map[*Machine][]*world.Volume
	reachers map[*world.Volume][]*Machine
	// zonal holds the volumes of each affinity that names a zone, in order of their first.
	zonal [][]*world.Volume
}

func (s *Snapshot) indexDisks() *disks {
	if s.disks != nil {
		return s.disks
	}
	d := &disks{reached: map[*Machine][]*world.Volume{}, reachers: map[*world.Volume][]*Machine{}}
	zones, labelled := map[*world.Placement]int{}, map[string]map[string][]*Machine{}
	for _, volume := range s.World.Cluster.Extras.Volumes.Confined {
		if volume.Zonal {
			if _, known := zones[volume.Reach]; !known {
				zones[volume.Reach], d.zonal = len(d.zonal), append(d.zonal, nil)
			}
			d.zonal[zones[volume.Reach]] = append(d.zonal[zones[volume.Reach]], volume)
			continue
		}
		for _, m := range s.mayReach(volume, labelled) {
			if m.Node != nil && volume.Reach.RunsOn(m.Node) {
				d.reached[m], d.reachers[volume] = append(d.reached[m], volume), append(d.reachers[volume], m)
			}
		}
	}
	s.disks = d
	return d
}

// mayReach narrows the machines by one label, so that thousands of local volumes are not each tried on every node.
func (s *Snapshot) mayReach(volume *world.Volume, labelled map[string]map[string][]*Machine) (machines []*Machine) {
	key := volume.HostKey
	if key == "" {
		return s.Machines
	}
	if labelled[key] == nil {
		labelled[key] = map[string][]*Machine{}
		for _, m := range s.Machines {
			if m.Node != nil {
				labelled[key][m.Node.Labels[key]] = append(labelled[key][m.Node.Labels[key]], m)
			}
		}
	}
	for _, value := range volume.Hosts {
		machines = append(machines, labelled[key][value]...)
	}
	return machines
}

// LocalVolumes lists the volumes that are on a machine's own disk, or that no other which stays can reach.
func (s *Snapshot) LocalVolumes(m *Machine) (volumes []*world.Volume) {
	d := s.indexDisks()
	stays := func(other *Machine) bool { return other != m && !other.Leaving() && !s.Claimed(other) }
	for _, volume := range d.reached[m] {
		if !slices.ContainsFunc(d.reachers[volume], stays) {
			volumes = append(volumes, volume)
		}
	}
	if len(s.World.Cluster.Extras.Volumes.ByClaim) == 0 {
		return volumes
	}
	for _, pod := range m.Pods {
		for _, claim := range pod.Needs.Claims {
			if volume := s.World.Cluster.Extras.Volumes.Of(pod, claim); volume != nil && volume.Local && !slices.Contains(volumes, volume) {
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes
}

// ZonalVolumes returns, for each zonal affinity that the machine meets, one volume that must stay within some node's reach.
func (s *Snapshot) ZonalVolumes(m *Machine) (volumes []*world.Volume) {
	for _, alike := range s.indexDisks().zonal {
		if m.Node == nil || !alike[0].Reach.RunsOn(m.Node) {
			continue
		}
		if at := slices.IndexFunc(alike, func(volume *world.Volume) bool { return !volume.Discard }); at >= 0 {
			volumes = append(volumes, alike[at])
		}
	}
	return volumes
}
