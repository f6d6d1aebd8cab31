// Package awssim simulates the parts of AWS that run a cluster's machines.
//
// It is one state machine with two fronts. AutoScaling, EC2, ELB, EKS, IAM, Route53, SQS, SSM and STS have the
// methods of the SDK's clients, for direct calls on a virtual clock; Handler serves those same methods
// over AWS's wire protocols. A new operation is one more method on a service.
//
// Given one seed, one clock and one order of calls, it behaves the same way every time. Nothing
// happens between calls to Step. It is safe for concurrent use.
package awssim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The account and network that everything lives in.
const (
	Account = "123456789012"
	VPC     = "vpc-0a1b2c3d4e5f60718"
)

// Config sets up a Sim. Every field has a default.
type Config struct {
	// Now defaults to the wall clock. It is called with the Sim's lock held.
	Now  func() time.Time
	Seed uint64
	// Region defaults to us-east-1. Its zones are a, b and c, with one subnet each.
	Region string
	// BootTime, by default a minute, runs from launch until the kubelet starts.
	// An instance is running, and InService, after a third of it.
	BootTime time.Duration
	// TerminateTime, by default 30 seconds, is how long an instance is shutting down.
	TerminateTime time.Duration
	// ReactionTime, by default a tenth of BootTime, is how long a group takes to act on a change.
	ReactionTime time.Duration
	// InterruptTime, by default two minutes, runs from a spot warning until the instance shuts down.
	InterruptTime time.Duration
	// JoinTimeout and DrainTimeout, by default 15 times BootTime, are how long EKS waits for the new
	// nodes of a managed group to be Ready, and for an old one to drain.
	JoinTimeout, DrainTimeout time.Duration
}

// Sim is one region of one simulated account.
type Sim struct {
	config Config

	mu sync.Mutex
	*state
	// past holds earlier states, oldest first, for reads that lag.
	past []pastState
	// launched holds every instance there ever was, also those that AWS no longer lists.
	launched []*instance
	images   map[string]ImageBehaviour
	kubelets map[string]string
	// ids and dice are separate, so that faults do not change what things are called.
	ids, dice *rand.Rand
	faults    Faults
	injected  []Fault
	buckets   map[Service]*rate.Limiter
	denied    []string
	calls     []Call
	onWrite   []func(Call)
	// queues are apart from the state, as they do not lag.
	queues              []*queue
	drainer, roleMapped func(string) bool
	agent               Agent
	invocations         []*invocation
}

type pastState struct {
	*state
	until time.Time
}

// New returns an empty account.
func New(config Config) *Sim {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.Region = cmp.Or(config.Region, "us-east-1")
	config.BootTime = cmp.Or(config.BootTime, time.Minute)
	config.TerminateTime = cmp.Or(config.TerminateTime, 30*time.Second)
	config.ReactionTime = cmp.Or(config.ReactionTime, config.BootTime/10)
	config.InterruptTime = cmp.Or(config.InterruptTime, 2*time.Minute)
	config.JoinTimeout = cmp.Or(config.JoinTimeout, 15*config.BootTime)
	config.DrainTimeout = cmp.Or(config.DrainTimeout, 15*config.BootTime)
	return &Sim{
		config:   config,
		state:    &state{now: config.Now(), firewalls: []*firewall{defaultFirewall()}},
		images:   map[string]ImageBehaviour{},
		kubelets: ownKubelets(),
		buckets:  map[Service]*rate.Limiter{},
		ids:      rand.New(rand.NewPCG(config.Seed, 1)),
		dice:     rand.New(rand.NewPCG(config.Seed, 2)),
	}
}

// Region returns the simulated region.
func (s *Sim) Region() string { return s.config.Region }

// Zones returns the region's availability zones.
func (s *Sim) Zones() []string {
	return []string{s.config.Region + "a", s.config.Region + "b", s.config.Region + "c"}
}

// Subnet returns the ID of the subnet in a zone.
func Subnet(zone string) string { return "subnet-0123456789abcdef" + zone[len(zone)-1:] }

// Step carries out everything that is due, each thing at its own time, so that the outcome does
// not depend on how often Step is called. It reports whether anything was due.
func (s *Sim) Step() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, stepped := s.config.Now(), false
	for due, ok := s.nextEvent(); ok && !due.After(now); due, ok = s.nextEvent() {
		s.beginChange(due)
		s.advance(s.askCluster())
		stepped = true
	}
	return stepped
}

// NextEvent returns when Step next has something to do, a lagging read next catches up, or a
// received message is next visible again.
func (s *Sim) NextEvent() (time.Time, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, _ := s.nextEvent()
	now := s.config.Now()
	for _, lag := range s.faults.lags() {
		for _, p := range s.past {
			if visible := p.until.Add(lag); visible.After(now) {
				next = earliest(next, visible)
				break
			}
		}
	}
	next = earliest(next, s.nextRedelivery(now))
	return next, !next.IsZero()
}

// change runs a change that comes from outside the API.
func (s *Sim) change(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	return f()
}

// beginChange moves the state's time forward, and keeps the state so far for lagging reads.
func (s *Sim) beginChange(at time.Time) {
	if at.After(s.now) {
		s.now = at
	}
	longest := s.faults.longestLag()
	for len(s.past) > 0 && !s.past[0].until.After(s.now.Add(-longest)) {
		s.past = s.past[1:]
	}
	if longest > 0 && (len(s.past) == 0 || s.past[len(s.past)-1].until.Before(s.now)) {
		s.past = append(s.past, pastState{s.clone(), s.now})
	}
}

// visible returns the state as a service's reads show it.
func (s *Sim) visible(service Service) *state {
	at := s.config.Now().Add(-s.faults.lagOf(service))
	for _, p := range s.past {
		if p.until.After(at) {
			return p.state
		}
	}
	return s.state
}

func (s *Sim) newID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, s.ids.Uint64())
}

func (s *Sim) newUUID() string {
	h := fmt.Sprintf("%016x%016x", s.ids.Uint64(), s.ids.Uint64())
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

func (s *Sim) arn(service Service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, s.config.Region, Account, resource)
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
