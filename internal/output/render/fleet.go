package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Fleet draws a table of clusters, with a further row for each group and promotion.
func (p *Printer) Fleet(fleet *report.Fleet) {
	rows := [][]string{{"CLUSTER", "REVISION", "VERSION", "STATE", "IMAGES", "NEXT PROMOTION"}}
	var reasons []string
	for i := range fleet.Clusters {
		c := &fleet.Clusters[i]
		images, states, kubelets := groupColumns(c)
		var promotions []string
		for j := range c.Promotions {
			promotions = append(promotions, c.Promotions[j].Subject()+": "+promotion(&c.Promotions[j]))
		}
		revision, version := c.Revision.Short(), cmp.Or(c.Kubernetes, strings.Join(kubelets, ", "))
		if c.UpdatedAt.IsZero() {
			revision, version, images = "?", "?", []string{"?"}
		}
		rows = append(rows, sideBySide([]string{c.Name}, []string{revision}, []string{version}, append([]string{string(c.Standing)}, states...), images, promotions)...)
		if c.Standing != report.Settled {
			reasons = append(reasons, fmt.Sprintf("%s is %s: %s", c.Name, c.Standing, c.Detail))
		}
	}
	p.table(rows)
	p.list("Notes", reasons, newClock("", time.Time{}))
}

func groupColumns(c *report.FleetLine) (images, states, kubelets []string) {
	for i := range c.Groups {
		g := &c.Groups[i]
		switch release := g.Release; {
		case release != nil && release.Kubernetes != "":
			images, kubelets = append(images, g.Name+": "+cmp.Or(release.ImageName, release.Image, "its own")), append(kubelets, release.Kubernetes)
		case release == nil && len(g.Conditions) > 0:
			images = append(images, g.Name+": several")
		}
		if g.Failure() != "" {
			states = append(states, g.Name+" failed")
		} else if g.Rollout != nil {
			states = append(states, g.Name+" rolling, "+g.Rollout.String())
		}
	}
	slices.Sort(kubelets)
	return images, states, slices.Compact(kubelets)
}

// sideBySide makes rows of columns. A blank, unlike an empty cell, is drawn as nothing.
func sideBySide(columns ...[]string) (rows [][]string) {
	for i, column := range columns {
		for j, cell := range column {
			if j == len(rows) {
				rows = append(rows, slices.Repeat([]string{" "}, len(columns)))
			}
			rows[j][i] = cell
		}
	}
	return rows
}

func promotion(p *report.Promotion) string {
	parts := []string{string(p.State)}
	if p.To != "" {
		parts[0] += " " + p.From + " -> " + p.To
	}
	if p.ToName != "" {
		parts[0] += " (" + p.ToName + ")"
	}
	parts = append(parts, p.Detail, cmp.Or(p.Request, p.File))
	if p.Withdrawn != "" {
		parts = append(parts, "withdrew "+p.Withdrawn)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// Promotions draws what `promote` found and did.
func (p *Printer) Promotions(all []report.Promotion) {
	if len(all) == 0 {
		p.line("No group has spec.follows, so there is nothing to promote.")
	}
	for i := range all {
		p.line("%s %s", p.strong.Render(all[i].Cluster+"/"+all[i].Subject()), promotion(&all[i]))
		for _, line := range all[i].Evidence {
			p.line("  %s", line)
		}
	}
}

// MarkdownPromotion draws the text of a pull request or, for a promotion with no value, why one is withdrawn.
func MarkdownPromotion(p *report.Promotion) string {
	if p.To == "" {
		return "**Withdrawn:** " + codeSpan(p.Detail) + "\n"
	}
	named := func(value, name string) string { return codeSpan(strings.TrimSpace(value + " " + name)) }
	head := fmt.Sprintf("This moves %s of cluster %s from %s to %s.\n\nClose this request to decline that. nodetide withdraws it if the evidence no longer holds.\n",
		codeSpan(p.Subject()), codeSpan(p.Cluster), named(p.From, p.FromName), named(p.To, p.ToName))
	return fit(head, []section{{title: "Evidence", entries: lineEntries(p.Evidence)}})
}
