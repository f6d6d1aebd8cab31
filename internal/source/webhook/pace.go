package webhook

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// freeRuns is how many runs in a row wait for nothing. After those there is one a second.
const freeRuns = 5

// Paced returns a function that has work done in the background until ctx ends, and never blocks.
// Calls that pile up share one run, which starts after the last of them.
func Paced(ctx context.Context, work func()) func() {
	pending := make(chan struct{}, 1)
	go func() {
		limit := rate.NewLimiter(rate.Every(time.Second), freeRuns)
		for {
			select {
			case <-pending:
			case <-ctx.Done():
			}
			if limit.Wait(ctx) != nil {
				return
			}
			select {
			case <-pending:
			default:
			}
			work()
		}
	}()
	return func() {
		select {
		case pending <- struct{}{}:
		default:
		}
	}
}
