package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Overrides is what people asked for outside Git. Commands write it without the Lease; the writer
// only reads it.
type Overrides struct {
	Pauses []Pause `json:"pauses,omitempty"`
	// Retire lists the nodes that someone wants replaced.
	Retire []RetireRequest `json:"retire,omitempty"`
	Reboot []RebootRequest `json:"reboot,omitempty"`
	Roll   []RollRequest   `json:"roll,omitempty"`
	Force  []Force         `json:"force,omitempty"`
	Abort  []Abort         `json:"abort,omitempty"`
	// Log holds the latest interventions, for the writer to copy into the history.
	Log []report.Entry `json:"log,omitempty"`
	// StandBy keeps daemons away from the Lease.
	StandBy *Request `json:"standBy,omitempty"`
	// Resumed lists when `resume` last ran for each scope. Failures before then are forgiven.
	Resumed []Resume `json:"resumed,omitempty"`
	// Nudge changes when a webhook has reached one daemon, so that the others look at the source too.
	Nudge string `json:"nudge,omitempty"`
}

// InPlaceOfDamaged returns the overrides that stand for ones that cannot be read. Those may have held a pause.
func InPlaceOfDamaged(now time.Time) Overrides {
	return Overrides{Pauses: []Pause{{Request: Request{By: "nodetide", At: now.UTC(), Reason: "the stored interventions were damaged, and may have held a pause"}}}}
}

// Request says who asked for something, when and why.
type Request struct {
	By     string    `json:"by,omitempty"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

// Describe says who asked and why.
func (r Request) Describe() string {
	text := "requested"
	if r.By != "" {
		text += " by " + r.By
	}
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}

// Pause stops evictions in one group or, with no Group, everywhere.
type Pause struct {
	Request
	Group string `json:"group,omitempty"`
	// Until is zero for a pause that lasts until `resume`.
	Until time.Time `json:"until,omitzero"`
}

// Active reports whether the pause still holds.
func (p Pause) Active(now time.Time) bool { return p.Until.IsZero() || now.Before(p.Until) }

// Describe says what is paused, until when and why.
func (p Pause) Describe() string {
	scope, end := "every group", "`nodetide resume`"
	if p.Group != "" {
		scope = "group " + p.Group
	}
	if !p.Until.IsZero() {
		end = p.Until.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("pause of %s until %s, %s", scope, end, p.Request.Describe())
}

// RetireRequest asks for one node to be replaced. The UID keeps it from a later node of that name.
type RetireRequest struct {
	Request
	Node          string `json:"node"`
	NodeUID       string `json:"nodeUID"`
	IgnoreWindows bool   `json:"ignoreWindows,omitempty"`
}

// RollRequest asks for every node of a group to be replaced or, with Retry, for its failed rollout to be tried again.
type RollRequest struct {
	Request
	Group         string `json:"group"`
	Retry         bool   `json:"retry,omitempty"`
	IgnoreGates   bool   `json:"ignoreGates,omitempty"`
	IgnoreWindows bool   `json:"ignoreWindows,omitempty"`
}

// Covers reports whether a machine that started then is to be replaced. Start times are whole seconds.
func (r RollRequest) Covers(born time.Time) bool {
	return !r.Retry && !born.IsZero() && born.Before(r.At.Truncate(time.Second))
}

// Summary is the request's line in a plan.
func (r RollRequest) Summary() string {
	if r.IgnoreGates {
		return "roll of group " + r.Group + " past its gates, " + r.Describe()
	}
	return "roll of group " + r.Group + ", " + r.Describe()
}

// Abort ends one rollout, which Rollout names by its ID.
type Abort struct {
	Request
	Group   string `json:"group"`
	Rollout string `json:"rollout"`
}

// Failure is what the abort makes of its rollout.
func (a *Abort) Failure(target string, now time.Time) *Failure {
	return &Failure{Target: target, At: now, Why: "it was aborted, as " + a.Describe()}
}

// Resume is a `resume` of one group or, with no Group, of everything.
type Resume struct {
	Group string    `json:"group,omitempty"`
	At    time.Time `json:"at"`
}

// Describe says, a line each, which interventions are in force. Fulfilled requests must have been taken out.
func (o Overrides) Describe(now time.Time) []string {
	var lines []string
	for _, pause := range o.Pauses {
		if pause.Active(now) {
			lines = append(lines, pause.Describe())
		}
	}
	for _, request := range o.Retire {
		lines = append(lines, fmt.Sprintf("retirement of node %s, %s", request.Node, request.Describe()))
	}
	for _, request := range o.Reboot {
		lines = append(lines, fmt.Sprintf("reboot of node %s, %s", request.Node, request.Describe()))
	}
	for _, request := range o.Roll {
		lines = append(lines, request.Summary())
	}
	for _, force := range o.Force {
		if now.Before(force.Until) {
			lines = append(lines, force.Summary())
		}
	}
	if o.StandBy != nil {
		lines = append(lines, "daemons stand by until `nodetide resume`, "+o.StandBy.Describe())
	}
	return lines
}

// Pause adds a pause, in place of any that has the same scope or has ended.
func (o *Overrides) Pause(pause Pause) {
	o.Pauses = append(slices.DeleteFunc(o.Pauses, func(p Pause) bool { return p.Group == pause.Group || !p.Active(pause.At) }), pause)
}

// Resume ends a group's pause or, with no group, every pause and the stand-by.
func (o *Overrides) Resume(group string, now time.Time) {
	o.Pauses = slices.DeleteFunc(o.Pauses, func(p Pause) bool { return group == "" || p.Group == group })
	o.Resumed = append(slices.DeleteFunc(o.Resumed, func(r Resume) bool { return group == "" || r.Group == group }), Resume{Group: group, At: now})
	if group == "" {
		o.StandBy = nil
	}
}
