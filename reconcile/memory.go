package reconcile

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// loadRoom is how much the heap may grow by during a load before garbage is collected without regard to pace.
// The limits of a source bound what a load keeps, but the collector would let twice that pile up.
const loadRoom = 280 << 20

var loading sync.Mutex

// limitGarbage holds the process to what it has now and loadRoom, until the function that it returns is called.
func limitGarbage() (lift func()) {
	loading.Lock()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	used := int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, used+loadRoom))
	return func() {
		debug.SetMemoryLimit(before)
		loading.Unlock()
	}
}
