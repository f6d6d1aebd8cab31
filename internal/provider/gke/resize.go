package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

// retryTime is how long an operation that failed is not asked for again.
const retryTime = 2 * time.Minute

// resize keeps the autoscaler off for as long as the limits are not its own, which are never rewritten.
func (w *writer) resize(ctx context.Context, o op.Resize) error {
	if err := w.checkSize(o.From); err != nil {
		return err
	}
	// The machines come first, since GKE may be busy for hours.
	own := w.pool.autoscaler()
	if err := w.setDesired(ctx, o); err != nil || own == nil || (o.To.Min == o.From.Min && o.To.Max == o.From.Max) {
		return err
	}
	if least, most := w.pool.limits(own); o.To.Min != least || o.To.Max != most {
		return w.hold(ctx, state.HeldAutoscaler{Original: *own, Min: o.To.Min, Max: o.To.Max})
	}
	return w.release(ctx, own)
}

func (w *writer) setDesired(ctx context.Context, o op.Resize) error {
	if o.To.Desired < o.From.Desired {
		return w.forgo(ctx, o.From.Desired-o.To.Desired)
	}
	return w.grow(ctx, o.To.Desired, o.Token)
}

func (w *writer) hold(ctx context.Context, held state.HeldAutoscaler) error {
	off := w.pool.held() || !w.pool.autoscales()
	if err := w.idle("UPDATE_CLUSTER"); err != nil && !off {
		return err
	}
	if err := w.note(ctx, func(notes *state.Pool) { notes.Held = &held }); err != nil || off {
		return err
	}
	// The client would leave a false out, and with it the whole request.
	return w.setAutoscaling(ctx, &container.NodePoolAutoscaling{ForceSendFields: []string{"Enabled"}})
}

// release switches the autoscaler on again. The note stays until the pool's mark goes, since the operation may fail.
func (w *writer) release(ctx context.Context, own *state.Autoscaling) error {
	// A job that set a zone's size after the autoscaler had raised it would have the group delete any VM.
	for _, job := range w.pool.jobs("") {
		if resizesZone(job) {
			if err := w.deleteJob(ctx, job); err != nil {
				return err
			}
		}
	}
	if err := w.idle("UPDATE_CLUSTER"); err != nil {
		return err
	}
	return w.setAutoscaling(ctx, enabled(own))
}

func (w *writer) setAutoscaling(ctx context.Context, settings *container.NodePoolAutoscaling) error {
	return afterWrite("container.nodePools.setAutoscaling", w.api.SetAutoscaling(ctx, w.pool.Name, settings))
}

// idle fails while GKE would refuse an operation, since it runs one at a time, or if the last of that type has only just failed.
func (w *writer) idle(kind string) error {
	for _, o := range w.operations {
		if o.Status != "DONE" && o.OperationType != "AUTO_REPAIR_NODES" {
			return op.Defer(fmt.Errorf("GKE is busy with %s (%s)", o.OperationType, o.Name))
		}
	}
	for _, o := range slices.Backward(w.operations) {
		if o.OperationType != kind {
			continue
		}
		if o.Error != nil && w.at.Sub(timeOf(o.EndTime)) < retryTime {
			return op.Defer(fmt.Errorf("GKE's last %s failed: %s", kind, o.Error.Message))
		}
		break
	}
	return nil
}

func (w *writer) mark(ctx context.Context, o gke.MarkPool) error {
	last := o.Value == "" && len(w.pool.notes.Marks) == 1 && w.pool.notes.Marks[o.Key] != ""
	if last && w.pool.held() {
		// The morning's limits are not the autoscaler's if the pool has gained a zone, say.
		return cmp.Or(w.release(ctx, w.pool.autoscaler()), op.Defer(errors.New("GKE is switching its autoscaler on")))
	}
	return w.note(ctx, func(notes *state.Pool) {
		edit := op.MapEdit{o.Key: nil}
		if o.Value != "" {
			edit[o.Key] = &o.Value
		}
		notes.Marks = edit.Apply(notes.Marks)
		// A later mark of the same night finds the pool half asleep.
		if sum(o.ZoneSizes) > sum(notes.ZoneSizes) {
			notes.ZoneSizes = o.ZoneSizes
		}
		if last {
			*notes = state.Pool{Scheduled: len(w.pool.jobs("")) > 0}
		}
	})
}

// note stores an edit of the pool's notes, and drops those of the pools that are gone.
func (w *writer) note(ctx context.Context, edit func(*state.Pool)) error {
	notes := w.pool.notes
	edit(&notes)
	if reflect.DeepEqual(notes, w.pool.notes) {
		return nil
	}
	all := state.Pools{Cluster: w.notes.Cluster, Notes: map[string]state.Pool{}}
	maps.Copy(all.Notes, w.notes.Notes)
	all.Notes[w.pool.Name] = notes
	maps.DeleteFunc(all.Notes, func(name string, notes state.Pool) bool {
		return w.pools[name] == nil || reflect.ValueOf(notes).IsZero()
	})
	version, err := w.store.SavePools(ctx, all, w.version)
	if err != nil {
		// Nothing rests on a note until it has been read back.
		return op.Defer(err)
	}
	w.notes, w.version, w.pool.notes = all, version, notes
	return nil
}
