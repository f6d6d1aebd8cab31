// Package report is the plan as data: the one versioned document that text and JSON are drawn from.
// Its JSON form is a promise to users, so fields are only ever added.
package report

import "time"

// FormatVersion is the version of the JSON form.
const FormatVersion = 1

// Report is a plan.
type Report struct {
	Version  int       `json:"version"`
	Cluster  string    `json:"cluster"`
	At       time.Time `json:"at"`
	TimeZone string    `json:"timeZone"`
	Revision Revision  `json:"revision"`
	// SourceProblem is set when something newer than Revision could not be used.
	SourceProblem *SourceProblem `json:"sourceProblem,omitempty"`
	// Base is set by `plan --base`.
	Base    *Base   `json:"base,omitempty"`
	Budget  Budget  `json:"budget"`
	Summary Summary `json:"summary"`
	Groups  []Group `json:"groups,omitempty"`
	// Ungrouped holds the machines of no group.
	Ungrouped Nodes `json:"ungrouped,omitempty"`
	// Turndowns holds the names of those in the source.
	Turndowns []string `json:"turndowns,omitempty"`
	// Latency is set while a LatencyProfile is in the source, or is being undone.
	Latency *LatencyStatus `json:"latency,omitempty"`
	// Kubernetes is set while the source names a version, once that of the control plane has been read.
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`
	// Gates holds the HealthGates of the source.
	Gates []Gate `json:"gates,omitempty"`
	// Changes are in the order of the stages.
	Changes []Change `json:"changes"`
	// Overrides describes the interventions in force.
	Overrides []string `json:"overrides,omitempty"`
	// Notes say what nodetide leaves alone, and what comes next.
	Notes []string `json:"notes,omitempty"`
	// Forecast is set in previews.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Later is set by `plan` when the source changes a schedule, a budget or a lifecycle.
	Later *Later `json:"later,omitempty"`
}

// Revision identifies one version of the source.
type Revision struct {
	// Origin is the URL or folder.
	Origin string `json:"origin"`
	// ID is a commit, or for a folder a digest of its manifests.
	ID      string `json:"id"`
	Subject string `json:"subject,omitempty"`
}

// Short abbreviates the ID as Git does.
func (r Revision) Short() string {
	const length = 12
	return r.ID[:min(length, len(r.ID))]
}

// SourceProblem is a revision that was rejected or, with no Revision, a source that could not be read.
type SourceProblem struct {
	Revision *Revision `json:"revision,omitempty"`
	Faults   []string  `json:"faults"`
}

// Base is the revision that a request would be merged into.
type Base struct {
	Ref      string   `json:"ref"`
	Revision Revision `json:"revision"`
	// Problem says why the base could not be planned. No change is then marked as preexisting.
	Problem string `json:"problem,omitempty"`
	// Dropped holds the changes that the base needs and the request does not.
	Dropped []Change `json:"dropped,omitempty"`
}

// Budget is the use of the cluster's disruption budget.
type Budget struct {
	Nodes   int `json:"nodes"`
	Allowed int `json:"allowed"`
	Out     int `json:"out"`
}

// Summary counts the changes by outcome.
type Summary struct {
	Ready       int `json:"ready"`
	Waiting     int `json:"waiting"`
	Blocked     int `json:"blocked"`
	Refused     int `json:"refused"`
	Unsupported int `json:"unsupported"`
}

// Pending is the number of changes that nodetide means to make. Unsupported ones are not among them.
func (s Summary) Pending() int { return s.Ready + s.Waiting + s.Blocked + s.Refused }

// Summarize counts changes by outcome.
func Summarize(changes []Change) Summary {
	var s Summary
	for i := range changes {
		switch changes[i].Outcome.State {
		case Ready:
			s.Ready++
		case Waiting:
			s.Waiting++
		case Blocked:
			s.Blocked++
		case Refused:
			s.Refused++
		case Unsupported:
			s.Unsupported++
		}
	}
	return s
}
