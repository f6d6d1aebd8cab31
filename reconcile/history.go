package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// historyEntries is how many are written over and over. Older ones move to the archive.
	historyEntries = 1000
	// historyText bounds each text of an entry, and so the stored history.
	historyText = 400
	seriesSpan  = 15 * time.Minute
)

// historian keeps the history in the cluster. It never holds up work: what cannot be stored waits in memory.
type historian struct {
	// started describes the task in flight at each target.
	started map[string]deed
	// done holds the deeds that have yet to join the history.
	done []deed

	history       state.History
	loaded, dirty bool
	// due spaces out saves during work, and retry and retryArchive those after a failure.
	due, retry, retryArchive time.Time
}

type deed struct {
	report.Entry
	// series is how the description starts, for a write that is counted with others of its kind.
	series string
}

// begin notes what a task is for, which only the plan that starts it knows.
func (h *historian) begin(task op.Task, change *report.Change, r *report.Report) {
	d := deed{Entry: report.Entry{Revision: r.Revision.ID, Cause: r.Origin(change), Stage: change.Stage, Object: change.Object, What: task.String(), Why: change.Why}}
	switch write := task.Write().(type) {
	case op.Evict:
		d.series = strings.TrimSuffix(d.What, write.Pod.String())
	case op.DeletePod:
		d.series = strings.TrimSuffix(d.What, write.Pod.String())
	case op.Terminate:
		d.Ended = true
	case op.PatchNode, op.Acknowledge:
		// Timers, finalizers and receipts would crowd out all else.
		if task.Event.Reason == "" {
			return
		}
	}
	if h.started == nil {
		h.started = map[string]deed{}
	}
	h.started[task.Write().Target()] = d
}

func (h *historian) finish(results []apply.Result, now time.Time) {
	for _, result := range results {
		target := result.Task.Write().Target()
		if d, ok := h.started[target]; ok && result.Err == nil {
			d.At = now
			h.done = append(h.done, d)
		}
		delete(h.started, target)
	}
	h.done = latest(h.done, archiveEntries)
}

// keepHistory adds the finished writes and the pass's events to the history, stores it, and sends what is stored.
func (r *Reconciler) keepHistory(ctx context.Context, result *Result) (retry time.Time) {
	h, now := &r.historian, r.config.Now()
	if !h.loaded {
		if now.Before(h.retry) {
			return h.retry
		}
		history, err := r.config.Cluster.LoadHistory(ctx)
		if err != nil && !errors.Is(err, state.ErrDamaged) {
			return r.postponeHistory(err)
		}
		h.history, h.loaded = history, true
	}
	for _, d := range h.done {
		d.Writer = r.config.Writer
		h.addDeed(d)
	}
	h.done = nil
	told := &h.history.Told
	fresh, changed := newTroubles(told, &result.Report, now)
	r.alert(ctx, fresh)
	events := slices.Concat(tellInterventions(told, result.Overrides), tellCommit(told, result), tellRollouts(told, &result.Report), tellSleep(told, r.record), together(fresh))
	for _, event := range events {
		event.At, event.Revision, event.Writer = cmp.Or(event.At, now), result.Report.Revision.ID, r.config.Writer
		r.outbox.enqueue(&h.history, result.Report.Cluster, h.add(event))
	}
	delivered := r.outbox.collect(&h.history, now)
	h.dirty = h.dirty || changed || delivered
	if h.dirty {
		switch {
		case now.Before(h.retry):
			return h.retry
		case now.Before(h.due) && !result.Settled:
			return h.due
		case !r.config.MayWrite():
			return time.Time{}
		}
		r.archive(ctx)
		if err := r.config.Cluster.SaveHistory(ctx, h.history); err != nil {
			return r.postponeHistory(err)
		}
		h.dirty, h.due = false, now.Add(statusInterval)
	}
	return r.outbox.send(ctx, &h.history, now)
}

func (r *Reconciler) postponeHistory(err error) time.Time {
	r.config.Log.Warn("the history was not kept", "error", err)
	r.historian.retry = r.config.Now().Add(10 * statusInterval)
	return r.historian.retry
}

// addDeed counts the pods that leave one node, or one workload, in one entry.
func (h *historian) addDeed(d deed) {
	for i, earlier := range slices.Backward(h.history.Entries) {
		if d.series == "" || d.At.Sub(earlier.At) > seriesSpan {
			break
		}
		if earlier.Object == d.Object && earlier.Revision == d.Revision && strings.HasPrefix(earlier.What, d.series) {
			h.history.Entries[i].More++
			h.dirty = true
			return
		}
	}
	h.add(d.Entry)
}

func (h *historian) add(entry report.Entry) report.Entry {
	entry.At, entry.What, entry.Why = entry.At.UTC().Truncate(time.Second), shorten(entry.What), shorten(entry.Why)
	h.history.Entries, h.dirty = append(h.history.Entries, entry), true
	return entry
}

func latest[T any](items []T, most int) []T { return items[max(0, len(items)-most):] }

func shorten(text string) string {
	if runes := []rune(text); len(runes) > historyText {
		return string(runes[:historyText-1]) + "…"
	}
	return text
}
