package state

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// History is the latest of what the writers did and saw. An event, the note that it was told and its
// place in the outbox are stored in one write, so that no crash loses or repeats it.
type History struct {
	// Entries are oldest first.
	Entries []report.Entry `json:"entries,omitempty"`
	Told    Told           `json:"told,omitzero"`
	// Outbox holds, by channel, the notifications that are still to be delivered.
	Outbox map[string][]report.Notification `json:"outbox,omitempty"`
}

// Told is the state of affairs as the events so far describe it.
type Told struct {
	// Applying is the latest revision that called for changes, and Applied is set once they were all made.
	Applying string `json:"applying,omitempty"`
	Applied  bool   `json:"applied,omitempty"`
	// Asleep lists Turndowns.
	Asleep []string `json:"asleep,omitempty"`
	// Intervention is the latest that is in the history.
	Intervention string `json:"intervention,omitempty"`
	// Rolling holds, by group, the ID of each rollout that no commit started.
	Rolling map[string]string `json:"rolling,omitempty"`
	// Troubles holds when each ended, which is zero while it lasts.
	Troubles map[string]time.Time `json:"troubles,omitempty"`
}

// Join returns older entries and then later ones. They overlap if a writer died between storing the two.
func Join(older, later []report.Entry) []report.Entry {
	if len(older) > 0 {
		later = later[slices.Index(later, older[len(older)-1])+1:]
	}
	return slices.Concat(older, later)
}
