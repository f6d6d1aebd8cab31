package render

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// gateLines gives a reading's time unless it is of this minute.
func gateLines(gates []report.Gate, c clock) (lines []string) {
	for i := range gates {
		g := &gates[i]
		line := g.Name + " " + g.Standing()
		if !g.At.IsZero() && c.now.Sub(g.At) > time.Minute {
			line += "; as of " + c.show(g.At)
		}
		lines = append(lines, line)
	}
	return lines
}
