package report

import "time"

// Later is what a source changes about the days to come.
type Later struct {
	Settings []Setting `json:"settings"`
	// Weeks holds each schedule whose next seven days differ.
	Weeks []Week `json:"weeks,omitempty"`
	// Sleeps lists the groups and workloads that will sleep and did not, and Wakes the groups that no longer will.
	Sleeps []Object `json:"sleeps,omitempty"`
	Wakes  []Object `json:"wakes,omitempty"`
	// Expiries holds the nodes whose time changes, soonest first.
	Expiries []Expiry `json:"expiries,omitempty"`
	// Budget is set if another number of today's nodes may be out at once.
	Budget *BeforeAfter[int] `json:"budget,omitempty"`
	// Saving is what all Turndowns save in a month, in US dollars. An amount is nil if it is unknown.
	Saving *BeforeAfter[*float64] `json:"saving,omitempty"`
}

// BeforeAfter is a value without the request and with it.
type BeforeAfter[T any] struct {
	Before T `json:"before"`
	After  T `json:"after"`
}

// Setting is a field of a manifest that changes.
type Setting struct {
	Object Object `json:"object"`
	Field
}

// Week is when a Turndown sleeps, or when the disruption windows of the cluster or a group are open.
type Week struct {
	Object Object    `json:"object"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	BeforeAfter[[]Span]
}

// Span is a stretch of time.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Expiry is when a node expires. A zero time is never.
type Expiry struct {
	Node   string    `json:"node"`
	Before time.Time `json:"before,omitzero"`
	After  time.Time `json:"after,omitzero"`
}
