package invariant

import (
	"slices"
	"time"
)

// Limits are the promises of the source in force, restated by the test in plain terms.
type Limits struct {
	// Batch is how many workers may be edited at once; one if it is nil.
	Batch Amount
	// MaxUnavailable is the cluster's budget. It is not checked if nil.
	MaxUnavailable Amount
	// Groups is keyed by the name of the Auto Scaling group.
	Groups map[string]GroupLimits
	// Closed holds the times outside the disruption windows.
	Closed []Interval
	// Urgent names the nodes that someone asked to retire whatever the windows say.
	Urgent []string
	// AtRisk names the nodes that the cloud has advised leaving. They go within the budget, at any hour and before their replacements.
	AtRisk []string
	Paused []Interval
	// Asleep holds the times at which groups may sleep, and Morning is how long after one everything must be put back.
	Asleep  []Interval
	Morning time.Duration
	// Kept names the workloads that must not be put to sleep, and KeepRunning those that may end with the last node.
	Kept, KeepRunning []string
	// PastGates lets nodes be drained while a gate is shut.
	PastGates bool
	// Force lets pods be deleted past their PodDisruptionBudget.
	Force bool
	// Discards lets any data end with its node.
	Discards bool
	// NotReadyFor is how long a node must be silent before it may end undrained, and MaxSilent how many may be at once.
	NotReadyFor time.Duration
	MaxSilent   Amount
	// MaxSurge is that of the groups without one of their own. It is not checked if nil.
	MaxSurge Amount
	// InPlace means that a cordoned node may be meant to come back, so that its having no replacement is judged when it ends.
	InPlace bool
	// RemovesEmpty lets an empty node go at any hour, and without a replacement.
	RemovesEmpty bool
	// StartupTaint is the one taint of someone else's that nodetide may lift.
	StartupTaint string
	// Tolerance is how long nodetide may take to see what others did, a change of these limits included.
	Tolerance time.Duration
}

// GroupLimits are one group's own.
type GroupLimits struct {
	// MaxUnavailable is the group's budget. It is not checked if nil.
	MaxUnavailable Amount
	// Shortfall is rollout.maxUnavailable: how far below its size a replacement may take the group.
	Shortfall int
	MaxSurge  Amount
	// Soak is how long a new image must have run before an old node makes way for it.
	Soak time.Duration
	// Etcd means that its machines manage their etcd membership.
	Etcd bool
	// Size is set where the source gives the group's size.
	Size *Size
	// Suspended holds the processes that the source keeps suspended.
	Suspended []string
}

// Size is a group's size in the source. Desired is nil when it is left to an autoscaler.
type Size struct {
	Min, Max int
	Desired  *int
}

// Amount gives a number of nodes, out of a total.
type Amount func(total int) int

// Count is a fixed Amount.
func Count(nodes int) Amount { return func(int) int { return nodes } }

// Percent is an Amount that rounds up.
func Percent(percent int) Amount { return func(total int) int { return (total*percent + 99) / 100 } }

// Interval is a span of time in one group or, with no Group, everywhere. A zero To is never reached.
type Interval struct {
	From, To time.Time
	Group    string
}

// covered reports whether an interval has held for the whole of the tolerance.
func (l *Limits) covered(intervals []Interval, group string, at time.Time) bool {
	return slices.ContainsFunc(intervals, func(i Interval) bool {
		return (i.Group == "" || i.Group == group) && !at.Add(-l.Tolerance).Before(i.From) && (i.To.IsZero() || at.Before(i.To))
	})
}
