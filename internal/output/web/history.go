package web

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
)

const (
	historyFirst = 4
	historyMost  = 500
)

type entryView struct {
	report.Entry
	// Kind is its event or else its stage.
	When, Kind string
}

var innerCapital = regexp.MustCompile(`\B[A-Z]`)

// inWords turns SourceRejected into "Source rejected".
func inWords(event string) string {
	return innerCapital.ReplaceAllStringFunc(event, func(capital string) string { return " " + strings.ToLower(capital) })
}

// newHistory puts the newest first.
func newHistory(entries []report.Entry, c clock) folded[entryView] {
	var views []entryView
	for _, entry := range slices.Backward(entries) {
		entry.What = c.Localize(entry.What)
		views = append(views, entryView{entry, c.Exact(entry.At), cmp.Or(inWords(entry.Event), stageTitles[entry.Stage])})
	}
	return fold(views, historyFirst, historyMost)
}
