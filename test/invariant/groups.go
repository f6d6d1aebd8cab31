package invariant

import (
	"fmt"
	"slices"
	"time"
)

// groupHistory is what a group would be without nodetide's temporary changes.
type groupHistory struct {
	min, max int
	// least and most bound its desired size. They differ once someone else has resized it during a
	// surge, for nobody can know whether they meant the new number or the difference.
	least, most int
	leastBefore int
	resizedAt   time.Time
	// dropped is how much someone else lowered it, at droppedAt.
	dropped   int
	droppedAt time.Time
	// shared means that someone else has resized it, so that not every extra node is ours.
	shared bool
	// touchedByUs means that what the group now does by itself follows from our write.
	touchedByUs, loweredByUs bool
	// asleep means that nodetide has lowered it for a night, and that it is not back yet.
	asleep    bool
	suspended map[string]bool
	// surgedAt is when nodetide last raised it above its size.
	surgedAt time.Time
	// surgedShut means that the windows of that time were shut.
	surgedShut bool
	// rollingAt is when the cloud last began to roll it.
	rollingAt time.Time
	// surge is how much nodetide has added to it, and not given back.
	surge int
	// soaked holds the images that have run in it for the soak time, and adopted those that all of its machines have had.
	soaked, adopted map[string]bool
}

func (c *Checker) followGroups(by Actor) {
	for _, g := range c.now.Groups {
		old, existed := c.before.group(g.Name)
		if !existed {
			c.groups[g.Name] = &groupHistory{min: g.Min, max: g.Max, least: g.Desired, most: g.Desired, suspended: map[string]bool{}, soaked: map[string]bool{}, adopted: map[string]bool{}}
			c.followSource(c.groups[g.Name], g)
			continue
		}
		h := c.groups[g.Name]
		c.followSource(h, g)
		c.followProcesses(h, old, g, by)
		if g.Rolling && !old.Rolling {
			h.rollingAt = c.now.At
		}
		h.surge = max(0, h.surge-max(0, old.Desired-g.Desired))
		switch {
		case old.Min == g.Min && old.Max == g.Max && old.Desired == g.Desired:
		case c.followNightResize(h, old, g, by):
		case by == Nodetide:
			c.followOurResize(h, old, g)
		default:
			c.followTheirResize(h, old, g)
		}
		if g.OnDemand {
			h.least, h.most, h.max = min(h.least, g.Desired), min(h.most, g.Desired), Unlimited
		}
		h.asleep = h.asleep && h.short(g)
	}
}

// followSource holds a group to the size that the source gives it, whatever anyone has set.
func (c *Checker) followSource(h *groupHistory, g Group) {
	size := c.limits.Groups[g.Name].Size
	if size == nil {
		return
	}
	least, most := min(max(h.least, size.Min), size.Max), min(max(h.most, size.Min), size.Max)
	if size.Desired != nil {
		least, most = *size.Desired, *size.Desired
	}
	if least != h.least || most != h.most || size.Min != h.min {
		c.noteResize(h)
	}
	h.min, h.max, h.least, h.most = size.Min, size.Max, least, most
}

// noteResize remembers the lowest size that nodetide may still take the group to have.
func (c *Checker) noteResize(h *groupHistory) {
	if !c.recent(h.resizedAt) || h.least < h.leastBefore {
		h.leastBefore = h.least
	}
	h.resizedAt, h.shared = c.now.At, true
}

func (c *Checker) followOurResize(h *groupHistory, old, g Group) {
	if g.Desired != old.Desired {
		// Shrinking by a machine that ends with it leaves the group nothing more to scale in.
		drop := old.Desired - g.Desired
		h.touchedByUs, h.loweredByUs = true, drop > 0 && (h.loweredByUs || drop > c.justEnded(g.Name))
	}
	if g.Desired > max(old.Desired, h.most) {
		open := func(l *Limits) bool { return !l.covered(l.Closed, g.Name, c.now.At) }
		h.surgedAt, h.surgedShut = c.now.At, !open(&c.limits) && !c.formerly(open)
		c.checkSurge(h, old, g)
	}
	if g.Desired > old.Desired && c.recent(h.droppedAt) {
		// AWS has no compare-and-set, so a raise overwrites a scale-down that its reads still hide.
		h.most, h.dropped = h.most+h.dropped, 0
	}
	c.judge(Minimum, func(l *Limits) string {
		least := h.min
		if size := l.Groups[g.Name].Size; size != nil {
			least = size.Min
		}
		if g.Min < min(least, old.Min) || g.Desired < min(least, old.Desired) {
			return fmt.Sprintf("took group %s to min %d and desired %d, below its minimum of %d", g.Name, g.Min, g.Desired, least)
		}
		return ""
	})
	if g.Desired < old.Desired && c.endedSpare(g.Name) {
		h.least, h.most = min(h.least, g.Desired), min(h.most, g.Desired)
	}
}

// justEnded is the capacity of the group that this step ended.
func (c *Checker) justEnded(group string) (weight int) {
	for _, is := range c.now.Instances {
		if was, existed := c.before.instance(is.ID); existed && is.Group == group && was.End == Alive && is.End != Alive {
			weight += is.Weight
		}
	}
	return weight
}

// endedSpare reports whether this step ended an empty node of the group.
func (c *Checker) endedSpare(group string) bool {
	return slices.ContainsFunc(c.before.Nodes, func(n Node) bool {
		was, _ := c.before.instance(n.Instance)
		is, _ := c.now.instance(n.Instance)
		// Of a node that someone else had cordoned, we saw no start of the drain.
		h := c.nodes[n.Name]
		spare := h.spare || (n.Cordoned && !h.ours[cordonMark] && c.removesEmpty())
		return is.Group == group && was.End == Alive && is.End != Alive && spare
	})
}

func (c *Checker) followTheirResize(h *groupHistory, old, g Group) {
	if g.Min != old.Min {
		h.min = g.Min
	}
	if g.Max != old.Max {
		h.max = g.Max
	}
	c.noteResize(h)
	delta := g.Desired - old.Desired
	h.least, h.most = max(h.min, min(h.least+delta, h.max)), min(h.most+max(delta, 0), g.Desired)
	if delta < 0 {
		if !c.recent(h.droppedAt) {
			h.dropped = 0
		}
		h.dropped, h.droppedAt = h.dropped-delta, c.now.At
	}
	h.touchedByUs, h.loweredByUs = false, false
}

func (c *Checker) followProcesses(h *groupHistory, old, g Group, by Actor) {
	for _, process := range old.Suspended {
		if slices.Contains(g.Suspended, process) {
			continue
		}
		if by == Nodetide && !h.suspended[process] {
			c.report(OnlyOurOwn, "resumed %s of group %s, which someone else suspended", process, g.Name)
		}
		delete(h.suspended, process)
	}
	for _, process := range g.Suspended {
		if by == Nodetide && !slices.Contains(old.Suspended, process) {
			h.suspended[process] = true
			c.noteMade(suspended(process, g.Name))
		}
	}
}
