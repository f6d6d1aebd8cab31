package render

import (
	"fmt"
	"io"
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
	stamp := p.printer.faint.Render(fmt.Sprintf("%6s", r.At.Sub(p.began).Round(time.Second)))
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
