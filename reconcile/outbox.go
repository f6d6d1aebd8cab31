package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	// A channel that is down gets at most this many notifications when it is back, none older than outboxAge.
	outboxSize      = 100
	outboxAge       = 24 * time.Hour
	deliveryTimeout = 10 * time.Second
	firstRedelivery = 2 * time.Second
	lastRedelivery  = 10 * time.Minute
)

// Channel delivers one notification. After an error of class op.Rejected, that one is not tried again.
type Channel func(context.Context, report.Notification) error

// outbox delivers the stored notifications beside the passes, in order, one at a time for each channel.
type outbox struct {
	config *Config

	mu       sync.Mutex
	couriers map[string]*courier
}

type courier struct {
	busy bool
	// finished is the ID of a notification that can leave the outbox.
	finished string
	pause    time.Duration
	retry    time.Time
}

func (o *outbox) enqueue(history *state.History, cluster string, event report.Entry) {
	const idLength = 32
	id := digest(fmt.Append(nil, cluster, event.At.Unix(), event.Writer, event.Event, event.What))[:idLength]
	for name := range o.config.Channels {
		if history.Outbox == nil {
			history.Outbox = map[string][]report.Notification{}
		}
		notification := report.Notification{Version: report.FormatVersion, ID: id, Cluster: cluster, Entry: event}
		history.Outbox[name] = latest(append(history.Outbox[name], notification), outboxSize)
	}
}

// collect takes out what was delivered or is too old, and reports whether there was any.
func (o *outbox) collect(history *state.History, now time.Time) (changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for name, queue := range history.Outbox {
		c := o.courier(name)
		left := slices.DeleteFunc(queue, func(n report.Notification) bool { return n.ID == c.finished || now.Sub(n.At) > outboxAge })
		changed, c.finished = changed || len(left) < len(queue), ""
		history.Outbox[name] = left
		if len(left) == 0 {
			delete(history.Outbox, name)
		}
	}
	return changed
}

func (o *outbox) courier(name string) *courier {
	if o.couriers == nil {
		o.couriers = map[string]*courier{}
	}
	if o.couriers[name] == nil {
		o.couriers[name] = &courier{}
	}
	return o.couriers[name]
}

// send starts each channel's next delivery, and returns when to ask again.
func (o *outbox) send(ctx context.Context, history *state.History, now time.Time) (retry time.Time) {
	for _, name := range slices.Sorted(maps.Keys(history.Outbox)) {
		if o.config.Channels[name] == nil || !o.config.MayWrite() {
			continue
		}
		o.mu.Lock()
		c := o.courier(name)
		free, due := !c.busy && c.finished == "", c.retry
		start := free && !now.Before(due)
		c.busy = c.busy || start
		o.mu.Unlock()
		if next := history.Outbox[name][0]; start {
			o.config.Spawn(func() { o.deliver(ctx, name, c, next) })
		} else if free {
			retry = earliest(retry, due)
		}
	}
	return retry
}

func (o *outbox) deliver(ctx context.Context, name string, c *courier, notification report.Notification) {
	limited, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	err := o.config.Channels[name](limited, notification)
	finished := err == nil || op.Classify(err) == op.Rejected
	if err != nil && ctx.Err() == nil {
		o.config.Log.Warn("a notification was not delivered", "channel", name, "event", notification.Event, "error", err, "dropped", finished)
	}
	o.mu.Lock()
	if finished {
		*c = courier{finished: notification.ID}
	} else {
		pause := min(max(2*c.pause, firstRedelivery), lastRedelivery)
		*c = courier{pause: pause, retry: o.config.Now().Add(pause)}
	}
	o.mu.Unlock()
	o.config.Wake()
}
