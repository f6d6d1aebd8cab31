// Package gke is the adapter of GKE's node pools. It sizes them through the managed instance group of each zone, since GKE's own
// call gives every zone one size, picks the machines that go, and rewrites initialNodeCount, for which Terraform recreates the pool.
package gke

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Store keeps our notes on the pools.
type Store interface {
	LoadPools(context.Context) (pools state.Pools, version string, err error)
	// SavePools fails unless the stored ones are still at that version.
	SavePools(ctx context.Context, pools state.Pools, version string) (string, error)
}

// Cloud is one cluster. Its reads are consistent, so it reads before and after each write and keeps no memory of them.
type Cloud struct {
	api   API
	store Store
	site  world.Site
	now   func() time.Time
	facts atomic.Pointer[world.Cloud]

	// turn guards the rest, and keeps a read from overtaking a write.
	turn  chan struct{}
	query world.CloudQuery
	// managers holds each instance group as last read, by its URL.
	managers map[string]*manager
}

// New returns a Cloud that has read nothing yet.
func New(api API, store Store, site world.Site, now func() time.Time) *Cloud {
	c := &Cloud{api: api, store: store, site: site, now: now, turn: make(chan struct{}, 1)}
	c.facts.Store(&world.Cloud{})
	return c
}

// Facts returns the last reading.
func (c *Cloud) Facts() world.Cloud { return *c.facts.Load() }

// Refresh reads the cluster and all of its pools.
func (c *Cloud) Refresh(ctx context.Context, query world.CloudQuery) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A Node that has come or gone may tell of a machine that no summary does.
	news := !query.Equal(c.query)
	c.query = query
	return c.refresh(ctx, func(string) bool { return news })
}

func (c *Cloud) refresh(ctx context.Context, afresh func(pool string) bool) error {
	r, err := c.read(ctx, afresh)
	if err != nil {
		c.facts.Store(&world.Cloud{Read: world.Failed(err)})
		return err
	}
	c.facts.Store(new(r.facts(c.query)))
	return nil
}

// Do carries out an op.
func (c *Cloud) Do(ctx context.Context, o op.Op) error {
	name, write := writeOf(o)
	if write == nil {
		return op.Reject(fmt.Errorf("GKE cannot %s", o))
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return op.Defer(ctx.Err())
	}
	written := func(pool string) bool { return pool == name }
	r, err := c.read(ctx, written)
	if err != nil {
		return op.Defer(err)
	}
	if _, creates := o.(gke.CreatePool); r.pools[name] == nil && !creates {
		return op.Stale("node pool %s is gone", name)
	}
	err = write(&writer{reading: r, api: c.api, store: c.store, pool: r.pools[name]}, ctx)
	// If this fails the facts say so, and the write is no less done.
	_ = c.refresh(ctx, written)
	return err
}

// writer carries out one op on one pool, after one reading.
type writer struct {
	*reading
	api   API
	store Store
	pool  *pool
}

func writeOf(o op.Op) (pool string, write func(*writer, context.Context) error) {
	switch o := o.(type) {
	case op.Resize:
		return o.Group, with(o, (*writer).resize)
	case op.LaunchInZone:
		return o.Group, with(o, (*writer).launch)
	case op.Terminate:
		return o.Group, with(o, (*writer).terminate)
	case op.ScheduleResize:
		return o.Group, with(o, (*writer).schedule)
	case gke.MarkPool:
		return o.Group, with(o, (*writer).mark)
	case gke.CreatePool:
		return o.Name, with(o, (*writer).createPool)
	case gke.DeletePool:
		return o.Name, with(o, (*writer).deletePool)
	}
	return "", nil
}

func with[T op.Op](o T, write func(*writer, context.Context, T) error) func(*writer, context.Context) error {
	return func(w *writer, ctx context.Context) error { return write(w, ctx, o) }
}
