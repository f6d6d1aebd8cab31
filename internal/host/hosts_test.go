package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// scripted is a Transport whose every attempt takes a while, and ends the same way.
type scripted struct {
	takes    time.Duration
	err      error
	attempts atomic.Int32
}

func (s *scripted) Run(ctx context.Context, _ world.HostRef, _ string) (string, string, int, error) {
	s.attempts.Add(1)
	select {
	case <-time.After(s.takes):
		return "nodetide-begin\nnow 1\nnodetide-end\n", "", 0, s.err
	case <-ctx.Done():
		return "", "", 0, context.Cause(ctx)
	}
}

func TestConcurrencyIsBoundedAndQueueingCostsNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts := New(&scripted{takes: time.Second}, spec.Hosts{Concurrency: 3, Timeout: spec.Duration(2 * time.Second)})
		began := time.Now()
		var reads sync.WaitGroup
		for range 12 {
			reads.Go(func() {
				_, err := hosts.Read(t.Context(), somewhere, world.HostWant{})
				assert.NoError(t, err)
			})
		}
		reads.Wait()
		assert.Equal(t, 4*time.Second, time.Since(began))
	})
}

func TestWhatIsTriedAgain(t *testing.T) {
	down := errors.New("down")
	for name, c := range map[string]struct {
		takes        time.Duration
		err          error
		reads, edits int32
		class        op.Failure
	}{
		"refused":     {0, op.Defer(down), 4, 4, op.Deferred},
		"dead":        {5 * time.Second, op.Defer(down), 1, 4, op.Deferred},
		"not let in":  {0, op.Reject(down), 1, 1, op.Rejected},
		"lost":        {0, down, 4, 1, op.Unknown},
		"without end": {time.Hour, nil, 1, 1, op.Unknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := &scripted{takes: c.takes, err: c.err}
			hosts, began := New(transport, defaultAccess()), time.Now()
			_, err := hosts.Read(t.Context(), somewhere, world.HostWant{})
			assert.Error(t, err, name)
			assert.Equal(t, c.reads, transport.attempts.Swap(0), name)
			assert.LessOrEqual(t, time.Since(began), time.Minute, name)

			requireClass(t, c.class, "", hosts.Do(t.Context(), op.SetNginx{OnHost: there}))
			assert.Equal(t, c.edits, transport.attempts.Load(), name)
		})
	}
}
