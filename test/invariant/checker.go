// Package invariant judges what nodetide does from the true state of a cluster and its cloud. It
// shares no code with the product, so that one mistake is not made twice.
//
// A feeder calls Observe after every step, saying whose step it was: nodetide's writes are the
// differences between one state and the next.
package invariant

import (
	"fmt"
	"slices"
	"time"
)

// Rule names an invariant.
type Rule string

// The rules.
const (
	Budget        Rule = "budget"
	Windows       Rule = "windows"
	Pause         Rule = "pause"
	NewNodeFirst  Rule = "new node first"
	DrainFirst    Rule = "drain first"
	PodBudgets    Rule = "pod disruption budgets"
	Minimum       Rule = "minimum"
	OnlyOurOwn    Rule = "undo only our own"
	StaysUp       Rule = "stays up"
	Morning       Rule = "morning always comes"
	NothingLeft   Rule = "nothing left"
	Served        Rule = "every client is served"
	Batches       Rule = "batches"
	EndpointStays Rule = "the endpoint stays"
	SlackFirst    Rule = "add slack first"
	NoFlapping    Rule = "no healthy node flaps"
	WithdrawFirst Rule = "withdraw first"
	SaveFirst     Rule = "save, then change"
	Doubt         Rule = "doubt deletes nothing"
	NoFights      Rule = "no fights"
	Silent        Rule = "settled means silent"
	Deadlines     Rule = "every wait has a reason and a deadline"
	OneWriter     Rule = "one writer"
	Quorum        Rule = "etcd keeps its quorum"
	MaxSurge      Rule = "max surge"
	CanaryFirst   Rule = "canary first"
	DoNotDisrupt  Rule = "do not disrupt"
	DetachFirst   Rule = "volumes detach first"
	Delegated     Rule = "delegated rolls keep our terms"
	Silence       Rule = "silence is not death"
	DataStays     Rule = "data stays"
	ComeBack      Rule = "workloads come back"
	NoComfort     Rule = "no false comfort"
	InPlace       Rule = "work in place ends first"
	Skew          Rule = "versions keep their skew"
	Gates         Rule = "gates hold and judge"
	NoDithering   Rule = "no write is undone and made again"
)

// Violation is one breach of a rule.
type Violation struct {
	At     time.Time
	Rule   Rule
	Detail string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s %s: %s", v.At.UTC().Format("Jan 2 15:04:05.000"), v.Rule, v.Detail)
}

// Checker follows one cluster. It is for one goroutine at a time.
type Checker struct {
	limits Limits
	// former holds the limits that nodetide may not yet know to be replaced.
	former      []formerLimits
	before, now State
	nodes       map[string]*nodeHistory
	groups      map[string]*groupHistory
	endedAt     map[string]time.Time
	sleep       sleepHistory
	moves       map[string]*move
	// faltered holds when each workload last lost a Ready pod to someone else.
	faltered map[string]time.Time
	// unsurged holds how many Ready pods each workload had when none of them was released.
	unsurged map[string]int
	// made holds when each write was lately made.
	made       map[string][]time.Time
	records    []savedRecord
	violations []Violation
}

type formerLimits struct {
	Limits
	until time.Time
}

// New returns a Checker that takes the first state it observes for how things were.
func New(limits Limits) *Checker {
	return &Checker{
		limits: limits, nodes: map[string]*nodeHistory{}, groups: map[string]*groupHistory{}, endedAt: map[string]time.Time{},
		sleep: sleepHistory{until: map[string]time.Time{}, replicas: map[string]int{}},
		moves: map[string]*move{}, faltered: map[string]time.Time{}, unsurged: map[string]int{}, made: map[string][]time.Time{},
	}
}

// SetLimits replaces the limits from that time on.
func (c *Checker) SetLimits(at time.Time, limits Limits) {
	c.noteNights(at)
	c.former = slices.DeleteFunc(c.former, func(f formerLimits) bool { return !at.Before(f.until) })
	c.former = append(c.former, formerLimits{c.limits, at.Add(limits.Tolerance)})
	c.limits = limits
	clear(c.made)
}

// Observe checks the step that led to a state.
func (c *Checker) Observe(state State, by Actor) {
	c.before, c.now = c.now, state
	c.noteNights(state.At)
	if slices.ContainsFunc(c.limits.Asleep, func(night Interval) bool { return c.before.At.Before(night.From) && !state.At.Before(night.From) }) {
		clear(c.made)
	}
	c.checkMorning()
	if by == Nodetide {
		c.checkCordons()
		c.checkPodRemovals()
		c.checkServed()
		c.checkEdits()
		c.checkOpened()
		c.checkTimings()
		c.checkClaims()
		c.checkHandovers()
		c.checkSkew()
		c.checkMembers()
	}
	c.followMoves(by)
	c.followEnds(by)
	c.followGroups(by)
	c.followNodes(by)
	c.followWorkloads(by)
	c.followImages()
}

// Violations returns every violation so far.
func (c *Checker) Violations() []Violation { return slices.Clone(c.violations) }

// Add takes a violation that only the feeder can see.
func (c *Checker) Add(v Violation) { c.violations = append(c.violations, v) }

func (c *Checker) report(rule Rule, format string, args ...any) {
	c.violations = append(c.violations, Violation{c.now.At, rule, fmt.Sprintf(format, args...)})
}

// judge reports what a test finds wrong under the limits, unless ones that were only just replaced allow it.
func (c *Checker) judge(rule Rule, fault func(*Limits) string) {
	detail := fault(&c.limits)
	if detail != "" && !c.formerly(func(l *Limits) bool { return fault(l) == "" }) {
		c.report(rule, "%s", detail)
	}
}

func (c *Checker) formerly(holds func(*Limits) bool) bool {
	return slices.ContainsFunc(c.former, func(f formerLimits) bool { return c.now.At.Before(f.until) && holds(&f.Limits) })
}

// recent reports whether nodetide may not have seen what happened then.
func (c *Checker) recent(t time.Time) bool { return c.now.At.Before(t.Add(c.limits.Tolerance)) }

func (c *Checker) checkPause(group, what string) {
	c.judge(Pause, func(l *Limits) string {
		if l.covered(l.Paused, group, c.now.At) {
			return what + " during a pause"
		}
		return ""
	})
}
