package state

import (
	"errors"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// ErrTooLarge marks a source, or an archive, that cannot be stored.
var ErrTooLarge = errors.New("the source is too large to store in the cluster")

// Source is the last good source, kept so that a restart needs no Git.
type Source struct {
	Revision report.Revision `json:"revision"`
	// Manifests is the output of `render`.
	Manifests string `json:"manifests"`
	// Binding lets the same source be put in force again when the record is lost.
	Binding Binding `json:"binding,omitzero"`
	// Signed holds, for each ref that has been followed with trusted keys, its last commit in force.
	Signed map[string]string `json:"signed,omitempty"`
}

// Status is what the writer last saw and did, for `status` to show.
type Status struct {
	// At is when the status last changed.
	At     time.Time     `json:"at"`
	Writer string        `json:"writer"`
	Plan   report.Report `json:"plan"`
	// Inventory is a copy of Record.Inventory, for a writer that finds the record lost.
	Inventory Record `json:"inventory,omitzero"`
	// Heard is the latest intervention that Plan allows for.
	Heard    string        `json:"heard,omitempty"`
	Nodes    []report.Node `json:"nodes,omitempty"`
	Policies *Policies     `json:"policies,omitempty"`
}
