package report

import (
	"fmt"
	"strings"
	"time"
)

// History is what `status --history` prints.
type History struct {
	Version int `json:"version"`
	// Entries are the latest, oldest first.
	Entries []Entry `json:"entries"`
}

// Entry is a write that was done or, with an Event, something that happened.
type Entry struct {
	At time.Time `json:"at"`
	// Revision is the ID of the one that was in force.
	Revision string `json:"revision,omitempty"`
	// Cause says whether that revision brought it about, or what else did.
	Cause Cause `json:"cause,omitempty"`
	// By is who asked, for an intervention.
	By     string `json:"by,omitempty"`
	Stage  Stage  `json:"stage,omitempty"`
	Object Object `json:"object,omitzero"`
	// What was done, in the imperative, or what happened.
	What string `json:"what"`
	// More counts the further pods that the same change moved.
	More int    `json:"more,omitempty"`
	Why  string `json:"why,omitempty"`
	// Ended marks the write that ended a machine.
	Ended bool `json:"ended,omitempty"`
	// Event names the kind of happening, such as SourceRejected.
	Event   string `json:"event,omitempty"`
	Warning bool   `json:"warning,omitempty"`
	// Writer held the Lease.
	Writer string `json:"writer"`
}

// Notification is an event as a webhook receives it.
type Notification struct {
	Version int `json:"version"`
	// ID is the same if the notification has to be sent again.
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	Entry
}

// Under is what the entry is filed under: its cause or, for a commit's, the revision.
func (e Entry) Under() string {
	if e.Cause != "" && e.Cause != ByCommit {
		return string(e.Cause)
	}
	return Revision{ID: e.Revision}.Short()
}

// Sentence says what was done, and to what.
func (e Entry) Sentence() string {
	what := e.What
	if e.More > 0 {
		what += fmt.Sprintf(" and %d more", e.More)
	}
	if !strings.Contains(what, e.Object.Name) {
		what = e.Object.String() + ": " + what
	}
	return what
}
