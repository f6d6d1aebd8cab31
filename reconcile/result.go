package reconcile

import (
	"time"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// Result is what one pass found and did.
type Result struct {
	Report report.Report
	// Source is the one in force, or nil.
	Source *spec.Source
	// Nodes tells of every machine. In a large cluster it may be some seconds older than Report.
	Nodes []report.Node
	// Overrides are those that the pass went by.
	Overrides state.Overrides
	// Finished holds the tasks that have ended since the pass before.
	Finished []apply.Result
	// News holds the changes whose outcome differs from the pass before.
	News []report.Change
	// Settled means that nothing is under way, and that only the clock or a person can change that.
	Settled bool
	// Next is when to make another pass at the latest, or zero.
	Next time.Time
}

// Done describes the writes that were made.
func (r Result) Done() []string {
	var done []string
	for _, finished := range r.Finished {
		if finished.Err == nil {
			done = append(done, finished.Task.String())
		}
	}
	return done
}
