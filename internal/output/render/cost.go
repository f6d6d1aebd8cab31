package render

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nodetide/nodetide/internal/model/report"
)

func (p *Printer) cost(cost *report.Cost) {
	if cost != nil {
		p.line("  Cost")
	}
	for _, line := range CostLines(cost) {
		p.line("      %s", line)
	}
}

// CostLines says in plain sentences what a plan does to the bill. They hold names from the source and the cloud, unescaped.
func CostLines(cost *report.Cost) (lines []string) {
	if cost == nil {
		return nil
	}
	if len(cost.Groups) > 0 {
		lines = append(lines, "Monthly cost: "+signedDollars(cost.Change))
	}
	for _, g := range cost.Groups {
		line := fmt.Sprintf("group %s: %s (%s) -> %s (%s)", g.Group, g.Before.Machines, dollars(g.Before.Monthly), g.After.Machines, dollars(g.After.Monthly))
		if why := cmp.Or(g.Before.Unknown, g.After.Unknown); why != "" {
			line += "; " + why
		} else if len(cost.Groups) > 1 {
			line += ": " + signedDollars(g.Change)
		}
		lines = append(lines, line)
	}
	for _, s := range cost.Savings {
		asleep := fmt.Sprintf("%s asleep for %.0f of 730 hours", s.Machines, s.HoursAsleep)
		if s.Monthly == nil {
			lines = append(lines, fmt.Sprintf("Turndown %s saves an unknown amount, with %s; %s", s.Turndown, asleep, s.Unknown))
		} else {
			lines = append(lines, fmt.Sprintf("Turndown %s saves up to %s a month, with %s", s.Turndown, dollars(s.Monthly), asleep))
		}
	}
	return append(lines, "At list prices, and spot at today's. Not counted: "+cost.NotCounted)
}

func dollars(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return fmt.Sprintf("$%.2f", math.Abs(*amount))
}

func signedDollars(amount *float64) string {
	switch {
	case amount == nil || *amount == 0:
		return dollars(amount)
	case *amount < 0:
		return "-" + dollars(amount)
	}
	return "+" + dollars(amount)
}
