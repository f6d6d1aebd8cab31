package render

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

func (p *Printer) forecast(f *report.Forecast, c clock) {
	if f == nil || f.Quiet() && len(f.Caveats) == 0 && f.Cost == nil {
		return
	}
	p.line("\n%s", p.strong.Render("Forecast"))
	p.line("  %s", forecastTotals(f))
	var groups, workloads []string
	for _, g := range f.Groups {
		groups = append(groups, "group "+g.Name+": "+nodeCounts(g.Replaced, g.Removed, g.Added, g.InPlace))
	}
	for _, w := range f.Workloads {
		workloads = append(workloads, fmt.Sprintf("%s: %d of %s", w.WorkloadRef, w.Pods, report.Plural(w.Of, "pod")))
	}
	p.part("", groups, c)
	p.part(p.states[report.Blocked].Render("Will block"), findingLines(f.Blockers), c)
	p.part(p.states[report.Blocked].Render("Will fit nowhere"), findingLines(f.Unplaced), c)
	p.part(p.states[report.Waiting].Render("Will hurt"), findingLines(f.Risks), c)
	p.part("Pods moved", workloads, c)
	if f.Timing != nil {
		p.part(compose("%s", c.timing(f.Timing)), f.Timing.Basis, c)
	}
	p.cost(f.Cost)
	p.part("Limits of this forecast", f.Caveats, c)
}

func (p *Printer) part(heading styled, lines []string, c clock) {
	if len(lines) > 0 && heading != "" {
		p.line("  %s", heading)
	}
	for _, line := range lines[:min(listedAlike, len(lines))] {
		p.line("      %s", c.localize(line))
	}
	if more := len(lines) - listedAlike; more > 0 {
		p.line("      and %d more, which -o json lists", more)
	}
}

func findingLines(findings []report.Finding) (lines []string) {
	for _, finding := range findings {
		if finding.Pods > 1 {
			finding.Subject += " (" + report.Plural(finding.Pods, "pod") + ")"
		}
		lines = append(lines, finding.Subject+": "+finding.Detail)
	}
	return lines
}

func forecastTotals(f *report.Forecast) string {
	if f.Quiet() {
		return "No node is known to come or go."
	}
	text := nodeCounts(f.Replaced, f.Removed, f.Added, f.InPlace) + "; " + report.Plural(f.PodsMoved, "pod") + " moved."
	if f.Blocked > 0 {
		text += " Blocked: " + report.Plural(f.Blocked, "node") + " of those."
	}
	return text
}

func nodeCounts(replaced, removed, added, inPlace int) string {
	var parts []string
	for i, count := range []int{replaced, removed, added, inPlace} {
		if count > 0 {
			parts = append(parts, report.Plural(count, "node")+" "+[]string{"replaced", "removed", "added", "drained in place"}[i])
		}
	}
	return strings.Join(parts, ", ")
}

func (c clock) timing(t *report.Timing) string {
	takes := "takes about " + roughly(time.Duration(t.Seconds)*time.Second) + "."
	switch {
	case t.Wait == "":
		return "Starts at once, and " + takes
	case t.Start.IsZero():
		return "Waits for " + t.Wait + ", and then " + takes
	}
	return "Waits for " + t.Wait + " until " + c.show(t.Start) + ", and then " + takes
}

// roughly claims no more precision than an estimate has.
func roughly(d time.Duration) string {
	if d < 100*time.Minute {
		return report.Plural(max(1, int(math.Round(d.Minutes()))), "minute")
	}
	return fmt.Sprintf("%g hours", math.Round(2*d.Hours())/2)
}
