package simulation

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/internal/provider/gke"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	cloudPoll = 5 * time.Second
	// passTime is how long a pass and the rest after it take.
	passTime = 10 * time.Millisecond
	// restartTime is how long the daemon is away after a crash.
	restartTime = 5 * time.Second
	// A spawned function usually runs within quickCall, and now and then within slowCall, after further passes.
	quickCall, slowCall = 30 * time.Millisecond, 1500 * time.Millisecond
)

// daemon is one process: everything in it is lost in a crash.
type daemon struct {
	reconciler     *reconcile.Reconciler
	queue          []spawned
	passAt, restAt time.Time
	result         reconcile.Result
	// planWake is when the clock next changes its plan.
	planWake time.Time
}

type spawned struct {
	at  time.Time
	run func()
	// stop is set for one that is asleep.
	stop func()
}

// supervisor starts the daemon, and kills it when a scenario says so.
type supervisor struct {
	startAt time.Time
	// crashIn counts down the writes until the crash.
	crashIn   int
	running   bool
	dismantle bool
	// stopped keeps it from starting. So does having a deployment, while that has no pod to run in.
	stopped         bool
	deployment, dns *kubemodel.Workload
	unplaced        bool
	// away is set while there is no API server.
	away bool
	// yield suspends the spawned function that is running.
	yield func(time.Duration) bool
}

// crash is the panic that ends a daemon in the middle of its work.
type crash struct{}

// Crash kills the daemon now. It is back in a few seconds.
func (s *Sim) Crash() {
	s.Note("crash")
	s.hangUp()
	s.daemon, s.supervisor.startAt = nil, s.now.Add(restartTime)
}

// CrashAfter kills the daemon once it has made that many more writes, before it hears the last one's reply.
func (s *Sim) CrashAfter(writes int) { s.supervisor.crashIn = writes }

// Stop kills the daemon and keeps it from starting or, with false, lets it start again.
func (s *Sim) Stop(stopped bool) {
	s.supervisor.stopped = stopped
	s.Crash()
}

// Uninstall replaces the daemon with `nodetide uninstall`.
func (s *Sim) Uninstall() {
	s.supervisor.dismantle, s.supervisor.deployment, s.supervisor.unplaced, s.Self = true, nil, false, world.Self{}
	s.inForce.Turndowns = nil
	s.limit(s.limitSleep)
	s.Crash()
}

func (s *Sim) start() {
	d := &daemon{}
	s.daemon, s.supervisor.startAt = d, time.Time{}
	// A wait whose start is not stored begins again with each process, which is not the clock moving it.
	s.judge.waits = nil
	config := reconcile.Config{
		Cluster: s.Kube, Cloud: s.connect, Controller: s.reachController, Hosts: s.reachHosts, CloudPoll: cloudPoll, PlanLasts: s.planLasts, Self: s.Self, Writer: "simulation",
		Dismantle: s.supervisor.dismantle, MassDelete: s.MassDelete, SingleEndpoint: s.SingleEndpoint, Scripts: s.Scripts,
		MayWrite: s.holdsLease, Approve: s.approve(d), Channels: s.Channels, Now: s.Now, Spawn: s.spawn, Wake: s.wake, Log: slog.New(slog.DiscardHandler),
	}
	s.prometheus.wire(&config)
	d.reconciler = reconcile.New(config)
	if !s.supervisor.dismantle {
		s.offer()
		return
	}
	vacancy, err := reconcile.Vacancy(context.Background(), s.Kube)
	require.NoError(s.t, err)
	d.reconciler.Offer(vacancy)
}

func (s *Sim) connect(_ context.Context, site world.Site) (reconcile.Provider, error) {
	if site.GKE != "" {
		return gke.New(s.GKE.API(site.Project, site.Region, site.GKE), s.Kube, site, s.Now), nil
	}
	clients := aws.Clients{
		AutoScaling: s.AWS.AutoScaling(), EC2: s.AWS.EC2(), ELB: s.AWS.ELB(), EKS: s.AWS.EKS(), STS: s.AWS.STS(),
		IAM: s.AWS.IAM(), SSM: s.AWS.SSM(), SQS: s.AWS.SQS(), Route53: s.AWS.Route53(),
	}
	return longPoller{aws.New(clients, site.Region, s.Now), s}, nil
}

func (s *Sim) spawn(run func()) {
	const slowOneIn = 10
	longest := quickCall
	if s.rand.IntN(slowOneIn) == 0 {
		longest = slowCall
	}
	queued := spawned{at: s.now.Add(time.Duration(s.rand.Int64N(int64(longest)))), run: run}
	if s.Hosts != nil {
		queued.run = func() { s.suspendable(run) }
	}
	s.daemon.enqueue(queued)
}

func (d *daemon) enqueue(queued spawned) {
	d.queue = append(d.queue, queued)
	slices.SortStableFunc(d.queue, func(a, b spawned) int { return a.at.Compare(b.at) })
}

func (s *Sim) wake() {
	if d := s.daemon; d != nil {
		d.passAt = s.now
	}
}

func (d *daemon) nextPass() time.Time {
	if !d.passAt.IsZero() && d.passAt.Before(d.restAt) {
		return d.restAt
	}
	return d.passAt
}

func (s *Sim) nextDaemonEvent() time.Time {
	switch d := s.daemon; {
	case d == nil && (s.supervisor.stopped || s.supervisor.unplaced || s.supervisor.away):
		return time.Time{}
	case d == nil:
		return s.supervisor.startAt
	case len(d.queue) > 0:
		return earliest(d.queue[0].at, d.nextPass())
	default:
		return d.nextPass()
	}
}

// stepDaemon does the daemon's next thing, if that is due.
func (s *Sim) stepDaemon() {
	if next := s.nextDaemonEvent(); next.IsZero() || next.After(s.now) {
		return
	}
	s.supervisor.running = true
	defer func() {
		s.supervisor.running = false
		if cause := recover(); cause == (crash{}) {
			s.Crash()
		} else if cause != nil {
			panic(cause)
		}
	}()
	switch d := s.daemon; {
	case d == nil:
		s.start()
	case len(d.queue) > 0 && !d.queue[0].at.After(s.now):
		run := d.queue[0].run
		d.queue = d.queue[1:]
		run()
	default:
		s.pass(d)
	}
}

// pass has no timer of its own to fall back on, unlike the real loop, so that a missing wake-up shows.
func (s *Sim) pass(d *daemon) {
	d.passAt, d.restAt = time.Time{}, s.now.Add(passTime)
	result, err := d.reconciler.Pass(context.Background())
	if err != nil {
		s.Note("the pass failed: %v", err)
		d.result.Settled, d.passAt, d.restAt = false, s.now, s.now.Add(time.Second)
		return
	}
	d.result, d.passAt = result, earliest(d.passAt, result.Next)
	for _, change := range result.News {
		s.Note("  %s", describe(change))
	}
	s.checkPass(result)
	if s.OnPass != nil {
		s.OnPass(result)
	}
}
