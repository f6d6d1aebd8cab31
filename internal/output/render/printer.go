// Package render draws reports for people.
package render

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"golang.org/x/term"

	"github.com/nodetide/nodetide/internal/calendar"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/printable"
)

// Printer writes text, in colour if it goes to a terminal. Whatever it is given stays one line of text, unless it is styled.
type Printer struct {
	out    io.Writer
	strong style
	faint  style
	states map[report.State]style
}

// styled is text whose line breaks and escape sequences are all our own.
type styled string

type style struct{ look lipgloss.Style }

func (s style) Render(text string) styled { return styled(s.look.Render(printable.Line(text))) }

// New returns a Printer for out.
func New(out io.Writer) *Printer {
	renderer := lipgloss.NewRenderer(out)
	colour := func(code string) style { return style{renderer.NewStyle().Foreground(lipgloss.Color(code))} }
	return &Printer{out: out, strong: style{renderer.NewStyle().Bold(true)}, faint: style{renderer.NewStyle().Faint(true)}, states: map[report.State]style{
		report.Ready: colour("2"), report.Waiting: colour("3"), report.Blocked: colour("1"), report.Refused: colour("1"), report.Unsupported: colour("5"),
	}}
}

// TerminalSize returns the size of the terminal that a stream is, and whether it is one.
func TerminalSize(stream io.Writer) (width, height int, ok bool) {
	file, isFile := stream.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil && width > 0 && height > 0
}

// compose is Sprintf that keeps text from commits, clusters and clouds from steering a terminal.
func compose(format string, args ...any) styled {
	for i, arg := range args {
		switch arg.(type) {
		case styled, int:
		default:
			args[i] = printable.Line(fmt.Sprint(arg))
		}
	}
	return styled(fmt.Sprintf(format, args...))
}

func (p *Printer) line(format string, args ...any) {
	fmt.Fprintln(p.out, strings.TrimRight(string(compose(format, args...)), " "))
}

func (p *Printer) state(state report.State) styled {
	const width = len(report.Unsupported)
	return compose("%s%s", p.states[state].Render(string(state)), strings.Repeat(" ", max(0, width-len(state))))
}

// clock shows times in a cluster's zone, with the date unless it is today's.
type clock struct {
	zone *time.Location
	now  time.Time
}

func newClock(zoneName string, now time.Time) clock {
	zone, err := calendar.Zone(zoneName)
	if err != nil {
		zone = time.UTC
	}
	return clock{zone, now.In(zone)}
}

func (c clock) show(t time.Time) string {
	t = t.In(c.zone)
	if t.YearDay() == c.now.YearDay() && t.Year() == c.now.Year() {
		return t.Format("15:04:05 MST")
	}
	return t.Format("Mon 2 Jan 2006 15:04 MST")
}

func (c clock) outcome(o report.Outcome) string {
	text := o.Detail
	switch {
	case o.Until.IsZero():
	case o.Awaits == report.Turn:
		text += fmt.Sprintf("; by %s %s", c.show(o.Until), o.Then)
	case o.Awaits == report.Progress:
		text += fmt.Sprintf("; if still so at %s, %s", c.show(o.Until), o.Then)
	default:
		text += fmt.Sprintf("; at %s %s", c.show(o.Until), o.Then)
	}
	return text
}

func title(change *report.Change) string {
	text := string(change.Action) + " " + change.Object.String()
	if group := change.Object.Group; group != "" && change.Object.Kind != "group" {
		text += " in " + group
	}
	return text
}
