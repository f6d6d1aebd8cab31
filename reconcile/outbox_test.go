package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

func TestANotificationIsKeptUntilItIsDelivered(t *testing.T) {
	down := errors.New("down")
	for name, c := range map[string]struct {
		answer error
		writer bool
		wait   time.Duration
		tries  int
		kept   bool
	}{
		"delivered":              {nil, true, time.Minute, 1, false},
		"refused for good":       {op.Reject(down), true, time.Minute, 1, false},
		"not yet due again":      {down, true, time.Second, 1, true},
		"tried again":            {down, true, time.Minute, 2, true},
		"too old":                {down, true, 25 * time.Hour, 1, false},
		"by the writer, or none": {nil, false, time.Minute, 0, true},
	} {
		now, tries := noon, 0
		box := &outbox{config: &Config{
			Channels: map[string]Channel{"chat": func(context.Context, report.Notification) error { tries++; return c.answer }},
			MayWrite: func() bool { return c.writer }, Now: func() time.Time { return now },
			Spawn: func(run func()) { run() }, Wake: func() {}, Log: slog.New(slog.DiscardHandler),
		}}
		var history state.History
		box.enqueue(&history, "dev", report.Entry{At: now})
		box.send(t.Context(), &history, now)
		now = now.Add(c.wait)
		box.collect(&history, now)
		box.send(t.Context(), &history, now)
		assert.Equal(t, c.tries, tries, name)
		assert.Equal(t, c.kept, len(history.Outbox) > 0, name)
	}
}
