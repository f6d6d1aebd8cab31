package state

import "time"

// PlaybookRuns is the history of one playbook of a balancer.
type PlaybookRuns struct {
	// Done identifies the change that it last followed with success.
	Done string `json:"done,omitempty"`
	// Began dates the deadline of the last run, and Ended is when the last result came.
	Began   time.Time        `json:"began,omitzero"`
	Ended   time.Time        `json:"ended,omitzero"`
	Failure *PlaybookFailure `json:"failure,omitempty"`
}

// PlaybookFailure counts the runs in a row that failed for one change, at one revision.
type PlaybookFailure struct {
	Occasion string `json:"occasion"`
	Revision string `json:"revision"`
	Count    int    `json:"count"`
	// Output says how the last one ended.
	Output string `json:"output"`
}
