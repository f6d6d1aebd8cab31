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
	// Unheard means that Plan predates this writer, or the latest intervention.
	Unheard bool `json:"unheard,omitempty"`

	// Nodes and Forced are for other commands, and for the page.
	Nodes  []Node     `json:"-"`
	Forced []Override `json:"-"`
}

// Override is a time for which `sleep` or `wake` overrides one Turndown or, with none named, all.
type Override struct {
	Turndown    string
	Asleep      bool
	From, Until time.Time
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

// AsOf begins each document that is drawn from the stored status.
type AsOf struct {
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Writer is empty if none is running, and the rest may then be out of date.
	Writer string `json:"writer,omitempty"`
}

// AsOf says how current the status is.
func (s *Status) AsOf() AsOf {
	return AsOf{Version: FormatVersion, UpdatedAt: s.UpdatedAt, Writer: s.Writer}
}

// NodeList is what `nodes` prints.
type NodeList struct {
	AsOf
	Nodes []Node `json:"nodes"`
}

// GroupList is what `groups` prints.
type GroupList struct {
	AsOf
	Groups []GroupLine `json:"groups"`
}

// GroupLine is a group, with what its nodes run.
type GroupLine struct {
	Group
	// Images and Kubelets count its nodes.
	Images   map[string]int `json:"images"`
	Kubelets map[string]int `json:"kubelets"`
	Oldest   time.Time      `json:"oldest,omitzero"`
	State    string         `json:"state"`
	Progress string         `json:"progress,omitempty"`
	Next     Outcome        `json:"next,omitzero"`
}

// Answer is what `why` and `retire --dry-run` print.
type Answer struct {
	AsOf
	// Node has only a name, a group and the reason for its end if it is Gone.
	Node    Node    `json:"node"`
	Gone    bool    `json:"gone,omitempty"`
	History []Entry `json:"history,omitempty"`
	// Gates are those that its drain would wait for.
	Gates []Gate `json:"gates,omitempty"`
	// Retirement says what `retire` would do.
	Retirement string `json:"retirement,omitempty"`
}
