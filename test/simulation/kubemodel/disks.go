package kubemodel

import (
	"errors"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
)

// ZoneLabel names a node's zone.
const ZoneLabel = "topology.kubernetes.io/zone"

// Storage is a kind of volume, which is provisioned where its first pod is scheduled.
type Storage string

// The kinds of volume.
const (
	Local Storage = "local"
	Zonal Storage = "zonal"
)

// Disk is a PersistentVolume and its claim, which have one name. It has a Node or a Zone once it is provisioned.
type Disk struct {
	Name, Node, Zone string
	Of               *Workload
}

// Disks returns every one that is provisioned.
func (c *Cluster) Disks() (disks []*Disk) {
	for _, w := range c.workloads {
		for _, d := range w.disks {
			if d.Node != "" || d.Zone != "" {
				disks = append(disks, d)
			}
		}
	}
	return disks
}

// DeleteDisk deletes a claim, and the pod that waits for it.
func (c *Cluster) DeleteDisk(d *Disk) {
	d.Of.disks = slices.DeleteFunc(d.Of.disks, func(other *Disk) bool { return other == d })
	for _, p := range c.pods {
		if p.disk == d {
			c.terminate(p)
		}
	}
	c.bump()
}

// freeDisk returns one of the workload's that no pod has, not even one that is stopping.
func (c *Cluster) freeDisk(w *Workload) *Disk {
	return first(w.disks, func(d *Disk) bool { return !slices.ContainsFunc(c.pods, func(p *pod) bool { return p.disk == d }) })
}

func (c *Cluster) claimDisk(w *Workload) *Disk {
	d := c.freeDisk(w)
	if d == nil {
		d = &Disk{Name: "data-" + w.Name + "-" + c.bump(), Of: w}
		w.disks = append(w.disks, d)
	}
	return d
}

func (c *Cluster) provisionDisk(d *Disk, node string) {
	switch {
	case d.Node != "" || d.Zone != "":
	case d.Of.Storage == Local:
		d.Node = node
	default:
		d.Zone = c.node(node).Labels[ZoneLabel]
	}
}

func (d *Disk) reachedFrom(n *world.Node) bool {
	return (d.Node == "" || d.Node == n.Name) && (d.Zone == "" || d.Zone == n.Labels[ZoneLabel])
}

func (c *Cluster) volumeFacts() world.Volumes {
	facts := world.Volumes{Read: world.Observed(), ByClaim: map[world.ClaimRef]*world.Volume{}}
	if c.VolumesForbidden {
		return world.Volumes{Read: world.Failed(errors.New("persistentvolumes is forbidden"))}
	}
	for _, d := range c.Disks() {
		volume := &world.Volume{
			Name: d.Name, Claim: world.ClaimRef{Namespace: d.Of.Namespace, Name: d.Name}, Local: d.Node != "", Zonal: d.Zone != "", Exclusive: true,
			Reach: &world.Placement{RunsOn: d.reachedFrom},
		}
		facts.ByClaim[volume.Claim], facts.Confined = volume, append(facts.Confined, volume)
	}
	return facts
}

// About returns the workload of a pod, and the zone of its volume if it has one.
func (c *Cluster) About(uid string) (w *Workload, zone string) {
	p := first(c.pods, func(p *pod) bool { return p.UID == uid })
	if p.disk != nil {
		zone = p.disk.Zone
	}
	return p.of, zone
}

// Detaching names a volume that is attached to a node although its pod is gone, if there is one.
func (c *Cluster) Detaching(node string) string {
	if a := first(c.volumes, func(a *attachment) bool { return a.node == node && !a.user.goneAt.IsZero() }); a != nil {
		return a.volume
	}
	return ""
}
