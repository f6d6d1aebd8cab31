package report

import "time"

// Status is what `status` prints.
type Status struct {
	Version int `json:"version"`
	// Writer is who holds the Lease. It is empty when nobody does.
	Writer     string    `json:"writer,omitempty"`
	WriterSeen time.Time `json:"writerSeen,omitzero"`
	Overrides  []string  `json:"overrides,omitempty"`
	// Plan is the last writer's, as it stood at UpdatedAt. It is nil if there never was one.
	Plan      *Report   `json:"plan,omitempty"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Damaged means that there is no Plan because the stored one cannot be read.
	Damaged bool `json:"damaged,omitempty"`
}

// Schedule is what `schedule` prints.
type Schedule struct {
	From        time.Time    `json:"-"`
	Until       time.Time    `json:"-"`
	Transitions []Transition `json:"transitions"`
}

// Transition is a moment at which a Turndown sleeps or wakes.
type Transition struct {
	Time time.Time `json:"time"`
	// Event is "sleep" or "wake".
	Event    string `json:"event"`
	Turndown string `json:"turndown"`
}
