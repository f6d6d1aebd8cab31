package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	scheduler "google.golang.org/api/cloudscheduler/v1"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// membersTime is how long the members of an instance group are taken to be the same, while its summary is.
const membersTime = 10 * time.Second

// reading is the cluster at one time.
type reading struct {
	site    world.Site
	at      time.Time
	cluster *container.Cluster
	// operations are this cluster's, oldest first.
	operations []*container.Operation
	pools      map[string]*pool
	notes      state.Pools
	version    string

	wakeAccount string
	// jobs holds ours, and jobsErr why they could not be listed.
	jobs    []*scheduler.Job
	jobsErr error
}

// manager is the managed instance group of a pool in one zone.
type manager struct {
	*compute.InstanceGroupManager
	zone     string
	members  []*compute.ManagedInstance
	listedAt time.Time
	// described holds its VMs by ID.
	described map[uint64]*compute.Instance
}

func (c *Cloud) read(ctx context.Context, afresh func(pool string) bool) (*reading, error) {
	details, _ := c.query.Details.(gke.Query)
	r := &reading{site: c.site, at: c.now(), pools: map[string]*pool{}, wakeAccount: details.WakeAccount}
	// Operations come first, so that the cluster shows the work of any that is not seen running.
	err := c.readOperations(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.cluster, err = c.api.GetCluster(ctx); err != nil {
		return nil, failed("container.clusters.get", err)
	}
	if r.autopilot() {
		return r, nil
	}
	// Damaged notes must not hold up a morning.
	if r.notes, r.version, err = c.store.LoadPools(ctx); err != nil && !errors.Is(err, state.ErrDamaged) {
		return nil, err
	}
	if r.notes.Cluster != r.cluster.Id {
		r.notes = state.Pools{Cluster: r.cluster.Id}
	}
	for _, described := range r.cluster.NodePools {
		described.Config = cmp.Or(described.Config, &container.NodeConfig{})
		r.pools[described.Name] = &pool{NodePool: described, reading: r, notes: r.notes.Notes[described.Name]}
	}
	if err := c.readManagers(ctx, r, afresh); err != nil {
		return nil, err
	}
	if r.wakeAccount != "" || slices.ContainsFunc(slices.Collect(maps.Values(r.notes.Notes)), func(p state.Pool) bool { return p.Scheduled }) {
		jobs, err := c.api.ListJobs(ctx)
		r.jobsErr = failed("cloudscheduler.jobs.list", err)
		r.jobs = slices.DeleteFunc(jobs, func(job *scheduler.Job) bool { return !strings.HasPrefix(path.Base(job.Name), r.jobPrefix()) })
	}
	return r, nil
}

func (r *reading) autopilot() bool { return r.cluster.Autopilot != nil && r.cluster.Autopilot.Enabled }

func (c *Cloud) readOperations(ctx context.Context, r *reading) error {
	list, err := c.api.ListOperations(ctx)
	if err != nil {
		return failed("container.operations.list", err)
	}
	if len(list.MissingZones) > 0 {
		return fmt.Errorf("GKE could not list its operations in %s", strings.Join(list.MissingZones, ", "))
	}
	r.operations = slices.DeleteFunc(list.Operations, func(o *container.Operation) bool { return !targets(o, "/clusters/"+c.site.GKE) })
	slices.SortStableFunc(r.operations, func(x, y *container.Operation) int { return timeOf(x.StartTime).Compare(timeOf(y.StartTime)) })
	return nil
}

// targets reports whether an operation is on that part of a path or below it. The link has the project's number, not its ID.
func targets(o *container.Operation, part string) bool {
	return strings.Contains(o.TargetLink+"/", part+"/")
}

// timeOf is zero for a time that is not given.
func timeOf(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text)
	return at.UTC()
}

// zoneOf returns the zone in the URL of an instance group.
func zoneOf(url string) string { return path.Base(path.Dir(path.Dir(url))) }

func (c *Cloud) readManagers(ctx context.Context, r *reading, afresh func(pool string) bool) error {
	names, found := map[string][]string{}, map[string]*compute.InstanceGroupManager{}
	for _, described := range r.cluster.NodePools {
		for _, url := range described.InstanceGroupUrls {
			names[zoneOf(url)] = append(names[zoneOf(url)], path.Base(url))
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(names)) {
		managers, err := c.api.ListManagers(ctx, zone, names[zone])
		if err != nil {
			return failed("compute.instanceGroupManagers.list", err)
		}
		for _, m := range managers {
			found[zone+"/"+m.Name] = m
		}
	}
	managers := map[string]*manager{}
	for _, described := range r.cluster.NodePools {
		p := r.pools[described.Name]
		for _, url := range slices.Sorted(slices.Values(described.InstanceGroupUrls)) {
			m := &manager{InstanceGroupManager: found[zoneOf(url)+"/"+path.Base(url)], zone: zoneOf(url)}
			if m.InstanceGroupManager == nil && p.Status == "RUNNING" && p.rolling() == nil {
				// Taking it for empty would take its machines for gone.
				return fmt.Errorf("instance group %s of node pool %s is not listed", path.Base(url), p.Name)
			} else if m.InstanceGroupManager == nil {
				continue
			}
			if err := c.readMembers(ctx, m, c.managers[url], afresh(p.Name)); err != nil {
				return err
			}
			managers[url], p.managers = m, append(p.managers, m)
		}
	}
	c.managers = managers
	return nil
}

// readMembers spares Compute Engine's quota the groups in which nothing goes on, and the VMs that it has described before.
func (c *Cloud) readMembers(ctx context.Context, m, earlier *manager, afresh bool) (err error) {
	if earlier != nil {
		m.members, m.listedAt, m.described = earlier.members, earlier.listedAt, earlier.described
		same := m.TargetSize == earlier.TargetSize && reflect.DeepEqual(m.CurrentActions, earlier.CurrentActions)
		if !afresh && same && m.Status != nil && m.Status.IsStable && c.now().Sub(m.listedAt) < membersTime {
			return nil
		}
	}
	m.listedAt = c.now()
	if m.members, err = c.api.ListManagedInstances(ctx, m.zone, m.Name); err != nil {
		return failed("compute.instanceGroupManagers.listManagedInstances", err)
	}
	if !slices.ContainsFunc(m.members, func(member *compute.ManagedInstance) bool { return live(member) && m.described[member.Id] == nil }) {
		return nil
	}
	instances, err := c.api.ListInstances(ctx, m.zone, m.BaseInstanceName)
	m.described = map[uint64]*compute.Instance{}
	for _, instance := range instances {
		m.described[instance.Id] = instance
	}
	return failed("compute.instances.list", err)
}
