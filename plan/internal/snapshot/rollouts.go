package snapshot

import (
	"github.com/nodetide/nodetide/internal/model/state"
)

// RollRequest returns the latest `nodetide roll` of the pool, with or without --retry, or a zero one.
func (s *Snapshot) RollRequest(pool *Pool, retry bool) (latest state.RollRequest) {
	for _, request := range s.World.Overrides.Roll {
		if request.Retry == retry && pool.Within(request.Group) && s.Reached(request.At) && request.At.After(latest.At) {
			latest = request
		}
	}
	return latest
}

// Forgiven reports whether someone has asked for a failed target to be tried again.
func (s *Snapshot) Forgiven(pool *Pool, failure *state.Failure) bool {
	return failure != nil && s.RollRequest(pool, true).At.After(failure.At)
}

// Handover returns the pool's record of a handover, begun afresh if the target is new or a failure is forgiven.
func (s *Snapshot) Handover(pool *Pool, target string) *state.Handover {
	record := s.Record.Group(pool.Group.Name)
	if record.Handover == nil {
		record.Handover = &state.Handover{Target: target}
	}
	if h := record.Handover; h.Target != target || s.Forgiven(pool, h.Failed) {
		h.Shelve()
		*h = state.Handover{Target: target, Serial: h.Serial, Earlier: h.Earlier}
	}
	h := record.Handover
	if abort := s.Aborted(pool, h.ID()); abort != nil && h.Started.IsZero() && h.Failed == nil {
		h.Failed = abort.Failure(target, s.Now)
	}
	return h
}

// Aborted returns the `nodetide abort` of the pool's rollout with that ID, or nil.
func (s *Snapshot) Aborted(pool *Pool, id string) *state.Abort {
	for i, abort := range s.World.Overrides.Abort {
		if abort.Rollout == id && pool.Within(abort.Group) {
			return &s.World.Overrides.Abort[i]
		}
	}
	return nil
}
