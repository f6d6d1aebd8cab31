// Package snapshot joins the source and the world once, into the machines and pools that every stage plans with.
package snapshot

import (
	"slices"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Snapshot is the input of one planning pass. Stages edit nothing in it but the Record.
type Snapshot struct {
	Cloud Cloud
	// ControlPlane is nil unless the cloud runs it.
	ControlPlane *ControlPlane

	Source *spec.Source
	World  *world.World
	Now    time.Time
	// Record starts as the stored one. What planning leaves in it is stored before any op runs.
	Record state.Record
	// Machines holds every Node, by name, and then every group member that has none.
	Machines []*Machine
	// Pools holds the declared groups, by name, and then those found through their nodes.
	Pools []*Pool
	// CloudCurrent is false while the cloud's facts predate the latest change in the set of Nodes.
	CloudCurrent bool
	// Moves holds the workloads that our drains have taken pods from, by name.
	Moves []*Move
	// Gates holds the HealthGates, by name.
	Gates []*Gate
	// WaitingSince holds the answers of Since.
	WaitingSince map[string]time.Time

	byInstance map[string]*Machine
	byGroup    map[string]*Pool
	hostAsks   map[string]world.HostAsk
	wake       time.Time
	timely     bool
	// These are worked out when first asked for, since most passes never do.
	workloads *workloads
	disks     *disks
	silence   *silence
}

// MachineOf returns the machine of an instance, or nil.
func (s *Snapshot) MachineOf(instance string) *Machine { return s.byInstance[instance] }

// PoolOf returns the pool of a cloud group, or nil.
func (s *Snapshot) PoolOf(group string) *Pool { return s.byGroup[group] }

// Reached reports whether the time has come. If it has not, a pass is due then.
func (s *Snapshot) Reached(t time.Time) bool {
	if !t.After(s.Now) {
		return true
	}
	if s.wake.IsZero() || t.Before(s.wake) {
		s.wake = t
	}
	return false
}

// Wake is the earliest time that Reached has found still to come, or zero.
func (s *Snapshot) Wake() time.Time { return s.wake }

// ReadSince reports whether the cloud's facts are from a reading that began at that time or later.
func (s *Snapshot) ReadSince(t time.Time) bool {
	early := s.World.Cloud.ReadAt.Before(t)
	s.timely = s.timely || early
	return !early
}

// ReadAfter is ReadSince for a reading that must have begun later.
func (s *Snapshot) ReadAfter(t time.Time) bool { return s.ReadSince(t.Add(time.Nanosecond)) }

// ReadAt returns when a machine's reading began.
func (s *Snapshot) ReadAt(host *world.Host) time.Time {
	s.timely = true
	return host.ReadAt
}

// Timely reports whether anything has gone by when a reading began, rather than by what it shows.
func (s *Snapshot) Timely() bool { return s.timely }

// Paused returns the wait that a `pause` puts on a pool, or nil.
func (s *Snapshot) Paused(pool *Pool) *report.Outcome {
	for _, pause := range s.World.Overrides.Pauses {
		if pool.Within(pause.Group) && (pause.Until.IsZero() || !s.Reached(pause.Until)) {
			return new(report.Await(report.Resume, "paused; `nodetide resume` goes on", pause.Until, "the pause ends"))
		}
	}
	return nil
}

// ResumedAfter reports whether someone has run `resume` for the pool since then.
func (s *Snapshot) ResumedAfter(pool *Pool, t time.Time) bool {
	for _, resume := range s.World.Overrides.Resumed {
		// A laptop's clock may be ahead; without the upper bound, one resume would forgive failures yet to come.
		if pool.Within(resume.Group) && resume.At.After(t) && s.Reached(resume.At) {
			return true
		}
	}
	return false
}

// Claimed reports whether a drain has the machine.
func (s *Snapshot) Claimed(m *Machine) bool {
	claim := s.ClaimOn(m)
	return claim != nil && claim.Halt == nil
}

// ClaimOn returns what the record has of the machine's drain, also of one that was called off, or nil.
func (s *Snapshot) ClaimOn(m *Machine) *state.Retirement {
	if len(s.Record.Retirements) == 0 || (m.Instance == nil && m.Class != Static) {
		return nil
	}
	return s.Record.Retirements[m.ID()]
}

// ClaimedFor reports whether a drain for that reason has the machine.
func (s *Snapshot) ClaimedFor(m *Machine, reason report.Topic) bool {
	return s.Claimed(m) && s.ClaimOn(m).Reason == reason
}

// Closed reports whether a drain of ours has cordoned the machine, or a write that may do so is on its way.
func (s *Snapshot) Closed(m *Machine) bool { return !m.Marks.DrainSince.IsZero() || s.Unsettled(m) }

// Unsettled reports whether a write of ours to the machine's Node is in flight, or in doubt.
func (s *Snapshot) Unsettled(m *Machine) bool {
	return m.Node != nil && s.World.Unsettled[op.NodeTarget(m.Node.Name)]
}

// Emptied reports whether a drain in place is over, and nobody has uncordoned the node since.
func (s *Snapshot) Emptied(m *Machine) bool {
	return s.Claimed(m) && s.ClaimOn(m).Emptied && m.Node != nil && m.Node.Cordoned
}

// EmptiedFor reports whether the stage that asked for that reason may work on the machine.
func (s *Snapshot) EmptiedFor(m *Machine, reason report.Topic) bool {
	return s.Emptied(m) && s.ClaimOn(m).Reason == reason
}

// WorkedOn reports whether the machine may be silent for work that we or a person are doing on it.
func (s *Snapshot) WorkedOn(m *Machine) bool {
	return s.EmptiedFor(m, report.TopicMaintain) || s.EmptiedFor(m, report.TopicRequested) || s.Record.Upgrade().Node == m.Name()
}

// LastResume identifies the latest `resume` that covers the pool.
func (s *Snapshot) LastResume(pool *Pool) string {
	var last int64
	for _, resume := range s.World.Overrides.Resumed {
		if pool.Within(resume.Group) {
			last = max(last, resume.At.UnixNano())
		}
	}
	return strconv.FormatInt(last, 10)
}

// Reading is the outcome of waiting for facts that have been asked for.
func (s *Snapshot) Reading(what string) report.Outcome {
	return s.ExpectWithin(what+" to be read", readTime, "see the log for why it cannot be")
}

// ReadingHost is Reading for one of many hosts, which share their deadline.
func (s *Snapshot) ReadingHost(name string) report.Outcome {
	return s.Expect("host "+name+" to be read", s.Since("hosts to be read").Add(readTime), "see the log for why it cannot be")
}

// Since returns from when every pass has been in the wait of that name, so that a deadline counted from it does not slide.
func (s *Snapshot) Since(wait string) time.Time {
	since, waiting := s.World.WaitingSince[wait]
	if !waiting {
		since = s.Now
	}
	s.WaitingSince[wait] = since
	return since
}

// ExpectWithin is Expect for a wait whose start is not recorded.
func (s *Snapshot) ExpectWithin(what string, patience time.Duration, cure string) report.Outcome {
	return s.Expect(what, s.Since(what).Add(patience), cure)
}

// AwaitBehind is the wait for other work. It shares that work's deadline, if there is one, so that it does not slide.
func (s *Snapshot) AwaitBehind(what string, ahead report.Outcome) report.Outcome {
	if ahead.Awaits == report.Resume {
		return ahead
	}
	if ahead.Until.IsZero() {
		ahead.Until = s.Since(what).Add(time.Hour)
		if s.Reached(ahead.Until) {
			return report.Block("waited too long for %s", what)
		}
	}
	return report.Await(report.Turn, what, ahead.Until, "it is looked at again")
}

// Expect is the outcome of waiting for something that should happen by a deadline, and is a fault after it.
func (s *Snapshot) Expect(what string, deadline time.Time, cure string) report.Outcome {
	if s.Reached(deadline) {
		return report.Block("waited too long for %s; %s", what, cure)
	}
	return report.Await(report.Progress, what, deadline, "it counts as blocked")
}

// NextWindow returns the wait until the cluster's windows and the pool's are both open, or nil if they are.
func (s *Snapshot) NextWindow(pool *Pool) *report.Outcome {
	group := ""
	if pool != nil {
		group = pool.Name
	}
	wait := state.NextWindow(s.Source.Cluster.Spec.Disruption, pool.Disruption(), group, s.Now)
	if soon := s.Now.Add(shutsSoon); wait == nil {
		for _, edge := range slices.Concat(s.Source.Cluster.Spec.Disruption.Schedule().Transitions(s.Now, soon), pool.Disruption().Schedule().Transitions(s.Now, soon)) {
			s.Reached(edge.Time)
		}
	}
	return wait
}

// shutsSoon is how far ahead the end of a window is looked for. No plan is kept that long.
const shutsSoon = 10 * time.Minute

// readTime is how long a read may take before someone should look.
const readTime = 5 * time.Minute
