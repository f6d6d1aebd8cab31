package snapshot

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Digest identifies what the source says of a declared pool.
func (s *Snapshot) Digest(pool *Pool) string {
	text, _ := json.Marshal(pool.Spec) // Manifest values always marshal.
	if tuning := s.TemplateTuning(pool); tuning != (state.KubeletTuning{}) {
		text = fmt.Append(text, tuning)
	}
	if s.FollowsVersion(pool) {
		text = fmt.Append(text, s.NodeMinor())
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

// PoolOfEntry returns the pool of a group in the inventory. That of a group which is not there has only its name.
func (s *Snapshot) PoolOfEntry(entry *state.Owned) *Pool {
	ref := world.GroupRef{ManagedBy: entry.Cluster, Name: entry.Name}
	for _, pool := range s.Pools {
		if pool.Group != nil && ref.Matches(pool.Group) {
			return pool
		}
	}
	return &Pool{Name: entry.Manifest}
}

// morningTime is how long a group that is back waits for the rest of its morning, which may in turn be waiting for one of its nodes to be repaired.
const morningTime = 30 * time.Minute

// Asleep reports whether a Turndown has the pool, which is from the start of a sleep until it is back.
func (s *Snapshot) Asleep(pool *Pool) bool {
	if pool == nil || pool.Group == nil || len(s.Record.Sleeps) == 0 {
		return false
	}
	for _, sleep := range s.Record.Sleeps {
		if saved := sleep.Groups[pool.Group.Name]; sleep.Woken.IsZero() && saved != nil && (!saved.Restored || !s.Reached(sleep.Waking.Add(morningTime))) {
			return true
		}
	}
	return false
}

// Overslept reports whether the pool's morning is overdue. A dead node may hold the budget that its return to size needs.
func (s *Snapshot) Overslept(pool *Pool) bool {
	for _, sleep := range s.Record.Sleeps {
		if pool.Group != nil && sleep.Groups[pool.Group.Name] != nil && !sleep.Waking.IsZero() && s.Reached(sleep.Waking.Add(morningTime)) {
			return true
		}
	}
	return false
}

// Resting reports whether the pool's nodes are to be left as they are, for the night.
func (s *Snapshot) Resting(pool *Pool) bool { return pool != nil && (pool.ForNight || s.Asleep(pool)) }
