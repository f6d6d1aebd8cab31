package git

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/gitserver"
)

func TestOutages(t *testing.T) {
	for _, transport := range []string{"http", "https", "ssh"} {
		t.Run(transport, func(t *testing.T) {
			f := newFixture(t)
			hash := f.commit(files{"a": noise(1, 8*gitserver.StallAfter)})
			options, server := f.serve(transport)
			requireNoClones := isolateTemp(t)
			goroutines := runtime.NumGoroutine()
			patient, err := New(options)
			require.NoError(t, err)

			server.SetMode(gitserver.Unreachable)
			require.NotErrorIs(t, fetchError(t, options, hash), context.DeadlineExceeded)

			options.Timeout = 200 * time.Millisecond
			for _, mode := range []gitserver.Mode{gitserver.Silent, gitserver.Stalling} {
				server.SetMode(mode)
				start := time.Now()
				require.ErrorContains(t, fetchError(t, options, ""), "not done after 200ms")
				assert.Less(t, time.Since(start), 5*time.Second)
			}

			// Cancel only once the pack is on its way.
			ctx, cancel := context.WithCancel(t.Context())
			midway := server.BytesSent() + gitserver.StallAfter/3
			go func() {
				defer cancel()
				assert.Eventually(t, func() bool { return server.BytesSent() > midway }, 10*time.Second, time.Millisecond)
			}()
			start := time.Now()
			_, err = patient.Fetch(ctx, "")
			require.ErrorIs(t, err, context.Canceled)
			assert.Less(t, time.Since(start), DefaultTimeout/3)

			server.SetMode(gitserver.Up)
			snapshot, err := patient.Fetch(t.Context(), "")
			require.NoError(t, err)
			assert.Equal(t, hash, snapshot.Revision)
			require.NoError(t, snapshot.Close())

			requireNoClones()
			// Eventually runs its condition in one more goroutine.
			assert.Eventually(t, func() bool { return runtime.NumGoroutine() <= goroutines+1 },
				10*time.Second, 5*time.Millisecond, "goroutines leaked")
		})
	}
}
