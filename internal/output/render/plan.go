package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// listedAlike is how many changes that differ only in their object are listed, when there are many.
const listedAlike = 12

// Plan draws a report.
func (p *Printer) Plan(r *report.Report) {
	if r.Revision.ID == "" {
		p.line("%s to %s", p.strong.Render("Plan"), r.Revision.Origin)
	} else {
		p.line("%s for cluster %s, from %s", p.strong.Render("Plan"), r.Cluster, revision(r.Revision))
	}
	p.body(r, newClock(r.TimeZone, r.At))
}

// Remainder draws what is left when a run ends.
func (p *Printer) Remainder(r *report.Report) {
	p.line("%s for cluster %s", p.strong.Render("Still to do"), r.Cluster)
	p.body(r, newClock(r.TimeZone, r.At))
}

func revision(r report.Revision) string {
	text := r.Origin
	if r.ID != "" {
		text += " at " + r.Short()
	}
	if r.Subject != "" {
		text += fmt.Sprintf(" (%s)", r.Subject)
	}
	return text
}

func (p *Printer) body(r *report.Report, c clock) {
	p.list("Interventions", r.Overrides, c)
	p.list("Gates", gateLines(r.Gates, c), c)
	p.causes(r, c)
	p.later(r.Later, c)
	p.list("Notes", r.Notes, c)
	p.forecast(r.Forecast, c)
	p.line("\n%s", styled(Totals(r)))
}

func (p *Printer) stages(changes []report.Change, c clock) {
	var stage report.Stage
	for _, alike := range gather(changes, c) {
		if alike[0].Stage != stage {
			stage = alike[0].Stage
			p.line("\n%s", p.strong.Render(stageTitle(stage)))
		}
		p.changes(alike, c)
	}
}

func stageTitle(stage report.Stage) string {
	if stage == report.LoadBalancer {
		return "Load balancers"
	}
	name := string(stage)
	return strings.ToUpper(name[:min(1, len(name))]) + name[min(1, len(name)):]
}

func (p *Printer) list(heading string, lines []string, c clock) {
	if len(lines) > 0 {
		p.line("\n%s", p.strong.Render(heading))
	}
	for _, line := range lines {
		p.line("  %s", c.localize(line))
	}
}

// localize rewrites the RFC 3339 times in a sentence.
func (c clock) localize(sentence string) string {
	words := strings.Split(sentence, " ")
	for i, word := range words {
		stamp := strings.TrimRight(word, ",;.")
		if t, err := time.Parse(time.RFC3339, stamp); err == nil {
			words[i] = c.show(t) + word[len(stamp):]
		}
	}
	return strings.Join(words, " ")
}

// gather puts together the changes that differ only in their object, keeping the order of the first of each.
func gather(changes []report.Change, c clock) [][]*report.Change {
	var groups [][]*report.Change
	index := map[string]int{}
	for i := range changes {
		change := &changes[i]
		key := fmt.Sprint(change.Stage, change.Action, change.Object.Kind, change.Object.Group, change.Why, change.Fields, change.Outcome.State, c.outcome(change.Outcome))
		at, seen := index[key]
		if !seen {
			at, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], change)
	}
	return groups
}

func (p *Printer) changes(alike []*report.Change, c clock) {
	first := alike[0]
	heading := title(first)
	if len(alike) > 1 {
		many := *first
		many.Object.Kind, many.Object.Name = report.Plural(len(alike), first.Object.Kind), ""
		heading = strings.Join(strings.Fields(title(&many)), " ")
	} else {
		heading += moves(first)
	}
	p.line("  %s %s: %s", sign(first.Action), p.strong.Render(heading), first.Why)
	if len(alike) > 1 {
		for _, change := range alike[:min(listedAlike, len(alike))] {
			p.line("      %s%s", change.Object.Name, moves(change))
		}
		if more := len(alike) - listedAlike; more > 0 {
			p.line("      and %d more, which -o json lists", more)
		}
	}
	for _, field := range first.Fields {
		p.field(field)
	}
	p.line("      %s  %s", p.states[first.Outcome.State].Render(string(first.Outcome.State)), c.outcome(first.Outcome))
}

// field draws a new text of several lines, such as a script, on lines of its own.
func (p *Printer) field(field report.Field) {
	lines := strings.Split(strings.TrimSuffix(field.After, "\n"), "\n")
	if field.Before != "" || len(lines) == 1 {
		p.line("      %s: %s -> %s", field.Name, value(field.Before), value(strings.TrimSuffix(field.After, "\n")))
		return
	}
	p.line("      %s:", field.Name)
	for _, line := range lines {
		p.line("        | %s", line)
	}
}

func moves(change *report.Change) string {
	if change.Impact.Pods == 0 {
		return ""
	}
	return " (moves " + report.Plural(change.Impact.Pods, "pod") + ")"
}

func value(text string) string {
	if text == "" {
		return "(none)"
	}
	return text
}

func sign(action report.Action) string {
	return map[report.Action]string{report.Create: "+", report.Update: "~", report.Replace: "±", report.Remove: "-"}[action]
}

// Totals sums a report up in a sentence or two.
func Totals(r *report.Report) string {
	s, later := r.Summary, ""
	if r.Later != nil {
		later = fmt.Sprintf(" Later: %s changed.", report.Plural(len(r.Later.Settings), "setting"))
	}
	if s.Pending() == 0 {
		if s.Unsupported > 0 {
			return fmt.Sprintf("No changes that nodetide can make; %d unsupported.", s.Unsupported) + later
		}
		if later != "" {
			return "Nothing changes now." + later
		}
		return "No changes."
	}
	var counts []string
	for _, count := range []struct {
		state report.State
		n     int
	}{{report.Ready, s.Ready}, {report.Waiting, s.Waiting}, {report.Blocked, s.Blocked}, {report.Refused, s.Refused}, {report.Unsupported, s.Unsupported}} {
		if count.n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count.n, count.state))
		}
	}
	text := fmt.Sprintf("%s: %s.", report.Plural(s.Pending()+s.Unsupported, "change"), strings.Join(counts, ", ")) + later
	return text + describeImpact(r)
}

func describeImpact(r *report.Report) (text string) {
	var ended, inPlace, pods int
	for i := range r.Changes {
		impact := r.Changes[i].Impact
		ended, inPlace, pods = ended+impact.Nodes, inPlace+impact.InPlace, pods+impact.Pods
	}
	if ended > 0 {
		text += "To be terminated: " + report.Plural(ended, "machine") + ". "
	}
	if inPlace > 0 {
		text += "To be drained in place: " + report.Plural(inPlace, "node") + ". "
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf("\n%sTo be evicted: %s. Budget: %d of %s may be out; out now: %d.", text, report.Plural(pods, "pod"), r.Budget.Allowed, report.Plural(r.Budget.Nodes, "node"), r.Budget.Out)
}
