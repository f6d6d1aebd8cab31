package simulation

import (
	"reflect"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/invariant"
)

const (
	// deposedTime is how long a daemon runs on without the Lease.
	deposedTime = 8 * time.Second
	// idleWrites is more than it takes to store what a settled pass found, even when replies get lost.
	idleWrites = 12
)

// writer holds what the judge knows of who may write, and when.
type writer struct {
	// deposeIn counts down the writes until the daemon is deposed.
	deposeIn   int
	deposed    *daemon
	previewing bool

	// idle is the plan that idler has found in every pass since it settled, and idleWrites what it has written since.
	idler      *daemon
	idle       report.Report
	idleWrites int
	lastIdle   string
}

// DeposeAfter takes the Lease from the daemon once it has made that many more writes. It runs on for a while, and then starts a new term.
func (s *Sim) DeposeAfter(writes int) { s.judge.deposeIn = writes }

func (s *Sim) holdsLease() bool { return s.daemon == nil || s.judge.deposed != s.daemon }

// dryRun runs `nodetide plan`.
func (s *Sim) dryRun(preview func()) {
	s.t.Helper()
	s.judge.previewing = true
	preview()
	s.judge.previewing = false
	s.requireSound()
}

// checkWriter judges a write by who made it, whatever it changed.
func (s *Sim) checkWriter(what string) {
	w, d := &s.judge.writer, s.daemon
	switch {
	case w.previewing:
		s.violate(invariant.OneWriter, "`plan` wrote: %.80s", what)
	case !s.holdsLease():
		s.violate(invariant.OneWriter, "a deposed writer wrote: %.80s", what)
	case d != nil && d == w.idler && (what != savedHistory || s.Channels == nil):
		w.idleWrites, w.lastIdle = w.idleWrites+1, what
	}
	// An op that has started may make several calls, so the Lease goes after it.
	w.deposeIn--
	if w.deposeIn == 0 && d != nil {
		d.enqueue(spawned{at: s.now, run: func() {
			s.Note("deposed")
			w.deposed = d
		}})
		d.enqueue(spawned{at: s.now.Add(deposedTime), run: func() { panic(crash{}) }})
	}
}

// followIdleness judges the writes of a pass once it is over, and so known to have found the same plan.
func (s *Sim) followIdleness(result reconcile.Result) {
	w, plan := &s.judge.writer, result.Report
	plan.At = time.Time{}
	switch {
	case !result.Settled:
		w.idler = nil
	case w.idler != s.daemon || !reflect.DeepEqual(w.idle, plan):
		w.idler, w.idle, w.idleWrites = s.daemon, plan, 0
	case w.idleWrites > idleWrites:
		s.violate(invariant.Silent, "%d writes under one settled plan, the last: %.80s", w.idleWrites, w.lastIdle)
	}
}
