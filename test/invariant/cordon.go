package invariant

import (
	"fmt"
	"slices"
	"time"
)

// checkCordons judges each healthy node that nodetide has just taken out.
func (c *Checker) checkCordons() {
	for _, n := range c.now.Nodes {
		old, existed := c.before.node(n.Name)
		if !existed || old.Cordoned || !n.Cordoned {
			continue
		}
		h := c.nodes[n.Name]
		if instance, _ := c.now.instance(n.Instance); instance.Involuntary {
			continue
		}
		c.checkPause(h.group, cordoned(n.Name))
		c.noteMade(cordoned(n.Name))
		h.cordonedAt, h.replaced, h.unreplaced = c.now.At, false, ""
		if !n.Ready || c.recent(h.readyAt) && !h.outAt.IsZero() {
			continue
		}
		if c.recent(h.openedAt) {
			// A drain that someone interrupts still has its slot, and is not a new one.
			continue
		}
		h.spare = c.spare(n)
		if h.group != "" && c.night(h.group) {
			continue
		}
		c.judge(Budget, func(l *Limits) string { return c.overBudget(l.MaxUnavailable, "", n) })
		c.judge(Budget, func(l *Limits) string { return c.overBudget(l.Groups[h.group].MaxUnavailable, h.group, n) })
		c.checkControlPlaneTurn(n)
		if !n.Deleting && !h.spare && !slices.Contains(c.limits.AtRisk, n.Name) {
			h.replaced = c.groups[h.group] != nil && c.groups[h.group].surge > 0
			c.checkSomewhereToGo(n)
			c.checkArrivals(n)
			c.checkGate(n)
			c.judge(Windows, func(l *Limits) string { return c.outsideWindows(l, n) })
			c.checkReplaced(n)
		}
	}
}

func (c *Checker) spare(n Node) bool {
	_, busy := c.now.podOn(n.Name)
	return (!busy || c.recent(c.nodes[n.Name].busyAt)) && c.removesEmpty()
}

func (c *Checker) removesEmpty() bool {
	return c.limits.RemovesEmpty || c.formerly(func(l *Limits) bool { return l.RemovesEmpty })
}

// overBudget counts in one group or, with none, in the cluster.
func (c *Checker) overBudget(limit Amount, group string, taken Node) string {
	if limit == nil {
		return ""
	}
	out := []string{taken.Name}
	for _, n := range c.now.Nodes {
		h := c.nodes[n.Name]
		if h != nil && n.Name != taken.Name && (group == "" || h.group == group && !h.failed) && h.out(n) && (h.ours[cordonMark] || !c.recent(h.outAt)) && !c.leftBehind(n) {
			out = append(out, n.Name)
		}
	}
	out = append(out, c.rolledUnseen(group, out)...)
	if allowed := limit(c.population(group)); len(out) > allowed {
		return fmt.Sprintf("cordoning %s makes %d nodes out where %d may be: %v", taken.Name, len(out), allowed, out)
	}
	return ""
}

// leftBehind reports whether a Node has outlived its instance for so long that nothing is missing for it any more.
func (c *Checker) leftBehind(n Node) bool {
	_, ended := c.endedAt[n.Instance]
	return ended && !n.Ready && c.now.At.Sub(c.nodes[n.Name].silentAt) >= time.Hour-time.Second
}

// population is what a percentage is taken of. Nodes beyond a group's size do not widen it.
func (c *Checker) population(group string) int {
	total, units := 0, map[string]int{}
	for _, h := range c.nodes {
		if !h.everReady || (group != "" && h.group != group) || (!h.goneAt.IsZero() && !c.recent(h.goneAt)) {
			continue
		}
		if g := c.groups[h.group]; g == nil || g.shared || h.failed || h.spare {
			total++
		} else if units[h.group] < g.most {
			total, units[h.group] = total+1, units[h.group]+h.weight
		}
	}
	return total
}

func (c *Checker) outsideWindows(l *Limits, n Node) string {
	if l.covered(l.Closed, c.nodes[n.Name].group, c.now.At) && !slices.Contains(l.Urgent, n.Name) && !n.Unwell && !c.surplus(n) {
		return "cordoned node " + n.Name + " outside the windows"
	}
	return ""
}

// surplus reports whether a node is empty and more than its group needs, so that its going disturbs and replaces
// nothing. It is not if nodetide made it so outside the windows.
func (c *Checker) surplus(n Node) bool {
	own := c.nodes[n.Name]
	g, exists := c.now.group(own.group)
	if _, busy := c.now.podOn(n.Name); !exists || (busy && !c.recent(own.busyAt)) {
		return false
	}
	h := c.groups[g.Name]
	if c.recent(h.resizedAt) && g.Desired > h.leastBefore {
		return true
	}
	return g.Desired > h.least && !h.surgedShut
}

// unreplaced counts the machines that have served and that we have not taken out. Those that others
// took out are the budget's business.
func (c *Checker) unreplaced(l *Limits, taken Node) string {
	own := c.nodes[taken.Name]
	g := c.groups[own.group]
	if g == nil {
		return ""
	}
	capacity := 0
	for _, n := range c.now.Nodes {
		h := c.nodes[n.Name]
		if h == nil || h.group != own.group || n.Name == taken.Name || !h.everReady || (h.ours[cordonMark] && !h.spare) {
			continue
		}
		if ended, ok := c.endedAt[n.Instance]; !ok || c.recent(ended) {
			capacity += h.weight
		}
	}
	size := g.least
	if c.recent(g.resizedAt) {
		size = min(size, g.leastBefore)
	}
	if floor := size - l.Groups[own.group].Shortfall*own.weight; capacity < floor {
		return fmt.Sprintf("cordoning %s leaves group %s a capacity of %d, below %d", taken.Name, own.group, capacity, floor)
	}
	return ""
}
