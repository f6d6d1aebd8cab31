package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Progress shows a run as it goes: on a terminal, finished steps above a live view of the rest;
// elsewhere, one plain line for each step and each new wait.
type Progress struct {
	printer *Printer
	began   time.Time

	mu    sync.Mutex
	live  []styled
	drawn int
	waits map[string]wait
	// headline is the last that Follow showed.
	headline string
}

// wait is how a change has stood since some time.
type wait struct {
	detail string
	since  time.Time
	told   bool
}

// NewProgress returns a Progress that writes to out.
func NewProgress(out io.Writer, began time.Time) *Progress {
	return &Progress{printer: New(out), began: began}
}

// Update shows the steps that were done, and how the changes now stand.
func (p *Progress) Update(r *report.Report, done []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := newClock(r.TimeZone, r.At)
	stamp := p.stamp(r.At)
	var lines []styled
	for _, step := range done {
		lines = append(lines, compose("%s %-11s %s", stamp, "done", step))
	}
	if _, _, terminal := TerminalSize(p.printer.out); terminal {
		p.live = p.view(r, c)
	} else {
		for _, alike := range gather(p.lasting(r), c) {
			lines = append(lines, stamp+" "+p.standing(alike, c))
		}
	}
	p.redraw(lines)
}

// Follow shows another process's work, on one group if that is named.
func (p *Progress) Follow(s *report.Status, verdict report.Verdict, group string, now time.Time) {
	r := *cmp.Or(s.Plan, &report.Report{})
	only, headline := r.Group(group), verdict.Detail
	for i := range r.Groups {
		if g := &r.Groups[i]; g.Rollout != nil && (group == "" || g == only) {
			headline += fmt.Sprintf("; group %s: %s", g.Name, g.Rollout)
		}
	}
	r.At, r.Changes = now, slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return only != nil && c.Object.Group != only.Name })
	if headline != p.headline {
		p.headline = headline
		p.mu.Lock()
		p.redraw([]styled{compose("%s %s %s", p.stamp(now), fmt.Sprintf("%-11s", verdict.Standing), headline)})
		p.mu.Unlock()
	}
	p.Update(&r, nil)
}

func (p *Progress) stamp(now time.Time) styled {
	return p.printer.faint.Render(fmt.Sprintf("%6s", now.Sub(p.began).Round(time.Second)))
}

// lasting returns, once, each wait that has gone on for long enough to be worth a line.
func (p *Progress) lasting(r *report.Report) []report.Change {
	const worthTelling = 2 * time.Second
	var news []report.Change
	waits := map[string]wait{}
	for _, change := range r.Changes {
		o := change.Outcome
		if o.State == report.Ready || o.State == report.Unsupported || o.Awaits == report.Turn {
			continue
		}
		w := p.waits[change.ID]
		if w.detail != o.Detail {
			w = wait{detail: o.Detail, since: r.At}
		}
		if !w.told && r.At.Sub(w.since) >= worthTelling {
			w.told, news = true, append(news, change)
		}
		waits[change.ID] = w
	}
	p.waits = waits
	return news
}

func (p *Progress) standing(alike []*report.Change, c clock) styled {
	name := alike[0].Object.String()
	if len(alike) > 1 {
		name += fmt.Sprintf(" and %d more", len(alike)-1)
	}
	return compose("%s %s: %s", p.printer.state(alike[0].Outcome.State), name, c.outcome(alike[0].Outcome))
}

func (p *Progress) view(r *report.Report, c clock) []styled {
	lines := []styled{p.printer.strong.Render(fmt.Sprintf("%s to go; %d of %s out, %d allowed",
		report.Plural(r.Summary.Pending(), "change"), r.Budget.Out, report.Plural(r.Budget.Nodes, "node"), r.Budget.Allowed))}
	for _, alike := range gather(r.Changes, c) {
		if alike[0].Outcome.State != report.Unsupported {
			lines = append(lines, "  "+p.standing(alike, c))
		}
	}
	return lines
}

// Write lets log lines pass above the live view.
func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.redraw([]styled{compose("%s", strings.TrimRight(string(text), "\n"))})
	return len(text), nil
}

// Close takes the live view away.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live = nil
	p.redraw(nil)
}

// redraw replaces the live view in one write, with lasting lines above it. The view is cut to the
// screen, since lines that wrapped or scrolled away could not be erased.
func (p *Progress) redraw(lasting []styled) {
	var frame strings.Builder
	if p.drawn > 0 {
		frame.WriteString("\r" + ansi.CursorUp(p.drawn) + ansi.EraseScreenBelow)
	}
	for _, line := range lasting {
		frame.WriteString(string(line) + "\n")
	}
	width, height, _ := TerminalSize(p.printer.out)
	p.drawn = min(len(p.live), height/2)
	for _, line := range p.live[:p.drawn] {
		frame.WriteString(ansi.Truncate(string(line), width-1, "…") + "\n")
	}
	fmt.Fprint(p.printer.out, frame.String())
}
