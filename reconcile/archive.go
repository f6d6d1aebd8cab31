package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// archiveEntries bounds the memory that reading the archive takes.
	archiveEntries = 40_000
	// month is how long every event, and all that is done to a machine or a group, is worth more than a workload's nightly scaling.
	month = 31 * 24 * time.Hour
)

// archive moves the older half of a full history away. If it cannot, they wait until there are twice too many.
func (r *Reconciler) archive(ctx context.Context) {
	h, now := &r.historian, r.config.Now()
	entries := h.history.Entries
	if len(entries) <= historyEntries {
		return
	}
	h.history.Entries = latest(entries, 2*historyEntries)
	if now.Before(h.retryArchive) {
		return
	}
	split := len(entries) - historyEntries/2
	if err := r.addToArchive(ctx, entries[:split]); err != nil {
		r.config.Log.Warn("the older history was not kept", "error", err)
		h.retryArchive = now.Add(time.Minute)
		return
	}
	h.history.Entries = slices.Clone(entries[split:])
}

func (r *Reconciler) addToArchive(ctx context.Context, more []report.Entry) error {
	archive, err := r.config.Cluster.LoadArchive(ctx)
	if err != nil && !errors.Is(err, state.ErrDamaged) {
		return err
	}
	archive.Entries = state.Join(archive.Entries, more)
	for most := archiveEntries; ; most = len(archive.Entries) * 9 / 10 {
		archive.Entries = thin(archive.Entries, most, r.config.Now())
		if err := r.config.Cluster.SaveArchive(ctx, archive); !errors.Is(err, state.ErrTooLarge) {
			return err
		}
	}
}

// thin keeps so many entries. It drops those of before last month, then writes to workloads, and then any, each oldest first.
func thin(entries []report.Entry, most int, now time.Time) []report.Entry {
	excess := len(entries) - most
	for _, expendable := range []func(report.Entry) bool{
		func(e report.Entry) bool { return now.Sub(e.At) > month },
		func(e report.Entry) bool { return e.Event == "" && e.Object.Group == "" && e.Object.Kind != "node" },
	} {
		entries = slices.DeleteFunc(entries, func(e report.Entry) bool {
			drop := excess > 0 && expendable(e)
			if drop {
				excess--
			}
			return drop
		})
	}
	return latest(entries, most)
}
