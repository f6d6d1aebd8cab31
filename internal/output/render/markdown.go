package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
)

// MarkdownLimit is the most bytes in a document. GitHub's 65,536 characters are the least that a forge allows, and a comment adds a few lines.
const MarkdownLimit = 60_000

// Markdown draws a report for a pull request. problem is why the report is incomplete, or nil.
// Whatever comes from manifests, the cluster or the cloud is drawn as code, where a forge reads no markup, mention or command.
func Markdown(r *report.Report, problem error) string {
	c := newClock(r.TimeZone, r.At)
	head := fmt.Sprintf("### Plan for cluster %s\n\n%s\n", codeSpan(r.Cluster), strings.Join(markdownTotals(r), "\n\n"))

	// The order is that of importance: destructive changes, and of those the request's own.
	var kinds [4][]report.Change
	for _, change := range r.Changes {
		kind := 0
		if !destructive(&change) {
			kind += 2
		}
		if change.Preexisting {
			kind++
		}
		kinds[kind] = append(kinds[kind], change)
	}
	var trouble []string
	var dropped []report.Change
	if problem != nil {
		trouble = strings.Split(problem.Error(), "\n")
	}
	notes := slices.Concat(r.Overrides, r.Notes)
	if r.Base != nil {
		dropped = r.Base.Dropped
		if r.Base.Problem != "" {
			notes = append([]string{"the plan was not compared with " + r.Base.Ref + ": " + r.Base.Problem}, notes...)
		}
	}
	for i := range notes {
		notes[i] = c.localize(notes[i])
	}
	return fit(head, []section{
		{title: "This plan is incomplete, or was refused", entries: lineEntries(trouble), reserved: MarkdownLimit / 10},
		changeSection("Destructive changes", kinds[0], c),
		changeSection("Destructive changes that are due without this request", kinds[1], c),
		{title: "Gates", entries: lineEntries(gateLines(r.Gates, c)), reserved: MarkdownLimit / 20},
		{title: "Forecast", entries: lineEntries(forecastLines(r.Forecast, c)), reserved: MarkdownLimit / 4},
		{title: "Later", entries: lineEntries(drawn(func(p *Printer) { p.later(r.Later, c) })), reserved: MarkdownLimit / 10},
		changeSection("Changes", kinds[2], c),
		changeSection("Changes that are due without this request", kinds[3], c),
		changeSection("Changes that this request calls off", dropped, c),
		{title: "Interventions and notes", entries: lineEntries(notes), reserved: MarkdownLimit / 20},
	})
}

// MarkdownFailure draws why the source at a place, or the cluster of that name, has no plan.
func MarkdownFailure(name string, problem error) string {
	return fit("### No plan for "+codeSpan(name)+"\n", []section{{title: "What went wrong", entries: lineEntries(strings.Split(problem.Error(), "\n"))}})
}

// Headline counts a report's changes in one sentence.
func Headline(r *report.Report) string {
	counts, _, _ := strings.Cut(Totals(r), "\n")
	return counts
}

// markdownTotals holds only numbers and our own words.
func markdownTotals(r *report.Report) []string {
	_, impact, _ := strings.Cut(Totals(r), "\n")
	paragraphs := []string{"**" + Headline(r) + "**"}
	if f := r.Forecast; f != nil && len(f.Blockers)+len(f.Unplaced) > 0 {
		paragraphs = append(paragraphs, "**The forecast names something that will block, or will fit nowhere.**")
	}
	if r.Base != nil && r.Base.Problem == "" && len(r.Changes) > 0 {
		own := slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return c.Preexisting })
		paragraphs[0] += fmt.Sprintf(" This request causes %d.", len(own))
	}
	if impact != "" {
		paragraphs = append(paragraphs, impact)
	}
	return paragraphs
}

func destructive(change *report.Change) bool {
	return change.Action == report.Remove || change.Action == report.Replace || change.Impact != report.Impact{}
}

// drawn returns the lines that a Printer without styles draws, less the indent of its headings' contents.
func drawn(draw func(*Printer)) (lines []string) {
	var text strings.Builder
	draw(&Printer{out: &text})
	for line := range strings.Lines(text.String()) {
		if content, indented := strings.CutPrefix(line, "  "); indented {
			lines = append(lines, strings.TrimSuffix(content, "\n"))
		}
	}
	return lines
}

func forecastLines(f *report.Forecast, c clock) []string {
	return drawn(func(p *Printer) { p.forecast(f, c) })
}

func changeSection(title string, changes []report.Change, c clock) section {
	rank := map[report.State]int{report.Refused: -2, report.Blocked: -1}
	groups := gather(changes, c)
	slices.SortStableFunc(groups, func(a, b []*report.Change) int { return rank[a[0].Outcome.State] - rank[b[0].Outcome.State] })
	s := section{title: title, language: "diff", noun: "change"}
	for _, alike := range groups {
		s.entries = append(s.entries, newEntry(len(alike), drawn(func(p *Printer) { p.changes(alike, c) })...))
	}
	return s
}
