package report

import "time"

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
	Stage    Stage  `json:"stage,omitempty"`
	Object   Object `json:"object,omitzero"`
	// What was done, in the imperative, or what happened.
	What string `json:"what"`
	// More counts the further pods that the same change moved.
	More int    `json:"more,omitempty"`
	Why  string `json:"why,omitempty"`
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
