package state

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// logged is how many interventions wait for a writer, at most.
const logged = 200

// Note logs an intervention.
func (o *Overrides) Note(request Request, object report.Object, what string) {
	entry := report.Entry{At: request.At, Event: "Intervention", Cause: report.ByRequest, By: request.By, Object: object, What: what, Why: request.Describe()}
	o.Log = append(o.Log[max(0, len(o.Log)-logged+1):], entry)
}

// Latest identifies the last intervention. It is empty if there was none.
func (o Overrides) Latest() string {
	if len(o.Log) == 0 {
		return ""
	}
	return logID(o.Log[len(o.Log)-1])
}

// After returns the interventions that follow the one which Latest once named.
func (o Overrides) After(latest string) []report.Entry {
	for i, entry := range slices.Backward(o.Log) {
		if logID(entry) == latest {
			return o.Log[i+1:]
		}
	}
	return o.Log
}

// logID is matched and never compared, since each command has a clock of its own.
func logID(entry report.Entry) string { return Digest(entry.At.Format(time.RFC3339Nano) + entry.What) }

// Forced returns the overrides of the schedule, oldest first.
func (o Overrides) Forced() (forced []report.Override) {
	for _, force := range o.Force {
		forced = append(forced, report.Override{Turndown: force.Turndown, Asleep: force.Asleep, From: force.At, Until: force.Until})
	}
	return forced
}
