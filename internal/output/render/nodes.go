package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/printable"
)

// Nodes draws a table of machines.
func (p *Printer) Nodes(list *report.NodeList, timeZone string, now time.Time) {
	c, rows := newClock(timeZone, now), [][]string{{"NAME", "GROUP", "IMAGE", "KUBELET", "AGE", "STATE", "NEXT"}}
	for i := range list.Nodes {
		n, next := &list.Nodes[i], ""
		if n.Due() {
			next = fmt.Sprintf("%s: %s", n.Action, c.brief(n.Outcome))
		} else if !n.Expires.IsZero() {
			next = "expires " + c.show(n.Expires)
		}
		rows = append(rows, []string{n.Name, n.Group, image(n), n.Kubelet, c.age(n.Born), string(n.State), next})
	}
	p.table(rows)
	p.staleness(list.AsOf, c)
}

// Groups draws a table of groups.
func (p *Printer) Groups(list *report.GroupList, timeZone string, now time.Time) {
	c, rows := newClock(timeZone, now), [][]string{{"NAME", "READY", "IMAGE", "KUBELET", "OLDEST", "STATE", "PROGRESS", "NEXT"}}
	for i := range list.Groups {
		g := &list.Groups[i]
		ready := fmt.Sprintf("%d/%d", g.Ready, g.Machines)
		if g.Unknown {
			ready = "?"
		}
		rows = append(rows, []string{g.Name, ready, counted(g.Images), counted(g.Kubelets), c.age(g.Oldest), g.State, g.Progress, c.brief(g.Next)})
	}
	p.table(rows)
	p.staleness(list.AsOf, c)
}

func (p *Printer) table(rows [][]string) {
	const gap = 3
	columns := tabwriter.NewWriter(p.out, 0, 0, gap, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable.Line(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // A reader who has gone needs no more.
}

func (p *Printer) staleness(asOf report.AsOf, c clock) {
	if asOf.Writer == "" {
		p.line("\nNo writer is running, so this is as of %s.", c.show(asOf.UpdatedAt))
	}
}

func image(n *report.Node) string {
	if n.ImageName == "" || n.Image == "" {
		return n.ImageName + n.Image
	}
	return n.ImageName + " (" + n.Image + ")"
}

// counted names the values, and says how often each occurs if there are several.
func counted(counts map[string]int) string {
	names := slices.Sorted(maps.Keys(counts))
	for i, name := range names {
		if len(names) > 1 {
			names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
		}
	}
	return report.Some(names)
}

func (c clock) age(born time.Time) string {
	if born.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, c.now.Sub(born)))
}

// brief is an outcome for a table: only a wait for the clock has its time.
func (c clock) brief(o report.Outcome) string {
	switch {
	case o.State != report.Waiting || o.Awaits == report.Resume:
		return c.localize(o.Detail)
	case o.Awaits == report.Window || o.Awaits == report.Timer:
		return "waits for " + o.Detail + " until " + c.show(o.Until)
	}
	return "waits for " + o.Detail
}
