package invariant

import (
	"slices"
	"time"
)

// A write that is made this often within so short a time, with no new commit, intervention or night, is being undone in between.
const mostRepeats, repeatTime = 3, 5 * time.Minute

// noteMade follows the writes that can be made again only once they have been undone.
func (c *Checker) noteMade(what string) {
	times := append(slices.DeleteFunc(c.made[what], func(at time.Time) bool { return c.now.At.Sub(at) > repeatTime }), c.now.At)
	c.made[what] = times
	if len(times) >= mostRepeats {
		c.report(NoDithering, "%s %d times in %s", what, len(times), c.now.At.Sub(times[0]))
	}
}

// noteNews forgets the writes that a node gives new cause for, by joining, or by being uncordoned, falling silent or coming back.
func (c *Checker) noteNews(n Node, h *nodeHistory, joined, changed bool) {
	if joined || changed {
		delete(c.made, cordoned(n.Name))
	}
	if joined {
		delete(c.made, suspended("HealthCheck", h.group))
	}
}

func cordoned(node string) string { return "cordoned node " + node }

func suspended(process, group string) string { return "suspended " + process + " of group " + group }
