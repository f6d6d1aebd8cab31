package spec

import (
	"cmp"
	"slices"
	"time"
)

// A HealthGate asks the applications how they are, before each voluntary drain and after it.
type HealthGate struct {
	Header
	// The question, and how it is judged.
	Spec HealthGateSpec `json:"spec" required:"true"`
}

// HealthGateSpec is the body of a HealthGate. It has one of Prometheus, Alerts and Job.
type HealthGateSpec struct {
	// Names of NodeGroups; every node if omitted.
	NodeGroups []string `json:"nodeGroups,omitzero" min:"1" format:"name"`
	// A query, every series of which must be within bounds.
	Prometheus *QueryGate `json:"prometheus,omitzero"`
	// Alerts, none of which may be pending or firing.
	Alerts *AlertsGate `json:"alerts,omitzero"`
	// A Job that must succeed.
	Job *JobGate `json:"job,omitzero"`
	// The time between two readings.
	Interval Duration `json:"interval" default:"30s" min:"1s" max:"1h"`
	// How many readings in a row must pass; 3 if omitted, or 1 for a Job.
	Passes int `json:"passes,omitzero" min:"1" max:"100"`
	// How long it must keep failing after a drain for the rollout to fail; 5m if omitted, or 1h for a Job.
	FailAfter Duration `json:"failAfter,omitzero" min:"1s" max:"30d"`
}

// QueryGate bounds the result of a query.
type QueryGate struct {
	// An instant query in PromQL.
	Query string `json:"query" required:"true" min:"1" max:"8192"`
	// The lowest value that passes. Give this, max or both.
	Min *float64 `json:"min,omitzero"`
	// The highest value that passes.
	Max *float64 `json:"max,omitzero"`
}

// AlertsGate selects alerts.
type AlertsGate struct {
	// The labels that an alert must have to count; every alert if omitted.
	MatchLabels map[string]string `json:"matchLabels,omitzero" keys:"variable" format:"line"`
	// The name of an alert that always fires. That no other does is believed only while this one shows.
	Watchdog string `json:"watchdog" default:"Watchdog" format:"line"`
}

// JobGate names where a Job comes from.
type JobGate struct {
	// The CronJob whose template is run. It may be suspended.
	FromCronJob CronJobRef `json:"fromCronJob" required:"true"`
	// How long one Job may run.
	Timeout Duration `json:"timeout" default:"5m" min:"1s" max:"24h"`
}

// CronJobRef names a CronJob.
type CronJobRef struct {
	// Its namespace, which --allow-gate-jobs must name.
	Namespace string `json:"namespace" required:"true" format:"namespace"`
	// Its name.
	Name string `json:"name" required:"true" format:"name"`
}

// Covers reports whether the gate is asked for a group. The name is empty for a node of none.
func (s *HealthGateSpec) Covers(group string) bool {
	return len(s.NodeGroups) == 0 || slices.Contains(s.NodeGroups, group)
}

func (s *HealthGateSpec) complete(m *manifest) {
	passes, failAfter := 3, 5*time.Minute
	if s.Job != nil {
		// What a Job checks, such as a volume's replicas, is often slow to mend after any drain.
		passes, failAfter = 1, time.Hour
	}
	s.Passes, s.FailAfter = cmp.Or(s.Passes, passes), cmp.Or(s.FailAfter, Duration(failAfter))
	given := slices.DeleteFunc([]bool{s.Prometheus != nil, s.Alerts != nil, s.Job != nil}, func(is bool) bool { return !is })
	switch q := s.Prometheus; {
	case !m.sound("spec.prometheus", "spec.alerts", "spec.job"):
	case len(given) != 1:
		m.fault("spec", "needs exactly one of prometheus, alerts and job; write a HealthGate for each question")
	case q == nil:
	case q.Min == nil && q.Max == nil:
		m.fault("spec.prometheus", "would pass at any value; add min, max or both")
	case q.Min != nil && q.Max != nil && *q.Min > *q.Max:
		m.fault("spec.prometheus.min", "is above max, so nothing would pass; swap them")
	}
}
