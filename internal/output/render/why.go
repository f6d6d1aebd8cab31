package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Why draws all that is known of one machine.
func (p *Printer) Why(a *report.Answer, timeZone string, now time.Time) {
	c, n := newClock(timeZone, now), &a.Node
	row := func(label, text string) {
		if text != "" {
			p.line("%s %s", p.strong.Render(fmt.Sprintf("%-9s", label)), c.localize(text))
		}
	}
	row("Node", n.Name)
	row("Group", n.Group)
	row("Instance", n.Instance)
	row("Image", image(n))
	row("Kubelet", n.Kubelet)
	row("Age", c.age(n.Born))
	row("State", string(n.State))
	switch {
	case a.Gone:
		row("Gone", n.Why)
	case n.Due():
		row("Due", n.Why)
		row("Next", string(n.Outcome.State)+": "+c.outcome(n.Outcome))
	default:
		row("Not due", n.Why)
	}
	row("Asked by", n.Cause.Describe())
	row("Retire", a.Retirement)
	p.list("Gates", gateLines(a.Gates, c), c)
	p.list("If it were drained now", n.Obstacles, c)
	if len(n.Obstacles) == 0 && !a.Gone {
		p.line("\nIf it were drained now, every pod could be evicted.")
	}
	if len(a.History) > 0 {
		p.line("")
		p.History(a.History, timeZone, len(a.History))
	}
	p.staleness(a.AsOf, c)
}

// Retirement says what a request to retire the node will meet. The node is nil if no writer has reported on it.
func Retirement(n *report.Node, ignoreWindows bool, timeZone string, now time.Time) string {
	if n == nil {
		return "Whether it can be replaced is not known yet."
	}
	c := newClock(timeZone, now)
	var waits []string
	switch {
	case n.Hold.State == report.Unsupported:
		return "It cannot be retired: " + n.Hold.Detail + "."
	case n.Outcome.Stuck() && n.Cause == report.ByRequest:
		return "It is blocked: " + c.localize(n.Outcome.Detail) + "."
	case n.Hold.Stuck():
		waits = append(waits, "It is blocked: "+c.localize(n.Hold.Detail)+".")
	case n.Hold.State != "":
		waits = append(waits, "It must wait: "+c.outcome(n.Hold)+".")
	case len(n.Obstacles) > 0:
		waits = append(waits, "Its drain will be held up: "+c.localize(report.Some(n.Obstacles))+".")
	}
	if n.Window.State != "" && !ignoreWindows {
		waits = append(waits, "Without --ignore-windows it must wait: "+c.outcome(n.Window)+".")
	}
	if n.Static {
		return cmp.Or(strings.Join(waits, " "), "It is drained if its pods fit elsewhere, and stays cordoned until you uncordon it.")
	}
	return cmp.Or(strings.Join(waits, " "), "It is drained once a new node is Ready, if its pods fit elsewhere.")
}
