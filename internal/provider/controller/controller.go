// Package controller is what the adapters of Cluster API and Karpenter share, whose groups are Kubernetes objects.
package controller

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// API reaches objects by their paths. The errors of its writes are classified for an op.
type API interface {
	// Get decodes an object or a list.
	Get(ctx context.Context, path string, into any) error
	Create(ctx context.Context, path string, object []byte) error
	// Patch sends a JSON merge patch.
	Patch(ctx context.Context, path string, patch []byte) error
	// Delete is done if there is no object with that UID.
	Delete(ctx context.Context, path, uid string) error
}

// A Driver reads one controller's objects.
type Driver interface {
	// Read returns those of the query's groups that exist.
	Read(context.Context, world.CloudQuery) ([]Group, error)
}

// Group is one reading of a group. Its writes rest on that reading, and are stale if an object has changed since.
type Group interface {
	Facts() (*world.Group, []*world.Instance)
	// Do is given an op whose size and machine, if it names any, have been checked.
	Do(context.Context, op.GroupOp) error
}

// Adapter keeps a driver's facts. It reads before and after each write, so that it needs no memory of them.
type Adapter struct {
	driver Driver
	now    func() time.Time
	// turn keeps a read from overtaking a write.
	turn  chan struct{}
	query world.CloudQuery
	facts atomic.Pointer[world.Cloud]
}

// New returns an Adapter that has read nothing yet.
func New(driver Driver, now func() time.Time) *Adapter {
	a := &Adapter{driver: driver, now: now, turn: make(chan struct{}, 1)}
	a.facts.Store(&world.Cloud{})
	return a
}

// Facts returns the last reading.
func (a *Adapter) Facts() world.Cloud { return *a.facts.Load() }

func (a *Adapter) inTurn(ctx context.Context, work func() error) error {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
		return work()
	case <-ctx.Done():
		return op.Defer(ctx.Err())
	}
}

// Refresh reads the groups of a query.
func (a *Adapter) Refresh(ctx context.Context, query world.CloudQuery) error {
	return a.inTurn(ctx, func() error {
		a.query = query
		return a.refresh(ctx)
	})
}

func (a *Adapter) refresh(ctx context.Context) error {
	facts := &world.Cloud{Read: world.Observed(), Query: a.query, ReadAt: a.now(), Instances: map[string]*world.Instance{}}
	groups, err := a.driver.Read(ctx, a.query)
	if err != nil {
		a.facts.Store(&world.Cloud{Read: world.Failed(err)})
		return err
	}
	for _, id := range a.query.Leaving {
		facts.Instances[id] = &world.Instance{ID: id, Phase: world.Terminated, Weight: 1}
	}
	for _, group := range groups {
		g, instances := group.Facts()
		for _, instance := range instances {
			instance.Group, instance.Weight = g.Name, 1
			g.Members, facts.Instances[instance.ID] = append(g.Members, instance.ID), instance
		}
		slices.Sort(g.Members)
		facts.Groups = append(facts.Groups, g)
	}
	a.facts.Store(facts)
	return nil
}

// Do carries out an op.
func (a *Adapter) Do(ctx context.Context, o op.Op) error {
	write, ofGroup := o.(op.GroupOp)
	if !ofGroup {
		return Unsupported(o)
	}
	return a.inTurn(ctx, func() error {
		groups, err := a.driver.Read(ctx, world.CloudQuery{Groups: []world.GroupRef{{Name: write.GroupName()}}, ProviderIDs: a.query.ProviderIDs})
		if err != nil {
			return op.Defer(err)
		}
		if len(groups) == 0 {
			return op.Stale("group %s is gone", write.GroupName())
		}
		err = check(groups[0], write)
		if err == nil {
			err = groups[0].Do(ctx, write)
		}
		// If this fails the facts say so, and the write is no less done.
		_ = a.refresh(ctx)
		return err
	})
}

// check holds an op to its preconditions.
func check(group Group, o op.GroupOp) error {
	g, instances := group.Facts()
	size := g.Size
	switch o := o.(type) {
	case op.Resize:
		size = o.From
	case op.LaunchFor:
		size = o.From
	case op.Terminate:
		if !slices.ContainsFunc(instances, func(i *world.Instance) bool { return i.ID == o.Instance && i.Phase != world.Terminating }) {
			return op.Stale("instance %s is leaving already", o.Instance)
		}
		if o.Shrink {
			size = o.Size
		}
	}
	if size != g.Size {
		return op.Stale("group %s has been resized", g.Name)
	}
	return nil
}

// Unsupported is the error for an op that a provider's planner never makes.
func Unsupported(o op.Op) error { return op.Reject(fmt.Errorf("this provider cannot %s", o)) }
