package live

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/test/invariant"
)

// controllerPoll is longer than cloudPoll, since each reading lists objects.
const controllerPoll = 200 * time.Millisecond

// Groups is what a controller has, and who has changed that since its last reading.
type Groups struct {
	Instances []invariant.Instance
	Groups    []invariant.Group
	By        invariant.Actor
}

// A Reading returns a controller's Groups, with every machine that it ever had.
type Reading func(context.Context) (Groups, error)

// Follow adds one controller's groups and machines to those of the cloud, until ctx ends.
func (w *Watcher) Follow(ctx context.Context, read Reading) {
	var reading sync.Mutex
	var theirs bool
	// What a reading for a cordon finds to be someone else's doing is kept for the next poll.
	inTurn := func(forPoll bool) (Groups, error) {
		reading.Lock()
		defer reading.Unlock()
		groups, err := read(ctx)
		theirs = theirs || (err == nil && groups.By == invariant.Others)
		if theirs && forPoll {
			groups.By, theirs = invariant.Others, false
		}
		return groups, err
	}
	w.readController.Store(&inTurn)
	w.pollController(ctx)
	go func() {
		for ticks := time.Tick(controllerPoll); ctx.Err() == nil; <-ticks {
			w.pollController(ctx)
		}
	}()
}

// admitControlled takes in the machines that no poll has shown yet, before a cordon is judged that may count on them.
// How they end is left to the polls.
func (w *Watcher) admitControlled() {
	read := w.readController.Load()
	if read == nil {
		return
	}
	// A failure shows in the next poll.
	now, _ := (*read)(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, instance := range now.Instances {
		if indexOf(w.controlled.Instances, instance.ID) < 0 {
			instance.End = invariant.Alive
			w.controlled.Instances = append(slices.Clone(w.controlled.Instances), instance)
		}
	}
	w.observe(invariant.Others)
}

func (w *Watcher) pollController(ctx context.Context) {
	others := w.others.Load()
	now, err := (*w.readController.Load())(true)
	w.mu.Lock()
	before := w.controlled
	w.mu.Unlock()
	if err == nil && reflect.DeepEqual(now, before) {
		return
	}
	ended := func(groups Groups) int {
		return len(slices.DeleteFunc(slices.Clone(groups.Instances), func(i invariant.Instance) bool { return i.End == invariant.Alive }))
	}
	if err == nil && ended(now) > ended(before) {
		err = w.CatchUp(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			w.report(Feed, "%v", err)
		}
		return
	}
	now.Instances = withLater(now.Instances, w.controlled.Instances)
	w.controlled = now
	if others {
		now.By = invariant.Others
	}
	w.observe(now.By)
}

// Machines counts all that the followed controller has had.
func (w *Watcher) Machines() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.controlled.Instances)
}
