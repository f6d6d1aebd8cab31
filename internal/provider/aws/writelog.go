package aws

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

// maxLag is how long after a write a reading may still be taken to lag behind it.
const maxLag = time.Minute

// groupWrite is a resize or, with an instance, a termination.
type groupWrite struct {
	at       time.Time
	from, to world.Size
	instance string
	// doubtful terminations may not have happened. They are never replayed, but once one shows,
	// it proves that every earlier write shows too.
	doubtful bool
}

// groupLog holds our writes to one group, oldest first.
type groupLog []groupWrite

// unshown returns the writes that g, from a reading begun at the given time, still lags behind.
func (log groupLog) unshown(g *group, started time.Time) groupLog {
	log = log.recent(started)
	for n, write := range slices.Backward(log) {
		if write.instance != "" && !g.counts(write.instance) {
			log = log[n+1:]
			break
		}
	}
	// Any size but the old one means that the resize shows, or that someone has changed it since.
	for len(log) > 0 && log[0].instance == "" && log[0].from != g.Size {
		log = log[1:]
	}
	return log
}

func (log groupLog) recent(started time.Time) groupLog {
	for len(log) > 0 && started.Sub(log[0].at) >= maxLag {
		log = log[1:]
	}
	return log
}

// replay returns the size after the writes.
func (log groupLog) replay(size world.Size) world.Size {
	for _, write := range log {
		if !write.doubtful && size == write.from {
			size = write.to
		}
	}
	return size
}

// switchWrite turns something on or off: a suspension, or a registration.
type switchWrite struct {
	at time.Time
	on bool
}

// switchLog holds our writes to one switch, oldest first.
type switchLog []switchWrite

// unshown returns the writes that a reading, begun at the given time, still lags behind.
func (log switchLog) unshown(on bool, started time.Time) switchLog {
	log = log.recent(started)
	for len(log) > 0 && log[0].on == on {
		log = log[1:]
	}
	return log
}

func (log switchLog) recent(started time.Time) switchLog {
	for len(log) > 0 && started.Sub(log[0].at) >= maxLag {
		log = log[1:]
	}
	return log
}

func (log switchLog) latest() bool { return log[len(log)-1].on }

// keep stores a log, or drops it once it is empty.
func keep[K comparable, L ~[]E, E any](logs map[K]L, key K, log L) {
	if len(log) == 0 {
		delete(logs, key)
	} else {
		logs[key] = log
	}
}
