package report

import (
	"slices"
	"strconv"
	"time"
)

// GateAnswer is what a HealthGate says.
type GateAnswer string

// The answers. An unknown one holds drains as a failure does, and never fails a rollout.
const (
	GatePasses  GateAnswer = "pass"
	GateFails   GateAnswer = "fail"
	GateUnknown GateAnswer = "unknown"
)

// GateReading is one answer of a gate.
type GateReading struct {
	Answer GateAnswer `json:"answer"`
	// At is when it was asked, and Since from when every reading has had this answer.
	At    time.Time `json:"at,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// Value is that of the series nearest to a limit or furthest past it, or the number of alerts.
	Value *float64 `json:"value,omitempty"`
	// Detail names what fails, or says why the answer is unknown.
	Detail string `json:"detail,omitempty"`
}

// keptReadings is six hours at the usual interval, and more than any gate needs in a row.
const keptReadings = 720

// AddReading appends one, and sets its Since. Earlier results are left as they were.
func AddReading(readings []GateReading, next GateReading) []GateReading {
	next.Since = next.At
	if n := len(readings); n > 0 && readings[n-1].Answer == next.Answer {
		next.Since = readings[n-1].Since
	}
	return append(readings[max(0, len(readings)-keptReadings+1):], next)
}

// Gate is a HealthGate, with its latest reading.
type Gate struct {
	Name string `json:"name"`
	// Groups is empty if it covers every node.
	Groups []string `json:"groups,omitempty"`
	// Min and Max are the limits of its value. A Job has neither.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	GateReading
	// Holds means that something waits for it.
	Holds bool `json:"holds,omitempty"`
	// Readings is for the leader's page, oldest first.
	Readings []GateReading `json:"-"`
}

// Figure writes a gate's value or limit.
func Figure(value float64) string { return strconv.FormatFloat(value, 'g', 4, 64) }

// Limit is empty for a Job.
func (g *Gate) Limit() string {
	exact := func(limit *float64) string { return strconv.FormatFloat(*limit, 'f', -1, 64) }
	switch {
	case g.Min != nil && g.Max != nil:
		return "from " + exact(g.Min) + " to " + exact(g.Max)
	case g.Min != nil:
		return "at least " + exact(g.Min)
	case g.Max != nil:
		return "at most " + exact(g.Max)
	}
	return ""
}

// Standing gives its answer, its value and its limit.
func (g *Gate) Standing() string {
	text := map[GateAnswer]string{GatePasses: "passes", GateFails: "fails", GateUnknown: "is unknown"}[g.Answer]
	if g.Value != nil {
		text += " at " + Figure(*g.Value)
	}
	if limit := g.Limit(); limit != "" {
		text += " (" + limit + ")"
	}
	if g.Detail != "" {
		text += ": " + g.Detail
	}
	return text
}

// GatesOf returns those that cover a group.
func (r *Report) GatesOf(group string) []Gate {
	return slices.DeleteFunc(slices.Clone(r.Gates), func(g Gate) bool { return len(g.Groups) > 0 && !slices.Contains(g.Groups, group) })
}
