// Package simulation runs the real reconciler and AWS adapter against simulated AWS and a model of
// Kubernetes, on a virtual clock. One seed gives one history, and the invariant checker sees every step.
//
// A scenario builds a world, commits a source, lets time pass and asserts on what happened:
//
//	s := simulation.New(t, simulation.Options{})
//	old := s.AddGroup(awssim.GroupSpec{Name: "workers", Max: 5, Desired: 3, Age: 30 * simulation.Day})
//	s.Commit(simulation.Source{Lifecycle: "expireAfter: 7d"})
//	s.Converge()
//	assert.Empty(t, s.Surviving(old))
package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
	"github.com/nodetide/nodetide/test/simulation/hostmodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// Day is 24 hours.
const Day = 24 * time.Hour

var traced = flag.Int("trace", 40, "how many of the last things that happened a failure prints")

// Options are all optional.
type Options struct {
	Seed uint64
	// Start defaults to Monday 2 March 2026, 09:00 UTC.
	Start time.Time
	// Tolerance is the checker's; by default just over the longest that a write waits to be sent.
	Tolerance time.Duration
	// NoEKS leaves the account without an EKS cluster, so that the machines of owned groups need no admission to one.
	NoEKS bool
	// Trace is how many of the last things that happened a failure prints.
	Trace int
}

// Sim is one cluster, its cloud, its repository and the daemon, which the first commit starts.
type Sim struct {
	AWS  *awssim.Sim
	Kube *kubemodel.Cluster
	// GKE is nil until UseGKE.
	GKE *gkesim.Sim
	// Controllers is nil until AddControllers.
	Controllers *controllermodel.Model
	// Hosts is nil until AddHosts. NoHostKey takes away the credentials for them, from the daemon's next start.
	Hosts     *hostmodel.Network
	NoHostKey bool
	// Self is where the daemon runs, from its next start.
	Self world.Self
	// MassDelete is --allow-mass-delete, from the daemon's next start.
	MassDelete bool
	// SingleEndpoint is --allow-endpoint-on-node, likewise.
	SingleEndpoint bool
	// Scripts is --allow-scripts, likewise.
	Scripts bool
	// Approve, if set, holds the daemon to a saved plan from its next start.
	Approve func(*plan.Plan) error
	// OnPass, if set, sees the result of each pass.
	OnPass func(reconcile.Result)
	// Channels get notifications, from the daemon's next start.
	Channels map[string]reconcile.Channel
	// Writes holds every write of nodetide's, in order.
	Writes []Write

	t       testing.TB
	options Options
	rand    *rand.Rand
	now     time.Time
	trace   []string
	// record is the stored one as last decoded, from recordText.
	record     state.Record
	recordText string

	repository
	gke        gkeNodes
	prometheus *Prometheus
	daemon     *daemon
	supervisor supervisor
	planLasts  time.Duration
	judge      judge
}

// Write is one thing that nodetide changed.
type Write struct {
	At   time.Time
	What string
}

// New returns an empty world.
func New(t testing.TB, options Options) *Sim {
	options.Tolerance, options.Trace = cmp.Or(options.Tolerance, 2*time.Second), cmp.Or(options.Trace, *traced)
	s := &Sim{t: t, options: options, rand: rand.New(rand.NewPCG(options.Seed, 1)), planLasts: time.Minute}
	s.now = cmp.Or(options.Start, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
	s.AWS, s.Kube = awssim.New(awssim.Config{Now: s.Now, Seed: options.Seed}), kubemodel.New(s.Now)
	s.judge.checker = invariant.New(invariant.Limits{})
	s.prepareAccount()
	t.Cleanup(s.hangUp)
	s.Kube.OnWrite = s.wrote
	s.AWS.OnWrite(s.cloudWritten)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last that happened:\n%s\nthe plan at %s:\n%s", strings.Join(s.trace[max(0, len(s.trace)-options.Trace):], "\n"), s.clock(), s.describePlan())
		}
	})
	return s
}

// Now is the virtual time.
func (s *Sim) Now() time.Time { return s.now }

func (s *Sim) clock() string { return s.now.Format("Jan 2 15:04:05.000") }

// Note adds a line to the trace that a failure prints.
func (s *Sim) Note(format string, args ...any) {
	s.trace = append(s.trace, s.clock()+" "+fmt.Sprintf(format, args...))
}

// Wait lets time pass.
func (s *Sim) Wait(d time.Duration) {
	s.t.Helper()
	s.run(s.now.Add(d), func() bool { return false })
}

// Until lets time pass until something holds, and fails the test if that takes longer than the limit.
func (s *Sim) Until(what string, limit time.Duration, holds func() bool) {
	s.t.Helper()
	if !s.run(s.now.Add(limit), holds) {
		s.t.Fatalf("waited %s for %s", limit, what)
	}
}

// Settle lets time pass until the daemon awaits only the clock or a person, and has for a few minutes.
func (s *Sim) Settle() {
	s.t.Helper()
	const quiet, limit = 3 * time.Minute, 12 * time.Hour
	began := s.now
	s.Until("the daemon to settle", limit, func() bool {
		last := began
		if n := len(s.Writes); n > 0 && s.Writes[n-1].At.After(last) {
			last = s.Writes[n-1].At
		}
		return s.daemon != nil && s.daemon.result.Settled && s.now.Sub(last) >= quiet
	})
}

// Converge settles, and then requires an empty plan, an empty record and nothing of ours left behind.
func (s *Sim) Converge() {
	s.t.Helper()
	s.Settle()
	s.requireClean()
}

// run does one thing at a time, jumping the clock from each to the next.
func (s *Sim) run(end time.Time, stop func() bool) bool {
	s.t.Helper()
	for s.stepWorld(true); !stop(); {
		cloudEvent, _ := s.AWS.NextEvent()
		next := earliest(cloudEvent, s.Kube.NextEvent(), s.nextDaemonEvent())
		if s.Hosts != nil {
			next = earliest(next, s.Hosts.NextEvent())
		}
		if s.GKE != nil {
			next = earliest(next, s.GKE.NextEvent())
		}
		if s.Controllers != nil {
			next = earliest(next, s.Controllers.NextEvent())
		}
		if next.IsZero() || next.After(end) {
			s.now = end
			s.observe(invariant.Others)
			s.requireSound()
			return stop()
		}
		if next.After(s.now) {
			s.now = next
		}
		s.stepWorld(false)
		s.stepDaemon()
		s.stepWorld(false)
	}
	return true
}

// stepWorld lets the cloud and the controllers catch up, and shows the checker whatever has changed.
func (s *Sim) stepWorld(touched bool) {
	controlled := s.Controllers != nil && s.Controllers.Step()
	if s.AWS.Step() || touched || controlled || s.judge.cloudStale {
		s.Kube.FollowCloud(s.AWS.Instances())
		s.readCloud()
		s.observe(invariant.Others)
	}
	s.Kube.Step()
	if s.GKE != nil {
		s.stepGKE()
	}
	if s.Kube.Revision() != s.judge.revision {
		s.observe(invariant.Others)
	}
	if s.Hosts != nil {
		changed := s.Hosts.Step()
		s.Kube.Step()
		if changed || s.Kube.Revision() != s.judge.revision {
			s.observe(invariant.Others)
		}
	}
	if s.Controllers != nil {
		s.Controllers.Notice()
	}
	s.followPod()
	s.requireSound()
}

func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || (!t.IsZero() && t.Before(first)) {
			first = t
		}
	}
	return first
}
