package awssim

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// state is everything that reads can show. Its lists are in order of creation. Whatever clone
// does not copy, such as maps and SDK values behind pointers, is replaced and never edited.
type state struct {
	now          time.Time
	groups       []*group
	instances    []*instance
	templates    []*template
	targetGroups []*targetGroup
	clusters     []*Cluster
	nodeGroups   []*nodeGroup
	parameters   []*parameter
	published    []Image
	profiles     []*profile
	access       []*accessEntry
	firewalls    []*firewall
	// released holds the deleted balancers whose network interfaces are still there.
	balancers, released []*loadBalancer
	listeners           []*listener
	deadPorts           []int
	hostedZones         []*hostedZone
	zoneChanges         []*zoneChange
}

func (st *state) clone() *state {
	c := &state{
		now:          st.now,
		groups:       cloneEach(st.groups),
		instances:    cloneEach(st.instances),
		templates:    cloneEach(st.templates),
		targetGroups: cloneEach(st.targetGroups),
		clusters:     cloneEach(st.clusters),
		nodeGroups:   cloneEach(st.nodeGroups),
		parameters:   cloneEach(st.parameters),
		published:    st.published,
		profiles:     cloneEach(st.profiles),
		access:       cloneEach(st.access),
		firewalls:    cloneEach(st.firewalls),
		balancers:    cloneEach(st.balancers),
		released:     cloneEach(st.released),
		listeners:    cloneEach(st.listeners),
		deadPorts:    st.deadPorts,
		hostedZones:  cloneEach(st.hostedZones),
		zoneChanges:  cloneEach(st.zoneChanges),
	}
	for _, g := range c.groups {
		g.tags = slices.Clone(g.tags)
		g.suspended = slices.Clone(g.suspended)
		g.targetGroups = slices.Clone(g.targetGroups)
		g.refreshes = cloneEach(g.refreshes)
	}
	for _, cluster := range c.clusters {
		cluster.updates, cluster.addons = cloneEach(cluster.updates), cloneEach(cluster.addons)
	}
	for _, n := range c.nodeGroups {
		n.updates = cloneEach(n.updates)
	}
	for _, tg := range c.targetGroups {
		tg.targets = slices.Clone(tg.targets)
	}
	return c
}

func (st *state) nextEvent() (time.Time, bool) {
	var next time.Time
	for _, i := range st.instances {
		next = earliest(next, i.nextEvent())
	}
	for _, g := range st.groups {
		next = earliest(next, earliest(g.reviewAt, g.nextScheduled()))
	}
	for _, tg := range st.targetGroups {
		for _, t := range tg.targets {
			next = earliest(next, earliest(t.checkAt, t.drainedAt))
		}
	}
	for _, c := range st.clusters {
		next = earliest(next, c.nextEvent())
	}
	for _, n := range st.nodeGroups {
		next = earliest(next, earliest(n.syncAt, n.checkAt))
	}
	for _, lb := range st.balancers {
		next = earliest(next, lb.activeAt)
	}
	for _, lb := range st.released {
		next = earliest(next, lb.goneAt)
	}
	for _, change := range st.zoneChanges {
		next = earliest(next, change.syncAt)
	}
	return next, !next.IsZero()
}

// advance carries out what is due at the state's time.
func (s *Sim) advance(told answers) {
	s.advanceBalancers()
	s.advanceZones()
	s.advanceTargets()
	s.advanceInstances()
	s.advanceKubelets(told)
	for _, g := range slices.Clone(s.groups) {
		s.runScheduled(g)
		if s.due(g.reviewAt) {
			g.reviewAt = time.Time{}
			s.review(g)
		}
	}
	s.advanceClusters()
	s.advanceNodeGroups(told)
}

func (st *state) due(at time.Time) bool { return !at.IsZero() && !at.After(st.now) }

func (st *state) group(name string) *group {
	return first(st.groups, func(g *group) bool { return g.name == name })
}

func (st *state) instance(id string) *instance {
	return first(st.instances, func(i *instance) bool { return i.ID == id })
}

func (st *state) targetGroup(arn string) *targetGroup {
	return first(st.targetGroups, func(tg *targetGroup) bool { return tg.arn == arn })
}

func (st *state) members(g *group) []*instance {
	return where(st.instances, func(i *instance) bool { return i.Group == g.name && i.member() })
}

func cloneEach[T any](items []*T) []*T {
	clones := make([]*T, len(items))
	for n, item := range items {
		clones[n] = new(*item)
	}
	return clones
}

func find[T any](items []T, match func(T) bool) (found T, ok bool) {
	if n := slices.IndexFunc(items, match); n >= 0 {
		return items[n], true
	}
	return found, false
}

func first[T any](items []*T, match func(*T) bool) *T {
	found, _ := find(items, match)
	return found
}

func where[T any](items []T, match func(T) bool) []T {
	var found []T
	for _, item := range items {
		if match(item) {
			found = append(found, item)
		}
	}
	return found
}

func without[T comparable](items []T, unwanted T) []T {
	return where(items, func(item T) bool { return item != unwanted })
}

// edited returns a copy of a map with some keys set and others removed.
func edited(current, set map[string]string, remove []string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, current)
	maps.Copy(next, set)
	for _, key := range remove {
		delete(next, key)
	}
	return next
}

// fingerprint tells whether a call with a used client token repeats the first.
func fingerprint[In any](in *In) string {
	encoded, err := json.Marshal(in)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(encoded), ":[]", ":null")
}

// convert copies the like-named fields of one SDK value into another, sharing no memory.
func convert[To, From any](from *From) *To {
	var to *To
	encoded, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(encoded, &to)
	}
	if err != nil {
		panic(err)
	}
	return to
}

func deepCopy[T any](from *T) *T { return convert[T](from) }

// optional returns nil for the zero value, which AWS leaves out of a reply.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
