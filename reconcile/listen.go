package reconcile

import (
	"context"
	"time"

	"github.com/nodetide/nodetide/spec"
)

// listen keeps one long poll of the interruption queue going, and returns when to ask again.
// Only the writer listens, since receiving a message hides it from others.
func (v *cloudView) listen(ctx context.Context, source *spec.Source, now time.Time) time.Time {
	listener, listens := v.adapter().(Listener)
	if !listens || source.Cluster.Spec.AWS.InterruptionQueue == "" || !v.config.MayWrite() {
		return time.Time{}
	}
	v.mu.Lock()
	busy, due := v.listening, v.listenAt
	start := !busy && !now.Before(due)
	v.listening = busy || start
	v.mu.Unlock()
	if start {
		v.config.Spawn(func() { v.listenOnce(ctx, listener, source.Cluster.Spec.AWS.InterruptionQueue, now) })
	}
	if busy || start {
		return time.Time{}
	}
	return due
}

func (v *cloudView) listenOnce(ctx context.Context, listener Listener, queue string, began time.Time) {
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := began.Add(min(v.config.CloudPoll, time.Second))
	if err := listener.Listen(limited, queue); err != nil && ctx.Err() == nil {
		v.config.Log.Warn("the interruption queue could not be read", "error", err)
		next = v.config.Now().Add(3 * v.config.CloudPoll)
	}
	v.mu.Lock()
	v.listening, v.listenAt = false, next
	v.mu.Unlock()
	v.config.Wake()
}
