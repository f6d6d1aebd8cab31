// Package aws observes an AWS account and writes to it.
package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Cloud is one region of one account. Its methods may be called concurrently.
type Cloud struct {
	clients Clients
	region  string
	now     func() time.Time

	// refreshing keeps readings in order, and guards what they remember.
	refreshing sync.Mutex
	account    string
	sweep      sweep
	templates  map[string]*template
	profiles   map[string]profileRole
	cluster    describedCluster
	offers     offers
	images     imageNames
	// quiet holds the groups in which no instance refresh was last found.
	quiet           map[string]quietGroup
	finishedUpdates map[string]update
	// nodeGroups lasts for one reading.
	nodeGroups map[managedKey]*nodeGroup

	// mu is never held during a call to AWS.
	mu           sync.Mutex
	latest       reading
	writes       ownWrites
	inbox        inbox
	facts        world.Cloud
	versionsMade map[versionKey]int
	// scheduledWritten is shared with the facts, so it is replaced and never edited.
	scheduledWritten map[string]time.Time
}

// reading is what AWS showed, without our own writes laid over it.
type reading struct {
	world.Cloud
	awsworld.Facts
	groups map[string]*group
	// vpcs holds the VPC of each instance for which EC2 gave one.
	vpcs map[string]string
	// interfaces is keyed by the private address of each instance.
	interfaces map[string]awsworld.Interface
	// targetsAt is when each target group was last read, which may be before this reading.
	targetsAt map[string]time.Time
	// profiles holds the instance profile of each instance that has one.
	profiles map[string]string
	// updates holds those of each managed node group that we own.
	updates map[string][]update
}

// New returns a Cloud that has read nothing yet.
func New(clients Clients, region string, now func() time.Time) *Cloud {
	empty := world.Cloud{Region: region}
	return &Cloud{
		clients: clients, region: region, now: now, latest: reading{Cloud: empty}, writes: newOwnWrites(), facts: empty,
		sweep: newSweep(), quiet: map[string]quietGroup{},
		profiles: map[string]profileRole{}, finishedUpdates: map[string]update{}, versionsMade: map[versionKey]int{},
	}
}

// Facts returns the latest reading, with those of our writes that it does not show yet laid over it.
func (c *Cloud) Facts() world.Cloud {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.facts
}

// Refresh takes a new reading. A part that it cannot read whole becomes unknown, and is in the error.
func (c *Cloud) Refresh(ctx context.Context, query world.CloudQuery) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	started := c.now()
	c.nodeGroups = map[managedKey]*nodeGroup{}
	r, machinesErr := c.readGroupsAndMachines(ctx, query)
	var templates catalogue
	if machinesErr == nil {
		templates = c.readCatalogue(ctx, r.groups, awsworld.Asked(query).Owned.Templates)
		r.compare(templates)
		machinesErr = c.readRefreshesOfStale(ctx, r, query.Leaving)
	}
	if machinesErr != nil {
		r = reading{}
	}
	r.ReadAt, r.Query, r.Region, r.Read = started, cloneQuery(query), c.region, outcome(machinesErr)
	plane, planeErr := c.readControlPlane(ctx, query.ControlPlane)
	r.ControlPlane = plane
	owned, ownedErr := c.readOwned(ctx, r, templates)
	owned.Read = outcome(ownedErr)
	r.Owned, r.updates = owned, c.updatesOf(awsworld.Asked(query).Owned.Cluster)
	targetsErr := c.readTargets(ctx, &r)
	r.TargetsRead = outcome(targetsErr)
	scheduled, scheduledErr := c.readScheduled(ctx, query.Scheduling)
	r.Scheduled, r.ScheduledRead = scheduled, outcome(scheduledErr)
	network, networkErr := c.readNetwork(ctx, r)
	names, namesErr := c.readNames(ctx, awsworld.Asked(query).Network.Names)
	network.Read, network.Names, network.NamesRead = outcome(networkErr), names, outcome(namesErr)
	r.Network = network

	c.update(func() {
		c.latest = r
		c.writes.forgetShown(r)
	})
	return errors.Join(cmp.Or(machinesErr, errors.Join(planeErr, ownedErr, networkErr)), targetsErr, scheduledErr, namesErr)
}

// update changes the latest reading or our writes, and works out the facts anew.
func (c *Cloud) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.facts = c.writes.layOver(c.latest)
	c.facts.Notices, c.facts.QueueProblem = c.inbox.notices(), c.inbox.problem
	c.facts.ScheduledWritten = c.scheduledWritten
}

func outcome(err error) world.Read {
	if err != nil {
		return world.Failed(err)
	}
	return world.Observed()
}

func cloneQuery(query world.CloudQuery) world.CloudQuery {
	query.Groups, query.ProviderIDs, query.Leaving = slices.Clone(query.Groups), slices.Clone(query.ProviderIDs), slices.Clone(query.Leaving)
	for n, ref := range query.Groups {
		query.Groups[n].Tags = maps.Clone(ref.Tags)
	}
	details := awsworld.Asked(query)
	q, n := &details.Owned, &details.Network
	n.Names = slices.Clone(n.Names)
	for _, list := range []*[]string{&q.Groups, &q.Templates, &q.Managed, &q.Parameters, &q.Profiles, &q.Roles, &query.Scheduling, &n.Balancers, &n.Subnets, &n.Addresses, &n.Firewalls} {
		*list = slices.Clone(*list)
	}
	query.Details = details
	return query
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// eachPage calls read with each page's token, until it returns no further one. Unlike the SDK's
// paginators, it never takes a repeated token for the end of the list.
func eachPage(action string, read func(token *string) (next *string, err error)) error {
	var token *string
	for {
		next, err := read(token)
		switch {
		case err != nil:
			return explain(action, err)
		case next == nil || *next == "":
			return nil
		case token != nil && *next == *token:
			return explain(action, errors.New("the same page came back twice"))
		}
		token = next
	}
}
